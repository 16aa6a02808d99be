"""Real arithmetic in mpmath numbers, in which the law of B and the critical values are worked.

As in IEEE 754, a function gives NaN outside its real domain and ∞ where it overflows.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from math import inf
from typing import TYPE_CHECKING, Generic, Self, TypeAlias, TypeGuard, TypeVar

from gmpy2 import mpq
from mpmath import libmp

from symcep.precise.precision import (
    LOG_2,
    PrecisionLost,
    UnsettledError,
    accuracy,
    current_attempt,
    mp,
    precision,
)


class Floating:
    """What mypy knows of a floating-point type, since mpmath and gmpy2 give it nothing."""

    if TYPE_CHECKING:

        def __add__(self, other: Self | float) -> Self: ...
        def __mul__(self, other: Self | float) -> Self: ...
        def __sub__(self, other: Self | float) -> Self: ...
        def __truediv__(self, other: Self | float) -> Self: ...
        def __pow__(self, other: Self | float) -> Self: ...
        def __radd__(self, other: float) -> Self: ...
        def __rmul__(self, other: float) -> Self: ...
        def __rsub__(self, other: float) -> Self: ...
        def __rtruediv__(self, other: float) -> Self: ...
        def __neg__(self) -> Self: ...
        def __abs__(self) -> Self: ...
        def __eq__(self, other: object) -> bool: ...
        def __hash__(self) -> int: ...
        def __lt__(self, other: Self | float) -> bool: ...
        def __le__(self, other: Self | float) -> bool: ...
        def __gt__(self, other: Self | float) -> bool: ...
        def __ge__(self, other: Self | float) -> bool: ...
        def __float__(self) -> float: ...
        def __int__(self) -> int: ...


if TYPE_CHECKING:

    class Mpf(Floating):
        _mpf_: tuple[int, int, int, int]

else:
    Mpf = mp.mpf

# A value of the statistic. Those of a count are integers, of any size.
Point: TypeAlias = Mpf | int
# The outcomes above the first number, up to and including the second.
Interval: TypeAlias = tuple[Point, Point]
Number = TypeVar("Number", bound=Floating)

INF: Mpf = mp.inf
NAN: Mpf = mp.nan
ZERO: Mpf = mp.zero
# More than any working precision.
_RATIO_BITS = 2**16
# The exponential of a number with more bits before its point is out of MPFR's range.
_MOST_MAGNITUDE = 29


class Ratio(Mpf):
    """A rational number, which is the same at every precision and enters a formula exactly."""

    fraction: mpq


@lru_cache(maxsize=512)
def ratio(fraction: mpq) -> Ratio:
    number = Ratio()
    number._mpf_ = libmp.from_rational(fraction.numerator, fraction.denominator, _RATIO_BITS, "n")
    number.fraction = fraction
    return number


def is_fraction(x: object) -> TypeGuard[mpq]:
    return type(x) is mpq


def real(x: Mpf | float | mpq) -> Mpf:
    """x, rounded to the working precision if it is a fraction."""
    if type(x) is Mpf:
        return x
    number: Mpf = mp.fdiv(x.numerator, x.denominator) if is_fraction(x) else mp.mpf(x)
    return number


def real_valued(function: Callable[..., object]) -> Callable[..., Mpf]:
    """An mpmath function that gives NaN in place of a complex number, and at a pole."""

    def on_the_reals(*arguments: Mpf | float | mpq) -> Mpf:
        try:
            value = function(*map(real, arguments))
        except UnsettledError:
            raise
        except (ValueError, ZeroDivisionError):
            return NAN
        except mp.NoConvergence as error:
            raise UnsettledError(
                "mpmath's series for a special function did not converge"
            ) from error
        return value if isinstance(value, Mpf) else NAN

    return on_the_reals


def saturating(function: Callable[..., object]) -> Callable[[Mpf | float], Mpf]:
    """A function of exponential growth, whose cost in mpmath would grow with the exponent."""
    plain = real_valued(function)

    def within_range(x: Mpf | float) -> Mpf:
        if magnitude(x) <= _MOST_MAGNITUDE:
            return plain(x)
        current_attempt().out_of_range = True
        return plain(INF if x > 0 else -INF)

    return within_range


def magnitude(x: Mpf | float) -> int:
    """About log2 |x|; 0 where that is not finite."""
    _, _, exponent, length = real(x)._mpf_
    return int(exponent + length) if length > 0 else 0


def is_finite(x: Mpf | float) -> bool:
    return real(x)._mpf_[3] >= 0


def is_nan(x: Mpf | float) -> bool:
    return bool(real(x)._mpf_ == libmp.fnan)


def power_of_two(exponent: int) -> Mpf:
    number: Mpf = mp.ldexp(1, exponent)
    return number


def whole(x: Point, up: bool = False) -> Point:
    """x rounded down or up to an integer, unless it is not finite."""
    if isinstance(x, int) or not is_finite(x):
        return x
    return int(libmp.to_int(x._mpf_, "c" if up else "f"))


@dataclass(frozen=True, eq=False)
class Library(Generic[Number]):
    """A floating-point type's elementary functions, for the code that serves mpmath and MPFR.

    Attributes:
        call: Applies a function of mpmath numbers to numbers of this type.
    """

    number: Callable[[Number | float], Number]
    magnitude: Callable[[Number | float], int]
    call: Callable[..., Number]
    sqrt: Callable[[Number | float], Number]
    exp: Callable[[Number | float], Number]
    expm1: Callable[[Number | float], Number]
    log: Callable[[Number | float], Number]
    log1p: Callable[[Number | float], Number]
    sinh: Callable[[Number | float], Number]
    asinh: Callable[[Number | float], Number]
    atan: Callable[[Number | float], Number]

    def log_sum(self, terms: Iterable[Number]) -> Number:
        """log Σ exp(term)."""
        values = list(map(self.number, terms))
        if any(value != value for value in values):
            return self.number(float("nan"))
        top = max(values, default=self.number(-inf))
        if len(values) < 2 or abs(top) == inf:
            return top
        values.remove(top)
        floor = max(values) - precision() * LOG_2
        return top + self.log1p(sum(self.exp(value - top) for value in values if value >= floor))

    def log_complement(self, x: Number) -> Number:
        """log(1 − exp(x)), where a positive x is rounding noise on 0 (Mächler 2012)."""
        if x >= 0:
            return self.number(-inf)
        return self.log(-self.expm1(x)) if x > -1 else self.log1p(-self.exp(x))

    def log_difference(self, x: Number, y: Number) -> Number:
        """log(exp(x) − exp(y))."""
        x, y = self.number(x), self.number(y)
        return x if y <= -inf else x + self.log_complement(y - x)


exp, log, log1p = saturating(mp.exp), real_valued(mp.ln), real_valued(mp.log1p)
MPMATH: Library[Mpf] = Library(
    real,
    magnitude,
    operator.call,
    real_valued(mp.sqrt),
    exp,
    saturating(mp.expm1),
    log,
    log1p,
    saturating(mp.sinh),
    real_valued(mp.asinh),
    real_valued(mp.atan),
)
log_sum, log_complement = MPMATH.log_sum, MPMATH.log_complement
log_difference = MPMATH.log_difference


def compare(x: Mpf, y: Mpf | float) -> int:
    """The sign of x − y for two logarithms; 0, noted as a tie, if half the accuracy cannot tell."""
    if is_nan(x) or is_nan(y):
        raise PrecisionLost
    if is_finite(x) and close(x, y):
        current_attempt().tied = True
        return 0
    return int(x > y) - int(x < y)


def close(x: Mpf, y: Mpf | float) -> bool:
    """Whether two logarithms agree to half the accuracy."""
    return x == y or abs(x - y) <= power_of_two(-(accuracy() // 2))
