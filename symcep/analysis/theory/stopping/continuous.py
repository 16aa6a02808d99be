"""The law of the stopped B for a continuous sum, from the density of the sum at each look.

The density is carried from look to look by the recursion of Armitage, McPherson and Rowe (1969).
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import cast

import numpy as np

from symcep.analysis.theory.stopping.adaptive import carry_adaptively
from symcep.analysis.theory.stopping.panels import PiecewisePolynomial
from symcep.analysis.theory.stopping.regular import carry_regularly, panel_width
from symcep.analysis.theory.stopping.schedule import Schedule
from symcep.analysis.theory.stopping.steps import SMALLEST_B
from symcep.analysis.theory.study import Truth
from symcep.runtime import (
    Batch,
    Floats,
    Indices,
    LawOfB,
    LevelEquation,
    LevelSet,
    Number,
    find_root,
)

_PANEL_ERROR = 1e-10
_LOST_MASS = 1e-9
_MOST_SPREAD = 1e6
_CUTS_KEPT = 32
# Two probabilities that are this close cannot be told apart.
_RESOLUTION = 1e-11


class StoppedDistribution(LawOfB):
    """The stopped paths. Hypothesis 0 is the truth that was followed; if that is H0, 1 is H1."""

    def __init__(
        self, schedule: Schedule, reached: Iterable[tuple[PiecewisePolynomial, Indices]]
    ) -> None:
        """Take the density on the paths that reach each look; keep the panels where some stop."""
        parts, part_looks, going = [], [], np.zeros(1)
        for panels, looks in reached:
            whole = schedule.goes_on(looks, panels.left, panels.right)
            going = going + schedule.tally(looks, panels.integrals * whole)
            kept = ~whole & (panels.integrals[0] != 0)
            parts.append(panels[kept])
            part_looks.append(looks[kept])
        self._schedule, self._looks = schedule, np.concatenate(part_looks)
        self.panels = PiecewisePolynomial.joined(parts)
        self._last = self.panels[self._looks == schedule.sizes.size - 1]
        above_low, above_high = (
            schedule.tally(self._looks, self.panels.integrals_between(*ends[:, self._looks]))
            for ends in schedule.intervals
        )
        self.mean_size = schedule.mean_size(going + above_low - above_high, above_high)
        self._stopped_above = above_high[:, :-1].sum(axis=1)
        # A panel that a boundary cuts also holds paths that go on.
        self._unstopped: Floats = (above_low - above_high)[:, :-1].sum(axis=1)
        self.total = self.panels.integrals[0].sum() - self._unstopped[0]
        self._above = lru_cache(_CUTS_KEPT)(self._chances_above)

    def log_between(self, hypothesis: int, inner: LevelSet | None, outer: LevelSet | None) -> Batch:
        low, high = (x.level if x else end for x, end in ((inner, -np.inf), (outer, np.inf)))
        if hypothesis and -np.inf < high < np.log(SMALLEST_B):
            raise ValueError(f"the stopped law under H1 is known only for b >= {SMALLEST_B:g}")
        upper, lower = (self._above(float(np.exp(x)))[hypothesis].clip(0, 1) for x in (low, high))
        return np.float64(np.log(max(upper - lower, 0)))

    def odds_tolerance(self, log_odds: Number) -> Batch:
        """The accuracy is absolute, so far log odds are known the less well."""
        share = _RESOLUTION * (2 + 2 * np.cosh(cast(float, log_odds)))
        return np.float64(-np.log1p(-min(share, 1)))

    def lowest(self, equation: LevelEquation, near: LevelSet | None = None) -> LevelSet:
        def residual(level: Batch) -> Batch:
            return np.float64(equation.residual(self, LevelSet(level)))

        # Between the boundaries only the last look counts, which makes a search there cheap.
        low, high = np.log(SMALLEST_B), np.inf
        boundaries = np.log([self._schedule.stop_below, self._schedule.stop_above])
        for level in [start := float(near.level) if near else 0.0, *boundaries]:
            if low < level < high:
                low, high = (level, high) if residual(level) < 0 else (low, level)
        return LevelSet(find_root(residual, low, high, np.clip(start, low, high), 1.0))

    def _chances_above(self, b: float) -> Floats:
        schedule = self._schedule
        if not 0 < b < np.inf:
            return np.full(self.mean_size.size, float(b <= 0))
        if schedule.stop_below <= b <= schedule.stop_above:
            ends = schedule.walk.above(b, float(schedule.sizes[-1]))
            found = self._last.integrals_between(*ends).sum(axis=1) + self._stopped_above
        else:
            ends = schedule.walk.above(b, schedule.sizes)[:, self._looks]
            found = self.panels.integrals_between(*ends).sum(axis=1)
        stopped: Floats = found - self._unstopped * (b < schedule.stop_below)
        return stopped


def integrate_paths(schedule: Schedule, truth: Truth) -> tuple[StoppedDistribution, Floats]:
    """The stopped law and the mean sizes: under H0 and H1, or under the one effect."""
    sizes, steps = schedule.sizes, schedule.steps(truth)
    # Panels are as wide as the smallest batch allows, and the sum spreads like √size.
    if np.sqrt(sizes / np.diff(sizes).min(initial=sizes[-1])).sum() > _MOST_SPREAD:
        raise ValueError("the batches are too small for so large a study; raise `every`")
    if width := panel_width(schedule, steps):
        law = StoppedDistribution(schedule, carry_regularly(schedule, steps, width))
        if abs(law.total - 1) < _LOST_MASS and (law.panels.errors < _PANEL_ERROR).all():
            return law, law.mean_size
    law = StoppedDistribution(schedule, carry_adaptively(schedule, steps))
    if not abs(law.total - 1) < _LOST_MASS:
        raise ValueError(
            f"the stopped law of {schedule.walk.study.info.name} cannot be had accurately at these "
            "looks; look less often (`every`), or in batches of even size"
        )
    return law, law.mean_size
