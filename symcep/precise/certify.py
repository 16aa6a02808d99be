"""Proven enclosures of r, a and c, by a change of sign in ball arithmetic.

All three are roots of g(s, t) = ρ·F1(s) + F0(t) − 1, which rises with s and with t. Ordinary
numerics propose intervals of the statistic on one side of a level, Arb proves that they are, and
their mass bounds F0 and F1. The proof takes the derivation as given: its formulas, and its claim
about where B can turn.
"""

from collections.abc import Callable, Iterator
from decimal import Context, Decimal
from math import ceil, log2

from flint import arb
from gmpy2 import mpq
from mpmath import libmp
from sympy import Expr, Symbol

from symcep.precise.arithmetic import Interval, Mpf, Point, Ratio, power_of_two, real
from symcep.precise.balls import Unproven, ball, ball_precision, enclosure, exponential
from symcep.precise.inputs import Exact, symbolic
from symcep.precise.law.pieces import MonotonePiece
from symcep.precise.law.regions import PreciseTest
from symcep.precise.precision import Attempt, accuracy, depth, running
from symcep.precise.problem import Problem
from symcep.symbolic.nodes import Bound
from symcep.symbolic.record import Form, ScalarRecord

_ATTEMPTS = 5


def enclose(problem: Problem, quantity: str, digits: int) -> tuple[str, str]:
    """Decimal bounds on r, a or c, one unit in the last digit either side of its rounded value."""
    _require_closed_forms(problem.laws.record, quantity)
    (value,) = problem.values(digits)
    middle = Decimal(value.text)
    if middle.is_finite() and middle:
        context = Context(prec=digits + 1, Emin=-(10**9), Emax=10**9)
        unit = context.scaleb(1, middle.adjusted() + 1 - digits)
        bounds = context.subtract(middle, unit), context.add(middle, unit)
        lower, upper = (mpq(*bound.as_integer_ratio()) for bound in bounds)
        short = value.exact is not None and not value.rounded_fraction
        bits = ceil(digits * log2(10)) + 64
        for _ in range(_ATTEMPTS):
            guard = problem.laws.size.guard(bits) + bits
            with running(Attempt(bits, guard)), ball_precision(4 * bits + guard):
                prover = _Prover(PreciseTest(problem.laws, problem.odds, problem.loss_ratio))
                try:
                    if short and prover.is_threshold(quantity):
                        return value.text, value.text
                    if prover.encloses(quantity, lower, upper):
                        return f"{bounds[0]:g}", f"{bounds[1]:g}"
                except Unproven:
                    pass
            bits *= 2
    raise ValueError(f"cannot certify {quantity} = {value.text}: no change of sign could be proved")


def _require_closed_forms(record: ScalarRecord, quantity: str) -> None:
    laws = record.laws
    formulas = record.log_b01, *(tail for law in laws for tail in (law.log_cdf, law.log_sf))
    if quantity not in ("r", "a", "c"):
        reason = "only r, a and c can be"
    elif record.statistic.discrete:
        reason = "its statistic is discrete, so there is no root at which a sign changes"
    elif any(formula.has(Bound) for formula in formulas):
        reason = "its F0 and F1 are not closed forms"
    elif record.shape.turning_points is None and record.shape.form is Form.GENERAL:
        reason = "its Bayes factor may turn anywhere"
    else:
        return
    raise ValueError(f"cannot certify {quantity} for {record.name}: {reason}")


def _ball(t: Point) -> arb:
    return ball(t.fraction if isinstance(t, Ratio) else mpq(*libmp.to_rational(real(t)._mpf_)))


