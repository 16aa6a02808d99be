"""Choosing values of the statistic: where the decision changes, at the ends, and far out."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle, pairwise
from math import ceil, floor, frexp, isfinite

from gmpy2 import mpq

from symcep.precise import regions
from symcep.precise.exact_arrays import next_range
from symcep.precise.inputs import Exact, read_design, symbolic
from symcep.precise.vectors.inputs import read_vector_design
from symcep.symbolic.record import ScalarRecord
from symcep.symbolic.vectors.record import VectorRecord
from symcep.test_vectors.designs import Design
from symcep.test_vectors.doubles import Written, exact_text, shortened, to_multiple

_POINT_BITS, _CUT_DIGITS = 10, 8
_NEAR, _FAR = 2.0**-20, (2.0**4, 2.0**10, 2.0**24)
# How far along its range each cell of a vector lies, in turn, and the scale of an unbounded one.
_PATTERNS = (
    *(((share,), 4) for share in (0, 0.25, 0.5, 1)),
    *((shares, 4) for shares in ((0.5, 0.375), (0.375, 0.625), (0.75, 0.25), (0, 1))),
    *((shares, 2**10) for shares in ((0.5, 1), (1, 0.25))),
)


def scalar_points(record: ScalarRecord, design: Design, with_cuts: bool) -> list[Written]:
    """`with_cuts` says whether to spend time on finding the test's regions."""
    statistic, symbols = record.statistic, (p.symbol for p in record.parameters)
    known = dict(zip(symbols, map(symbolic, read_design(record, design)), strict=True))
    lower, upper = (float(end.xreplace(known)) for end in (statistic.lower, statistic.upper))
    points = _around_cuts(record, design, lower, upper) if with_cuts else []
    points = points or [_along(lower, upper, share, 4) for share in (0.25, 0.5, 0.75)]
    size = 2.0 ** frexp(max(1, *map(abs, points)))[1]
    for end, inward in ((lower, 1), (upper, -1)):
        if not isfinite(end):
            points += [-inward * size * far for far in _FAR[: 2 if statistic.discrete else None]]
        elif statistic.discrete:
            points += [end, end + inward]
        else:
            power = frexp(_NEAR * min(upper - lower, size))[1] - 1
            points += [end, to_multiple(end, power) + inward * 2.0**power]
    if statistic.discrete:
        points = [rounded(x) for x in points for rounded in (floor, ceil)]
    return [exact_text(x) for x in sorted(set(points)) if lower <= x <= upper]


def _around_cuts(record: ScalarRecord, design: Design, lower: float, upper: float) -> list[float]:
    """A point beside each change of decision, and one inside each interval between them."""
    ends = set()
    with suppress(ValueError):
        found = regions(record, _CUT_DIGITS, design).values()
        ends = {float(end.text) for region in found for pair in region for end in pair}
    cuts = sorted(x for x in ends if lower < x < upper)
    if not cuts:
        return []
    spread = cuts[-1] - cuts[0] or abs(cuts[0]) or 1
    edges = [max(lower, cuts[0] - spread), *cuts, min(upper, cuts[-1] + spread)]
    points = [*cuts, *((left + right) / 2 for left, right in pairwise(edges))]
    if record.statistic.discrete:
        return [round(x) for x in points]
    return [to_multiple(x, frexp(min(spread, abs(x)) or 1)[1] - _POINT_BITS) for x in points]


def _along(lower: float, upper: float, share: float, scale: float) -> float:
    """A point of a range. An infinite range is cut short, by `scale`."""
    if isfinite(lower) and isfinite(upper):
        return lower + share * (upper - lower)
    if isfinite(lower) or isfinite(upper):
        distance = scale * (share + 1 / 8)
        return lower + distance if isfinite(lower) else upper - distance
    return scale * (2 * share - 1)


def vector_points(record: VectorRecord, design: Design) -> Iterator[Written]:
    values = read_vector_design(record, design, None)
    whole = {component.symbol for component in record.components if component.discrete}
    seen = set()
    for shares, scale in _PATTERNS:
        cells: tuple[Exact, ...] = ()
        for (symbol, _), share in zip(values.cells, cycle(shares)):
            lower, upper = next_range(values, cells)
            x = _along(float(lower), float(upper), share, scale)
            cells += (mpq(round(x) if symbol in whole else shortened(x, _POINT_BITS)),)
        if cells not in seen:
            seen.add(cells)
            yield _nested(tuple(exact_text(float(x)) for x in cells), values.lengths)


def _nested(cells: tuple[Written, ...], lengths: tuple[int, ...]) -> Written:
    for length in reversed(lengths[1:]):
        cells = tuple(cells[start : start + length] for start in range(0, len(cells), length))
    return cells
