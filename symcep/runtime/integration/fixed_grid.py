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
def _fixed_grid() -> tuple[Floats, Floats]:
    """Nodes that are a step apart at first and spread out to ±90, and their log spacing."""
    steps = np.arange(-120.0, 121.0)
    growth = 2 * 73 * math.exp(-120 / 9)
    spacing = _GRID_STEP + growth / 9 * np.cosh(steps / 9)
    return steps * _GRID_STEP + growth * np.sinh(steps / 9), np.log(spacing)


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
    offsets, log_spacing = _fixed_grid()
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
        part = _pilot_range(weight, float(centre), float(high - centre))
        offsets, log_spacing = offsets[part], log_spacing[part]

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


def _pilot_range(weight: TermsFunction, centre: float, spread: float) -> slice:
    """The part of the grid where the weight counts, from a few nodes and the chords beyond them."""
    pilot = np.arange(-1.0 * math.ceil(spread + 3), spread + 4)
    heights = by_nodes(weight(pilot + centre), pilot)[1]
    above = heights - (heights.max() - NEGLIGIBLE_DROP - 10)
    if not (counted := pilot[above > 0]).size:
        return slice(None)
    low, high = (
        counted[end] + side * (1 + max(above[end], 0) / max(above[end - side] - above[end], 0.01))
        for end, side in ((0, -1), (-1, 1))
    )
    first, last = _fixed_grid()[0].searchsorted([low, high])
    return slice(max(first - 1, 0), last + 1)
