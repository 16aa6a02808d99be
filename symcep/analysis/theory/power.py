"""What a plan must reach, and the search for the sizes that reach it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial, reduce

import numpy as np

from symcep.analysis.theory.rules import DecisionCriterion
from symcep.analysis.theory.search import first_in_scan, first_on_curve
from symcep.analysis.theory.size_path import SampleSizePath
from symcep.analysis.theory.study import Effect, Study, Truth
from symcep.runtime import TIE, Batch, Flags, Floats, Region

# Among so few outcomes the teeth follow no trend, so every size is tried.
_SMALL_SIZES = 128
# For a vector, the fewest and the most sizes that are tried beyond one that changes the answer.
_FEWEST_BEYOND, _MOST_BEYOND = 8, 64
# A simulated chance fixes no more digits of a size than this.
_SIMULATED_DIGITS = 3


@dataclass(frozen=True)
class PowerTarget:
    """The decision `goal`, by that criterion, with probability `power` under `truth`.

    The goal needs B beyond the level's cut, and beyond r or a as well. `by_level_alone` leaves the
    second out, which gives an upper bound that is cheaper, and usually exact.
    """

    path: SampleSizePath
    criterion: DecisionCriterion
    goal: str
    truth: Truth
    power: float
    by_level_alone: bool = False

    @property
    def threshold(self) -> float:
        """The least computed chance that counts as `power`: a discrete one can equal it exactly."""
        return self.power - min(TIE * self.power, (1 - self.power) / 1000)

    def chance(self, sizes: Batch, widen: int = 0) -> Batch:
        """The chance of the goal, with each end of its region moved out by `widen` outcomes."""
        study = self.path.at(sizes)
        regions = self._regions(study)
        # Level sets are nested, so the chance of lying in two is the smaller chance.
        return reduce(np.minimum, (self._widened(study, region, widen) for region in regions))

    def _regions(self, study: Study) -> list[Region]:
        (low, high), rejecting = self.criterion.cuts, self.goal == "reject"
        regions = [study.region(low) if rejecting else study.region_below(high).complement()]
        if not self.by_level_alone:
            regions.append(getattr(self.criterion.test(study), self.goal))
        return regions

    def _steady(self, sizes: Floats) -> Flags:
        """Whether each end stays put, or keeps its distance from the top, until the next size."""
        moved = []
        for region in self._regions(self.path.at(sizes)):
            for ends in np.nan_to_num([*region.lower.T, *region.upper.T], nan=0.5):
                moves = np.diff(ends)
                moved.append((moves != 0) & (moves != np.diff(np.nan_to_num(region.support[1]))))
        steady: Flags = ~np.any(moved, axis=0)
        return steady

    def _widened(self, study: Study, region: Region, widen: int) -> Batch:
        chance = study.chance(region, self.truth)
        if not widen:
            return chance
        first, last = region.support
        moves = np.arange(1, widen + 1) if widen > 0 else -np.arange(-widen)
        outcomes = [
            np.where(end != limit, end + outwards * move, np.nan)
            for ends, outwards, limit in ((region.lower, -1, first), (region.upper, 1, last))
            for end in ends.T
            for move in moves
        ]
        masses = np.exp(study.log_likelihood(np.array(outcomes), self.truth))
        found: Batch = chance + np.sign(widen) * np.nansum(masses, axis=0)
        return found

    def first(self, low: int, high: int) -> int | None:
        """The smallest size that reaches the power."""
        start = replace(self, by_level_alone=True)._search(low, high)
        if start is None or self._level_binds(start):
            return start
        return self._search(start, high)

    def _level_binds(self, size: int, margin: float = 1) -> bool:
        """Whether every B beyond the level's cut, or within a factor of it, leads to the goal."""
        low, high = self.criterion.cuts
        odds, loss = self.criterion.prior_odds10, self.criterion.loss_ratio
        test = self.path.at(size).critical(prior_odds10=odds, loss_ratio=loss)
        return bool(test.r > low * margin if self.goal == "reject" else test.a * margin < high)

    @property
    def _tooth(self) -> int:
        """How many outcomes an end can be from its trend: one by rounding, one by a split atom."""
        return 1 if self.by_level_alone else 2

    def _search(self, low: int, high: int) -> int | None:
        if not self.path.study.info.discrete:
            # The very smallest design has the heaviest tails, and may cost more than all the rest.
            # A chance of rejecting does not fall to a tenth of its square in one step.
            if self.goal == "reject" and low < high and self.chance(low + 1) < self.power**2 / 10:
                low += 1
            return first_on_curve(self.chance, self.threshold, low, high)
        # Below the first size at which the widened region reaches the power, no tooth can.
        widened = partial(self.chance, widen=self._tooth)
        while low <= high and (start := first_on_curve(widened, self.threshold, low, high)):
            start = low if start <= _SMALL_SIZES else start
            stop = min(2 * start + _SMALL_SIZES, high)
            if found := first_in_scan(self._reaches, self._steady, start, stop):
                return found
            low = stop + 1
        return None

    def _reaches(self, sizes: Floats) -> Flags:
        return np.greater_equal(self.chance(sizes), self.threshold)

    def stable(self, first: int, high: int) -> int | None:
        """The size after the last tooth of the saw that dips below the power."""
        quick = replace(self, by_level_alone=True)
        if (safe := quick._first_safe(first, high)) is None:
            return None
        # r and a drift slowly: if they are far from the cut at both ends, they are between.
        if self._level_binds(first, margin=2) and self._level_binds(safe, margin=2):
            return quick._after_last_dip(first, safe)
        safe = self._first_safe(first, high)
        return None if safe is None else self._after_last_dip(first, safe)

    def _first_safe(self, first: int, high: int) -> int | None:
        """Once the narrowed region reaches the power, every tooth does."""
        return first_on_curve(partial(self.chance, widen=-self._tooth), self.threshold, first, high)

    def _after_last_dip(self, first: int, safe: int) -> int:
        dip = first_in_scan(lambda sizes: ~self._reaches(sizes), self._steady, safe, first)
        return first if dip is None else dip + 1


