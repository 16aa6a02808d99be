"""Numbers as documents print them: the same digits on every machine."""

import math
from collections.abc import Sequence
from decimal import ROUND_HALF_EVEN, Context, Decimal


def rounded(value: float, digits: int) -> Decimal:
    """To significant digits. A first rounding to nine settles ties that the last bits would flip."""
    return Context(digits, ROUND_HALF_EVEN).create_decimal(f"{value:.8e}") + 0


def decimal(value: float, digits: int = 4) -> str:
    """As Python and pgfplots read it, with no trailing zeros."""
    number = rounded(value, digits).normalize()
    return f"{number:f}" if -5 <= number.adjusted() < 9 else f"{number:e}"


def significant(value: float, digits: int = 4) -> str:
    """As mathematics. Trailing zeros stay, unless the value is exactly a short decimal."""
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if rounded(value, 9) == rounded(value, 2) or value == int(value) and abs(value) < 1e9:
        number = rounded(value, 9).normalize()
    else:
        number = rounded(value, digits)
    if -5 < number.adjusted() < 9:
        return f"{number:f}".replace("-", "−")
    mantissa, _, power = f"{number:e}".partition("e")
    return f"{mantissa} × 10^{{{int(power)}}}".replace("-", "−")


def fixed(value: float, places: int = 3) -> str:
    """With a fixed number of decimals."""
    number = Decimal(f"{value:.9f}").quantize(Decimal(1).scaleb(-places), ROUND_HALF_EVEN)
    return f"{number + 0:f}".replace("-", "−")


def digits_to_separate(values: Sequence[float]) -> int:
    """Four significant digits, or as many more as tell the nearest two values well apart."""
    distinct = sorted({float(rounded(value, 8)) for value in values if math.isfinite(value)})
    needs = (
        math.ceil(math.log10(max(abs(low), abs(high)) / (high - low)) + 1.01)
        for low, high in zip(distinct, distinct[1:], strict=False)
    )
    return min(max(4, *needs, 0), 8)
