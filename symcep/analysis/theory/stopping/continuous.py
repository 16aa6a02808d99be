"""The law of the stopped B for a continuous sum, from the density of the sum at each look."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from symcep.analysis.theory.panels import PiecewisePolynomial
from symcep.analysis.theory.peaks import root
from symcep.analysis.theory.stopping.adaptive import carry_adaptively
from symcep.analysis.theory.stopping.regular import carry_regularly, panel_width
from symcep.analysis.theory.stopping.schedule import Schedule
from symcep.analysis.theory.study import Truth
from symcep.runtime import Floats

_PANEL_ERROR = 1e-10
_LOST_MASS = 1e-9
_MOST_SPREAD = 1e6
_CUTS_KEPT = 32


class StoppedDistribution:
    """The stopped paths. Chances are rows for the truth followed and, if that is H0, for H1."""

    def __init__(
        self, schedule: Schedule, reached: Iterable[tuple[PiecewisePolynomial, np.ndarray]]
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
        self._seen_above = lru_cache(_CUTS_KEPT)(self._above)

    def above(self, b: float, *, inclusive: bool = False) -> Floats:
        """The chance that the stopped B exceeds b. There are no atoms to include."""
        return self._seen_above(b).clip(0, 1)

    def _above(self, b: float) -> Floats:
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

    def cut_with_above(self, chance: float, row: int, low: float, high: float) -> float:
        """The b from `low` to `high` above which lies that chance."""
        # Between the boundaries only the last look counts, which makes a search there cheap.
        for boundary in (self._schedule.stop_below, self._schedule.stop_above):
            if low < boundary < high:
                beyond = self.above(boundary)[row] > chance
                low, high = (boundary, high) if beyond else (low, boundary)

        def excess(level: float) -> float:
            return float(chance - self.above(float(np.clip(np.exp(level), low, high)))[row])

        return float(np.exp(root(excess, np.log(low), np.log(high))))


def integrate_paths(schedule: Schedule, truth: Truth) -> StoppedDistribution:
    """Follow every path under H0, which gives H1 too, or at an effect."""
    sizes, steps = schedule.sizes, schedule.steps(truth)
    # Panels are as wide as the smallest batch allows, and the sum spreads like √size.
    if np.sqrt(sizes / np.diff(sizes).min(initial=sizes[-1])).sum() > _MOST_SPREAD:
        raise ValueError("the batches are too small for so large a study; raise `every`")
    if width := panel_width(schedule, steps):
        law = StoppedDistribution(schedule, carry_regularly(schedule, steps, width))
        if abs(law.total - 1) < _LOST_MASS and (law.panels.errors < _PANEL_ERROR).all():
            return law
    law = StoppedDistribution(schedule, carry_adaptively(schedule, steps))
    if not abs(law.total - 1) < _LOST_MASS:
        raise ValueError(
            f"the stopped law of {schedule.walk.study.info.name} cannot be had accurately at these "
            "looks; look less often (`every`), or in batches of even size"
        )
    return law
