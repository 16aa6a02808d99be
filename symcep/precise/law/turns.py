"""Dividing the statistic's range where B turns or breaks, at one design."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from gmpy2 import ceil, exp, floor, is_finite

from symcep.precise.arithmetic import (
    INF,
    ZERO,
    Real,
    accuracy,
    adjusted,
    magnitude,
    power_of_two,
    real,
)
from symcep.precise.calculus.axis import Axis
from symcep.precise.calculus.roots import Rising, central_difference, first_true
from symcep.precise.calculus.sums import whole
from symcep.precise.law.pieces import Piece
from symcep.precise.law.statistic import Laws
from symcep.symbolic.nodes import Bound
from symcep.symbolic.record import Form

# Two points between which the slope changes sign, and its sign at the second.
Turn = tuple[Real, Real, int]

NO_TEST = "the two hypotheses are the same at this design, so there is no test"
_SCAN_BITS = 32
# Distances from the landmarks, in the coordinate of the axis.
_NEAR_MARKS, _FARTHEST_COSTLY, _FARTHEST = 0.5, 2**8, 2**12
_HALVINGS = 12
_AROUND = {Form.PEAK: [1, -1], Form.TROUGH: [-1, 1]}
_MONOTONE = {Form.INCREASING: 1, Form.DECREASING: -1}


def find_pieces(laws: Laws) -> list[Piece]:
    """The pieces from left to right. Those of a symmetric law start at its centre."""
    shape = laws.record.shape
    lower, upper = laws.range()
    folded = shape.centre is not None and not laws.discrete
    if folded:
        lower = laws.constant(shape.centre)
    breaks = list(map(laws.constant, shape.breaks))
    if shape.turning_points is not None:
        turns = list(map(laws.constant, shape.turning_points))
    elif shape.form in _MONOTONE or (folded and shape.form is not Form.GENERAL):
        turns = []
    else:
        turns = _turning_points(laws, Axis(lower, upper))
    stops = [*turns, *breaks]
    if laws.discrete:
        stops = [whole(x, floor) for x in stops] + [whole(x, ceil) - 1 for x in breaks]
    stops = [lower, *sorted({x for x in stops if lower < real(x) and x < upper}), upper]
    spans = list(pairwise(stops))
    # Beside a proved peak or trough no slope is needed, and far from it one may be only noise.
    known = _AROUND.get(shape.form) if len(spans) == 2 else None
    ways = known or [_direction(laws, *ends) for ends in spans]
    pieces = [Piece(laws, *ends, way) for ends, way in zip(spans, ways, strict=True)]
    if not laws.discrete and len(pieces) == 1 and not pieces[0].direction:
        raise ValueError(NO_TEST)
    return pieces


def _direction(laws: Laws, lower: Real, upper: Real) -> int:
    shape = laws.record.shape
    if shape.form in _MONOTONE and not shape.has_atoms:
        return _MONOTONE[shape.form]
    if laws.discrete:
        first = lower + 1 if lower > -INF else min(upper, 0) - 1024
        last = upper if upper < INF else 2 * abs(first) + 1024
        with adjusted(2 * _SCAN_BITS):
            return 1 if laws.log_b01(last) >= laws.log_b01(first) else -1
    piece = Piece(laws, lower, upper, 0)
    middle = piece.axis.coordinate(piece.inside)
    steepest, rough = ZERO, min(_SCAN_BITS, accuracy())
    # A landmark can be a turn but for rounding, and then the slope beside it is noise.
    for bits, u in ((rough, middle), (accuracy(), middle + 0.375), (accuracy(), ZERO)):
        (t, *_), log_stretch = piece.axis.point(u)
        with adjusted(bits):
            if shape.has_atoms and not is_finite(laws.log_b01(t)):
                return 0
            slope = laws.slope(t) * exp(log_stretch)
        # The rough slope counts only where it is clear.
        if abs(slope) > (abs(steepest) if u is not middle else 2.0**-12):
            steepest = slope
        if abs(slope) > 2.0**-12:
            break
    return int(steepest > 0) - int(steepest < 0)


def _turning_points(laws: Laws, axis: Axis) -> list[Real]:
    """Scan for changes of sign in the slope once, and then refine each to the accuracy in force."""
    if "turns" not in laws.findings:
        laws.findings["turns"] = _scan(laws, axis)
    return [_refine(laws, index, *found) for index, found in enumerate(laws.findings["turns"])]


def _rise(laws: Laws, t: Real, most_bits: int) -> Real:
    """The slope of log B, or for counts its step to the next outcome, well enough for its sign."""
    for bits in (_SCAN_BITS, most_bits):
        # Near 0, terms as large as 1/t can cancel.
        with adjusted(bits, more_guard=most_bits - bits + max(-magnitude(t), 0)):
            rise = laws.log_b01(t + 1) - laws.log_b01(t) if laws.discrete else laws.slope(t)
        if abs(rise) > power_of_two(12 - bits) * (1 if laws.discrete else 1 + 1 / abs(real(t))):
            break
    return rise


def _scan(laws: Laws, axis: Axis) -> list[Turn]:
    # A small power of the statistic, or its logarithm, puts a turn beyond every scale.
    costly = laws.discrete or laws.record.log_b01.has(Bound)
    farthest = max(laws.settled, _FARTHEST_COSTLY if costly else _FARTHEST)
    if laws.record.shape.form is Form.GENERAL:
        return list(_changes((t, _way(laws, t)) for t in _grid(laws, axis, farthest)))
    # The one turn is most often among the landmarks, and points far from them are costly.
    for reach in (_NEAR_MARKS, laws.settled, farthest):
        seen = [(t, _way(laws, t)) for t in _grid(laws, axis, reach)]
        hidden = () if laws.discrete else _beside_a_limit(laws, axis, seen)
        if turn := next(chain(_changes(seen), hidden), None):
            return [turn]
    return []


def _grid(laws: Laws, axis: Axis, reach: Real) -> list[Real]:
    """Points to look at, no further than `reach` from the landmarks on the axis."""
    general = laws.record.shape.form is Form.GENERAL
    marks = sorted({axis.coordinate(x) for x in laws.landmarks() if axis.holds(x)}) or [ZERO]
    # The landmarks may all lie far to one side, as the mode of a wide log-normal law does.
    if not marks[0] - 4 < 0 < marks[-1] + 4:
        marks = sorted([*marks, ZERO])
    offsets = [k / 8 for k in range(1, 32)] if general else [1 / 8, 1 / 2, 1, 2]
    offsets += [2.0**k for k in range(2, int(reach).bit_length())] + [laws.settled]
    offsets = [offset for offset in offsets if offset <= reach]
    grid = {*marks, *(marks[0] - d for d in offsets), *(marks[-1] + d for d in offsets)}
    if general:
        grid |= {a + (b - a) * k / 64 for a, b in pairwise(marks) for k in range(64)}
    points = {axis.point(u)[0][0] for u in grid}
    if laws.discrete:
        points = {whole(t, floor) for t in points} | {axis.lower + 1, axis.upper - 1}
        if general and axis.length < 500:
            points = set(range(int(axis.lower), int(axis.upper)))
    return sorted(filter(axis.holds, points))


def _changes(seen: Iterable[tuple[Real, int]]) -> Iterator[Turn]:
    for (left, before), (right, after) in pairwise(point for point in seen if point[1]):
        if before != after:
            yield left, right, after


def _way(laws: Laws, t: Real) -> int:
    """The slope's sign, or 0 where B has all but reached a limit and that sign is noise."""
    bits = _SCAN_BITS + laws.size.height
    rise = _rise(laws, t, bits)
    clear = abs(rise) * max(abs(t), 1) > power_of_two(8 - bits)
    return (1 if rise > 0 else -1) if clear else 0