class _Prover:
    def __init__(self, test: PreciseTest) -> None:
        self.test, self.laws, self.record = test, test.laws, test.laws.record
        self.design: dict[Symbol, Expr] = dict(
            zip(self.laws.symbols, map(symbolic, self.laws.design), strict=True)
        )
        self.odds = enclosure(symbolic(test.odds), {})

    def is_threshold(self, quantity: str) -> bool:
        """Whether r or a is κ itself."""
        kappa, wanted = self.test.rule.kappa, {"r": -1, "a": 1}.get(quantity)
        return not self.record.shape.has_atoms and self._sign(kappa, kappa) == wanted

    def encloses(self, quantity: str, lower: mpq, upper: mpq) -> bool:
        kappa = self.test.rule.kappa
        if quantity == "c":
            return self._sign(lower, lower) < 0 < self._sign(upper, upper)
        # Where B has gaps, r and a are values of B beyond the root, so there must be one in reach.
        margin = (upper - lower) / 16
        if quantity == "a":
            inner = upper - 2 * margin
            sound = kappa <= inner and self._sign(kappa, inner) > 0 and self._takes(inner, upper)
            return bool(sound and (lower <= kappa or self._sign(kappa, lower) < 0))
        inner = lower + 2 * margin
        sound = inner <= kappa and self._sign(inner, kappa) < 0 and self._takes(lower, inner)
        return bool(sound and (kappa <= upper or self._sign(upper, kappa) > 0))

    def _at(self, formula: Expr, t: Point, how: Callable[..., arb] = enclosure) -> arb:
        return how(formula.xreplace(self.design), {self.record.statistic.symbol: _ball(t)})

    def _takes(self, lower: mpq, upper: mpq) -> bool:
        """Whether B is known to take a value between two numbers, where that matters."""
        if not self.record.shape.has_atoms:
            return True
        places = self.test.law.level((lower + upper) / 2).places
        inside = [t for p, t in zip(self.test.law.pieces, places, strict=True) if p.axis.holds(t)]
        return any(
            ball(lower) < self._at(self.record.log_b01, t).exp() < ball(upper) for t in inside
        )

    def _sign(self, s: Exact, t: Exact) -> int:
        """The sign of g(s, t), or 0 if it cannot be proved."""
        if self.odds * self._least(1, s, False) + self._least(0, t, False) > 1:
            return 1
        return -int(self.odds * self._least(1, s, True) + self._least(0, t, True) > self.odds)

    def _least(self, hypothesis: int, b: Exact, above: bool) -> arb:
        """The mass of intervals on which B is proved to be above b, or below it."""
        log_b, total = enclosure(symbolic(b), {}).log(), ball(0)
        law = self.laws.marginals[hypothesis]
        for interval in self._proposals(b, above) if b > 0 else ():
            gaps = [self._at(self.record.log_b01, end) - log_b for end in interval]
            if not all(gap > 0 if above else gap < 0 for gap in gaps):
                raise Unproven
            self._require_monotone(interval)
            start, stop = (self._at(law.log_cdf, end, exponential) for end in interval)
            total += stop - start
        return ball(int(above)) if b <= 0 else 2 * total if self.laws.folded else total

    def _proposals(self, b: Exact, above: bool) -> Iterator[Interval]:
        """Intervals just inside one side of the level b."""
        law = self.test.law
        for piece, place in zip(law.pieces, law.level(b).places, strict=True):
            start, stop = sorted((place, piece.high_end if above else piece.low_end))
            if start < stop:
                start, stop = self._inward(piece, start, 1), self._inward(piece, stop, -1)
            if start < stop:
                yield start, stop

    def _inward(self, piece: MonotonePiece, point: Point, sign: int) -> Mpf:
        """A point beside a root or an end, with next to no probability between them."""
        if piece.axis.holds(point):
            u = piece.axis.coordinate(point) + sign * power_of_two(24 - accuracy())
            return piece.axis.point(u)
        u, inner = real(-sign), piece.inside
        while abs(u) < 2**16 and piece.axis.holds(nearer := piece.axis.point(u)):
            inner, u = nearer, 1.25 * u
            sliver = min(point, inner), max(point, inner)
            if all(self.laws.log_mass(law, sliver) < -0.7 * depth() for law in self.laws.marginals):
                break
        return inner

    def _require_monotone(self, interval: Interval) -> None:
        shape = self.record.shape
        for point in (*shape.breaks, *(shape.turning_points or ())):
            place = point.xreplace(self.design)
            if place.is_real is not False:
                x = enclosure(place, {})
                if not (x < _ball(interval[0]) or x > _ball(interval[1])):
                    raise Unproven
        if shape.turning_points is None and shape.form not in (Form.INCREASING, Form.DECREASING):
            slope = self.record.log_b01.diff(self.record.statistic.symbol)
            if not self._at(slope, interval[0]) * self._at(slope, interval[1]) > 0:
                raise Unproven
