"""The law of B for a pair: the mass of a level set in one component, averaged over the other.

That mass has a kink wherever the level meets a value of B at a turning point or at an end of the
range, so the outer integral is split there.
"""

from collections.abc import Callable, Hashable
from functools import cache
from itertools import count, pairwise, takewhile

from gmpy2 import mpq
from sympy import Expr

from symcep.precise.arithmetic import (
    INF,
    MPMATH,
    ZERO,
    Mpf,
    Point,
    compare,
    is_finite,
    log,
    log_difference,
    log_sum,
    ratio,
    real,
    whole,
)
from symcep.precise.calculus import mpfr
from symcep.precise.calculus.quadrature import integrate
from symcep.precise.inputs import Exact, numeric
from symcep.precise.law.continuous import ContinuousLaw
from symcep.precise.law.interface import BayesFactorLaw, Level, Tail, TailEquation
from symcep.precise.law.statistic import StatisticLaws
from symcep.precise.law.turns import NO_TEST
from symcep.precise.line_map import LineMap
from symcep.precise.precision import (
    ROUGH_BITS,
    ROUGH_GAP,
    accuracy,
    adjusted,
    depth,
    once_per_precision,
)
from symcep.precise.results import Estimate
from symcep.precise.roots import central_difference, solve
from symcep.precise.vectors.sections import LevelSets
from symcep.precise.vectors.values import Values, compiled
from symcep.symbolic.vectors.record import Section

# Kinks are looked for at these distances, on the outer's line, from each mode of its laws.
_SCAN = [sign * 2.0**power for power in range(-14, 5) for sign in (-1, 1)]
_SCAN_BITS = 40
_GOLDEN, _GOLDEN_STEPS = 0.3819660112501051, 30


