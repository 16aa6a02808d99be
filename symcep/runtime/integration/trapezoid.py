"""How a trapezoid sum in doubles vouches for itself. The quick rules give NaN where it cannot.

The sum of g² over a grid equals its integral if g has no frequency above the grid's highest
(Parseval). So each rule looks at the spectrum of g = √weight near that frequency: what it finds
there, squared, is the error. A grid that stops too soon shows up in the same way.
"""

import functools

import numpy as np

from symcep.runtime.extended import Floats, Real
from symcep.runtime.functions.logarithms import DOUBLE_HEADROOM
from symcep.runtime.integration.integrands import AVERAGE_HEADROOM

ALIASING = 4e-14
VALUE_ALIASING = 6e-6
# A weight is negligible once its log is this far below the peak.
NEGLIGIBLE_DROP = 35.0


@functools.cache
def spectrum_rows(count: int) -> Floats:
    """Rows that measure the highest frequency, and both phases of one just below it."""
    angle = np.pi * np.arange(count)
    return np.array([np.cos(angle), np.cos(0.9 * angle) / 6, np.sin(0.9 * angle) / 6])


def hides_spike(heights: Real, level: Real) -> Real:
    """Whether the log weight at a point counts, and stands well above that a step to each side."""
    left, height, right = heights
    sharp = height - np.maximum(left, right) > 0.5
    return (sharp & (height > level - NEGLIGIBLE_DROP)).any(axis=0)


def is_resolved(roots: Floats, mass: Floats, level: Real) -> Real:
    """Whether the grid suffices for each column of weights.

    Args:
        roots: The square roots of the weights, whose sum is `mass`.
        level: The log of their unit. If that is large, they are no smoother than its rounding.
    """
    spectrum = np.square(spectrum_rows(len(roots)).astype(roots.dtype) @ roots).sum(axis=0)
    return spectrum < mass * np.minimum(ALIASING + 1e-16 * abs(level), 1e-9)


def log_totals(roots: Floats, mass: Floats, level: Floats, constant: Real, size: Real) -> Floats:
    """The log total of each column of weights, given as for `is_resolved`.

    Args:
        constant: A further term of the log weight.
        size: The magnitude of what was added to get `level`.
    """
    total = constant + level + np.log(mass)
    precise = size + abs(constant) < DOUBLE_HEADROOM * np.maximum(1, abs(total))
    return np.where(is_resolved(roots, mass, level) & precise, total, np.nan)


def averages(roots: Floats, weights: Floats, values: Floats, size: Real) -> Floats:
    """The weighted mean of each column of values. See `log_totals`."""
    mass, moments = weights.sum(axis=0), values * weights
    spectrum = np.abs(spectrum_rows(len(roots)) @ (values * roots)).max(axis=0)
    smooth = spectrum * np.sqrt(mass) <= VALUE_ALIASING * np.abs(moments).sum(axis=0)
    sure = is_resolved(roots, mass, 0) & smooth & (size < AVERAGE_HEADROOM)
    return np.where(sure, moments.sum(axis=0) / mass, np.nan)
