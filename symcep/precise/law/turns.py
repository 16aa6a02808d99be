"""Dividing the statistic's range where B turns or breaks, at one design."""

from collections.abc import Hashable, Iterator
from functools import lru_cache
from itertools import pairwise

from symcep.precise.arithmetic import INF, Interval, Point, Ratio, power_of_two, real, whole
from symcep.precise.law.pieces import MonotonePiece
from symcep.precise.law.scan import Scanned, Turn, TurnScan
from symcep.precise.law.statistic import StatisticLaws
from symcep.precise.precision import accuracy, adjusted, precision
from symcep.precise.roots import first_true
from symcep.symbolic.record import Form

NO_TEST = "the two hypotheses are the same at this design, so there is no test"
_MONOTONE = {Form.INCREASING: 1, Form.DECREASING: -1}


def find_pieces(laws: StatisticLaws) -> list[MonotonePiece]:
    """The pieces from left to right. Those of a symmetric law start at its centre."""
    shape = laws.record.shape
    lower, upper = laws.range()
    if laws.folded:
        lower = laws.constant(shape.centre)
    breaks: list[Point] = list(map(laws.constant, shape.breaks))
    stops: list[Point] = [*map(laws.constant, shape.turning_points or ()), *breaks]
    if laws.discrete:
        stops = [whole(x) for x in stops] + [whole(x, up=True) - 1 for x in breaks]
    # Each stop keeps its place in the list, which names it in every attempt.
    named = {lower: -1, upper: -2}
    for name, x in sorted(enumerate(stops), key=lambda pair: not isinstance(pair[1], Ratio)):
        if lower < x < upper and not any(_is_same(x, other) for other in named):
            named[x] = name
    spans = pairwise(sorted(named))
    pieces = [p for a, b in spans for p in _divided(laws, (named[a], named[b]), (a, b))]
    if not laws.discrete and len(pieces) == 1 and not pieces[0].direction:
        raise ValueError(NO_TEST)
    return pieces


def _is_same(x: Point, y: Point) -> bool:
    """One point may be written in two ways, which round differently."""
    if all(isinstance(z, Ratio | int) for z in (x, y)):
        return x == y
    return abs(real(x - y)) <= abs(real(x)) * power_of_two(-precision() - 24)


def _divided(laws: StatisticLaws, name: Hashable, span: Interval) -> Iterator[MonotonePiece]:
    """The pieces between two breaks; none if neither law reaches there."""
    shape, flat = laws.record.shape, MonotonePiece(laws, *span, int(laws.discrete))
    if shape.breaks or shape.has_atoms:
        inside = whole(flat.inside, up=True) if laws.discrete else flat.inside
        if all(laws.at(law.log_density, inside) == -INF for law in laws.marginals):
            return
        slope = None if laws.discrete else laws.slope(inside)
        if abs(laws.log_b01(inside)) == INF or (isinstance(slope, Ratio) and not slope):
            yield flat
            return
    if shape.form in _MONOTONE and not shape.has_atoms:
        yield MonotonePiece(laws, *span, _MONOTONE[shape.form])
        return
    scans = _scans(laws.record.laws, shape, laws.design)
    if name not in scans:
        scans[name] = TurnScan(flat).run()
    direction, turns, blind = scans[name]
    stops = [span[0], *(_refine(laws, turn) for turn in turns), span[1]]
    for ends in pairwise(stops):
        yield MonotonePiece(laws, *ends, direction or flat.direction, tuple(blind))
        direction = -direction


@lru_cache(maxsize=64)
def _scans(*model_and_design: object) -> dict[Hashable, Scanned]:
    """What the scan of each span found, kept for other attempts and other quantities."""
    return {}


def _refine(laws: StatisticLaws, turn: Turn) -> Point:
    """The turning point, to the accuracy in force."""
    left, right, sign, bits = turn
    if laws.discrete:
        with adjusted(2 * bits):
            return first_true(
                lambda k: sign * laws.rise(k) >= 0, left, right, int(left + right) // 2
            )

    # B is flat here, so half the bits of the point give all the bits of its value.
    with adjusted(min(accuracy() // 2 + 10, accuracy()), more_guard=bits):
        return (
            MonotonePiece(laws, left, right, sign).solve(lambda t: sign * laws.slope(t), turn).place
        )
