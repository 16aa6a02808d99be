"""MPFR's numbers, by way of gmpy2. They speed up integrands and sums, and go no further."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeAlias

import gmpy2
from gmpy2 import mpq
from mpmath import libmp

from symcep.precise.arithmetic import Floating, Library, Mpf, Ratio
from symcep.precise.precision import mp

if TYPE_CHECKING:

    class Mpfr(Floating):
        def as_mantissa_exp(self) -> tuple[int, int]: ...

else:
    Mpfr = gmpy2.mpfr

_Unary: TypeAlias = Callable[[Mpfr | float], Mpfr]
_convert: _Unary = gmpy2.mpfr
exp: _Unary = gmpy2.exp
log: _Unary = gmpy2.log
log1p: _Unary = gmpy2.log1p
sqrt: _Unary = gmpy2.sqrt
fsum: Callable[[Iterable[Mpfr]], Mpfr] = gmpy2.fsum
is_finite: Callable[[Mpfr | float], bool] = gmpy2.is_finite

INF, NAN, ZERO, ONE, _TWO = map(_convert, (float("inf"), float("nan"), 0, 1, 2))


def real(x: Mpfr | float | mpq) -> Mpfr:
    """x as an `mpfr`, whose arithmetic gives ∞ or NaN where an `mpq`'s would raise."""
    return x if type(x) is Mpfr else _convert(x)


def power_of_two(exponent: int) -> Mpfr:
    return _TWO**exponent


def magnitude(x: Mpfr | float) -> int:
    """About log2 |x|; 0 where that is not finite."""
    x = real(x)
    return int(gmpy2.get_exp(x)) if gmpy2.is_regular(x) else 0


def from_mpmath(x: Mpf | int | mpq) -> Mpfr | mpq:
    """The same number at the working precision, and a fraction as a fraction."""
    if isinstance(x, Ratio):
        return x.fraction
    if not isinstance(x, Mpf):
        return mpq(x)
    sign, mantissa, exponent, _ = x._mpf_
    if not mantissa or abs(exponent) > 2**31:
        return _convert(float(x))
    return _convert(-mantissa if sign else mantissa) * _TWO ** int(exponent)


def to_mpmath(x: Mpfr | mpq) -> Mpf | mpq:
    """The same number, with every bit, and a fraction as a fraction."""
    if type(x) is not Mpfr:
        return mpq(x)
    if not gmpy2.is_regular(x):
        return mp.mpf(float(x))
    mantissa, exponent = x.as_mantissa_exp()
    return mp.make_mpf(libmp.from_man_exp(libmp.MPZ(mantissa), int(exponent)))


def _call(function: Callable[..., Mpf], *arguments: Mpfr) -> Mpfr:
    return from_mpmath(function(*map(to_mpmath, arguments)))


MPFR: Library[Mpfr] = Library(
    real, magnitude, _call, sqrt, exp, gmpy2.expm1, log, log1p, gmpy2.sinh, gmpy2.asinh, gmpy2.atan
)
