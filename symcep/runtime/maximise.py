"""The maxima of a function of one variable, on an interval of any kind.

It is a grid search with successive refinement. The last step takes the top of the polynomial
through the best grid points, as successive parabolic interpolation does with three (Brent 1973,
Algorithms for Minimization without Derivatives, chapter 5). Each grid takes one call.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial

from symcep.runtime.arrays import Batch, Floats
from symcep.runtime.axis import Axis
from symcep.runtime.roots import find_root

_GRID_POINTS, _FARTHEST_COORDINATE = 33, 700.0
# Relative differences: the largest that is rounding, and the least that makes a second maximum.
_EQUAL_HEIGHTS, _LEAST_PROMINENCE = 1e-13, 1e-9
# How many lesser maxima are followed from the first grid, and from each finer one.
_RIVALS_FOLLOWED = (8, 2, 1)
_FINEST_GRID, _HEIGHT_ERROR = 1e-13, 1e-11
# The polynomial passes through this many points on each side of the best.
_STENCIL_SIDE = 4


class Maximum(NamedTuple):
    """A local maximum, or the supremum towards an end of the interval."""

    point: float
    height: float


def local_maxima(
    function: Callable[[Floats], Batch],
    lower: float,
    upper: float,
    near: float | None = None,
    reach: float = 8,
) -> list[Maximum]:
    """The maxima within (lower, upper) that the grids show, the highest first.

    The first grid extends `reach` to each side of `near` in the coordinate of `Axis`, and grows
    for as long as the function rises at an edge.
    """
    axis = Axis(np.float64(lower), np.float64(upper))

    def at(grid: Floats) -> Floats:
        points, values = np.asarray(axis.point(grid)), np.full(grid.shape, -np.inf)
        if (inside := (lower < points) & (points < upper)).any():
            values[inside] = function(points[inside])
        return values

    with np.errstate(all="ignore"):
        centre = 0 if near is None else np.nan_to_num(axis.coordinate(near))
        offsets = np.linspace(-reach, reach, _GRID_POINTS if near is not None else 129)
        grid = np.clip(centre, reach - _FARTHEST_COORDINATE, _FARTHEST_COORDINATE - reach) + offsets
        found = _refined_maxima(at, *_extended_grid(at, grid), _RIVALS_FOLLOWED)
        maxima = [Maximum(float(axis.point(u)), height) for u, height in found]
    return sorted(maxima, key=lambda maximum: -maximum.height)


def _extended_grid(at: Callable[[Floats], Floats], grid: Floats) -> tuple[Floats, Floats]:
    values = at(grid)
    while True:
        edges, inner = values[[0, -1]], values[[1, -2]]
        rising = edges - inner > _EQUAL_HEIGHTS * np.maximum(1, abs(edges))
        rising = (rising | (values.max() == -np.inf)) & (abs(grid[[0, -1]]) < _FARTHEST_COORDINATE)
        if not rising.any():
            return grid, values
        steps = np.multiply.outer([-1, 1], np.linspace(0, np.ptp(grid) / 2, 17)[1:])
        new = (grid[[0, -1], None] + steps)[rising].clip(
            -_FARTHEST_COORDINATE, _FARTHEST_COORDINATE
        )
        grid, places = np.unique(np.append(grid, new), return_index=True)
        values = np.append(values, at(new.ravel()))[places]


def _refined_maxima(
    at: Callable[[Floats], Floats], grid: Floats, values: Floats, rivals: tuple[int, ...]
) -> Iterator[tuple[float, float]]:
    height = float(values.max())
    level = values >= height - _EQUAL_HEIGHTS * max(1, abs(height))
    # Of points that are level but for rounding, the most central keeps the search from wandering.
    best = int(np.where(level, abs(grid - grid[grid.size // 2]), np.inf).argmin())
    if (
        not math.isfinite(height)
        or level.all()
        or np.ptp(grid) < _FINEST_GRID * max(1, abs(grid[best]))
    ):
        yield grid[best], height
        return
    inner = values[1:-1]
    prominence = (inner - np.maximum(values[:-2], values[2:])) / np.maximum(1, abs(inner))
    prominent: list[int] = (np.flatnonzero(prominence > _LEAST_PROMINENCE) + 1).tolist()
    others = sorted(set(prominent) - {best}, key=lambda place: float(values[place]))
    for place in [best, *others[::-1][: rivals[0] if rivals else 0]]:
        if (top := _interpolated_maximum(grid, values, place)) is not None:
            yield top, float(at(np.array([top]))[0])
        else:
            ends = grid[max(place - 2, 0)], grid[min(place + 2, grid.size - 1)]
            finer = np.linspace(*ends, _GRID_POINTS)
            yield from _refined_maxima(at, finer, at(finer), rivals[1:])


def _interpolated_maximum(grid: Floats, values: Floats, place: int) -> float | None:
    """The top of the polynomial around a place, if its last terms show it to be accurate."""
    stencil = slice(max(place - _STENCIL_SIDE, 0), place + _STENCIL_SIDE + 1)
    if values[stencil].size <= 2 * _STENCIL_SIDE or not np.isfinite(values[stencil]).all():
        return None
    spacing = grid[place + 1] - grid[place]
    powers = np.vander((grid[stencil] - grid[place]) / spacing, increasing=True)
    terms = np.linalg.solve(powers, values[stencil] - values[place])
    if not (terms[2] < 0 and abs(terms[-2:]).sum() < _HEIGHT_ERROR):
        return None
    descent = -polynomial.polyder(terms)
    shift = find_root(lambda x: np.float64(polynomial.polyval(x, descent)), -1.0, 1.0, 0.0, 0.5)
    return float(grid[place] + shift * spacing)
