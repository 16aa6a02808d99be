"""Results: an attempt's estimate, and a settled value with its decimal digits."""

from dataclasses import dataclass
from fractions import Fraction

import mpmath
from gmpy2 import mpq, mpz
from mpmath import libmp

from symcep.precise.arithmetic import INF, NAN, Mpf, Ratio, exp, is_finite, log, real, whole


@dataclass(frozen=True)
class Estimate:
    """sign·exp(log), which neither overflows nor underflows. A NaN `log` means "there is none".

    Attributes:
        exact: The value as an `mpq`, if that is known.
        may_vanish: Whether the value is a difference, which can be 0 and yet not look it.
        refusal: Why there is no value, if that is an error.
    """

    log: Mpf
    sign: int = 1
    exact: mpq | None = None
    may_vanish: bool = False
    refusal: str = ""

    @classmethod
    def of(cls, x: Mpf | float | mpq) -> "Estimate":
        """A number of either sign."""
        exact = x.fraction if isinstance(x, Ratio) else mpq(x) if type(x) in (mpq, int) else None
        return cls(log(abs(real(x))), -1 if x < 0 else 1, exact, may_vanish=True)

    def number(self, bits: int) -> mpmath.mpf:
        """The value, as a number of mpmath's global context."""
        size = libmp.mpf_exp(self.log._mpf_, bits, "n")
        return mpmath.mp.make_mpf(size if self.sign > 0 else libmp.mpf_neg(size))


ABSENT = Estimate(NAN)


@dataclass(frozen=True)
class SettledValue:
    """A number with every digit settled.

    Attributes:
        number: It has at least the digits that were asked for, whatever mpmath's precision is.
        text: Its decimal form, rounded to nearest. An exact value that is shorter is not padded.
        exact: The value as a fraction, if it is known to be one.
        rounded_fraction: Whether there is such a fraction, and `text` is only its rounding.
    """

    number: mpmath.mpf
    text: str
    exact: Fraction | None = None
    rounded_fraction: bool = False

    @property
    def fraction(self) -> str:
        """`exact` written out, however long it is."""
        return str(mpq(self.exact))


def to_decimal(logarithm: Mpf, digits: int) -> tuple[mpz, int]:
    """exp(logarithm) rounded to an integer of `digits` digits, and its first digit's exponent."""
    log_ten = log(10)
    exponent = int(whole(logarithm / log_ten))
    scaled = exp(logarithm - (exponent - digits + 1) * log_ten)
    return _carry(mpz(whole(scaled + 0.5)), exponent, digits)


def _carry(mantissa: mpz, exponent: int, digits: int) -> tuple[mpz, int]:
    return (mantissa // 10, exponent + 1) if mantissa == mpz(10) ** digits else (mantissa, exponent)


def _text(negative: bool, figures: str, exponent: int, digits: int) -> str:
    sign = "-" if negative else ""
    if not -5 <= exponent < digits:
        return f"{sign}{figures[0]}.{figures[1:]}".rstrip(".") + f"e{exponent:+d}"
    if exponent < 0:
        return f"{sign}0.{'0' * (-exponent - 1)}{figures}"
    figures = figures.ljust(exponent + 1, "0")
    return f"{sign}{figures[: exponent + 1]}.{figures[exponent + 1 :]}".rstrip(".")


def rounded_value(estimate: Estimate, digits: int, bits: int) -> SettledValue:
    """The value of an estimate that is good to `bits` bits."""
    if estimate.log == -INF:
        return exact_value(0, digits)
    number = estimate.number(bits)
    if not is_finite(estimate.log):
        return SettledValue(number, str(float(number)))
    mantissa, exponent = to_decimal(estimate.log, digits)
    return SettledValue(number, _text(estimate.sign < 0, str(mantissa), exponent, digits))


def exact_value(fraction: mpq, digits: int) -> SettledValue:
    fraction = mpq(fraction)
    top, bottom = int(fraction.numerator), int(fraction.denominator)
    # Enough bits for a binary fraction of any length to be held whole.
    bits = 4 * digits + 64 + (top.bit_length() if bottom.bit_count() == 1 else 0)
    number = mpmath.mp.make_mpf(libmp.from_rational(top, bottom, bits, "u"))
    if not fraction:
        return SettledValue(number, "0", Fraction(0))
    exponent = len(str(abs(fraction.numerator))) - len(str(fraction.denominator))
    if abs(fraction) < mpq(10) ** exponent:
        exponent -= 1
    scaled = abs(fraction) / mpq(10) ** (exponent - digits + 1)
    mantissa, exponent = _carry((scaled + mpq(1, 2)).__floor__(), exponent, digits)
    rounded = scaled.denominator != 1
    figures = str(mantissa) if rounded else str(mantissa).rstrip("0")
    return SettledValue(
        number, _text(top < 0, figures, exponent, digits), Fraction(top, bottom), rounded
    )
