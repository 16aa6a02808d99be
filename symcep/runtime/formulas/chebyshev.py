"""Chebyshev series for a function on panels, which are halved until a series fits each."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from symcep.runtime.extended import Floats, Real

_FIT_TOLERANCE = 1.5e-13
# The nodes beyond those that a series needs show how well it fits.
_SPARE_NODES = 4


class Target(NamedTuple):
    """A function to fit, to the absolute tolerance or to the `relative` one.

    Attributes:
        breakpoints: Where it may have a bump too narrow for the nodes, as a mixture's law can.
    """

    function: Callable[[Floats], Floats]
    relative: float
    breakpoints: Floats


class Series(NamedTuple):
    """Panels, with a column of coefficients for each."""

    centre: Floats
    half: Floats
    series: Floats


@functools.cache
def _fitting_rule(degree: int) -> tuple[Floats, Real, Floats]:
    """Nodes on [−1, 1], and the rows that turn values into coefficients and into their misses."""
    nodes = chebyshev.chebpts2(degree + 1 + _SPARE_NODES)
    vandermonde = chebyshev.chebvander(nodes, len(nodes) - 1)
    kept = np.linalg.inv(vandermonde)[: degree + 1]
    return nodes, kept, np.eye(len(nodes)) - vandermonde[:, : degree + 1] @ kept


def chebyshev_panels(
    target: Target,
    degree: int,
    centre: Floats,
    half: Floats,
    worth_halving: Callable[[Floats, Floats, Real], Real],
) -> Series:
    """The panels that fit. `worth_halving(centre, half, failed)` picks those to try again."""
    nodes, to_series, to_misses = _fitting_rule(degree)
    breakpoints = target.breakpoints[
        (abs(target.breakpoints[:, None] - centre) <= half).any(axis=1)
    ]
    at_breakpoints = target.function(breakpoints) if len(breakpoints) else breakpoints
    found = []
    while len(centre):
        values = target.function((centre + half * nodes[:, None]).ravel()).reshape(len(nodes), -1)
        base = values[len(nodes) // 2]
        change = values - base
        lowest = np.maximum(np.maximum(values.min(axis=0), -values.max(axis=0)), 1)
        tolerance = np.maximum(_FIT_TOLERANCE, target.relative * lowest)
        good = np.abs(to_misses @ change).max(axis=0) < tolerance
        # A sum rounds in proportion to the largest value on the panel.
        good &= np.abs(change).max(axis=0) < 200 * lowest
        series = to_series @ change
        series[0] += base
        for point, value in zip(breakpoints, at_breakpoints, strict=True):
            local = (point - centre) / half
            miss = abs(chebyshev.chebval(local, series, tensor=False) - value)
            good &= ~((abs(local) <= 1) & (miss > 4 * tolerance))
        found.append((centre[good], half[good], series[:, good]))
        again = worth_halving(centre, half, ~good & np.isfinite(values).any(axis=0))
        centre, half = centre[again], half[again] / 2
        centre, half = np.concatenate([centre - half, centre + half]), np.tile(half, 2)
    return Series(*(np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True)))
