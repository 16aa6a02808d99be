"""A rough numerical look at a formula: enough to refuse a model, and never used for a result."""

from collections.abc import Mapping
from typing import Any

from mpmath.ctx_mp import MPContext
from sympy import Expr, Piecewise, Rational, Symbol

from symcep.errors import ModelError
from symcep.symbolic import budget
from symcep.symbolic.nodes import TABLE, LogAddExp, LogDiffExp, LogIntegral, LogMass, Mass

_ROUNDING = 1e-12
_MOST_TERMS = 2000
_LONGEST_EXPONENT = 4000  # bits
_USUAL_SCALES = (-30, -5, -1, 0, 1, 5, 30)


class RoughEvaluator:
    """Evaluates formulas to about half its working digits, in an mpmath context of its own."""

    def __init__(self, digits: int = 20, degree: int = 6) -> None:
        self.mp = MPContext()
        self.mp.dps, self._degree = digits, degree

    def value(self, formula: Expr, at: Mapping[Symbol, Any]) -> Any:
        """The formula's value."""
        mp = self.mp
        budget.check()
        if formula in at:
            return mp.convert(at[formula])
        if formula.is_Atom and formula.is_infinite:
            return mp.inf if formula.is_extended_positive else -mp.inf
        if formula.is_Atom:
            return mp.convert(formula.evalf(mp.dps))
        if isinstance(formula, LogIntegral):
            return mp.log(self._total(formula, at))
        if isinstance(formula, Piecewise):
            exact = {symbol: Rational(str(number)) for symbol, number in at.items()}
            return self.value(next(v for v, case in formula.args if case.xreplace(exact)), at)
        values = [self.value(argument, at) for argument in formula.args]
        if formula.is_Mul:
            return mp.zero if 0 in values else mp.fprod(values)
        if isinstance(formula, Mass):
            return self._mass(formula, *values)
        if type(formula) in TABLE:
            return TABLE[type(formula)].mpmath(mp, *values)
        if isinstance(formula, LogAddExp):
            return mp.log(mp.fsum(map(self._exp, values)))
        if isinstance(formula, LogDiffExp):
            return values[0] + mp.log(-mp.expm1(max(values[1] - values[0], -_LONGEST_EXPONENT)))
        if formula.is_Add or isinstance(formula, LogMass):
            return self._sum(formula, values, at) if formula.is_Add else mp.log(*values)
        name = type(formula).__name__.replace("ceiling", "ceil")
        special = {"Pow": mp.power, "Abs": abs, "Max": max, "Min": min, "exp": self._exp}
        return (special.get(name) or getattr(mp, name))(*values)

    def _sum(self, total: Expr, terms: list[Any], at: Mapping[Symbol, Any]) -> Any:
        """Huge terms that cancel, as far out in a tail, are worked out again with more digits."""
        mp = self.mp
        found, size = mp.fsum(terms), max(map(mp.mag, terms))
        if not 20 < size < _LONGEST_EXPONENT or mp.mag(found) > size - 20 or total.has(LogIntegral):
            return found
        with mp.extraprec(size):
            return mp.fsum(self.value(term, at) for term in total.args)

    def _exp(self, x: Any) -> Any:
        """mpmath would spend hours on the exponent of exp(exp(1e20))."""
        if self.mp.isfinite(x) and self.mp.mag(x) > _LONGEST_EXPONENT:
            return self.mp.inf if self.mp.re(x) > 0 else self.mp.zero
        return self.mp.exp(x)

    def _mass(self, mass: Mass, *values: Any) -> Any:
        """The difference of the two tails that are the smaller."""
        mp, (*shapes, low, high) = self.mp, values

        def tail(x: Any, above: bool) -> Any:
            return mass.row.mpmath(mp, *shapes, x, above) if mp.isfinite(x) else (x < 0) == above

        above = tail(low, True) < 0.5
        return abs(tail(high, above) - tail(low, above))

    def _total(self, node: LogIntegral, at: Mapping[Symbol, Any]) -> Any:
        mp = self.mp
        low, high = self.value(node.lower, at), self.value(node.upper, at)

        def weight(x: Any) -> Any:
            height = self._exp(self.value(node.log_weight, {**at, node.variable: x}))
            if mp.re(height) < -_ROUNDING:
                place = f"{node.variable} = {mp.nstr(x, 4)}"
                raise ModelError(f"a density is negative at {place}; check its formula and range")
            return abs(height) if mp.isfinite(height) else mp.zero

        total, spans = mp.zero, [(low, high)]
        if node.discrete:
            # Terms far from 0 change slowly, so their sum is nearly an integral.
            first = max(low, min(-_MOST_TERMS // 2, high - _MOST_TERMS + 1))
            last = min(high, first + _MOST_TERMS - 1)
            total = mp.fsum(map(weight, mp.arange(first, last + 1)))
            spans = [(low - 0.5, first - 0.5), (last + 0.5, high + 0.5)]
        marks = [self.value(mark, at) for mark in node.landmarks] + list(_USUAL_SCALES)
        for start, end in (span for span in spans if span[0] < span[1]):
            inside = {mp.re(x) for x in marks if not mp.im(x) and start < mp.re(x) < end}
            points = [start, *sorted(inside), end]
            # mpmath's tolerance is absolute, so a first rough value sets the scale.
            size = mp.quad(weight, points, maxdegree=1) or 1
            total += size * mp.quad(
                lambda x, size=size: weight(x) / size, points, maxdegree=self._degree
            )
        return total