@dataclass(frozen=True)
class VectorPowerTarget(PowerTarget):
    """The same for a vector statistic, whose many outcomes make the teeth of the saw small.

    Their depth is measured, and sizes are tried until the chance is further than that from `power`.
    """

    def _search(self, low: int, high: int) -> int | None:
        chance = cache(self.chance)

        def rounded(size: int) -> int:
            unit: int = 10 ** max(len(str(size)) - _SIMULATED_DIGITS, 0)
            return min(size + -size % unit, high)

        found = first_on_curve(lambda size: chance(rounded(size)), self.threshold, low, high)
        if found is None:
            return None
        if self.path.at(rounded(found)).critical().bounded:
            return rounded(found)
        found = first_on_curve(chance, self.threshold, max(found - 1, low), rounded(found))
        if found is None or not self.path.study.info.discrete:
            return found
        if found <= _SMALL_SIZES:
            return next(size for size in range(low, found + 1) if chance(size) >= self.threshold)
        return self._last_tooth(chance, range(found, low - 1, -1))

    def stable(self, first: int, high: int) -> int | None:
        target = replace(self, by_level_alone=self._level_binds(first, margin=2))
        last_dip = target._last_tooth(target.chance, range(first, high + 1))
        return first if last_dip == first else last_dip + 1

    def _last_tooth(self, chance: Callable[[int], Batch], sizes: range) -> int:
        """The last size to reach the power going down, or miss it going up; else the first."""
        last, gaps, depth = 0, np.zeros(0), 0.0
        for place, size in enumerate(sizes):
            gaps = np.append(gaps, sizes.step * (chance(size) - self.threshold))
            depth = max(depth, gaps.max() - gaps[-1])
            last = place if gaps[-1] < 0 else last
            clear = gaps[-_FEWEST_BEYOND:].min() > depth and place - last >= _FEWEST_BEYOND
            if clear or place - last >= _MOST_BEYOND:
                break
        return sizes[last]


def power_target(
    path: SampleSizePath,
    criterion: DecisionCriterion,
    goal: str,
    effect: Effect | None,
    power: float,
) -> PowerTarget:
    """Acceptance is wanted under H0, and rejection at `effect` or else under H1."""
    truth: Truth = "H1" if effect is None else effect
    kind = VectorPowerTarget if path.study.is_vector else PowerTarget
    return kind(path, criterion, goal, "H0" if goal == "accept" else truth, power)
