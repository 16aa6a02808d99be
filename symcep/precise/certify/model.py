"""A record's formulas at one design, in balls: values, probabilities and exact ties."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache, cached_property, partial
from itertools import pairwise, takewhile
from typing import TypeAlias

from flint import arb, fmpq
from gmpy2 import mpq
from sympy import Expr, Piecewise, Rational, S, exp

from symcep.precise.arithmetic import Point, Ratio, is_finite, real
from symcep.precise.balls.formulas import Evaluator, enclosure, exponential
from symcep.precise.balls.reals import Real, fingerprint, fraction, goal, is_infinite, spend
from symcep.precise.balls.reals import floor as round_down
from symcep.precise.compiler import nesting
from symcep.precise.compiler.rationals import MOST_TERMS, exact_exponential
from symcep.precise.inputs import Exact, numeric, symbolic
from symcep.precise.law.statistic import StatisticLaws
from symcep.precise.precision import once_per_precision
from symcep.symbolic.nodes import Bound, Mass
from symcep.symbolic.record import LawFormulas

# The outcomes above the first number, up to and including the second.
Run: TypeAlias = tuple[Real, Real]

_MOST_PLAIN_TERMS, _TERM_COST = 300_000, 40


def ball(number: Point | Exact) -> Real:
    """An input, or a number that the ordinary solver proposes."""
    if isinstance(number, Expr):
        return enclosure(number, {})
    if not hasattr(number, "_mpf_") or isinstance(number, Ratio):
        return fraction(getattr(number, "fraction", number))
    if not is_finite(number):
        return arb(float(number))
    sign, mantissa, exponent, _ = real(number)._mpf_
    return arb((int(-mantissa if sign else mantissa), int(exponent)))


def rational(x: fmpq) -> Rational:
    return Rational(int(x.p), int(x.q))


class BallModel:
    """The formulas at the precision in force.

    Attributes:
        lower: With `upper`, the statistic's range as a `Run`. A run that reaches an end of the
            range holds that very object.
    """

    def __init__(self, laws: StatisticLaws) -> None:
        self.laws, self.record, self.discrete = laws, laws.record, laws.discrete
        self.t = laws.record.statistic.symbol
        self.design = dict(zip(laws.symbols, map(symbolic, laws.design), strict=True))
        self.values = {symbol: ball(value) for symbol, value in self.design.items()}
        statistic = self.record.statistic
        self.lower, self.upper = (self.constant(x) for x in (statistic.lower, statistic.upper))
        if self.discrete and not is_infinite(self.lower):
            self.lower = fmpq(-round_down(-self.lower) - 1)
        if self.discrete and not is_infinite(self.upper):
            self.upper = fmpq(round_down(self.upper))
        self._found: dict[Hashable, Real] = {}

    def constant(self, formula: Expr) -> Real:
        return enclosure(formula.xreplace(self.design), {})

    @cached_property
    def evaluator(self) -> Evaluator:
        """Gives functions of the statistic."""
        return Evaluator(self.values, self.t)

    @cached_property
    def slope(self) -> Expr:
        """The derivative of log B; NaN if it has a sum that gains terms in steps."""
        sums = (node for node in self.record.log_b01.atoms(Bound) if node.discrete)
        if any(end.has(self.t) for node in sums for end in (node.lower, node.upper)):
            return S.NaN
        return self.record.log_b01.diff(self.t)

    def at(self, formula: Expr, t: Real, exponentiate: bool = False) -> Real:
        key = formula, fingerprint(t), exponentiate, goal()
        if key not in self._found:
            spend(10 * _TERM_COST)
            find = exponential if exponentiate else enclosure
            self._found[key] = find(formula, {**self.values, self.t: t})
        return self._found[key]

    def log_b01(self, t: Real) -> Real:
        even = self.record.shape.centre == 0
        return self.at(self.record.log_b01, abs(t) if even and t < 0 else t)

    def fraction(self, formula: Expr, t: Real) -> fmpq | None:
        """exp(formula), if it is a fraction that is cheap to find."""
        if not isinstance(t, fmpq):
            return None
        values = {**self.values, self.t: t}
        cases = (case for part in formula.atoms(Piecewise) for _, case in part.args)
        if any(not case.free_symbols <= values.keys() for case in cases):
            return None
        formula = formula.replace(lambda x: isinstance(x, Piecewise), Evaluator(values).branch)
        point = int(t.p) if self.discrete else numeric(mpq(int(t.p), int(t.q)))
        numbers = [point, *map(numeric, self.laws.design)]
        found = exact_exponential(formula, (self.t, *self.laws.symbols), numbers)
        return None if found is None else fraction(found)

    def exponential(self, formula: Expr, t: Real) -> Real:
        exact = self.fraction(formula, t)
        return self.at(formula, t, True) if exact is None else exact

    def exact_log_b01(self, t: fmpq) -> Expr:
        return self.record.log_b01.xreplace({**self.design, self.t: rational(t)})

    def probability(self, law: LawFormulas, runs: Sequence[Run]) -> Real:
        """That of some runs, which are in order and apart."""
        ends = [self.lower, *(end for run in runs for end in run), self.upper]
        rest = [(a, b) for a, b in list(pairwise(ends))[::2] if a is not b]
        if not runs or not rest:
            return fmpq(len(runs))
        if self.discrete:
            if (total := self._sum(law, runs)) is not None:
                return total
            total = self._sum(law, rest)
            if total is not None and arb(1 - total).rel_accuracy_bits() > goal() - 24:
                return 1 - total
        return sum(self.mass(law, *run) for run in runs)

    def mass(self, law: LawFormulas, start: Real, stop: Real) -> Real:
        """The probability of one run, from the law's tails."""
        if start is self.lower:
            return fmpq(1) if stop is self.upper else self.at(law.log_cdf, stop, True)
        if stop is self.upper:
            return self.at(law.log_sf, start, True)
        if (below := self.at(law.log_cdf, start, True)) > fmpq(3, 4):
            return self.at(law.log_sf, start, True) - self.at(law.log_sf, stop, True)
        return self.at(law.log_cdf, stop, True) - below

    def _sum(self, law: LawFormulas, runs: Sequence[Run]) -> Real | None:
        """Outcome by outcome, where that is exact, or quicker than the law's tails."""
        length = sum(stop - start for start, stop in runs)
        plain = law.log_cdf.has(Bound) and not law.log_density.has(Bound, Mass)
        if not length <= (_MOST_PLAIN_TERMS if plain else MOST_TERMS):
            return None
        if law.log_density.has(Bound) and 2 * length > self.upper - self.lower:
            return None
        outcomes = [fmpq(k) for a, b in runs for k in range(round_down(a) + 1, round_down(b) + 1)]
        if length <= MOST_TERMS:
            chances = map(self._exact_chance(law), outcomes)
            terms: list[Real] = list(takewhile(lambda x: x is not None, chances))
            if len(terms) == len(outcomes):
                return sum(terms)
        return sum(map(self._chance(law), outcomes)) if law.log_cdf.has(Bound) else None

    @once_per_precision
    def _exact_chance(self, law: LawFormulas) -> Callable[[fmpq], fmpq | None]:
        return cache(partial(self.fraction, law.log_density))

    @once_per_precision
    def _chance(self, law: LawFormulas) -> Callable[[fmpq], Real]:
        null, alternative = self.record.laws
        density = self.evaluator.function(exp(law.log_density, evaluate=False))
        # Then B has the same integral as m1, and much of it is known already.
        by_ratio = law is alternative and nesting(law.log_density) > nesting(null.log_density)

        @cache
        def chance(k: fmpq) -> Real:
            spend(_TERM_COST)
            if by_ratio and (m0 := self._chance(null)(k)) > 0:
                return m0 / arb(self.log_b01(k)).exp()
            return density(k)

        return chance
