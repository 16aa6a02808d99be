"""Checks on the plain numbers that the analyses take."""

import math
from collections.abc import Iterable
from typing import cast

import numpy as np

from symcep.runtime import Batch, as_numbers, insist


def number(name: str, value: object) -> float:
    """Return `value` as one float, which may be infinite."""
    try:
        found = float(cast(float, value)) if getattr(value, "ndim", 0) == 0 else math.nan
    except (TypeError, ValueError, OverflowError):
        found = math.nan
    if math.isnan(found):
        raise ValueError(f"{name} must be one number, but is {value!r}")
    return found


def finite(name: str, value: object) -> float:
    """Return `value` as one finite float."""
    if math.isinf(found := number(name, value)):
        raise ValueError(f"{name} must be finite, but is {found}")
    return found


def finite_array(name: str, value: object) -> Batch:
    """Return `value` as a finite float or an array of them."""
    found = as_numbers(name, value)
    insist(np.isfinite(found), name, found, "finite")
    return found


def positive(name: str, value: object) -> float:
    """Return `value` as one finite float above 0."""
    if (found := finite(name, value)) <= 0:
        raise ValueError(f"{name} must be positive, but is {found:g}")
    return found


def probability(name: str, value: object) -> float:
    """Return `value` as one float inside (0, 1)."""
    if not 0 < (found := number(name, value)) < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, but is {found:g}")
    return found


def count(name: str, value: object, most: float = 1e15) -> int:
    """Return `value` as one whole number from 1 to `most`."""
    found = finite(name, value)
    if not (found.is_integer() and 1 <= found <= most):
        raise ValueError(f"{name} must be a whole number from 1 to {most:g}, but is {found:g}")
    return int(found)


def pair(name: str, value: object) -> tuple[object, object]:
    """Return the two items of `value`."""
    try:
        first, second = cast(Iterable[object], value)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be two numbers, but is {value!r}") from None
    return first, second
