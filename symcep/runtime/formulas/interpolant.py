"""A function of one variable, remembered as polynomials on panels that are found by its bits.

The sign and exponent of a double name its octave, and the next bits a cell in that octave. An
octave is halved until a polynomial fits each part, so a look-up needs no search. Whatever has not
been fitted, or could not be, is NaN.
"""

import bisect
import functools
import math
from dataclasses import dataclass, field

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from symcep.runtime.extended import Floats, Indices, Real
from symcep.runtime.fields import computed_once
from symcep.runtime.formulas.chebyshev import Target, chebyshev_panels

_FIT_DEGREE = 9
_CELL_BITS = 12
OCTAVES = 4096
MOST_OCTAVES = 400
_MOST_PARTS_OF_AN_OCTAVE = 32


def octave_of(x: Floats) -> Indices:
    """A number from 0 to 4095 for the sign and exponent."""
    return (x.view(np.uint64) >> np.uint64(52)).view(np.int64)


def start_of(octaves: Indices) -> Floats:
    """The end of each octave that is nearer to 0."""
    return (octaves.astype(np.uint64) << np.uint64(52)).view(np.float64)


def _fit_panels(target: Target, starts: Floats) -> Floats:
    """Rows (centre, 1/half-width, powers from the highest) for the octaves from `starts`."""

    def worth_halving(centre: Floats, half: Floats, failed: Real) -> Real:
        octaves, again = octave_of(centre), failed & (half * 2**_CELL_BITS > np.abs(centre))
        return again & (np.bincount(octaves, again)[octaves] <= _MOST_PARTS_OF_AN_OCTAVE / 2)

    centre, half = np.concatenate([starts * 1.25, starts * 1.75]), np.tile(np.abs(starts) / 4, 2)
    found = chebyshev_panels(target, _FIT_DEGREE, centre, half, worth_halving)
    return np.vstack([found.centre, 1 / found.half, (_to_powers() @ found.series)[::-1]]).T


@functools.cache
def _to_powers() -> Floats:
    units = np.eye(_FIT_DEGREE + 1)
    columns = [
        np.pad(chebyshev.cheb2poly(unit), (0, _FIT_DEGREE - i)) for i, unit in enumerate(units)
    ]
    return np.array(columns, float).T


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

    def extended_to(self, octaves: Indices, target: Target) -> "Interpolant":
        """This fit and some new octaves."""
        rows = _fit_panels(target, start_of(octaves))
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
