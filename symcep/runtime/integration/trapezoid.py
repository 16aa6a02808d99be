"""The trapezoid rule in doubles, with an estimate of its aliasing error.

On the real line the rule converges exponentially: Trefethen and Weideman (2014), SIAM Review 56(3).
The sum of g² over a grid equals its integral if g has no frequency above the grid's highest
(Parseval). So the spectrum of g = √weight near that frequency, squared, is the error. A grid that
stops too soon shows up in the same way. Where the error is too large, the result is NaN.

Nodes run along the first axis. A second axis, if there is one, runs over the integrals.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from symcep.runtime.arrays import Batch, Floats, Mask
from symcep.runtime.batches import NAN, where
from symcep.runtime.extended import absolute
from symcep.runtime.functions.logarithms import DOUBLE_HEADROOM
from symcep.runtime.integration.integrands import AVERAGE_HEADROOM

_ALIASING, _MOST_ALIASING, _VALUE_ALIASING = 4e-14, 1e-9, 6e-6
# A weight is negligible once its log is this far below the peak.
NEGLIGIBLE_DROP = 35.0


@functools.cache
def _spectrum_rows(count: int, precision: np.dtype[np.floating]) -> NDArray[np.floating]:
    """Rows that measure the highest frequency, and both phases of one just below it."""
    angle = np.pi * np.arange(count)
    return np.array([np.cos(angle), np.cos(0.9 * angle) / 6, np.sin(0.9 * angle) / 6], precision)


def hides_spike(left: Floats, height: Floats, right: Floats, level: Batch) -> Mask:
    """Whether the log weight at a breakpoint counts, and stands well above that to each side."""
    return (height > np.maximum(np.maximum(left, right) + 0.5, level - NEGLIGIBLE_DROP)).any(axis=0)


def is_resolved(roots: NDArray[np.floating], mass: Batch, level: Batch) -> Mask:
    """Whether the grid suffices.

    Args:
        roots: The square roots of the weights, whose sum is `mass`.
        level: The log of their unit. If that is large, they are no smoother than its rounding.
    """
    rows = _spectrum_rows(len(roots), roots.dtype)
    spectrum = rows.dot(roots) if roots.ndim < 3 else np.tensordot(rows, roots, 1)
    a, b, c = spectrum.astype(float) if roots.ndim > 1 else spectrum.tolist()
    error: Batch = (a * a + b * b + c * c) / mass
    return (error < _ALIASING + 1e-16 * absolute(level)) & (error < _MOST_ALIASING)


def log_total(
    roots: NDArray[np.floating], mass: Batch, level: Batch, constant: Batch, size: Batch
) -> Batch:
    """The log total of weights that are given as for `is_resolved`.

    Args:
        constant: A further term of the log weight.
        size: The magnitude of what was added to get `level`.
    """
    total = without_cancelled(mass, level, constant, size)
    return where(is_resolved(roots, mass, level), total, NAN)


def without_cancelled(mass: Batch, level: Batch, constant: Batch, size: Batch) -> Batch:
    """That total on any grid, or NaN where its terms cancel too far."""
    total = constant + level + np.log(mass)
    share = (size + absolute(constant)) / DOUBLE_HEADROOM
    return where((share < 1) | (share < absolute(total)), total, NAN)


def weighted_mean(
    roots: NDArray[np.floating], weights: Floats, values: Batch, size: Batch
) -> Batch:
    """The mean of the values under the weights. See `log_total`."""
    mass, moments = weights.sum(axis=0), values * weights
    spectrum = np.abs(_spectrum_rows(len(roots), weights.dtype) @ (values * roots)).max(axis=0)
    smooth = spectrum * np.sqrt(mass) <= _VALUE_ALIASING * np.abs(moments).sum(axis=0)
    sure = is_resolved(roots, mass, 0) & smooth & (size < AVERAGE_HEADROOM)
    mean: Batch = moments.sum(axis=0) / mass
    return where(sure, mean, NAN)
