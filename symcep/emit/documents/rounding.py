"""Numbers as documents print them: the same digits on every machine."""

import math
from collections.abc import Sequence
from decimal import ROUND_HALF_EVEN, Context, Decimal
from itertools import pairwise


def rounded(value: float, digits: int) -> Decimal:
    """To significant digits. Rounding first to nine settles ties that the last bits might flip."""
    return Context(digits, ROUND_HALF_EVEN).create_decimal(f"{value + 0.0:.8e}")


def decimal(value: float, digits: int = 4) -> str:
    """As Python and pgfplots read it, with no trailing zeros."""
    number = rounded(value, digits).normalize()
    return f"{number:f}" if -5 <= number.adjusted() < 9 else f"{number:e}"


def significant(value: float, digits: int = 4) -> str:
    """As mathematics. Trailing zeros stay, unless the value is exactly a short decimal."""
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    exact = rounded(value, 9).normalize()
    whole = exact == exact.to_integral_value() and exact.adjusted() < 9
    number = exact if whole or exact == rounded(value, 2) else rounded(value, digits)
    return _mathematics(number)


def shortest(value: float) -> str:
    """A round number as mathematics, with no trailing zeros."""
    return _mathematics(rounded(value, 9).normalize())


def _mathematics(number: Decimal) -> str:
    if -5 < number.adjusted() < 6 + len(number.as_tuple().digits) // 2:
        return f"{number:f}".replace("-", "−")
    mantissa, _, power = f"{number:e}".partition("e")
    return f"{mantissa} × 10^{{{int(power)}}}".removeprefix("1 × ").replace("-", "−")


def fixed(value: float, places: int = 3) -> str:
    """With a fixed number of decimals."""
    number = Decimal(f"{value:.9f}").quantize(Decimal(1).scaleb(-places), ROUND_HALF_EVEN)
    return f"{number + 0:f}".replace("-", "−")


def digits_to_separate(values: Sequence[float]) -> int:
    """Four significant digits, or as many more as tell the nearest two values well apart."""
    distinct = sorted({float(rounded(value, 8)) for value in values if math.isfinite(value)})
    needs = (
        math.ceil(math.log10(max(abs(low), abs(high)) / (high - low)) + 1.01)
        for low, high in pairwise(distinct)
    )
    return min(max([4, *needs]), 8)
