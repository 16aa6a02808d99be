"""A record's formulas at one design: values, limits and the slope of log B."""

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache

from gmpy2 import mpq
from sympy import Derivative, Expr, Rational, Symbol

from symcep.precise.arithmetic import (
    INF,
    MPMATH,
    NAN,
    Interval,
    Mpf,
    Point,
    Ratio,
    compare,
    is_finite,
    is_nan,
    magnitude,
    power_of_two,
    ratio,
    real,
    whole,
)
from symcep.precise.compiler import compile_formula
from symcep.precise.compiler.rationals import exact_exponential
from symcep.precise.compiler.tabulation import with_interpolants
from symcep.precise.inputs import Exact, Size, numeric
from symcep.precise.line_map import LineMap
from symcep.precise.precision import LOG_2, accuracy, adjusted, current_attempt, once_per_precision
from symcep.precise.results import Estimate
from symcep.precise.roots import central_difference
from symcep.symbolic.nodes import Bound, Mass
from symcep.symbolic.record import EffectFormulas, LawFormulas, ScalarRecord

BEARABLE_LOSS = 10
_MOST_GUARD = 2**14
_SHORT_LITERAL = 64


@lru_cache(maxsize=128)
def _derivative(formula: Expr, symbol: Symbol) -> Expr:
    return with_interpolants(formula, symbol).diff(symbol)


@lru_cache(maxsize=512)
def _compiled(formula: Expr, symbols: tuple[Symbol, ...]) -> Callable[..., Mpf]:
    return compile_formula(with_interpolants(formula, symbols[0]), symbols)


@lru_cache(maxsize=512)
def _shifts(formula: Expr, t: Symbol) -> bool:
    """Whether t moves a window of fixed width: a mass's two limits, or an integrand's peak."""
    masses = (mass.lower.has(t) and mass.upper.has(t) for mass in formula.atoms(Mass))
    return any(masses) or any(t in node.landmarks for node in formula.atoms(Bound))


@lru_cache(maxsize=128)
def _long_literals(formula: Expr) -> list[Expr]:
    """A parameter that was fixed in the derivation can cancel as it would have in the design."""
    return [x for x in formula.atoms(Rational) if Size.of([x]).height > _SHORT_LITERAL]


