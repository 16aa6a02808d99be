"""Integrals over the outer component of a pair, of several functions that share their work."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from symcep.runtime.arrays import Batch, Floats
from symcep.runtime.axis import Axis
from symcep.runtime.batches import INF, NAN
from symcep.runtime.formulas.kernel import Kernel
from symcep.runtime.functions.masses import legendre_rule
from symcep.runtime.maximise import local_maxima

Integrands: TypeAlias = Callable[[Floats], Floats]
"""Gives a row for each of several functions."""

_GRID, _OFFSETS = np.arange(-160, 161) / 4, 2.0 ** np.arange(-30, 10)
# The fall of the log density from a mode at which the first panel ends.
_FIRST_FALL = 0.25
_NODES, _MOST_ROUNDS, _MOST_PANELS = 16, 40, 1000
# Where rounding keeps panels from settling, their errors may add up to this many tolerances.
_LENIENCE = 50


def span(
    log_density: Kernel,
    arguments: tuple[Batch, ...],
    support: Axis,
    hints: Sequence[Batch],
    depth: float,
    *,
    whole: bool,
) -> Floats:
    """Points at doubling distances from each mode, out to where the log density is `depth` lower.

    They are coordinates on `support`, or values if the law is on the `whole` numbers.
    """
    axis = Axis(support.lower - 0.5, support.upper + 0.5) if whole else support

    def height(w: Floats) -> Floats:
        x = axis.point(w)
        x = np.where((axis.lower < x) & (x < axis.upper), np.rint(x) if whole else x, NAN)
        found = log_density.evaluate(x, arguments, on_error="nan")
        return np.fmax(found if whole else found + axis.log_stretch(w), -INF)

    grid = np.r_[_GRID, [axis.coordinate(hint) for hint in hints]]
    best = grid[height(grid).argmax()]
    modes = local_maxima(lambda x: height(best + x), -INF, INF, 0.0, 2.0)
    found = [best + mode.point for mode in modes]
    for w in [centre + side * _OFFSETS for centre in found for side in (-1, 1)]:
        falls = modes[0].height - height(w)
        if (shown := np.flatnonzero(falls[:-1] < depth)).size:
            finer = np.linspace(w[shown[-1]], w[shown[-1] + 1], 65)
            beyond = modes[0].height - (heights := height(finer)) >= depth
            end = np.argmax(np.r_[beyond[:-1], True])
            found += [
                *w[shown][falls[shown] > _FIRST_FALL],
                finer[end - (heights[end] == -INF and not whole)],
            ]
    return np.clip(axis.point(np.array(found)), *support) if whole else np.array(found)


def integrals(
    integrands: Integrands, edges: Floats, tolerance: Callable[[Floats], Batch]
) -> Floats:
    """The integral of each positive function, or NaN if it does not settle.

    Between two edges the variable is the square of a sine, which makes a square root at either of
    them smooth, and its inverse too. Gauss–Legendre panels are halved until the halves agree,
    to within the relative `tolerance` of integrals of their size.
    """
    nodes, weights = legendre_rule(_NODES)

    def rule(owner: Floats, start: Floats, width: Floats) -> Floats:
        low, high = (edges[owner.astype(int) + side, None] for side in (0, 1))
        angle = np.pi / 2 * (start[:, None] + width[:, None] * nodes)
        values = integrands((low + (high - low) * np.sin(angle) ** 2).ravel())
        stretch = np.pi / 2 * (high - low) * np.sin(2 * angle) * width[:, None]
        return np.asarray((values.reshape(-1, *angle.shape) * stretch) @ weights)

    count = len(edges) - 1
    panels = np.array([np.arange(count), np.zeros(count), np.ones(count)])
    coarse, settled = rule(*panels), 0.0
    best, least = np.full(len(coarse), NAN), float(_LENIENCE)
    for _ in range(_MOST_ROUNDS):
        owner, start, width = panels
        panels = np.c_[[owner, start, width / 2], [owner, start + width / 2, width / 2]]
        halves = rule(*panels)
        fine = halves.reshape(len(halves), 2, -1).sum(1)
        total = settled + fine.sum(1)
        errors = (
            np.abs(fine - coarse) / np.maximum(total * tolerance(total), 1e-300)[:, None]
        ).max(0)
        if not (rough := errors > 1).any():
            return np.asarray(total)
        if errors.sum() < least:
            best, least = total, errors.sum()
        if rough.sum() > _MOST_PANELS:
            break
        settled = settled + fine[:, ~rough].sum(1)
        panels, coarse = panels[:, np.tile(rough, 2)], halves[:, np.tile(rough, 2)]
    return best
