"""The probability of an interval of the statistic, by adding up or integrating its density."""

from collections.abc import Callable, Sequence

from gmpy2 import mpq
from sympy import Expr, Symbol

from symcep.precise import arithmetic
from symcep.precise.arithmetic import Interval, Mpf, Point
from symcep.precise.calculus.interpolants import interpolant
from symcep.precise.calculus.mpfr import Mpfr, from_mpmath, real, to_mpmath
from symcep.precise.calculus.quadrature import integrate
from symcep.precise.calculus.sums import add_up
from symcep.precise.compiler import compile_integrand
from symcep.precise.compiler.tabulation import with_interpolants
from symcep.precise.inputs import Exact, numeric
from symcep.precise.precision import once_per_precision

_LONG_SUM = 2000


class DensityTotals:
    """One law at one design. A search adds up much the same terms again and again."""

    def __init__(
        self, log_density: Expr, symbols: tuple[Symbol, ...], design: Sequence[Exact]
    ) -> None:
        self.function = compile_integrand(with_interpolants(log_density, symbols[0]), symbols)
        self.design = design

    @once_per_precision
    def _arguments(self) -> list[Mpfr]:
        return [from_mpmath(numeric(x)) for x in self.design]

    def _density(self, t: Mpfr) -> Mpfr:
        return real(self.function(t, *self._arguments()))

    @once_per_precision
    def _outcome(self, k: Mpfr) -> Mpfr:
        return self._density(k)

    def _term(self, k: Mpfr) -> Mpfr:
        return self._outcome(k) if type(k) is mpq else self._density(k)

    def log_integral(self, start: Point, stop: Point, landmarks: Sequence[Point]) -> Mpf:
        lower, upper, *breakpoints = map(from_mpmath, (start, stop, *landmarks))
        total, _ = integrate(lambda t, *_: (self._density(t), None), lower, upper, breakpoints)
        return arithmetic.real(to_mpmath(total))

    def log_sum(self, first: Point, last: Point, landmarks: Sequence[Point], span: Interval) -> Mpf:
        lower, upper, *breakpoints = map(from_mpmath, (first, last, *landmarks))
        term: Callable[[Mpfr], Mpfr] = self._term
        if last - first > _LONG_SUM:
            term = interpolant(self._term, from_mpmath(span[0]), from_mpmath(span[1]), False)
        total, _ = add_up(lambda k: (term(k), None), lower, upper, breakpoints)
        return arithmetic.real(to_mpmath(total))
