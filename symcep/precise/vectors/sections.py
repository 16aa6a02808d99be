"""The probability of a level set of B in one component of a pair, given the other.

An integral over the other needs this at thousands of points, so it works in MPFR's numbers.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

from gmpy2 import mpq
from sympy import Expr

from symcep.precise.calculus.mpfr import INF, MPFR, ZERO, Mpfr, is_finite, power_of_two, real
from symcep.precise.compiler import compile_integrand
from symcep.precise.compiler.tabulation import with_interpolants
from symcep.precise.law.interface import Tail
from symcep.precise.line_map import LineMap
from symcep.precise.precision import PrecisionLost, accuracy, depth, spend
from symcep.symbolic.record import ScalarRecord

_FIRST_STRIDE, _MOST_STEPS = 0.25, 200
# The work of one probability, in the units of `spend`.
_WORK = 8

_Function = Callable[[Mpfr], Mpfr]


class LevelSets:
    """Each search starts where the last one on that piece of the range ended."""

    def __init__(self, inner: ScalarRecord) -> None:
        self._inner = inner
        self._symbols = tuple(parameter.symbol for parameter in inner.parameters)
        self._compiled: dict[Expr, Callable[..., Mpfr]] = {}
        self._starts: dict[int, Mpfr] = {}

    def function(self, formula: Expr, design: Sequence[Mpfr | mpq]) -> _Function:
        """A formula as a function of the inner component. The design ends with the outer."""
        if formula not in self._compiled:
            symbols = (self._inner.statistic.symbol, *self._symbols)
            self._compiled[formula] = compile_integrand(with_interpolants(formula), symbols)
        compiled = self._compiled[formula]
        return lambda t: real(compiled(t, *design))

    def log_tail(
        self, tail: Tail, level: Mpfr, design: Sequence[Mpfr | mpq], turns: Sequence[Mpfr]
    ) -> Mpfr:
        """log P(tail), where B is monotone between the `turns`, which may be out of the range."""
        spend(_WORK)
        v, law = self._inner.statistic, self._inner.laws[tail.hypothesis]
        lower, upper = (self.function(end, design)(ZERO) for end in (v.lower, v.upper))
        log_b01, sign = self.function(self._inner.log_b01, design), 1 if tail.above else -1
        stops = sorted({lower, upper, *(x for x in turns if lower < x < upper)})
        intervals: list[tuple[Mpfr, Mpfr]] = []
        for place, piece in enumerate(pairwise(stops)):
            start, stop = self._where_positive(lambda t: sign * (log_b01(t) - level), place, *piece)
            if intervals and intervals[-1][1] == start:
                start = intervals.pop()[0]
            intervals += [(start, stop)] * (start < stop)
        log_cdf, log_sf = (self.function(x, design) for x in (law.log_cdf, law.log_sf))

        def log_mass(start: Mpfr, stop: Mpfr) -> Mpfr:
            if stop == upper:
                return log_sf(start) if start > lower else ZERO
            before = log_cdf(start) if start > lower else -INF
            if before < -0.1:
                return MPFR.log_difference(log_cdf(stop), before)
            return MPFR.log_difference(log_sf(start), log_sf(stop))

        return MPFR.log_sum(log_mass(*interval) for interval in intervals)

    def _where_positive(
        self, monotone: _Function, place: int, lower: Mpfr, upper: Mpfr
    ) -> tuple[Mpfr, Mpfr]:
        axis = LineMap(lower, upper, MPFR)

        def on_line(u: Mpfr) -> Mpfr:
            return monotone(axis.point(u))

        # The ends are approached as far as any mass can matter, or as rounding allows.
        low, high = (
            real(side * (depth() + 4) * (1 if end and is_finite(end) else 4))
            for side, end in ((-1, lower), (1, upper))
        )
        first, last = on_line(low) > 0, on_line(high) > 0
        if first == last:
            return lower, upper if first else lower
        start = min(max(self._starts.get(place, ZERO), low), high)
        root = _root(lambda u: on_line(u) if last else -on_line(u), start, low, high)
        self._starts[place] = root
        return (axis.point(root), upper) if last else (lower, axis.point(root))


def _root(rising: _Function, start: Mpfr, low: Mpfr, high: Mpfr) -> Mpfr:
    """Stride until the sign changes, then use the Pegasus method (Dowell and Jarratt 1972)."""
    u, value = start, rising(start)
    other, opposite, stride = u, value, -_FIRST_STRIDE if value > 0 else _FIRST_STRIDE
    while (value > 0) == (opposite > 0):
        if u == (high if stride > 0 else low):
            return u
        other, opposite, u = u, value, min(max(u + stride, low), high)
        value, stride = rising(u), 2 * stride
    for _ in range(_MOST_STEPS):
        # A chord is no guide across a wide bracket, where the function may be exponential.
        straight = abs(u - other) < 1 and is_finite(value - opposite)
        step = (other - u) * (value / (value - opposite) if straight else 0.5)
        if abs(step) < power_of_two(-accuracy() - 8) and abs(u - other) < 1:
            return u + step
        found = rising(u + step)
        if (found > 0) != (value > 0):
            other, opposite = u, value
        elif straight:
            opposite *= value / (value + found)
        u, value = u + step, found
    raise PrecisionLost
