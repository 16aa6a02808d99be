"""The law of a B that is given as a list of outcomes, as the B of a stopped count is."""

from bisect import bisect_left

import numpy as np
from numpy.typing import ArrayLike

from symcep.runtime.arrays import Batch
from symcep.runtime.batches import NAN
from symcep.runtime.extended import nearest
from symcep.runtime.law_of_b.interface import LawOfB, LevelEquation, LevelSet, tie_width


class ListedLaw(LawOfB):
    """Outcomes with these log B and probabilities, at one design, in any order and with any ties.

    The one cut of a level set is the number of atoms in it.
    """

    has_atoms = discrete = True

    def __init__(self, log_b01: ArrayLike, p0: ArrayLike, p1: ArrayLike) -> None:
        levels, places = np.unique(np.asarray(log_b01, np.float64), return_inverse=True)
        fresh = np.concatenate([[True], np.diff(levels) > tie_width(levels[1:])])
        self._levels, places = levels[fresh], (np.cumsum(fresh) - 1)[places]
        self._masses = [np.bincount(places, np.asarray(p, np.float64)) for p in (p0, p1)]

    def level_set(
        self, level: Batch, near: LevelSet | None = None, strict: bool = False
    ) -> LevelSet:
        bound = level - tie_width(level) if strict else level + tie_width(level)
        count = self._levels.searchsorted(bound, "left" if strict else "right")
        return LevelSet(level, (np.float64(count),))

    def log_between(self, hypothesis: int, inner: LevelSet | None, outer: LevelSet | None) -> Batch:
        atoms = slice(inner and _count(inner), outer and _count(outer))
        return np.float64(np.log(min(self._masses[hypothesis][atoms].sum(), 1.0)))

    def highest_within(self, level_set: LevelSet) -> Batch:
        return self._level(_count(level_set) - 1)

    def lowest_beyond(self, level_set: LevelSet) -> Batch:
        return self._level(_count(level_set))

    def lowest(self, equation: LevelEquation, near: LevelSet | None = None) -> LevelSet:
        def reaches(level: float) -> bool:
            return bool(equation.residual(self, self.level_set(level)) >= -equation.slack)

        place = bisect_left(self._levels, True, hi=len(self._levels) - 1, key=reaches)
        return self.level_set(self._levels[place])

    def _level(self, place: int) -> float:
        return np.float64(self._levels[place]) if 0 <= place < len(self._levels) else NAN


def _count(level_set: LevelSet) -> int:
    return int(nearest(level_set.cuts[0]))
