"""Every outcome of small discrete studies, for which a list is quicker than a search for cuts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from symcep.analysis.theory.study import Study, Truth
from symcep.runtime import Floats, work_per_value

# The nanoseconds that a list may cost: about as much as a search does.
_MOST_WORK = 2_000_000
_LEAST_WORK_PER_OUTCOME = 60
# An endless range is cut at the first of these counts that leaves a negligible chance.
_COUNTS = np.round(16 * 1.5 ** np.arange(13))[:, None]
_NEGLIGIBLE = 1e-18


def short_enough(study: Study, count: float) -> bool:
    """Whether B at so many outcomes costs less than a search for its cuts."""
    return bool(count * max(work_per_value(study.module), _LEAST_WORK_PER_OUTCOME) <= _MOST_WORK)


@dataclass(frozen=True)
class Outcomes:
    """log B and the probability of each likely outcome, in order, and its design's row."""

    log_b01: Floats
    masses: Floats
    rows: np.ndarray

    @classmethod
    def of(cls, study: Study, truth: Truth) -> Self | None:
        """The list for one design or a row of them, or None if it would be too long."""
        lower, upper = np.reshape(study.support(), (2, -1))
        counts = upper - lower + 1
        if np.isinf(upper).all() and np.isfinite(lower).all() and short_enough(study, counts.size):
            rare = study.tail("sf", lower + _COUNTS - 1, truth) < _NEGLIGIBLE
            counts = np.where(rare, _COUNTS, np.inf).min(axis=0)
        if not short_enough(study, counts.sum()):
            return None

        def at(rows: np.ndarray) -> Study:
            return study.at(**{name: x[rows] for name, x in study.design.items() if np.ndim(x)})

        rows = np.repeat(np.arange(counts.size), counts.astype(int))
        points = np.arange(rows.size) + (lower + counts - counts.cumsum())[rows]
        masses = np.exp(at(rows).log_likelihood(points, truth))
        likely = masses > _NEGLIGIBLE
        return cls(at(rows[likely]).log_b01(points[likely]), masses[likely], rows[likely])

    def chance(self, chosen: np.ndarray, widen: int) -> np.ndarray:
        """The chance of the chosen outcomes at each design, with each end moved out by `widen`."""
        grown = chosen.copy() if widen >= 0 else ~chosen
        for _ in range(abs(widen)):
            touching = (grown[1:] | grown[:-1]) & (self.rows[1:] == self.rows[:-1])
            grown[1:] |= touching
            grown[:-1] |= touching
        return np.bincount(self.rows, self.masses * (grown if widen >= 0 else ~grown))
