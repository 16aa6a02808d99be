"""What a plan must reach, and the search for the sizes that reach it."""

from dataclasses import dataclass, replace
from functools import cache, partial, reduce

import numpy as np

from symcep.analysis.theory.decisions import beyond_cuts
from symcep.analysis.theory.outcomes import Outcomes, short_enough
from symcep.analysis.theory.rules import DecisionCriterion
from symcep.analysis.theory.search import first_in_scan, first_on_curve
from symcep.analysis.theory.size_path import SampleSizePath
from symcep.analysis.theory.study import Study, Truth
from symcep.runtime import Floats, Real, Region, critical_of_atoms

_SMALL_SIZES = 128
_ABOVE_KAPPA = 4


@dataclass(frozen=True)
class PowerTarget:
    """The decision `goal`, by that criterion, with probability `power` under `truth`.

    The goal needs B beyond the level's cut, and beyond r or a as well. `by_level_alone` leaves the
    second out, which gives an upper bound which is cheaper, and usually exact.
    """

    path: SampleSizePath
    criterion: DecisionCriterion
    goal: str
    truth: Truth
    power: float
    by_level_alone: bool = False

    def chance(self, sizes: Real, widen: int = 0) -> Real:
        """The chance of the goal, with each end of its region moved out by `widen` outcomes."""
        study = self.path.at(sizes)
        listable = self.by_level_alone and study.info.discrete
        if listable and (listed := Outcomes.of(study, self.truth)):
            (low, high), rejecting = self.criterion.cuts, self.goal == "reject"
            below, above = beyond_cuts(listed.log_b01, low if rejecting else -np.inf, high, True)
            chances = listed.chance(below if rejecting else above, widen)
            return chances if np.ndim(sizes) else chances[0]
        regions = self._regions(study)
        # Level sets are nested, so the chance of lying in two is the smaller chance.
        return reduce(np.minimum, (self._widened(study, region, widen) for region in regions))

    def _regions(self, study: Study) -> list[Region]:
        (low, high), rejecting = self.criterion.cuts, self.goal == "reject"
        regions = [study.region(low) if rejecting else study.region_below(high).complement()]
        if not self.by_level_alone:
            regions.append(getattr(self.criterion.test(study), self.goal))
        return regions

    def _steady(self, sizes: Floats) -> np.ndarray:
        """Whether each end stays put, or keeps its distance from the top, until the next size."""
        moved = []
        for region in self._regions(self.path.at(sizes)):
            for ends in np.nan_to_num([*region.lower.T, *region.upper.T], nan=0.5):
                moves = np.diff(ends)
                moved.append((moves != 0) & (moves != np.diff(np.nan_to_num(region.support[1]))))
        steady: np.ndarray = ~np.any(moved, axis=0)
        return steady

    def _widened(self, study: Study, region: Region, widen: int) -> Real:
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
        return chance + np.sign(widen) * np.nansum(masses, axis=0)

    def first(self, low: int, high: int) -> int | None:
        """The smallest size that reaches the power."""
        search = (
            PowerTarget._first_tooth if self.path.study.info.discrete else PowerTarget._first_smooth
        )
        start = search(replace(self, by_level_alone=True), low, high)
        if start is None or self._level_plainly_binds(start) or self._level_binds(start):
            return start
        return search(self, start, high)

    def _level_binds(self, size: int, margin: float = 1) -> bool:
        """Whether every B beyond the level's cut, or within a factor of it, leads to the goal."""
        low, high = self.criterion.cuts
        r, a = self._critical_values(size)
        return bool(r > low * margin if self.goal == "reject" else a * margin < high)

    def _level_plainly_binds(self, size: int) -> bool:
        """A quick proof of the same from H0 alone, whose law often needs one integral fewer.

        H1 gives each range of B what H0 gives it, divided by a B from within the range.
        """
        study, (low, high) = self.path.at(size), self.criterion.cuts
        odds = self.criterion.prior_odds10
        kappa = odds * self.criterion.loss_ratio
        if study.info.has_atoms or not study.info.alternative_averaged or kappa in (low, high):
            return False
        if self.goal == "reject":
            cuts = np.array([low, kappa, _ABOVE_KAPPA * kappa])
            above = np.array([study.sf0(b) for b in cuts])
            return bool(odds * (1 + np.diff(above) @ (1 / cuts[1:])) < above[1])
        cuts = np.array([kappa, np.sqrt(kappa * high), high])
        above = np.array([study.sf0(b) for b in cuts])
        return bool(above[2] < odds * (1 + np.diff(above, append=0) @ (1 / cuts)))

    def _critical_values(self, size: int) -> tuple[float, float]:
        study = self.path.at(size)
        odds, loss = self.criterion.prior_odds10, self.criterion.loss_ratio
        if study.info.discrete:
            lower, upper = study.support()
            if short_enough(study, upper - lower + 1):
                x = np.arange(lower, upper + 1)
                return critical_of_atoms(study.log_b01(x), study.m0(x), study.m1(x), odds, loss)[:2]
        test = study.critical(prior_odds10=odds, loss_ratio=loss)
        return test.r, test.a

    def _first_smooth(self, low: int, high: int) -> int | None:
        chance = cache(self.chance)
        # The very smallest design has the heaviest tails and costs the most. A chance of
        # rejecting does not fall to a tenth of its square in one step, so it may be skipped.
        hopeless = self.goal == "reject" and low < high and chance(low + 1) < self.power**2 / 10
        return first_on_curve(chance, self.power, low + int(hopeless), high)

    @property
    def _tooth(self) -> int:
        """How many outcomes an end can be from its trend: one by rounding, one by a split atom."""
        return 1 if self.by_level_alone else 2

    def _first_tooth(self, low: int, high: int) -> int | None:
        # Below the first size at which the widened region reaches the power, no tooth can.
        widened = partial(self.chance, widen=self._tooth)
        # Among small sizes with a cheap B, trying them all is quicker than finding that size.
        small = min(_SMALL_SIZES, high)
        cheap = self.by_level_alone and low < small and short_enough(self.path.study, small**2)
        near = cheap and widened(small) >= self.power
        while low <= high:
            start = low if near else first_on_curve(widened, self.power, low, high)
            if start is None:
                break
            stop = min(2 * start + _SMALL_SIZES, high)
            if found := first_in_scan(self._reaches, self._steady, start, stop):
                return found
            low, near = stop + 1, False
        return None

    def _reaches(self, sizes: Floats) -> Real:
        return self.chance(sizes) >= self.power

    def stable(self, first: int, high: int) -> int | None:
        """The size after the last tooth of the saw that dips below the power."""
        quick = replace(self, by_level_alone=True)
        safe = quick._first_safe(first, high)
        # r and a drift slowly: if they are far from the cut at both ends, they are between.
        if safe and self._level_binds(first, margin=2) and self._level_binds(safe, margin=2):
            return quick._after_last_dip(first, safe)
        safe = safe and self._first_safe(first, high)
        return safe and self._after_last_dip(first, safe)

    def _first_safe(self, first: int, high: int) -> int | None:
        """Once the narrowed region reaches the power, every tooth does."""
        return first_on_curve(partial(self.chance, widen=-self._tooth), self.power, first, high)

    def _after_last_dip(self, first: int, safe: int) -> int:
        dip = first_in_scan(lambda sizes: ~self._reaches(sizes), self._steady, safe, first)
        return first if dip is None else dip + 1
