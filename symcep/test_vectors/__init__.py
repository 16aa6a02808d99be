"""Test vectors: inputs that doubles hold exactly, with correctly rounded outputs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from symcep.precise import QUANTITIES, nesting
from symcep.precise.settle import check_digits
from symcep.symbolic.vectors.record import AnyRecord, VectorRecord
from symcep.test_vectors.designs import Design, example_design, extreme_designs, in_doubles
from symcep.test_vectors.doubles import exact_text
from symcep.test_vectors.points import scalar_points, vector_points
from symcep.test_vectors.values import Request, TestVector, computed
from symcep.workers import mapped

# With these, a value all but never lies too near the midpoint of two doubles to tell its side.
LEAST_DIGITS = 25
_LEVELS = (2.0**-20, 0.5, 2.0)


class _Batch(NamedTuple):
    design: Design
    requests: list[Request]


def build(
    record: AnyRecord,
    designs: Sequence[Mapping[str, object]] | None,
    digits: int,
    progress: Callable[[int, int], None],
    jobs: int,
) -> list[TestVector]:
    """The vectors at some designs, or (None) at the model's example and its extremes."""
    check_digits(digits, _nesting(record))
    if digits < LEAST_DIGITS:
        raise ValueError(f"test vectors need at least {LEAST_DIGITS} digits, not {digits}")
    if designs is None:
        extremes = ((design, False) for design in extreme_designs(record))
        chosen = [(example_design(record), True), *extremes]
    else:
        chosen = [(in_doubles(record, design), True) for design in designs]
    batches = [batch for choice in chosen for batch in _batches(record, *choice)]
    found: list[TestVector] = []
    with mapped(partial(_compute, record, digits), batches, jobs) as finished:
        for done, vectors in enumerate(finished, 1):
            found += vectors
            progress(done, len(batches))
    return found


def _compute(record: AnyRecord, digits: int, batch: _Batch) -> list[TestVector]:
    return computed(record, *batch, digits)


def _nesting(record: AnyRecord) -> int:
    """How many integrals deep the law of B goes."""
    if isinstance(record, VectorRecord):
        return nesting(record.log_b01) if record.discrete else 2
    return max(map(nesting, (record.log_b01, *(law.log_cdf for law in record.laws))))


def _batches(record: AnyRecord, design: Design, in_full: bool) -> Iterator[_Batch]:
    """An extreme design gets only log B, and r and a where those are quick."""
    quick = _nesting(record) < 2
    if isinstance(record, VectorRecord):
        points, solves = list(vector_points(record, design)), in_full and quick
    else:
        solves = in_full or quick
        points = scalar_points(record, design, solves)
    pointwise = ("log_b01", "log_m0", "log_m1") if in_full else ("log_b01",)
    for point in points:
        yield _Batch(design, [Request(name, point) for name in pointwise])
    if not solves:
        return
    critical, others = [Request("r"), Request("a")], []
    if in_full and quick:
        others = [
            [Request("c")],
            *([Request(name, exact_text(b)) for name in ("cdf0", "cdf1", "psi")] for b in _LEVELS),
            *([Request(name, t) for t in points] for name in ("pvalue", "error_probability")),
        ]
    discrete = all(component.discrete for component in record.components)
    for requests in (critical, *others):
        if kept := [x for x in requests if not (discrete and QUANTITIES[x.quantity].continuous)]:
            yield _Batch(design, kept)