class NestedLaw(BayesFactorLaw[Level, tuple[Exact, ...]]):
    """B has a density. One object serves every attempt, each starting from the last one's roots."""

    def __init__(self, design: Values, section: Section) -> None:
        self._design, self._section = design, section
        self.findings, self.telling_bits = {}, design.size.telling_bits
        self._given_design = [
            design.given[p.symbol.name][()] for p in section.inner.parameters[:-1]
        ]
        self._level_sets = LevelSets(section.inner)
        self._hints: dict[Hashable, Point] = {}
        self._scanned: list[tuple[Mpf, list[Mpf]]] = []

    def _constant(self, formula: Expr, outer: Point = 0) -> Mpf:
        symbols, function = compiled(formula)
        own = self._section.outer.symbol
        return function(*(outer if x == own else self._design.of(x, ()) for x in symbols))

    @property
    def _axis(self) -> LineMap[Mpf]:
        outer = self._section.outer
        return LineMap(self._constant(outer.lower), self._constant(outer.upper), MPMATH)

    @property
    def _modes(self) -> list[Mpf]:
        found = [x for x in map(self._constant, self._section.landmarks) if self._axis.holds(x)]
        return list(dict.fromkeys(found)) or [self._axis.point(ZERO)]

    def _given(self, outer: Mpf) -> ContinuousLaw:
        """The law of B at one value of the outer component."""
        laws = StatisticLaws(self._section.inner, (*self._given_design, outer))
        laws.hints = self._hints
        return ContinuousLaw(laws)

    def _extremes(self, outer: Mpf) -> list[Mpf]:
        """log B at the two ends of the inner's range, and its least and its greatest value."""
        pieces = self._given(outer).pieces
        ends = [piece.value(end) for piece in pieces for end in (piece.lower, piece.upper)]
        return [ends[0], ends[-1], min(ends), max(ends)]

    def _is_flat(self, outer: Mpf) -> bool:
        """Whether B is constant at this value of the outer, where the integrand then has a hole."""
        try:
            self._given(outer)
        except ValueError as refusal:
            return str(refusal) == NO_TEST
        return False

    def _scan(self) -> list[tuple[Mpf, list[Mpf]]]:
        """`_extremes` on a grid that holds their own turning points, so that no kink hides."""
        if not self._scanned:
            axis = self._axis
            with adjusted(_SCAN_BITS):
                places = (axis.coordinate(x) + step for x in self._modes for step in _SCAN)
                found = {u: self._extremes(axis.point(u)) for u in sorted(set(places))}
                rows = list(found.items())
                for (low, a), (_, b), (high, c) in zip(rows, rows[1:], rows[2:], strict=False):
                    for i, (x, y, z) in enumerate(zip(a, b, c, strict=True)):
                        if (y - x) * (z - y) < 0 and abs(y - x) + abs(z - y) > 2.0**-30:
                            u = self._turn(i, 1 if y > x else -1, low, high)
                            found[u] = self._extremes(axis.point(u))
            self._scanned = sorted(found.items())
        return self._scanned

    def _turn(self, which: int, sign: int, low: Mpf, high: Mpf) -> Mpf:
        """Golden-section search for the greatest of sign times one of the `_extremes`."""
        height = cache(lambda u: sign * self._extremes(self._axis.point(u))[which])
        best = low + _GOLDEN * (high - low)
        for _ in range(_GOLDEN_STEPS):
            trial = best + _GOLDEN * (high - best)
            low, best, high = (
                (best, trial, high) if height(trial) > height(best) else (trial, best, low)
            )
        return best

    @once_per_precision
    def _kinks(self, level: Mpf) -> list[Mpf]:
        axis = self._axis
        found = [x for x in (*self._modes, ZERO) if axis.holds(x) and self._is_flat(x)]
        for (left, before), (right, after) in pairwise(self._scan()):
            between = LineMap(axis.point(left), axis.point(right), MPMATH)
            distinct = {pair: i for i, pair in enumerate(zip(before, after, strict=True))}
            for (x, y), i in distinct.items():
                if (x < level) != (y < level):
                    sign = 1 if y > x else -1

                    def rising(outer: Mpf, i: int = i, sign: int = sign) -> Mpf:
                        return sign * (self._extremes(outer)[i] - level)

                    found.append(real(solve(rising, between, between.point(ZERO), 0, 40).place))
        return sorted(found)

    def _log_weight(self, tail: Tail, level: Mpf, outer: mpfr.Mpfr | mpq) -> mpfr.Mpfr:
        """The outer's log density, and the log probability of the tail given the outer."""
        sets, shape = self._level_sets, self._section.inner.shape
        design = (*(mpfr.from_mpmath(numeric(x)) for x in self._given_design), outer)

        def constant(formula: Expr) -> mpfr.Mpfr:
            return sets.function(formula, design)(mpfr.ZERO)

        if shape.turning_points is None:
            pieces = self._given(numeric(mpfr.to_mpmath(outer))).pieces
            turns = [mpfr.real(mpfr.from_mpmath(piece.lower)) for piece in pieces]
        else:
            turns = list(map(constant, (*shape.turning_points, *shape.breaks)))
        if shape.centre is not None:
            centre = constant(shape.centre)
            turns += [centre, *(2 * centre - x for x in turns)]
        mass = sets.log_tail(tail, mpfr.real(mpfr.from_mpmath(level)), design, turns)
        return mass + constant(self._section.log_densities[tail.hypothesis])

    @once_per_precision
    def log_tail(self, tail: Tail, level: Level) -> Mpf:
        if not is_finite(level.log):
            return ZERO if (level.log < 0) == tail.above else -INF
        if self._section.outer.discrete:
            return self._sum(tail, level.log)

        def weight(outer: mpfr.Mpfr, *_: mpfr.Mpfr) -> tuple[mpfr.Mpfr, None]:
            return self._log_weight(tail, level.log, outer), None

        modes, stops = (
            [mpfr.real(mpfr.from_mpmath(x)) for x in points]
            for points in (
                self._modes,
                (self._axis.lower, *self._kinks(level.log), self._axis.upper),
            )
        )
        parts = [
            real(mpfr.to_mpmath(integrate(weight, low, high, modes)[0]))
            for low, high in pairwise(stops)
            if low < high and weight(LineMap(low, high, mpfr.MPFR).point(_GOLDEN))[0] > -mpfr.INF
        ]
        return log_sum(parts)

    def _sum(self, tail: Tail, level: Mpf) -> Mpf:
        """Outward from a mode, each way, until the outer's own probability is negligible."""
        axis, total = self._axis, -INF
        start, density = int(whole(self._modes[0])), self._section.log_densities[tail.hypothesis]
        for first, step in ((start, -1), (start + 1, 1)):
            for k in takewhile(lambda k: axis.lower <= k <= axis.upper, count(first, step)):
                outer, end = ratio(mpq(k)), axis.upper if step > 0 else axis.lower
                if not is_finite(end) and self._constant(density, outer) < total - depth() - log(
                    abs(k) + 1
                ):
                    break
                total = log_sum([total, mpfr.to_mpmath(self._log_weight(tail, level, mpq(k)))])
        return total

    def probability(self, hypothesis: int, low: Level | None, high: Level | None) -> Estimate:
        if low and high:
            if low.log >= high.log:
                return Estimate.of(0)
            tails = (self.log_tail(Tail(hypothesis, True), level) for level in (low, high))
            return Estimate(log_difference(*tails))
        level = low or high
        return Estimate(self.log_tail(Tail(hypothesis, high is None), level) if level else ZERO)

    def bayes_factor(self, outcome: tuple[Exact, ...]) -> Estimate:
        return self._design.at(outcome).exponential(self._design.record.log_b01)

    def level(self, b: Exact) -> Level:
        return Level(log(numeric(b)), b)

    def level_through(self, outcome: tuple[Exact, ...]) -> Level:
        return Level(self.bayes_factor(outcome).log, None)

    def height(self, level: Level) -> Estimate:
        return Estimate(level.log, exact=level.exact if type(level.exact) is mpq else None)

    def solve(self, equation: TailEquation) -> Level:
        if not is_finite(equation.offset()):
            raise ValueError("for a pair of components, give a level inside the range of B")
        key = equation.tails, round(float(equation.offset()), 4)
        root = solve(
            lambda level: self.residual(equation, Level(level, None)),
            LineMap(-INF, INF, MPMATH),
            self._hints.get(key, ZERO),
            self.findings.get(key, 0),
            40,
        )
        self._hints[key], self.findings[key] = root.place, accuracy()
        return Level(real(root.place), None)

    def nearest(self, level: Level, above: bool) -> Level:
        return level

    def is_beyond(self, outcome: tuple[Exact, ...], level: Level, above: bool) -> bool:
        return compare(self.bayes_factor(outcome).log, level.log) != (-1 if above else 1)

    def sign(self, left: Callable[[], Mpf], right: Callable[[], Mpf]) -> int:
        with adjusted(min(ROUGH_BITS, accuracy())):
            gap = left() - right()
        return (1 if gap > 0 else -1) if abs(gap) > ROUGH_GAP else compare(left(), right())

    def psi_prime(self, level: Level, partner: Level) -> Estimate:
        """ψ′(b) = −f1*(b)/f0*(ψ(b)), with each density the slope of a tail."""

        def log_density(hypothesis: int, at: Level) -> Mpf:
            tail = Tail(hypothesis, above=at.log > 0)
            slope = central_difference(lambda y: self.log_tail(tail, Level(y, None)), at.log, 1)
            return log(abs(slope)) + self.log_tail(tail, at) - at.log

        return Estimate(log_density(1, level) - log_density(0, partner), -1)
