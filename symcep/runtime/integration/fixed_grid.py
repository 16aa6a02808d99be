"""The trapezoid rule on a long fixed grid, which for a few integrals takes the fewest calls."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from symcep.runtime.arrays import Batch, Floats
from symcep.runtime.batches import NAN, where
from symcep.runtime.extended import nearest
from symcep.runtime.integration.integrands import (
    OFF_CENTRE,
    NumberFunction,
    TermsFunction,
    by_nodes,
)
from symcep.runtime.integration.trapezoid import (
    NEGLIGIBLE_DROP,
    hides_spike,
    log_total,
    weighted_mean,
)

_GRID_STEP = 1 / 7
# The grid serves breakpoints that are this close together, and this close to 0.
_WIDEST_BREAKPOINTS, _FURTHEST_BREAKPOINT = 60, 200


@functools.cache
def _whole_grid(fineness: int) -> tuple[Floats, Floats]:
    """Nodes that are a step apart at first and spread out to ±90, and their log spacing."""
    steps = np.arange(-120.0 * fineness, 120 * fineness + 1) / fineness
    growth = 2 * 73 * math.exp(-120 / 9)
    spacing = _GRID_STEP + growth / 9 * np.cosh(steps / 9)
    return steps * _GRID_STEP + growth * np.sinh(steps / 9), np.log(spacing / fineness)


def fixed_grid(fineness: int, low: float, high: float) -> tuple[Floats, Floats]:
    """The part of that grid which covers a range, with this many nodes to a step."""
    offsets, log_spacing = _whole_grid(fineness)
    first, last = offsets.searchsorted([low, high])
    part = slice(max(first - 1, 0), last + 1)
    return offsets[part], log_spacing[part]


def on_fixed_grid(
    weight: TermsFunction,
    value: NumberFunction | None,
    breakpoints: Sequence[float] | Floats,
    narrow_features: bool,
    costly: bool,
) -> Batch:
    """One integral or average; or several, if each of the finite breakpoints is a row.

    Args:
        costly: Whether a pilot grid, to find the nodes that count, is cheaper than all the nodes.
    """
    offsets, log_spacing = _whole_grid(1)
    low: Batch
    if several := isinstance(breakpoints, np.ndarray):
        low, high = np.min(breakpoints, axis=0), np.max(breakpoints, axis=0)
        offsets, log_spacing = offsets[:, None], log_spacing[:, None]
    else:
        low, high = min(breakpoints), max(breakpoints)
    centre = (low + high) / 2 + OFF_CENTRE
    usable = (high - low <= _WIDEST_BREAKPOINTS) & (abs(centre) <= _FURTHEST_BREAKPOINT)
    if not several and not usable:
        return NAN
    if costly and not several:
        side = math.ceil(high - centre + 3)
        reach = pilot_range(weight, float(centre), np.arange(-side, side + 1.0))
        offsets, log_spacing = fixed_grid(1, *reach)

    points = nodes = offsets + centre
    if narrow_features:
        beside = [np.add(breakpoints, shift) for shift in (-_GRID_STEP, OFF_CENTRE, _GRID_STEP)]
        points = np.concatenate([nodes, *beside])
    terms = weight(points)
    constant, heights = by_nodes(terms, points)
    logs = heights[: len(nodes)] + log_spacing
    peak = (logs.argmax(axis=0), np.arange(logs.shape[1])) if several else logs.argmax()
    level, size = logs[peak], 0.0
    for term in terms:
        if type(term) is np.ndarray and term.ndim == nodes.ndim:
            size = size + abs(term[peak])
    logs -= level
    logs *= 0.5
    roots = np.exp(logs, out=logs)
    if value is None:
        mass = np.square(roots).sum(axis=0) if several else roots.dot(roots)
        result = log_total(roots, mass, level, constant, size)
    else:
        result = weighted_mean(roots, np.square(roots), nearest(value(nodes)), size)
    if narrow_features:
        left, middle, right = heights[len(nodes) :].reshape(3, -1, *nodes.shape[1:])
        result = where(hides_spike(left, middle, right, level), NAN, result)
    return where(usable, result, NAN) if several else result


def pilot_range(weight: TermsFunction, centre: float, pilot: Floats) -> tuple[float, float]:
    """The offsets at which any weight counts, from a few nodes and the chords beyond them.

    Args:
        pilot: Their offsets from the centre, evenly spaced along the first axis.
    """
    heights = by_nodes(weight(pilot + centre), pilot)[1].reshape(len(pilot), -1)
    pilot = pilot.ravel()
    above = (heights - heights.max(axis=0)).max(axis=1) + NEGLIGIBLE_DROP + 10
    if not (counted := pilot[above > 0]).size:
        return -math.inf, math.inf
    low, high = (
        counted[end]
        + (pilot[end] - pilot[end - side])
        * (1 + max(above[end], 0) / max(above[end - side] - above[end], 0.01))
        for end, side in ((0, -1), (-1, 1))
    )
    return low, high
