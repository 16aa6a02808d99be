"""Choosing designs: the model's example, and each parameter in turn at its extremes."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TypeAlias

from sympy import Basic, Rational, Tuple

from symcep.precise.inputs import read_design, symbolic
from symcep.precise.vectors.inputs import read_vector_design
from symcep.symbolic.record import DesignParameter
from symcep.symbolic.vectors.record import AnyRecord, VectorRecord
from symcep.test_vectors.doubles import DOUBLE_BITS, Written, written

Design: TypeAlias = dict[str, Written]

# Few bits keep the text short.
_SHORT_BITS = 6
_FACTOR = Rational(2**10)
# The first parameter, for a continuous statistic and for one whose outcomes have to be added up.
_LARGE_SIZE = (10**6, 10**4)


def in_doubles(record: AnyRecord, given: Mapping[str, object], bits: int = DOUBLE_BITS) -> Design:
    """The checked design, with its defaults, each rounded to a double."""
    sums = record.sums if isinstance(record, VectorRecord) else ()
    shares = {fixed.members[0] for fixed in sums}
    values = zip(record.parameters, _completed(record, given), strict=True)
    design = {p.keyword: written(x, bits, p.symbol in shares) for p, x in values}
    _completed(record, design)
    return design


def _completed(record: AnyRecord, given: Mapping[str, object]) -> tuple[Basic, ...]:
    if isinstance(record, VectorRecord):
        return read_vector_design(record, given, None).as_example()
    return tuple(map(symbolic, read_design(record, given)))


def example_design(record: AnyRecord) -> Design:
    example = dict(zip((p.keyword for p in record.parameters), record.examples[0], strict=True))
    try:
        return in_doubles(record, example, _SHORT_BITS)
    except ValueError:
        return in_doubles(record, example)


def extreme_designs(record: AnyRecord) -> Iterator[Design]:
    """The example with one parameter very small or very large, as far as the model allows."""
    lengths = {axis.length for axis in record.axes} if isinstance(record, VectorRecord) else ()
    # A default such as df = n − 1 is left to follow.
    free = {
        p: value
        for p, value in zip(record.parameters, record.examples[0], strict=True)
        if p.default is None or not p.default.free_symbols
    }
    example, seen = {p.keyword: value for p, value in free.items()}, [example_design(record)]
    for parameter in (p for p in free if p.symbol not in lengths):
        for choices in _extremes(record, parameter, free[parameter]):
            for value in choices:
                with suppress(ValueError):
                    design = in_doubles(
                        record, example | {parameter.keyword: value}, _SHORT_BITS + 5
                    )
                    if design not in seen:
                        seen.append(design)
                        yield design
                    break


def _extremes(record: AnyRecord, parameter: DesignParameter, value: Basic) -> list[list[Basic]]:
    """The small values and the large ones, each in order of preference."""
    if parameter.integer:
        large = _LARGE_SIZE[all(component.discrete for component in record.components)]
        return [[1, 2, 3], [large if parameter is record.parameters[0] else 1000, 100]]
    if isinstance(value, Tuple):
        return []
    size = value or 1 / Rational(64)
    return [[size / _FACTOR, 1 + 1 / _FACTOR], [size * _FACTOR, 1 - 1 / _FACTOR]]
