"""The law of the stopped B for a continuous statistic.

The paths that stop at a look have the fixed-sample density, times the chance of getting that far.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import cast

import numpy as np

from symcep.analysis.theory.stopping.panels import Polynomials, tabulate
from symcep.analysis.theory.stopping.schedule import Schedule
from symcep.analysis.theory.stopping.survival import NEGLIGIBLE, stopping_parts
from symcep.analysis.theory.stopping.trajectory import no_backward_law
from symcep.analysis.theory.study import Truth
from symcep.runtime import (
    Batch,
    Floats,
    LawOfB,
    LevelEquation,
    LevelSet,
    Number,
    Region,
    find_root,
)

SMALLEST_B = 1e-300
TOLERANCE = 1e-7
# The stopped masses must add up to 1 this nearly. By far more, the model is at fault.
_LOST_MASS, _PLAINLY_LOST = 1e-7, 1e-5
_PANEL_MASS_ERROR = 1e-10
_FARTHEST_CUT = 1e14
_CUTS_KEPT = 32
# Two probabilities that are this close cannot be told apart.
_RESOLUTION = 1e-11


class StoppedLaw(LawOfB):
    """The stopped paths. A hypothesis is a place in `truths`, which start with H0 and H1.

    Attributes:
        lost: How far each truth's masses are from adding up to 1, which nothing forces on them.
        mean_sizes: The mean size at stopping under each truth.
    """

    @np.errstate(all="ignore")
    def __init__(self, schedule: Schedule, truths: Sequence[Truth], tolerance: float) -> None:
        self._schedule, self._trajectory, self._truths = schedule, schedule.trajectory, truths
        parts = list(stopping_parts(self._cuts(), self._trajectory.moves(), tolerance))
        looks = np.repeat(np.arange(len(parts)), [part.left.size for part in parts])
        survival = Polynomials.joined(parts).owned_by(looks)
        flat = survival.variation <= NEGLIGIBLE
        self._flat, self._varying = survival[flat], self._densities(survival[~flat])
        self._flat_masses = self._masses_of(self._flat, self._flat.left, self._flat.right)
        by_look = self._between(np.array([[-np.inf], [np.inf]]).repeat(schedule.sizes.size, 1))
        self._totals = by_look.sum(axis=1)
        self.lost: Floats = abs(self._totals - 1)
        self.mean_sizes: Floats = by_look @ schedule.sizes / self._totals
        self._above = lru_cache(_CUTS_KEPT)(self._chances_above)

    def _cuts(self) -> Floats:
        outer, inner = (self._trajectory.standardised(ends) for ends in self._schedule.intervals)
        if self._trajectory.family == "gamma":
            outer, inner = (np.where(ends < 0, ends, np.inf) for ends in (outer, inner))
        inner = np.where(inner[0] < inner[1], inner.clip(*outer), outer.clip(*outer)[1])
        # With no gap, the two empty cuts go where a symmetric design would have them.
        inner = np.where((inner[0] == inner[1]) & (outer[0] < 0) & (outer[1] > 0), 0, inner)
        cuts = np.array([outer[0], *inner, outer[1]]).T[:-1]
        return np.where(abs(cuts) > _FARTHEST_CUT, cuts * np.inf, cuts)

    def _densities(self, survival: Polynomials) -> Polynomials:
        """The stopped density under each truth, per unit of a panel's own variable."""

        def values(panels: Polynomials) -> Floats:
            x, looks = panels.nodes, survival.owner[panels.owner]
            statistic, slope = self._trajectory.statistic(x, looks)
            study = self._trajectory.at(looks)
            logs = np.array([study.log_likelihood(statistic, truth) for truth in self._truths])
            found: Floats = np.exp(logs) * (survival[panels.owner](x) * slope * panels.stretch)
            return found

        def allowed(panels: Polynomials) -> Floats:
            nearest = self._trajectory.from_bulk(panels.nodes, survival.owner[panels.owner])
            # The nodes of a far wider panel could all miss a density.
            wide = panels.right - panels.left > 12 * nearest.min(axis=0)
            return np.where(wide, -1, _PANEL_MASS_ERROR)

        owners = np.arange(survival.left.size)
        panels = Polynomials.over(survival.left, survival.right, survival.roots, owners)
        if not owners.size:
            return Polynomials(panels.layout, np.array([panels.powers] * len(self._truths)))
        panels = tabulate(values, panels, allowed)
        return panels.owned_by(survival.owner[panels.owner])

    def _masses_of(self, flat: Polynomials, lower: Floats, upper: Floats) -> Floats:
        """Where the chance of getting there is constant, the fixed-sample law gives the mass."""
        if not flat.left.size:
            return np.empty((len(self._truths), 0))
        study = self._trajectory.at(flat.owner)
        ends = self._trajectory.statistic(np.array([lower, upper]), flat.owner)[0][..., None]
        region = Region(ends[0], ends[1], False, study.support())
        chances = np.array([study.chance(region, truth) for truth in self._truths])
        found: Floats = chances * flat.powers[0]
        return found

    def _between(self, ends: Floats) -> Floats:
        """The chance of stopping at each look between its two ends, under each truth."""
        flat, varying, tally = self._flat, self._varying, self._schedule.tally
        lower, upper = ends[:, flat.owner].clip(flat.left, flat.right)
        whole = (lower == flat.left) & (upper == flat.right)
        masses, part = self._flat_masses * whole, ~whole & (lower < upper)
        masses[:, part] = self._masses_of(flat[part], lower[part], upper[part])
        inside = varying.integrals(*ends[:, varying.owner])
        return tally(flat.owner, masses) + tally(varying.owner, inside)

    @np.errstate(all="ignore")
    def _chances_above(self, level: float) -> Floats:
        schedule, trajectory, b = self._schedule, self._trajectory, float(np.exp(level))
        if not 0 < b < np.inf:
            return np.full(len(self._truths), float(b <= 0))
        if np.log(schedule.stop_below) <= level <= np.log(schedule.stop_above):
            ends = schedule.intervals[1].copy()
            ends[:, -1] = trajectory.above(b, -1)
        else:
            ends = trajectory.above(b)
        found: Floats = self._between(trajectory.standardised(ends)).sum(axis=1) / self._totals
        return found

    def log_between(self, hypothesis: int, inner: LevelSet | None, outer: LevelSet | None) -> Batch:
        low, high = (x.level if x else end for x, end in ((inner, -np.inf), (outer, np.inf)))
        upper, lower = (self._above(float(x))[hypothesis].clip(0, 1) for x in (low, high))
        return np.float64(np.log(max(upper - lower, 0)))

    def odds_tolerance(self, log_odds: Number) -> Batch:
        """The accuracy is absolute, so far log odds are known the less well."""
        share = max(_RESOLUTION, *self.lost[:2]) * (2 + 2 * np.cosh(cast(float, log_odds)))
        return np.float64(-np.log1p(-min(share, 1)))

    def lowest(self, equation: LevelEquation, near: LevelSet | None = None) -> LevelSet:
        def residual(level: Batch) -> Batch:
            return np.float64(equation.residual(self, LevelSet(level)))

        # Between the boundaries only the last look counts, which makes a search there cheap.
        low, high = np.log(SMALLEST_B), np.inf
        boundaries = np.log([self._schedule.stop_below, self._schedule.stop_above])
        for level in [start := float(near.level) if near else 0.0, *boundaries[::-1]]:
            if low < level < high:
                low, high = (level, high) if residual(level) < 0 else (low, level)
        # The law piles up just above `stop_above`.
        guess, stride = np.clip(start, low, high), 0.1 if low >= boundaries[1] else 1.0
        return LevelSet(find_root(residual, low, high, guess, stride, tolerance=_RESOLUTION))


def integrate_paths(schedule: Schedule, truths: Sequence[Truth]) -> StoppedLaw:
    """The stopped law, refused unless its masses add up to 1 under every truth."""
    for tolerance in (TOLERANCE, TOLERANCE / 100):
        law = StoppedLaw(schedule, truths, tolerance)
        if law.lost.max() < _LOST_MASS:
            return law
        if law.lost[0] < _LOST_MASS and law.lost.max() > _PLAINLY_LOST:
            raise no_backward_law(schedule.trajectory.study)
    raise ValueError(
        f"the stopped law of {schedule.trajectory.study.info.name} cannot be had accurately at "
        "these looks; look less often (`every`), or later (`first`)"
    )