class FormulasAtDesign:
    """A record's formulas as functions of the statistic, at the precision in force.

    Attributes:
        symbols: The design's symbols, and the effect's if one was given.
        settled: A coordinate on an axis beyond every scale that the design can set.
        hints: Where earlier searches ended. They speed up the next, and never change a result.
        guess: A value of B at which to start the search for a level, or None.
        findings: What an attempt has established about this design, for later ones to use.
    """

    def __init__(
        self, record: ScalarRecord, design: Sequence[Exact], effect: Exact | None = None
    ) -> None:
        self.record = record
        self.symbols = tuple(parameter.symbol for parameter in record.parameters)
        self.design = tuple(design)
        if record.effect is not None and effect is not None:
            self.symbols += (record.effect.variable.symbol,)
            self.design += (effect,)
        self.size = Size.of([*self.design, *_long_literals(record.log_b01)])
        self.settled = 12 + 2 * LOG_2 * self.size.scale
        self.discrete = record.statistic.discrete
        self.folded = record.shape.centre is not None and not self.discrete
        self.hints: dict[Hashable, Point] = {}
        self.guess: Mpf | None = None
        self.findings: dict[Hashable, int] = {}
        self._arguments = record.statistic.symbol, *self.symbols
        self._constants: dict[tuple[Expr, int], Mpf] = {}

    def constant(self, formula: Expr) -> Mpf:
        """A formula in the design alone. It is one number throughout an attempt."""
        bits = current_attempt().bits
        if (formula, bits) not in self._constants:
            with adjusted(bits, more_guard=64):
                value = compile_formula(formula, self.symbols)(*map(numeric, self.design))
            self._constants[formula, bits] = value
        return self._constants[formula, bits]

    @once_per_precision
    def at(self, formula: Expr, t: Point) -> Mpf:
        """A formula in the statistic and the design."""
        with adjusted(more_guard=self._cancellation(formula, t)):
            return self._call(formula, t)

    def exponential(self, formula: Expr, t: Point) -> Estimate:
        return Estimate(self.at_or_limit(formula, t), exact=self._fraction(formula, t))

    def logarithm(self, formula: Expr, t: Point) -> Estimate:
        return Estimate.of(0 if self._fraction(formula, t) == 1 else self.guarded(formula, t))

    def _fraction(self, formula: Expr, t: Point) -> mpq | None:
        return exact_exponential(formula, self._arguments, [t, *map(numeric, self.design)])

    def at_or_limit(self, formula: Expr, t: Point) -> Mpf:
        """`at`, but the limit at an end of the range where the formula itself has no value."""
        value = self.at(formula, t)
        if is_nan(value) and not self.discrete and t in self.range():
            return self.limit(formula, LineMap(*self.range(), MPMATH), t)
        return value

    def guarded(self, formula: Expr, t: Point) -> Mpf:
        """`at_or_limit`, with guard bits for as much as a closed form's terms may have cancelled.

        A term that is lost whole in a sum is lost alike in every attempt, so no check sees that.
        """
        guard = 0
        while True:
            with adjusted(more_guard=guard):
                value = self.at_or_limit(formula, t)
            lost = -magnitude(value) if value else 2 * guard + accuracy()
            if lost < guard + BEARABLE_LOSS or guard == _MOST_GUARD or formula.has(Bound):
                return value
            guard = min(2 * lost, _MOST_GUARD)

    def limit(self, formula: Expr, axis: LineMap[Mpf], end: Point) -> Mpf:
        """What a formula tends to at one end of an axis."""
        u, last, change = real(self.settled if end == axis.upper else -self.settled), NAN, INF
        while abs(u) < 2**20:
            # The distance from an end other than 0 must not be lost in rounding.
            guard = min(2 * int(abs(u)), _MOST_GUARD) if end and is_finite(end) else 0
            with adjusted(more_guard=guard):
                if not axis.holds(t := axis.point(u)):
                    break
                value = self.at(formula, t)
            growing, change = abs(value - last) > change * 0.99, abs(value - last)
            if change < power_of_two(-accuracy()) or not is_finite(value):
                return value
            if growing and (change > 100 or abs(u) > 2**12):
                return INF if value > last else -INF
            u, last = 2 * u, value
        return last

    def _call(self, formula: Expr, t: Point) -> Mpf:
        return _compiled(formula, self._arguments)(t, *map(numeric, self.design))

    def is_far(self, t: Point) -> bool:
        """Whether the statistic is larger, or smaller, than any scale of the design."""
        return abs(magnitude(t)) >= 8 + self.size.scale

    def _cancellation(self, formula: Expr, t: Point) -> int:
        """Far out, terms as large as log m0, or as a count, can cancel. So can t beside t + 1."""
        if not self.is_far(t):
            return 0
        if self.discrete:
            return magnitude(t) + 8
        null, symbol = self.record.laws[0].log_density, self.record.statistic.symbol
        with adjusted(
            16, more_guard=min(max(magnitude(t), 0), _MOST_GUARD) * _shifts(null, symbol)
        ):
            size = magnitude(self._call(null, t))
        if _shifts(formula, symbol):
            size = max(size, magnitude(t))
        return min(max(2 * size, 0), _MOST_GUARD)

    def log_b01(self, t: Point) -> Mpf:
        return self.at(self.record.log_b01, t)

    def slope(self, t: Point, guarded: bool = False) -> Mpf:
        """The derivative of log B."""
        if self.slope_formula.has(Derivative):
            # A mass whose shape is the statistic has no derivative in the record's vocabulary.
            return central_difference(self.log_b01, t, 1)
        return (self.guarded if guarded else self.at)(self.slope_formula, t)

    def rise(self, t: Point) -> Mpf:
        """The slope of log B, or for counts its step to the next outcome."""
        return self.log_b01(t + 1) - self.log_b01(t) if self.discrete else self.slope(t)

    def checked_slope(self, t: Point) -> Mpf | None:
        """The slope of log B, as a limit where its formula may fail; None at a corner or a jump."""
        (lower, upper), formula = self.range(), self.slope_formula
        if formula.has(Derivative):
            return self.slope(t)
        lower = lower + 1 if self.discrete else lower
        at_break = not self.discrete and any(
            t == self.constant(x) for x in self.record.shape.breaks
        )
        # Where a term's weight vanishes, an average misses what the term adds to the slope.
        degenerate = formula.has(Bound) and not self.discrete and t in (lower, upper)
        if not (at_break or degenerate) and not is_nan(slope := self.guarded(formula, t)):
            return slope
        sides = [LineMap(*ends, MPMATH) for ends in ((lower, t), (t, upper)) if ends[0] < ends[1]]
        for part in (self.record.log_b01, formula) if len(sides) == 2 else (formula,):
            limits = [self.limit(part, side, t) for side in sides]
            if any(map(is_nan, limits)) or compare(limits[0], limits[-1]):
                return None
        return limits[0]

    def range(self) -> Interval:
        """The statistic's range, as an `Interval`."""
        statistic = self.record.statistic
        lower, upper = self.constant(statistic.lower), self.constant(statistic.upper)
        return (whole(lower, up=True) - 1, whole(upper)) if self.discrete else (lower, upper)

    def point(self, t: Exact) -> Point:
        return int(t) if self.discrete else numeric(t)

    def mirror(self, t: Point) -> Mpf:
        """The point as far from a symmetric law's centre on the other side."""
        centre, (lower, upper) = self.constant(self.record.shape.centre), self.range()
        if isinstance(centre, Ratio) and isinstance(t, Ratio):
            return ratio(2 * centre.fraction - t.fraction)
        return centre if t == centre else real(lower) if t == upper else 2 * centre - t

    def landmarks(self) -> list[Mpf]:
        """Points inside the range near which either hypothesis has its mass, the null's first."""
        lower, upper = self.range()
        landmarks = (x for law in self.marginals for x in self._landmarks_of(law))
        return [x for x in landmarks if lower < x < upper]

    def _landmarks_of(self, law: LawFormulas) -> list[Mpf]:
        return list(map(self.constant, law.landmarks))

    @property
    def effect(self) -> EffectFormulas:
        assert self.record.effect is not None
        return self.record.effect

    @property
    def slope_formula(self) -> Expr:
        return _derivative(self.record.log_b01, self.record.statistic.symbol)

    @property
    def marginals(self) -> tuple[LawFormulas, LawFormulas]:
        return self.record.laws
