"""Numbers as people read them."""

import math
from collections.abc import Iterable
from typing import SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

_LOG_TEN = math.log(10)


def number(given: SupportsFloat, digits: int = 3) -> str:
    """Format a number to some significant digits, keeping all the digits of a modest integer."""
    value = float(given)
    if value != value:
        return "undefined"
    if abs(value) < 1e15 and (value == round(value) or 10**digits <= abs(value) + 0.5 < 1e6):
        return f"{value + 0.0:.0f}"
    return f"{value:.{digits}g}".replace("e+", "e").replace("e0", "e").replace("e-0", "e-")


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 row" and "2 rows"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def from_log(power: SupportsFloat, digits: int = 3) -> str:
    """Format e to this power, also beyond the range of doubles."""
    log_value = float(power)
    if abs(log_value) < 30:
        return number(math.exp(log_value), digits)
    if not math.isfinite(log_value):
        return number(math.exp(log_value))
    exponent, fraction = divmod(log_value / _LOG_TEN, 1)
    mantissa, carry = f"{10**fraction:.{digits - 1}e}".split("e")
    return f"{float(mantissa):.{digits}g}e{int(exponent) + int(carry)}"


def setting(values: ArrayLike, digits: int = 12) -> str:
    """Format a number that the user chose, which may differ within a batch."""
    array = np.ravel(values)
    return number(array[0], digits) if array.size and np.all(array == array[0]) else "as given"


def digits_apart(values: Iterable[SupportsFloat], least: int) -> int:
    """Return the digits that keep a value from looking equal to a boundary that it is not on."""
    distinct = {float(f"{float(value):.10g}") for value in values}
    apart = (d for d in range(least, 10) if len({f"{v:.{d}g}" for v in distinct}) == len(distinct))
    return next(apart, 10)
