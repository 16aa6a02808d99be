"""Numbers that a double holds exactly, and their exact decimal text."""

from decimal import Decimal
from fractions import Fraction
from math import frexp, isfinite
from typing import TypeAlias

from sympy import Basic, Tuple

# A number's text, or an array of such.
Written: TypeAlias = str | tuple["Written", ...]

DOUBLE_BITS = 53


def shortened(x: float, bits: int) -> float:
    """x rounded to this many significant bits, or to a whole number if that is finer."""
    return to_multiple(x, min(frexp(x)[1] - bits, 0))


def to_multiple(x: float, power: int) -> float:
    """The nearest multiple of 2^power."""
    unit = Fraction(2) ** power
    return float(round(Fraction(x) / unit) * unit)


def exact_text(x: float) -> str:
    """Every digit, so that a reader of decimals and a reader of doubles get the same number."""
    return f"{Decimal(x + 0.0):f}"


def written(value: Basic, bits: int, adds_to_one: bool = False) -> Written:
    """A number or an array, rounded. Probabilities still add up to exactly 1."""
    if not isinstance(value, Tuple):
        if not isfinite(float(value)) or (value and not float(value)):
            raise ValueError("a design parameter is beyond the range of doubles")
        return exact_text(shortened(float(value), bits))
    if adds_to_one and not isinstance(value[0], Tuple):
        shares = [to_multiple(float(x), -bits) for x in value[:-1]]
        return tuple(map(exact_text, [*shares, 1 - sum(shares)]))
    return tuple(written(part, bits, adds_to_one) for part in value)


def as_argument(value: Written) -> str:
    """As the command line takes it: commas part cells, and semicolons rows."""
    if isinstance(value, str):
        return value
    return ("," if isinstance(value[0], str) else ";").join(map(as_argument, value))
