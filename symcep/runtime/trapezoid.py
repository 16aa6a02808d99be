"""The quick rules: trapezoid sums in doubles, which give NaN unless they can vouch for themselves.

The sum of g² over a grid equals its integral if g has no frequency above the grid's highest
(Parseval). So each rule looks at the spectrum of g = √weight near that frequency: what it finds
there, squared, is the error. A grid that stops too soon shows up in the same way.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from symcep.runtime.extended import Floats, Real
from symcep.runtime.integrands import DOUBLE_REACH, OFF_CENTRE, Integrand, Staged
from symcep.runtime.logarithms import DOUBLE_HEADROOM

_ALIASING = 4e-14
_VALUE_ALIASING = 6e-6
# A weight is negligible once its log is this far below the peak.
_NEGLIGIBLE_DROP = 35.0
_NODES_AT_ONCE = 16384
_MOST_CLIMBS = 14


@functools.cache
def _spectrum_rows(count: int) -> Floats:
    """Rows that measure the highest frequency, and both phases of one just below it."""
    angle = np.pi * np.arange(count)
    return np.array([np.cos(angle), np.cos(0.9 * angle) / 6, np.sin(0.9 * angle) / 6])


@functools.cache
def _fixed_grid() -> tuple[Floats, Floats, Floats]:
    """Nodes a seventh apart that spread out to ±90, their log spacing, and spectrum rows."""
    steps = np.arange(-120.0, 121.0)
    growth = 2 * 73 * math.exp(-120 / 9)
    nodes = steps / 7 + growth * np.sinh(steps / 9)
    spacing = 1 / 7 + growth / 9 * np.cosh(steps / 9)
    return nodes, np.log(spacing), _spectrum_rows(len(steps))


def glance(weight: Staged, value: Staged | None, centre: float, spikes: list[float]) -> float:
    """One integral, or one average, on a fixed grid: the fewest calls to NumPy."""
    offsets, log_spacing, rows = _fixed_grid()
    nodes = offsets + (centre + OFF_CENTRE)
    # The spikes and their neighbours share the nodes' call.
    probes = [spike + shift for shift in (-1 / 7, 0, 1 / 7) for spike in spikes]
    varying, constant, size = [], 0.0, 0.0
    for term in weight(np.concatenate([nodes, probes]) if probes else nodes):
        if isinstance(term, np.ndarray):
            varying.append(term)
        else:
            constant, size = constant + float(term), size + abs(float(term))
    if not varying:
        return math.nan
    heights = sum(varying[1:], varying[0])
    logs = heights[: len(nodes)] + log_spacing
    peak = int(logs.argmax())
    level = logs.item(peak)
    logs -= level
    logs *= 0.5
    roots = np.exp(logs, out=logs)
    mass = float(roots.dot(roots))
    a, b, c = rows.dot(roots).tolist()
    for term in varying:
        size += abs(term.item(peak))
    total = constant + level + math.log(mass) if mass > 0 else math.nan
    if not (
        a * a + b * b + c * c < _ALIASING * mass and size < DOUBLE_HEADROOM * max(1, abs(total))
    ):
        return math.nan
    if probes and _hides_spike(heights[len(nodes) :].reshape(3, -1), level):
        return math.nan
    if value is None:
        return total
    values = value(nodes) * roots
    size = float(np.abs(values).dot(roots))
    smooth = np.abs(rows.dot(values)).max() * mass**0.5 < _VALUE_ALIASING * size
    return float(values.dot(roots)) / mass if smooth else math.nan


def _whole(weight: Staged) -> Callable[[Floats], Floats]:
    def log_weight(nodes: Floats) -> Floats:
        first, *others = weight(nodes)
        logs: Floats = sum(others, first)
        return logs

    return log_weight


def _hides_spike(heights: Floats, level: Real) -> Real:
    """Whether the log weight at a mark counts, and stands well above that a step to each side."""
    left, height, right = heights
    sharp = height - np.maximum(left, right) > 0.5
    return (sharp & (height > level - _NEGLIGIBLE_DROP)).any(axis=0)


def _climb(log_weight: Callable[[Floats], Floats], start: Floats) -> tuple[Floats, Floats, Floats]:
    """Newton's method on differences: roughly each peak's place, width and height."""
    centre, span = start, np.ones_like(start)
    stencil = np.array([[-1.0], [0.0], [1.0]])
    for _ in range(_MOST_CLIMBS):
        left, height, right = log_weight(centre + stencil * span)
        # The floor on the curvature limits the width of a plateau, and lets the span double.
        width = span / np.sqrt(np.maximum(2 * height - left - right, 0.25))
        newton = (right - left) * (0.5 * width * width / span)
        step = np.clip(newton, -3 * span, 3 * span)
        unsettled = (np.abs(newton) > 0.5 * width) | (span > 2 * width)
        centre = np.clip(centre + step, -DOUBLE_REACH, DOUBLE_REACH)
        if np.count_nonzero(unsettled) * 50 <= len(centre):
            break
        span = np.clip(np.maximum(width, np.abs(step) / 2), span / 1000, 4.0)
        span = np.where(unsettled, span, np.minimum(width, 1.0))
    return centre, width, height


@functools.cache
def _stretched_grid(side: int, bend: float) -> tuple[Floats, Floats]:
    """Columns to be combined into nodes: constant, linear, and exponential at each end."""
    steps = np.arange(-side, side + 1.0)
    right, left = np.exp((steps - side) / bend), np.exp((-steps - side) / bend)
    one = np.ones_like(steps)
    return np.array([one, steps, right, -left]).T, np.array([one, right / bend, left / bend]).T


def peak_rule(integrand: Integrand, fineness: int) -> Floats:
    """Integrals or averages on a grid that is centred on each peak and stretched to its tails.

    Args:
        fineness: 1 for the cheapest grid; each further unit refines and lengthens it.
    """
    weight = integrand.weight(*integrand.arguments)
    log_weight = _whole(weight)
    marks = np.clip(integrand.marks + OFF_CENTRE, -DOUBLE_REACH, DOUBLE_REACH)
    start, best = marks[0], -np.inf
    heights: Real = log_weight(marks) if len(marks) > 1 else []
    for mark, height in zip(marks, heights, strict=False):
        start, best = np.where(height > best, mark, start), np.fmax(best, height)
    centre, width, level = _climb(log_weight, start)

    # A normal peak allows steps of 0.65 widths; a flank like exp(−exp(u)) allows 0.27.
    side = 20 if fineness == 1 else 32 * fineness
    step = 1 / (np.sqrt(1 / (0.65 * width) ** 2 + 1 / 0.27**2) * (0.3 + 0.7 * fineness))
    linear = side * step
    ends = log_weight(centre + np.array([[1.0], [-1.0]]) * linear)
    # The chord from the peak lies above a concave tail, so it tells how far to reach.
    reach = (_NEGLIGIBLE_DROP + 6 * (fineness - 1)) / np.fmax(level - ends, 1e-3) - 1
    extra = np.clip(reach * linear, 0, 60 * fineness)
    placing, spacing = _stretched_grid(side, 1.5 + 2.3 * fineness)
    factors = np.array([centre, step, *extra])
    value = integrand.value and integrand.value(*integrand.arguments)
    result = _trapezoid_sums(weight, value, placing, spacing, factors, level)

    first, last = placing[[0, -1]] @ factors
    doubtful = (first < -DOUBLE_REACH) | (last > DOUBLE_REACH)
    for mark, height in zip(marks, heights, strict=False):
        doubtful |= (height > level - _NEGLIGIBLE_DROP - 10) & ((mark < first) | (mark > last))
    if integrand.spiky:
        probed = log_weight(marks + step * np.array([-1, 0, 1])[:, None, None])
        doubtful |= _hides_spike(probed, level)
        # A small step on a smooth tail barely shows in the spectrum, so it needs close nodes.
        doubtful |= ((np.abs(marks - centre) > linear) & (probed[1] > level - 20)).any(axis=0)
    # Rounding in the terms, and in the nodes if the peak is narrow.
    size = sum(map(np.abs, weight(centre)), np.abs(centre) / width)
    doubtful |= size > DOUBLE_HEADROOM * np.maximum(1, np.abs(level if value else result))
    result[doubtful] = np.nan
    return result


def _trapezoid_sums(
    weight: Staged,
    value: Staged | None,
    placing: Floats,
    spacing: Floats,
    factors: Floats,
    level: Floats,
) -> Floats:
    """The checked sums, a few rows of nodes at a time so that the work stays in the cache."""
    count = len(placing)
    weights = np.empty((count, len(level)))
    values = np.empty_like(weights) if value else None
    offset: Real = None
    height = math.ceil(count / math.ceil(weights.size / _NODES_AT_ONCE))
    for start in range(0, count, height):
        part = slice(start, start + height)
        nodes = placing[part] @ factors
        terms = weight(nodes)
        if offset is None:
            offset = sum((term for term in terms if np.ndim(term) < 2), -level)
        first, *others = [term for term in terms if np.ndim(term) == 2] or [0 * nodes]
        logs = first + offset
        for term in others:
            logs += term
        np.multiply(np.exp(logs, out=logs), spacing[part] @ factors[1:], out=weights[part])
        if value and values is not None:
            values[part] = value(nodes)
    mass, rows = weights.sum(axis=0), _spectrum_rows(count)
    # Single precision is enough to see the spectrum, and its square root is far quicker.
    roots = np.sqrt(weights, dtype=np.float32)
    resolved = np.square(rows.astype(np.float32) @ roots).sum(axis=0) < _ALIASING * mass
    resolved &= (mass > 1e-20) & (mass < 1e20)
    if values is None:
        return np.where(resolved, level + np.log(mass), np.nan)
    spectrum = np.abs(rows @ (values * roots)).max(axis=0)
    values *= weights
    resolved &= spectrum * np.sqrt(mass) <= _VALUE_ALIASING * np.abs(values).sum(axis=0)
    return np.where(resolved, values.sum(axis=0) / mass, np.nan)
