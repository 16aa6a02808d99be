"""A function of one variable, remembered as polynomials on panels that are found by its bits.

The sign and exponent of a double name its octave, and the next bits a cell in that octave. An
octave is halved until a polynomial fits each part, so a look-up needs no search. Whatever has not
been fitted, or could not be, is NaN. Each polynomial is a truncated Chebyshev interpolant, as in
Trefethen (2013), Approximation Theory and Approximation Practice.
"""

import bisect
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from symcep.runtime.arrays import Floats, Indices
from symcep.runtime.fields import computed_once

_FIT_DEGREE = 9
_FIT_TOLERANCE = 1.5e-13
# The nodes beyond those that a series needs show how well it fits.
_SPARE_NODES = 4
_CELL_BITS = 12
OCTAVES = 4096
MOST_OCTAVES = 400
_MOST_PARTS_OF_AN_OCTAVE = 32


def octave_of(x: Floats) -> Indices:
    """A number from 0 to 4095 for the sign and exponent."""
    return (x.view(np.uint64) >> np.uint64(52)).view(np.int64)


def _start_of(octaves: Indices) -> Floats:
    """The end of each octave that is nearer to 0."""
    return (octaves.astype(np.uint64) << np.uint64(52)).view(np.float64)


@functools.cache
def _fitting_rule() -> tuple[Floats, Floats, Floats, Floats]:
    """Nodes on [−1, 1], and the maps from values to a series, to its misses, and on to powers."""
    nodes = chebyshev.chebpts2(_FIT_DEGREE + 1 + _SPARE_NODES)
    vandermonde = chebyshev.chebvander(nodes, len(nodes) - 1)
    to_series = np.asarray(np.linalg.inv(vandermonde)[: _FIT_DEGREE + 1], float)
    to_misses = np.eye(len(nodes)) - vandermonde[:, : _FIT_DEGREE + 1] @ to_series
    units = enumerate(np.eye(_FIT_DEGREE + 1))
    powers = [np.pad(chebyshev.cheb2poly(unit), (0, _FIT_DEGREE - i)) for i, unit in units]
    return nodes, to_series, to_misses, np.array(powers, float).T


def _fit_panels(
    function: Callable[[Floats], Floats], relative: float, breakpoints: Floats, starts: Floats
) -> Floats:
    """Rows (centre, 1/half-width, powers from the highest) for the octaves from `starts`."""
    nodes, to_series, to_misses, to_powers = _fitting_rule()
    centre, half = np.concatenate([starts * 1.25, starts * 1.75]), np.tile(np.abs(starts) / 4, 2)
    breakpoints = breakpoints[(abs(breakpoints[:, None] - centre) <= half).any(axis=1)]
    at_breakpoints = function(breakpoints) if len(breakpoints) else breakpoints
    found = []
    while len(centre):
        values = function((centre + half * nodes[:, None]).ravel()).reshape(len(nodes), -1)
        base = values[len(nodes) // 2]
        change = values - base
        # Between two nodes, a function that turns comes nearer to 0 than at either.
        dip = np.abs(np.diff(values, 2, axis=0)).max(axis=0)
        lowest = np.maximum(np.maximum(values.min(axis=0), -values.max(axis=0)) - dip, 1)
        tolerance = np.maximum(_FIT_TOLERANCE, relative * lowest)
        good = np.abs(to_misses @ change).max(axis=0) < tolerance
        # A sum rounds in proportion to the largest value on the panel.
        good &= np.abs(change).max(axis=0) < 200 * lowest
        series = to_series @ change
        series[0] += base
        for point, value in zip(breakpoints, at_breakpoints, strict=True):
            local = (point - centre) / half
            miss = abs(chebyshev.chebval(local, series, tensor=False) - value)
            good &= ~((abs(local) <= 1) & (miss > 4 * tolerance))
        found.append(np.vstack([centre, 1 / half, (to_powers @ series)[::-1]]).T[good])

        octaves = octave_of(centre)
        again = ~good & np.isfinite(values).any(axis=0) & (half * 2**_CELL_BITS > np.abs(centre))
        again &= np.bincount(octaves, again)[octaves] <= _MOST_PARTS_OF_AN_OCTAVE / 2
        centre, half = centre[again], half[again] / 2
        centre, half = np.concatenate([centre - half, centre + half]), np.tile(half, 2)
    return np.concatenate(found)


@dataclass(frozen=True)
class Interpolant:
    """The octaves fitted so far. It never changes, so threads may share it.

    Attributes:
        slots: For each octave, where its cells start; 0, whose cells are all empty, if untried.
        cells: For each cell, its panel's column in `panels`; column 0 is NaN.
    """

    slots: Indices = field(default_factory=lambda: np.zeros(OCTAVES, dtype=np.intp))
    cells: NDArray[np.uint16] = field(default_factory=lambda: np.zeros(1 << _CELL_BITS, np.uint16))
    panels: Floats = field(default_factory=lambda: np.full((_FIT_DEGREE + 3, 1), np.nan))

    @property
    def octave_count(self) -> int:
        return (len(self.cells) >> _CELL_BITS) - 1

    def extended_to(
        self,
        octaves: Indices,
        function: Callable[[Floats], Floats],
        relative: float,
        breakpoints: Floats,
    ) -> "Interpolant":
        """This fit and some new octaves, to the absolute tolerance or to the `relative` one.

        Args:
            breakpoints: Where the function may have a bump too narrow for the nodes to see.
        """
        rows = _fit_panels(function, relative, breakpoints, _start_of(octaves))
        slots = self.slots.copy()
        slots[octaves] = len(self.cells) + (np.arange(len(octaves)) << _CELL_BITS)
        cells = np.concatenate([self.cells, np.zeros(len(octaves) << _CELL_BITS, np.uint16)])
        fit = Interpolant(slots, cells, np.concatenate([self.panels, rows.T], axis=1))
        inward = np.copysign(1 / rows[:, 1], rows[:, 0])
        firsts = fit._cell_of(rows[:, 0] - inward)
        lasts = fit._cell_of(np.nextafter(rows[:, 0] + inward, 0))
        for column, (first, last) in enumerate(zip(firsts, lasts, strict=True)):
            cells[first : last + 1] = self.panels.shape[1] + column
        return fit

    def _cell_of(self, x: Floats) -> Indices:
        cell = x.view(np.int64) >> (52 - _CELL_BITS)
        cell &= (1 << _CELL_BITS) - 1
        cell += self.slots.take(octave_of(x), mode="wrap")
        return cell

    def __call__(self, x: Floats) -> Floats:
        column = self.cells.take(self._cell_of(x), mode="wrap").astype(np.intp)
        centre, scale, highest, *others = self.panels
        gathered = centre.take(column, mode="wrap")
        local = x - gathered
        local *= scale.take(column, out=gathered, mode="wrap")
        value: Floats = highest.take(column, mode="wrap")
        for coefficient in others:
            value *= local
            value += coefficient.take(column, out=gathered, mode="wrap")
        return value

    @computed_once
    def _listed(self) -> tuple[list[float], list[list[float]]]:
        panels = self.panels[:, 1:]
        starts = panels[0] - 1 / panels[1]
        order = starts.argsort()
        return starts[order].tolist(), panels.T[order].tolist()

    def at(self, x: float) -> float:
        """One value, without NumPy's overhead."""
        starts, rows = self._listed
        index = bisect.bisect(starts, x) - 1
        if index < 0:
            return math.nan
        centre, scale, value, *others = rows[index]
        local = (x - centre) * scale
        if not local <= 1:
            return math.nan
        for coefficient in others:
            value = value * local + coefficient
        return value
