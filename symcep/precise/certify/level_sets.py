"""Proving on which outcomes B is above a level.

The ordinary solver proposes the points at which B crosses the level, and a change of sign proves
each. Between them, the derivation's theorem on the shape of B shows that no crossing was missed.
Where there is no theorem, the range is bisected until B or its slope has one sign on each part.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, cmp_to_key, partial
from itertools import pairwise, zip_longest
from typing import NamedTuple

import sympy
from flint import arb, ctx, fmpq
from sympy import Expr, Piecewise

from symcep.precise.balls.asymptotics import Asymptotic
from symcep.precise.balls.reals import (
    Real,
    Undecided,
    ball_precision,
    floor,
    goal,
    hull,
    is_infinite,
    real_sign,
    trying,
)
from symcep.precise.balls.varying import Number, compare
from symcep.precise.certify.bisection import MISSED_CROSSING, ROUGH_BITS, Bisection, Claim
from symcep.precise.certify.model import BallModel, Run, ball, rational
from symcep.precise.certify.ties import are_equal, exact_order
from symcep.precise.law.level_sets import Partition, ScalarLaw
from symcep.precise.precision import once_per_precision
from symcep.symbolic.nodes import Bound
from symcep.symbolic.record import Form, ScalarRecord, Status, Step, Topic

_TRIAL_WORK = 5e5
_FARTHEST_DOUBLINGS = 2**13


@dataclass(frozen=True, eq=False)
class Level:
    """A value b of B.

    Attributes:
        proposal: Where the ordinary solver thinks that B crosses it. Nothing rests on that.
        exact_log: A formula for log b, by which a tie can be proved.
        closed: Whether an outcome with B = b counts as below it.
    """

    value: Real
    log: Real
    proposal: Partition
    exact_log: Expr | None = None
    closed: bool = True


class Segment(NamedTuple):
    """A run of outcomes, and whether B is above the level on it; None if that is not known.

    An end that is a crossing is a ball that holds the true one.
    """

    start: Real
    stop: Real
    above: bool | None


_UNKNOWN = Segment(arb.nan(), arb.nan(), None)


class _Crossing(NamedTuple):
    left: Real
    right: Real
    rising: bool


def shape_theorem(record: ScalarRecord) -> Step | None:
    """The step that proves the shape of B, if it bounds the turning points."""
    shape = record.shape
    bounded = shape.turning_points is not None or shape.form not in (Form.GENERAL, Form.ONE_TURN)
    steps = (step for step in record.steps if step.topic is Topic.SHAPE)
    return next((step for step in steps if bounded and step.status is Status.PROVED), None)


class LevelSets:
    """The division of the statistic's range at any level."""

    def __init__(self, model: BallModel, solver: ScalarLaw) -> None:
        self.model, self.solver, self.discrete = model, solver, model.discrete
        shape, proved = model.record.shape, shape_theorem(model.record) is not None
        self.turns = (shape.turning_points or ()) if proved else ()
        one_turn = shape.turning_points is None and shape.form in (Form.PEAK, Form.TROUGH)
        self._bisection = Bisection(model)
        self.monotone = proved and not one_turn
        # On a span that is not monotone: the side of a level on which the outcomes form one run.
        self.convex_side = shape.form is Form.PEAK if proved and one_turn else None

    @cached_property
    def spans(self) -> list[Run]:
        """The range, cut at each break and at each turning point that has a formula."""
        model, stops = self.model, []
        statistic = model.record.statistic
        limits = [x.xreplace(model.design) for x in (statistic.lower, statistic.upper)]
        breaks = {x.xreplace(model.design) for x in model.record.shape.breaks}
        for place in breaks | {x.xreplace(model.design) for x in self.turns}:
            if place.is_real is False or (place in limits and not self.discrete):
                continue
            x = model.constant(place)
            if not self.discrete:
                stops.append(x)
            else:
                stops += [fmpq(floor(x)), *([fmpq(-floor(-x) - 1)] if place in breaks else [])]
        inside = [x for x in stops if real_sign(x - model.lower) > 0 < real_sign(model.upper - x)]
        inside.sort(key=cmp_to_key(_order))
        ends = [
            model.lower,
            *(x for x, y in pairwise([*inside, model.upper]) if x < y),
            model.upper,
        ]
        return list(pairwise(ends))

    def order(self, t: Real, level: Level) -> int:
        """The sign of B(t) − b."""

        def exact_logs() -> tuple[Expr | None, Expr | None]:
            return self.model.exact_log_b01(t) if isinstance(t, fmpq) else None, level.exact_log

        return exact_order(self.model.log_b01(t), level.log, exact_logs)

    def is_above(self, t: Real, level: Level) -> bool:
        order = self.order(t, level)
        return order > 0 or (order == 0 and not level.closed)

    @once_per_precision
    def segments(self, level: Level) -> list[Segment]:
        """The whole range, in order. Neighbours differ."""
        proposed = [ball(x) for run in self.solver.outcomes(None, level.proposal) for x in run]
        joined: list[Segment] = []
        for span in self.spans:
            for segment in self._divide(span, level, proposed):
                if joined and joined[-1].above == segment.above:
                    segment = segment._replace(start=joined.pop().start)
                joined.append(segment)
        return joined

    def crossings(self, level: Level) -> list[Real]:
        """The points at which a continuous B passes through the level."""
        stops = [stop for _, stop in self.spans]
        pairs = (
            pair for pair in pairwise(self.segments(level)) if None not in (s.above for s in pair)
        )
        return [left.stop for left, _ in pairs if not any(left.stop is stop for stop in stops)]

    def are_alike(self, first: Level, second: Level) -> bool:
        """Whether two levels are proved to divide the range in the same way."""
        pairs = zip_longest(self.segments(first), self.segments(second), fillvalue=_UNKNOWN)
        return all(
            x.above is not None
            and x.above == y.above
            and (x.stop is y.stop or (self.discrete and x.stop == y.stop))
            for x, y in pairs
        )

    @cached_property
    def atoms(self) -> dict[fmpq, Run]:
        """The spans on which a continuous statistic has one value of B, each by a point inside."""
        return {self._inside(span): span for span in self.spans if self._is_constant(span)}

    def _is_constant(self, span: Run) -> bool:
        if self.discrete or not self.model.record.shape.has_atoms:
            return False
        middle = self._inside(span)
        try:
            branches = {self._branch(_towards(end, middle)) for end in span}
        except Undecided:
            return False
        return len(branches) == 1 and not branches.pop().has(self.model.t)

    def _branch(self, t: Number) -> Expr:
        """The formula for log B that holds throughout a half-line, at this design."""
        formula = self.model.record.log_b01
        while isinstance(formula, Piecewise):
            formula = self.model.evaluator.branch(formula, t)
        return formula.xreplace(self.model.design)

    def _inside(self, span: Run) -> fmpq:
        """A point of a span: where the solver has B turning, or else in the bulk of the laws."""
        pieces = self.solver.pieces
        turns = [a.upper for a, b in pairwise(pieces) if a.direction * b.direction < 0]
        starts = [piece.inside for piece in pieces]
        if self.solver.laws.folded:
            starts += map(self.solver.laws.mirror, starts[:])
        start, stop = span
        candidates = map(ball, (*(turns if self.convex_side is not None else ()), *starts))
        for x in (*candidates, (start + stop) / 2, start + 1, stop - 1):
            if arb(x).is_finite():
                mantissa, exponent = arb(x).mid().man_exp()
                x = mantissa * fmpq(2) ** int(exponent)
                if self.discrete:
                    x = fmpq(x.floor())
                margin = 0 if self.discrete else abs(x) * arb(2) ** (-goal() // 2)
                if start < x - margin and (x + margin < stop or (self.discrete and x == stop)):
                    return x
        raise Undecided("two breaks of B could not be told apart")

    def _divide(self, span: Run, level: Level, proposed: list[Real]) -> Iterator[Segment]:
        start, stop = span
        for t in (t for t, flat in self.atoms.items() if flat is span):
            yield Segment(start, stop, self.is_above(t, level))
            return
        crossings = [c for x in proposed if start < x < stop and (c := self._cross(x, span, level))]
        if not crossings:
            yield from self._uncrossed(span, level)
            return
        for first, second in pairwise(crossings):
            if first.rising == second.rising or not first.right <= second.left:
                raise Undecided("two crossings of a level could not be told apart")
            self._join(first.right, second.left, level, first.rising)
        first, last = crossings[0], crossings[-1]
        knots = [c.left if self.discrete else hull(c.left, c.right) for c in crossings]
        ends = [
            self._reach(first.left, start, level, not first.rising),
            *knots,
            self._reach(last.right, stop, level, last.rising),
        ]
        yield from _labelled(span, ends, not first.rising)

    def _cross(self, x: Real, span: Run, level: Level) -> _Crossing | None:
        """Two points beside x at which B is on opposite sides, unless the proposal is wrong."""
        if self.discrete:
            rising = self.is_above(x + 1, level)
            return _Crossing(x, x + 1, rising) if self.is_above(x, level) != rising else None
        scale, bits, loss = self._scale(x, span), goal(), 8
        while loss < bits - 2:
            left, right = ((x + side * scale * arb(2) ** (loss - bits)).mid() for side in (-1, 1))
            with suppress(Undecided):
                before, after = self.order(left, level), self.order(right, level)
                if before * after < 0 and span[0] < left and right < span[1]:
                    return _Crossing(left, right, after > 0)
            loss *= 2
        return None

    @staticmethod
    def _scale(x: Real, span: Run) -> arb:
        """A length on which B is smooth near x, and which stays inside the span."""
        lengths = (arb(abs(x - end)).abs_lower() for end in span if not is_infinite(end))
        return min([arb(abs(x)).upper().max(arb(1)), *lengths])

    def _uncrossed(self, span: Run, level: Level) -> Iterator[Segment]:
        middle = self._inside(span)
        try:
            above = self.is_above(middle, level)
        except Undecided:
            if arb(self.model.log_b01(middle)).is_finite():
                raise
            # Neither law may reach this span, in which case it costs nothing.
            yield Segment(*span, None)
            return
        step = 2 if self.discrete else self._scale(middle, span) * arb(2) ** (-goal() // 3)
        ends = []
        for end, side in zip(span, (-1, 1), strict=True):
            outer = middle + side * step
            if span[0] < outer < span[1] and self._moves_away(middle, outer, level, above):
                low, high = sorted((middle, outer))
                self._join(low, high, level, above)
                ends.append(end)
            else:
                ends.append(self._edge(middle, end, level, above))
        yield from _labelled(span, ends, above)

    def _recedes(self, above: bool) -> bool:
        """Whether B, once it moves away from a level on this side, never turns back."""
        return self.monotone or self.convex_side == (not above)

    def _moves_away(self, inner: Real, outer: Real, level: Level, above: bool) -> bool:
        """Whether B moves away from the level between two points, and so for good."""
        if not self._recedes(above):
            return False
        gap = self.model.log_b01(outer) - self.model.log_b01(inner)
        return bool(gap > 0 if above else gap < 0)

    def _reach(self, near: Real, end: Real, level: Level, above: bool) -> Real:
        """How far B stays on one side, from the point beside a crossing towards an end."""
        return end if self._recedes(above) else self._edge(near, end, level, above)

    def _edge(self, inner: Real, end: Real, level: Level, above: bool) -> Real:
        """`end`, if B is on one side all the way there; else a point with little beyond."""
        leftward = bool(end < inner)
        if self.discrete and not is_infinite(end):
            outer, reach = end + 1 if leftward else end, end
        else:
            outer, whole = self._approach(inner, end, level, above)
            reach = end if whole else outer
        if self.is_above(outer, level) != above:
            raise Undecided(MISSED_CROSSING)
        self._join(*((outer, inner) if leftward else (inner, outer)), level, above)
        return reach - 1 if self.discrete and leftward and reach is not end else reach

    def _approach(self, inner: Real, end: Real, level: Level, above: bool) -> tuple[Real, bool]:
        """A point towards an end, and whether B is proved to stay on its side beyond it."""

        def stays(outer: Real) -> bool:
            with trying(_TRIAL_WORK):
                log_b = self.model.evaluator.function(self.model.record.log_b01)
                return compare(log_b(_towards(end, outer)), level.log) == (1 if above else -1)
            return False

        if not is_infinite(end):
            for bits in (goal(), goal() // 2, goal() // 4):
                outer = end + (inner - end) * fmpq(1, 2**bits)
                with suppress(Undecided):
                    if self.order(outer, level):
                        break
            return outer, stays(outer) or self._ends_at(end, outer, level)
        side, doublings = real_sign(end), 1
        while doublings < _FARTHEST_DOUBLINGS:
            outer = fmpq(side * (floor(arb(abs(inner)).upper()) + 1) * 2**doublings)
            if (whole := stays(outer)) or self._is_negligible(inner, outer, end):
                return outer, whole
            doublings += 1 + doublings // 6 * 3
        raise Undecided("a tail of the statistic is too heavy to be cut off")

    def _ends_at(self, end: Real, outer: Real, level: Level) -> bool:
        """Whether a monotone B tends to the level itself at an end, and so stays on one side."""
        if not (self.monotone and isinstance(end, fmpq) and level.exact_log is not None):
            return False
        with suppress(Undecided):
            branch = self._branch(_towards(end, outer))
            continuous = not branch.has(Piecewise, Bound, sympy.sign)
            limit = branch.xreplace({self.model.t: rational(end)})
            return continuous and are_equal(limit, level.exact_log)
        return False

    def _is_negligible(self, inner: Real, outer: Real, end: Real) -> bool:
        share = arb(2) ** -goal()
        with ball_precision(ROUGH_BITS, ctx.prec):
            for law in self.model.record.laws:
                runs = [(x, end) if end > 0 else (end, x) for x in (inner, outer)]
                near, far = (arb(self.model.mass(law, *run)).abs_upper() for run in runs)
                if not far <= (near * share).max(share**3):
                    return False
        return True

    def _join(self, left: Real, right: Real, level: Level, above: bool) -> None:
        """Prove that B is on one side of the level between two points at which it is."""
        if not (self.monotone or self.convex_side == above):
            side_of = partial(self.is_above, level=level)
            self._bisection.prove(Claim((left, right), level.log, above, side_of))


def _towards(end: Real, start: Real) -> Number:
    """The statistic as it runs from `start` to an end, which it never reaches."""
    if is_infinite(end):
        size = abs(start) + 1
        return Asymptotic.variable(size * real_sign(end), 1) + (start - size * real_sign(end))
    return Asymptotic.variable(start - end, -1) + end


def _labelled(span: Run, ends: list[Real], above: bool) -> Iterator[Segment]:
    """Segments that change side at each of the inner ends, with any sliver that is left over."""
    if ends[0] is not span[0]:
        yield Segment(span[0], ends[0], None)
    for start, stop in pairwise(ends):
        yield Segment(start, stop, above)
        above = not above
    if ends[-1] is not span[1]:
        yield Segment(ends[-1], span[1], None)


def _order(x: Real, y: Real) -> int:
    return real_sign(x - y)
