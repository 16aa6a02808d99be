"""Adding a step to a sum whose density is held on panels."""

from functools import cached_property

import numpy as np

from symcep.analysis.theory.stopping.panels import (
    NODES,
    ORDER,
    WEIGHTS,
    PiecewisePolynomial,
    interpolation,
    last_terms,
    nodes_of,
)
from symcep.analysis.theory.stopping.steps import Increment
from symcep.runtime import Flags, Floats, Indices, blocks_of

_RELATIVE_ERROR = 1e-11
_PANELS_AT_ONCE = 512


class TransitionKernel:
    """A step between the cells of a regular grid, which depends only on how many cells it moves.

    Attributes:
        fewest: The smallest move.
        densities: Those of the step, as (move, source's node, target's node).
    """

    def __init__(self, step: Increment, width: float) -> None:
        self.step, self.width = step, width
        self.fewest, most = int(step.reach[0] // width), int(step.reach[1] // width) + 1
        moves = np.arange(self.fewest, most + 1)[:, None, None] + NODES - NODES[:, None]
        self.densities = step.density(moves * width)

    @cached_property
    def smooth(self) -> Flags:
        """The moves over which the density is a polynomial, even relative to its least value."""
        allowed = _RELATIVE_ERROR * self.densities.min(axis=(1, 2))
        found: Flags = last_terms(self.densities).max(axis=1) <= allowed
        return found

    @cached_property
    def matrix(self) -> Floats:
        """From a run of cells to the cell that all of them reach."""
        blocks: Floats = self.densities * (self.width * WEIGHTS[:, None])
        return blocks[::-1].reshape(-1, ORDER)

    @cached_property
    def smooth_matrix(self) -> Floats:
        """The same for the smooth moves alone."""
        return np.where(np.repeat(self.smooth[::-1], ORDER)[:, None], self.matrix, 0)


def convolve_cells(cells: Floats, matrix: Floats) -> Floats:
    """The density in each cell after a step, starting where the first cell's smallest move ends."""
    run = len(matrix) // ORDER
    padded = np.zeros((len(cells) + 2 * (run - 1), ORDER))
    padded[run - 1 : 1 - run] = cells
    runs = padded.take(np.arange(len(cells) + run - 1)[:, None] + np.arange(run), axis=0)
    density: Floats = runs.reshape(len(runs), -1) @ matrix
    return density


class Convolution:
    """The density after a step from uneven panels, to be read on panels that lie within cells.

    A smooth move sees only the moments of each cell. The others go from panel to panel.
    """

    def __init__(self, running: PiecewisePolynomial, grid: TransitionKernel) -> None:
        self._running, self._grid = running, grid
        self._places, fractions = self._in_cells(running.left, running.right)
        self._whole = running.right <= (self._places + 1) * grid.width
        shares = (running.right - running.left) / grid.width
        moments = running.values[0] * WEIGHTS * (shares * self._whole)[:, None]
        uneven = shares != 1
        moments[uneven] = np.einsum("pk,pkj->pj", moments[uneven], interpolation(fractions[uneven]))
        cells = np.zeros((self._places[-1] - self._places[0] + 1, ORDER))
        np.add.at(cells, self._places - self._places[0], moments / WEIGHTS)
        self._smooth_part = convolve_cells(cells, grid.smooth_matrix)

    def _in_cells(self, left: Floats, right: Floats) -> tuple[Indices, Floats]:
        """The cell in which each panel starts, and where in it the panel's nodes lie."""
        width = self._grid.width
        places = left // width
        fractions = nodes_of(left - places * width, right - places * width) / width
        return places.astype(int), fractions

    def __call__(self, left: Floats, right: Floats) -> Floats:
        """The density at the nodes of these panels."""
        places, fractions = self._in_cells(left, right)
        cells = places - self._places[0] - self._grid.fewest
        density: Floats = self._smooth_part.take(cells, axis=0, mode="clip")
        density[(cells < 0) | (cells >= len(self._smooth_part))] = 0
        uneven = right - left != self._grid.width
        density[uneven] = np.einsum("pj,pkj->pk", density[uneven], interpolation(fractions[uneven]))
        for part in blocks_of(left.size, _PANELS_AT_ONCE):
            self._add_rough_part(density[part], left[part], right[part], places[part])
        return density

    def _add_rough_part(
        self, density: Floats, left: Floats, right: Floats, places: Indices
    ) -> None:
        running, grid = self._running, self._grid
        first = np.searchsorted(running.right, left - grid.step.reach[1], side="right")
        counts = np.searchsorted(running.left, right - grid.step.reach[0]) - first
        target = np.repeat(np.arange(left.size), counts)
        source = np.arange(target.size) - np.repeat(np.cumsum(counts) - counts - first, counts)
        moves = places[target] - self._places[source] - grid.fewest
        rough = ~(grid.smooth.take(moves, mode="clip") & self._whole[source])
        target, source = target[rough], source[rough]

        # Pairs of whole cells differ only in their distance, so few pairs are distinct.
        widths = (right - left)[target], (running.right - running.left)[source]
        pairs = np.stack([left[target] - running.left[source], *widths], axis=1)
        _, distinct, kind = np.unique(
            pairs.view("V24")[:, 0], return_index=True, return_inverse=True
        )
        blocks = _blocks(grid.step, *pairs[distinct].T)
        np.add.at(density, target, (blocks[kind] @ running.values[0, source, :, None])[..., 0])


def _blocks(step: Increment, offset: Floats, target_width: Floats, source_width: Floats) -> Floats:
    """For each pair, the matrix from the density at the source's nodes to that at the target's."""
    sums = nodes_of(offset, offset + target_width)[..., None]
    width = source_width[:, None, None]
    # Where the step's support ends inside the source, the nodes move to the part that counts.
    start, stop = (np.clip(sums - end, 0, width) for end in reversed(step.support))
    earlier = start + (stop - start) * NODES
    blocks: Floats = step.density(sums - earlier) * (stop - start) * WEIGHTS
    moved = ((stop > start) & (stop - start < width))[..., 0]
    if moved.any():
        rows = interpolation((earlier / width)[moved])
        blocks[moved] = np.einsum("pk,pkj->pj", blocks[moved], rows)
    return blocks
