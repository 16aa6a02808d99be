"""The rules for a few integrals: a long fixed grid, which takes the fewest calls to NumPy."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from symcep.runtime.extended import Floats, Real
from symcep.runtime.functions.logarithms import DOUBLE_HEADROOM
from symcep.runtime.integration.integrands import (
    AVERAGE_HEADROOM,
    OFF_CENTRE,
    Integrand,
    Staged,
    by_nodes,
)
from symcep.runtime.integration.trapezoid import (
    ALIASING,
    NEGLIGIBLE_DROP,
    VALUE_ALIASING,
    averages,
    hides_spike,
    log_totals,
    spectrum_rows,
)

_GRID_STEP = 1 / 7
# The grid serves breakpoints that are this close together, and this close to 0.
_WIDEST_BREAKPOINTS = 60
_FURTHEST_BREAKPOINT = 200
_MOST_ZOOMS = 3
_ZOOMED_PART = slice(70, -70)


@functools.cache
def _fixed_grid() -> tuple[Floats, Floats]:
    """Nodes that are a step apart at first and spread out to ±90, and their log spacing."""
    steps = np.arange(-120.0, 121.0)
    growth = 2 * 73 * math.exp(-120 / 9)
    spacing = _GRID_STEP + growth / 9 * np.cosh(steps / 9)
    return steps * _GRID_STEP + growth * np.sinh(steps / 9), np.log(spacing)


class _Look:
    """One weight on one grid, in Python's own numbers where it can be.

    Attributes:
        heights: The varying terms of the log weight at the nodes, and then at any further points.
        level: The log of the greatest weight, apart from `constant`; `roots` are relative to it.
    """

    __slots__ = ("constant", "heights", "level", "mass", "nodes", "peak", "roots", "varying")

    def __init__(self, weight: Staged, nodes: Floats, log_spacing: Floats, others: Real) -> None:
        self.nodes, self.constant, self.varying = nodes, 0.0, []
        points = np.concatenate([nodes, others]) if others else nodes
        for term in weight(points):
            if isinstance(term, np.ndarray):
                self.varying.append(term)
            else:
                self.constant += float(term)
        self.heights = sum(self.varying[1:], self.varying[0]) if self.varying else 0 * points
        logs = self.heights[: len(nodes)] + log_spacing
        self.peak = int(logs.argmax())
        self.level = logs.item(self.peak)
        logs -= self.level
        logs *= 0.5
        self.roots = np.exp(logs, out=logs)
        self.mass = float(logs.dot(logs))

    def resolved(self) -> bool:
        a, b, c = spectrum_rows(len(self.nodes)).dot(self.roots).tolist()
        return bool(a * a + b * b + c * c < ALIASING * self.mass)

    def hides_spike(self) -> bool:
        """`hides_spike`, for further points that come in threes."""
        heights = iter(self.heights[len(self.nodes) :].tolist())
        return any(
            middle > max(left + 0.5, right + 0.5, self.level - NEGLIGIBLE_DROP)
            for left, middle, right in zip(heights, heights, heights, strict=True)
        )

    def result(self, value: Staged | None, size: float) -> float:
        """The log total or the average, unless its terms and `size` are too large for that."""
        for term in self.varying:
            size += abs(term.item(self.peak))
        if value is None:
            total: float = self.constant + self.level + math.log(self.mass)
            precise = size + abs(self.constant) < DOUBLE_HEADROOM * max(1, abs(total))
            return total if precise else math.nan
        values = value(self.nodes) * self.roots
        spectrum = np.abs(spectrum_rows(len(values)).dot(values)).max() * self.mass**0.5
        smooth = spectrum <= VALUE_ALIASING * np.abs(values).dot(self.roots)
        mean = float(values.dot(self.roots)) / self.mass
        return mean if smooth and size < AVERAGE_HEADROOM else math.nan

    def peak_shape(self) -> tuple[float, float]:
        """The place and width of a parabola through the three highest nodes."""
        if not 0 < self.peak < len(self.nodes) - 1:
            return math.nan, math.nan
        around = slice(self.peak - 1, self.peak + 2)
        (u, v, w), (f, g, h) = self.nodes[around].tolist(), self.heights[around].tolist()
        rise, fall = (g - f) / (v - u), (g - h) / (w - v)
        curvature = 2 * (rise + fall) / (w - u)
        if not 0 < curvature < math.inf:
            return math.nan, math.nan
        return (u + v) / 2 + rise / curvature, curvature**-0.5


def glance(
    weight: Staged,
    value: Staged | None,
    breakpoints: Sequence[Real],
    narrow_features: bool,
    costly: bool,
) -> float:
    """One integral, or one average.

    Args:
        costly: Whether one more call, to find the nodes that count, is cheaper than all the nodes.
    """
    breakpoints = [float(point) for point in breakpoints if math.isfinite(point)] or [0.0]
    low, high = min(breakpoints), max(breakpoints)
    if (
        high - low > _WIDEST_BREAKPOINTS
        or low < -_FURTHEST_BREAKPOINT
        or high > _FURTHEST_BREAKPOINT
    ):
        return math.nan
    centre = (low + high) / 2 + OFF_CENTRE
    offsets, log_spacing = _fixed_grid()
    if costly:
        part = _pilot_range(weight, centre, high - centre)
        offsets, log_spacing = offsets[part], log_spacing[part]
    look = _Look(
        weight, offsets + centre, log_spacing, narrow_features and _beside(breakpoints, _GRID_STEP)
    )
    if not look.resolved():
        return _zoomed(weight, value, breakpoints, look)
    return math.nan if narrow_features and look.hides_spike() else look.result(value, 0.0)


def _beside(breakpoints: Sequence[float], step: float) -> list[float]:
    return [point + shift for point in breakpoints for shift in (-step, OFF_CENTRE, step)]


def _pilot_range(weight: Staged, centre: float, spread: float) -> slice:
    """The part of the grid where the weight counts, from a few nodes and the chords beyond them."""
    offsets = _fixed_grid()[0]
    pilot = np.arange(-1.0 * math.ceil(spread + 3), spread + 4)
    heights = by_nodes(weight(pilot + centre), pilot)[1]
    above = heights - (heights.max() - NEGLIGIBLE_DROP - 10)
    if not (counted := pilot[above > 0]).size:
        return slice(None)
    low, high = (
        counted[end] + side * (1 + max(above[end], 0) / max(above[end - side] - above[end], 0.01))
        for end, side in ((0, -1), (-1, 1))
    )
    first, last = offsets.searchsorted([low, high])
    return slice(max(first - 1, 0), last + 1)


def _zoomed(
    weight: Staged, value: Staged | None, breakpoints: Sequence[float], first: _Look
) -> float:
    """The result from the middle of the grid, shrunk onto a peak that was too narrow for it."""
    offsets, log_spacing = (part[_ZOOMED_PART] for part in _fixed_grid())
    look, step = first, _GRID_STEP
    for _ in range(_MOST_ZOOMS):
        centre, width = look.peak_shape()
        if not 1e-9 < width < 3 * step:
            break
        step = 0.4 * width
        scale = step / _GRID_STEP
        nodes = offsets * scale + centre
        look = _Look(weight, nodes, log_spacing + math.log(scale), _beside(breakpoints, step))
        if look.resolved():
            seen = np.concatenate([first.nodes, breakpoints])
            heights = [first.heights[: len(first.nodes)], look.heights[len(nodes) + 1 :: 3]]
            elsewhere = np.concatenate(heights)[(seen < nodes[0]) | (seen > nodes[-1])]
            if look.hides_spike() or (elsewhere > look.level - NEGLIGIBLE_DROP).any():
                break
            return look.result(value, abs(centre) / width)
    return math.nan


def on_fixed_grid(integrand: Integrand) -> Floats:
    """Several integrals or averages, each on the whole grid."""
    breakpoints, (offsets, log_spacing) = integrand.breakpoints + OFF_CENTRE, _fixed_grid()
    low, high, count = breakpoints.min(axis=0), breakpoints.max(axis=0), len(offsets)
    points = nodes = offsets[:, None] + (low + high) / 2
    if integrand.narrow_features:
        points = np.concatenate(
            [nodes, breakpoints - _GRID_STEP, breakpoints, breakpoints + _GRID_STEP]
        )
    terms = integrand.weight(*integrand.arguments)(points)
    constant, heights = by_nodes(terms, points)
    logs = heights[:count] + log_spacing[:, None]
    peak = logs.argmax(axis=0), np.arange(len(low))
    level = logs[peak]
    roots = np.exp((logs - level) * 0.5)
    size = sum(abs(term[peak]) for term in terms if np.ndim(term) == 2)
    if integrand.value is None:
        result = log_totals(roots, np.square(roots).sum(axis=0), level, constant, size)
    else:
        values = integrand.value(*integrand.arguments)(nodes)
        result = averages(roots, np.square(roots), values, size)
    doubtful = (high - low > _WIDEST_BREAKPOINTS) | (np.maximum(high, -low) > _FURTHEST_BREAKPOINT)
    if integrand.narrow_features:
        doubtful |= hides_spike(heights[count:].reshape(3, len(breakpoints), -1), level)
    result[doubtful] = np.nan
    return result
