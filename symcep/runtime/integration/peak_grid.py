"""The trapezoid rule on a short grid at each peak, which takes the least arithmetic."""

import functools
import math
from collections.abc import Callable

import numpy as np

from symcep.runtime.arrays import Batch, Floats
from symcep.runtime.batches import blocks_of
from symcep.runtime.extended import Number, nearest
from symcep.runtime.integration.integrands import (
    DOUBLE_REACH,
    OFF_CENTRE,
    Integrand,
    by_nodes,
)
from symcep.runtime.integration.trapezoid import (
    NEGLIGIBLE_DROP,
    hides_spike,
    log_total,
    weighted_mean,
)

_NODES_AT_ONCE = 16384
# For this many elements all nodes go in one call, in which a law's tails share their coefficients.
PEAKS_IN_ONE_CALL = 1024
_MOST_NEWTON_STEPS = 14


def _clipped(x: Floats, lowest: Batch, highest: Batch) -> Floats:
    """`numpy.clip` in a third of the time."""
    return np.minimum(np.maximum(x, lowest), highest)


def _maximise(log_weight: Callable[[Floats], Floats], start: Floats) -> tuple[Floats, Floats]:
    """Newton's method on differences: roughly each peak's place and width."""
    centre, span = start, np.ones_like(start)
    stencil = np.array([[-1.0], [0.0], [1.0]])
    for _ in range(_MOST_NEWTON_STEPS):
        left, height, right = log_weight(centre + stencil * span)
        # The floor on the curvature limits the width of a plateau, and lets the span double.
        width = span / np.sqrt(np.maximum(2 * height - left - right, 0.25))
        newton = (right - left) * (0.5 * width * width / span)
        step = _clipped(newton, -3 * span, 3 * span)
        unsettled = (np.abs(newton) > 0.5 * width) | (span > 2 * width)
        centre = _clipped(centre + step, -DOUBLE_REACH, DOUBLE_REACH)
        if np.count_nonzero(unsettled) * 50 <= len(centre):
            break
        span = _clipped(np.maximum(width, np.abs(step) / 2), span / 1000, 4.0)
        span = np.where(unsettled, span, np.minimum(width, 1.0))
    return centre, width


@functools.cache
def _stretched_grid(side: int, scale: float) -> tuple[Floats, Floats]:
    """Columns to be combined into nodes: constant, linear, and exponential at each end."""
    steps = np.arange(-side, side + 1.0)
    right, left = np.exp((steps - side) / scale), np.exp((-steps - side) / scale)
    one = np.ones_like(steps)
    return np.array([one, steps, right, -left]).T, np.array([one, right / scale, left / scale]).T


def on_peak_grid(integrand: Integrand, fineness: int) -> Floats:
    """Integrals or averages on a grid that is centred on each peak and stretched to its tails.

    Args:
        fineness: 1 for the cheapest grid; each further unit refines and lengthens it.
    """
    weight = integrand.weight(*integrand.arguments)

    def log_weight(nodes: Floats) -> Floats:
        return by_nodes(weight(nodes), nodes)[1]

    breakpoints = _clipped(integrand.breakpoints + OFF_CENTRE, -DOUBLE_REACH, DOUBLE_REACH)
    start, best = breakpoints[0], np.array(-np.inf)
    heights = (
        log_weight(breakpoints)
        if len(breakpoints) > 1 or integrand.narrow_features
        else breakpoints[:0]
    )
    for point, height in zip(breakpoints, heights, strict=False):
        start, best = np.where(height > best, point, start), np.fmax(best, height)
    centre, width = _maximise(log_weight, start)

    # A normal peak allows steps of 0.65 widths; a flank like exp(−exp(u)) allows 0.27.
    side = 20 if fineness == 1 else 32 * fineness
    step = 1 / (np.sqrt(1 / (0.65 * width) ** 2 + 1 / 0.27**2) * (0.3 + 0.7 * fineness))
    linear = side * step
    points = centre + np.array([[0.0], [1.0], [-1.0]]) * linear
    terms = weight(points)
    constant, ends = by_nodes(terms, points)
    level = ends[0]
    # Rounding in the terms, and in the nodes if the peak is narrow.
    varying = (term for term in terms if type(term) is np.ndarray and term.ndim == 2)
    size = sum((abs(term[0]) for term in varying), abs(centre) / width)
    # The chord from the peak lies above a concave tail, so it tells how far to reach.
    reach = (NEGLIGIBLE_DROP + 6 * (fineness - 1)) / np.fmax(level - ends[1:], 1e-3) - 1
    placing, spacing = _stretched_grid(side, 1.5 + 2.3 * fineness)
    factors = np.array([centre, step, *_clipped(reach * linear, 0, 60 * fineness)])
    weights = _by_rows(lambda u: np.exp(log_weight(u) - level), placing, factors)
    weights *= spacing @ factors[1:]
    # Single precision is enough to see the spectrum, and its square root is far quicker.
    roots, mass = np.sqrt(weights, dtype=np.float32), weights.sum(axis=0)
    if integrand.value is None:
        result = log_total(roots, mass, level, constant, size)
    else:
        values = _by_rows(integrand.value(*integrand.arguments), placing, factors)
        result = weighted_mean(roots, weights, values, size)

    first, last = placing[[0, -1]] @ factors
    doubtful = (first < -DOUBLE_REACH) | (last > DOUBLE_REACH) | (mass < 1e-20) | (mass > 1e20)
    if len(heights):
        outside = (breakpoints < first) | (breakpoints > last)
        doubtful |= (outside & (heights > level - NEGLIGIBLE_DROP - 10)).any(axis=0)
    if integrand.narrow_features:
        left, right = np.split(
            log_weight(np.concatenate([breakpoints - step, breakpoints + step])), 2
        )
        doubtful |= hides_spike(left, heights, right, level)
        # A small step on a smooth tail barely shows in the spectrum, so it needs close nodes.
        doubtful |= ((np.abs(breakpoints - centre) > linear) & (heights > level - 20)).any(axis=0)
    return np.where(doubtful, np.nan, result)


def _by_rows(function: Callable[[Floats], Number], placing: Floats, factors: Floats) -> Floats:
    """The function at all the nodes, a few rows at a time so that the work stays in the cache."""
    result = np.empty((len(placing), factors.shape[1]))
    blocks = 1 if factors.shape[1] <= PEAKS_IN_ONE_CALL else result.size / _NODES_AT_ONCE
    height = math.ceil(len(placing) / math.ceil(blocks))
    for rows in blocks_of(len(placing), height):
        result[rows] = nearest(function(placing[rows] @ factors))
    return result
