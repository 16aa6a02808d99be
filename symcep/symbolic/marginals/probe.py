"""A rough numerical look at a formula: enough to refuse a model, and never used for a result."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from mpmath.ctx_mp import MPContext
from sympy import Expr, Piecewise, Rational, Symbol

from symcep.errors import ModelError
from symcep.symbolic import budget
from symcep.symbolic.nodes import (
    BetaMass,
    GammaMass,
    LogAddExp,
    LogDiffExp,
    LogGamma,
    LogIntegral,
    LogMass,
    NormalMass,
)

_FAR = "1e300"
# Per unit of log distance, a proper density has less than exp(this) of its mass that far out.
_NEGLIGIBLE = -7
_ROUNDING = 1e-12
_MOST_TERMS = 2000
_LONGEST_EXPONENT = 4000  # bits


class Probe:
    """Evaluates formulas to about ten digits, in a context of its own."""

    def __init__(self) -> None:
        self.mp = MPContext()
        self.mp.dps = 20

    def value(self, formula: Expr, at: Mapping[Symbol, Any]) -> Any:
        """The formula's value, which is +∞ for the logarithm of an integral that diverges."""
        mp = self.mp
        budget.check()
        if formula in at:
            return mp.convert(at[formula])
        if formula.is_Atom and formula.is_infinite:
            return mp.inf if formula.is_extended_positive else -mp.inf
        if formula.is_Atom:
            return mp.convert(formula.evalf(mp.dps))
        if isinstance(formula, LogIntegral):
            return self._log_total(formula, at)
        if isinstance(formula, Piecewise):
            exact = {symbol: Rational(str(number)) for symbol, number in at.items()}
            return self.value(next(v for v, case in formula.args if case.xreplace(exact)), at)
        if isinstance(formula, LogMass):
            mass = formula.args[0]
            return mp.log(self._mass(mass, [self.value(a, at) for a in mass.args]))
        values = [self.value(argument, at) for argument in formula.args]
        if formula.is_Mul:
            return mp.zero if 0 in values else mp.fprod(values)
        if isinstance(formula, LogAddExp):
            return mp.log(mp.fsum(map(self._exp, values)))
        if isinstance(formula, LogDiffExp):
            return values[0] + mp.log(-mp.expm1(max(values[1] - values[0], -_LONGEST_EXPONENT)))
        if formula.is_Add or isinstance(formula, LogGamma):
            return mp.fsum(values) if formula.is_Add else mp.loggamma(*values)
        name = type(formula).__name__
        special = {"Pow": mp.power, "Abs": abs, "Max": max, "Min": min, "exp": self._exp}
        return (special.get(name) or getattr(mp, name))(*values)

    def _exp(self, x: Any) -> Any:
        """mpmath would spend hours on the exponent of exp(exp(1e20))."""
        if self.mp.isfinite(x) and self.mp.mag(x) > _LONGEST_EXPONENT:
            return self.mp.inf if self.mp.re(x) > 0 else self.mp.zero
        return self.mp.exp(x)

    def _mass(self, mass: Expr, values: list[Any]) -> Any:
        mp, (*shapes, low, high) = self.mp, values
        if isinstance(mass, NormalMass):
            return mp.ncdf(high) - mp.ncdf(low) if low < 0 else mp.ncdf(-low) - mp.ncdf(-high)
        if isinstance(mass, GammaMass):
            return mp.gammainc(*values, regularized=True)
        if isinstance(mass, BetaMass):
            ends = (1 if mp.isinf(odds) else odds / (1 + odds) for odds in (low, high))
            return mp.betainc(*shapes, *ends, regularized=True)
        (df,) = shapes
        low, high = (
            1 if x == mp.inf else 0 if x == -mp.inf else (1 + x / mp.hypot(x, mp.sqrt(df))) / 2
            for x in (low, high)
        )
        return mp.betainc(df / 2, df / 2, low, high, regularized=True)

    def _log_total(self, node: LogIntegral, at: Mapping[Symbol, Any]) -> Any:
        mp = self.mp
        low, high = self.value(node.lower, at), self.value(node.upper, at)

        def log_weight(x: Any) -> Any:
            return self.value(node.log_weight, {**at, node.variable: x})

        def weight(x: Any) -> Any:
            height = self._exp(log_weight(x))
            if mp.re(height) < -_ROUNDING:
                place = f"{node.variable} = {mp.nstr(x, 4)}"
                raise ModelError(f"a density is negative at {place}; check its formula and range")
            return abs(height) if mp.isfinite(height) else mp.zero

        for end, inwards in ((low, 1), (high, -1)):
            if mp.isinf(end) or not node.discrete:
                with mp.workdps(330):
                    reach = mp.mpf(_FAR) if mp.isinf(end) else 1 / mp.mpf(_FAR)
                    far = -inwards * reach if mp.isinf(end) else end + inwards * reach
                    if self._is_heavy(node, log_weight, far, reach):
                        return mp.inf
        if node.discrete and high - low < _MOST_TERMS:
            return mp.log(mp.fsum(weight(k) for k in mp.arange(low, high + 1)))
        if node.discrete:
            first = max(low, min(-_MOST_TERMS // 2, high - _MOST_TERMS + 1))
            last = first + _MOST_TERMS - 1
            tails = [[low, first - 0.5]] * (low < first) + [[last + 0.5, high]] * (last < high)
            head = mp.fsum(weight(first + k) for k in range(_MOST_TERMS))
            return mp.log(head + mp.fsum(mp.quad(weight, ends) for ends in tails))
        marks = [self.value(mark, at) for mark in node.landmarks] + [-30, -5, -1, 0, 1, 5, 30]
        inside = {mark for mark in marks if not mp.im(mark) and low < mp.re(mark) < high}
        points = [low, *sorted(map(mp.re, inside)), high]
        # The rule's tolerance is absolute, so the weight is brought near 1 first.
        near = (a + (b - a) * share for a, b in pairwise(points) for share in (1e-3, 0.4))
        size = max((weight(x) for x in near if mp.isfinite(x)), default=0) or 1
        parts = (
            mp.quad(lambda x: weight(x) / size, pair, maxdegree=6) for pair in pairwise(points)
        )
        return mp.log(size * mp.fsum(parts))

    def _is_heavy(self, node: LogIntegral, log_weight: Any, far: Any, reach: Any) -> bool:
        if node.log_weight.has(LogIntegral):
            return False
        return bool(self.mp.re(log_weight(far)) + self.mp.log(reach) > _NEGLIGIBLE)
