"""Reading arrays exactly, and checking a design and a statistic against a vector model."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from gmpy2 import mpq
from sympy import Symbol, Tuple

from symcep.precise.arithmetic import is_finite
from symcep.precise.inputs import (
    Exact,
    brief,
    is_integer,
    numeric,
    read_design,
    read_number,
    symbolic,
)
from symcep.precise.precision import Attempt, running
from symcep.precise.vectors.values import Index, Values, added
from symcep.symbolic.vectors.record import FixedSum, VectorRecord

# How far from 1 the sum of some probabilities may be, as when each is a rounded third.
_NEARLY_ONE = mpq(1, 10**9)

_Array: TypeAlias = tuple[tuple[int, ...], list[Exact]]


def read_array(name: str, given: Any) -> _Array:
    """An array's shape, and its elements in order. As text, commas part cells and `;` rows."""
    if isinstance(given, str):
        text = re.sub(r"[])]\s*,\s*[\[(]", ";", given)
        # A square root keeps its bracket.
        text = text.strip("[] " if "sqrt" in text else "[]() ")
        mark = next((mark for mark in ";," if mark in text), None)
        given = text.split(mark) if mark else text
    elif hasattr(given, "tolist"):
        given = given.tolist()
    if not isinstance(given, list | tuple | Tuple):
        return (), [read_number(name, given)]
    parts = [read_array(name, part) for part in given]
    if len({shape for shape, _ in parts}) != 1:
        raise ValueError(f"{name} must have one or more values, and as many in each row")
    return (len(parts), *parts[0][0]), [x for _, elements in parts for x in elements]


def read_vector_design(
    record: VectorRecord, given: Mapping[str, object], statistic: _Array | None
) -> Values:
    """The checked design. A length that it leaves open is read from the statistic."""
    parameters = {p.keyword: p for p in record.parameters}
    arrays = {
        name: read_array(name, value)
        for name, value in given.items()
        if name in parameters and record.shape(parameters[name].symbol)
    }
    shapes = {name: (parameters[name].symbol, array[0]) for name, array in arrays.items()}
    if statistic and record.axes:
        shapes["the statistic"] = record.components[0].symbol, statistic[0]
    scalars = {**given, **_lengths(record, shapes, given)}
    # The first element shows every fault that does not depend on an array.
    first = read_design(record, scalars | {name: x[0] for name, (_, x) in arrays.items()})
    known = {p.symbol: symbolic(x) for p, x in zip(record.parameters, first, strict=True)}
    values = Values(record, tuple(int(axis.length.xreplace(known)) for axis in record.axes), {})
    found: dict[str, dict[Index, Exact]] = {p.symbol.name: {} for p in record.parameters}
    places = {
        name: dict(zip(values.along(record.shape(parameters[name].symbol)), x, strict=False))
        for name, (shape, x) in arrays.items()
        if shape
    }
    varied = {axis for p in record.parameters for axis in record.shape(p.symbol)}
    for index in values.along(tuple(varied)):
        own = {p.keyword: values.narrowed(p.symbol, index) for p in record.parameters}
        elements = {name: places[name][own[name]] for name in places}
        for p, x in zip(record.parameters, read_design(record, scalars | elements), strict=True):
            found[p.symbol.name][own[p.keyword]] = x
    for fixed in record.sums:
        if fixed.members[0].name in found:
            _normalise(fixed.members[0], found[fixed.members[0].name], values)
    return replace(values, given=found)


def _lengths(
    record: VectorRecord,
    shapes: Mapping[str, tuple[Symbol, tuple[int, ...]]],
    given: Mapping[str, object],
) -> dict[str, int]:
    """The lengths that the arrays have, by keyword."""
    keywords = {p.symbol: p.keyword for p in record.parameters}
    found: dict[str, Any] = {}
    sources: dict[str, str] = {}
    for name, (symbol, shape) in shapes.items():
        axes = [record.axes[axis] for axis in record.shape(symbol)]
        if shape and len(shape) != len(axes):
            raise ValueError(f"{name} must have the shape ({', '.join(x.name for x in axes)})")
        for axis, length in zip(axes, shape, strict=False):
            key = keywords.get(axis.length)
            wanted = axis.length if key is None else found.setdefault(key, given.get(key, length))
            if read_number(axis.name, wanted) != length:
                origin = sources.get(axis.name, "the design")
                raise ValueError(f"{axis.name} is {wanted} in {origin}, but {length} in {name}")
            found |= {key: length} if key else {}
            sources.setdefault(axis.name, name)
    return found


def _normalise(symbol: Symbol, elements: dict[Index, Exact], values: Values) -> None:
    *others, last = values.record.shape(symbol)
    for start in values.along(tuple(others)):
        cells = list(values.along((last,), start))
        total = sum(symbolic(elements[index]) for index in cells)
        if abs(total - 1) > symbolic(_NEARLY_ONE):
            raise ValueError(
                f"the probabilities {symbol} must add up to 1, not {float(total):.12g}"
            )
        for index in cells:
            elements[index] = read_number(symbol.name, symbolic(elements[index]) / total)


def checked_outcome(design: Values, statistic: _Array) -> tuple[Exact, ...]:
    """The statistic's cells, or a `ValueError` that says why it cannot have them."""
    record, (shape, cells) = design.record, statistic
    if shape != (design.lengths or (len(record.components),)):
        names = ", ".join(v.symbol.name for v in record.components)
        wanted = f"the shape {design.lengths}" if record.axes else f"{len(design.cells)} components"
        raise ValueError(f"the statistic ({names}) must have {wanted}, not {len(cells)}")
    values, ranges = design.at(cells), {v.symbol: v for v in record.components}
    with running(Attempt(128, values.size.guard(0))):
        for fixed in (x for x in record.sums if x.members[0] in ranges):
            _check_sum(fixed, values)
        for (symbol, index), x in zip(design.cells, cells, strict=True):
            v = ranges[symbol]
            lower, upper = (values.element(end, index) for end in (v.lower, v.upper))
            allowed = is_integer(x) if v.discrete else is_finite(numeric(x))
            if not (allowed and lower <= numeric(x) <= upper):
                raise ValueError(
                    f"{symbol} must be a {'whole' if v.discrete else 'finite'} number from "
                    f"{brief(lower)} to {brief(upper)}, not {brief(numeric(x))}"
                )
    return tuple(cells)


def _check_sum(fixed: FixedSum, values: Values) -> None:
    axes = values.record.shape(fixed.members[0])
    for start in values.along(axes[:-1]):
        cells = (values.of(x, i) for x in fixed.members for i in values.along(axes[-1:], start))
        found, wanted = added(cells), values.element(fixed.total, start)
        if found != wanted:
            raise ValueError(
                f"the counts must add up to {fixed.total} = {brief(wanted)}, not {brief(found)}"
            )