def _beside_a_limit(laws: Laws, axis: Axis, seen: list[tuple[Real, int]]) -> Iterator[Turn]:
    """A turn may hide between a point where B moves and the next, where it has settled."""
    for pair in pairwise(seen):
        (moving, way), (still, other) = sorted(pair, key=lambda point: point[1] == 0)
        for _ in range(_HALVINGS if way and not other else 0):
            t = axis.point((axis.coordinate(moving) + axis.coordinate(still)) / 2)[0][0]
            found = _way(laws, t)
            if found == -way:
                yield (moving, t, found) if moving < t else (t, moving, way)
                break
            moving, still = (t, still) if found else (moving, t)


def _refine(laws: Laws, index: int, left: Real, right: Real, sign: int) -> Real:
    key = "turn", index
    if laws.discrete:
        left, right = whole(left, floor), whole(right, floor)

        def past(k: Real) -> bool:
            return bool(sign * _rise(laws, k, 2 * (_SCAN_BITS + laws.size.height)) >= 0)

        laws.hints[key] = first_true(past, left, right, laws.hints.get(key, (left + right) // 2))
        return laws.hints[key]

    def curvature(t: Real) -> Real:
        return sign * central_difference(laws.slope, t, min(t - left, right - t, max(abs(t), 1)))

    function = Rising(lambda t: sign * laws.slope(t), curvature, INF)
    # B is flat here, so half the bits of the point give all the bits of its value.
    with adjusted(min(accuracy() // 2 + 10, accuracy())):
        return Piece(laws, left, right, sign).solve(function, key).place
