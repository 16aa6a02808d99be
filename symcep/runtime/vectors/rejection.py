"""Draws from a law of one number that is known only by its density, by rejection sampling."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from symcep.runtime.arrays import Floats
from symcep.runtime.axis import Axis
from symcep.runtime.vectors.description import OutOfReach

_CELLS, _MOST_ZOOMS, _MOST_TRIES = 32, 12, 200
# How far the grid first reaches on its axis, and how far the log density must fall beyond it.
_REACH, _DEPTH = 36.0, 16.0
# On a cell, the envelope is this many times the density at the higher end.
_HEADROOM = 1.5


@np.errstate(all="ignore")
def by_rejection(
    log_density: Callable[[Floats], Floats],
    lower: Floats,
    upper: Floats,
    discrete: bool,
    rng: Generator,
) -> Floats:
    """One draw for each element of the limits. The density also takes an axis before theirs."""
    # A count is the whole part of a continuous variable.
    axis = Axis(lower, upper + discrete)

    def point(u: Floats) -> Floats:
        x = np.asarray(axis.point(u))
        return np.minimum(np.floor(x), upper) if discrete else x

    def log_weight(u: Floats) -> Floats:
        found = log_density(point(u)) + axis.log_stretch(u)
        return np.where(found < np.inf, found, -np.inf)

    nodes, heights = _grid(log_weight, lower.shape)
    envelope = np.maximum(heights[:-1], heights[1:]) + np.log(_HEADROOM)
    masses = np.exp(envelope - envelope.max(0)).cumsum(0)
    found = np.full(lower.shape, np.nan)
    for _ in range(_MOST_TRIES):
        choice, place, chance = rng.random((3, *lower.shape))
        cell = (masses < choice * masses[-1]).sum(0)
        u = nodes[0] + (cell + place) * (nodes[1] - nodes[0])
        ratio = np.exp(log_weight(u) - np.take_along_axis(envelope, cell[None], 0)[0])
        if (ratio > _HEADROOM).any():
            break
        found = np.where(np.isnan(found) & (chance < ratio), point(u), found)
        if not np.isnan(found).any():
            return found
    raise OutOfReach("a declared density is too irregular to be simulated")


def _grid(log_weight: Callable[[Floats], Floats], shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Even nodes that close in on the mass, and the log weight at each."""
    low, high = np.full(shape, -_REACH), np.full(shape, _REACH)
    for _ in range(_MOST_ZOOMS):
        nodes = np.linspace(low, high, _CELLS + 1)
        heights, step = log_weight(nodes), nodes[1] - nodes[0]
        held = heights >= heights.max(0) - _DEPTH
        if held.sum(0).min() > _CELLS * 0.6:
            break
        low = np.maximum(np.where(held, nodes, np.inf).min(0) - step, low)
        high = np.minimum(np.where(held, nodes, -np.inf).max(0) + step, high)
    return nodes, heights
