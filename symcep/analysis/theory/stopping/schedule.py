"""When a sequential study looks at its data, and for which statistics it goes on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symcep.analysis.theory.decisions import beyond_cuts
from symcep.analysis.theory.stopping.trajectory import Trajectory
from symcep.runtime import Flags, Floats, Indices


@dataclass(frozen=True)
class Schedule:
    """Stop at the first look where B ≤ `stop_below` or B ≥ `stop_above`, or at the last."""

    trajectory: Trajectory
    stop_below: float
    stop_above: float

    @property
    def sizes(self) -> Floats:
        """The size at each look."""
        return self.trajectory.sizes

    def continues(self, log_b01: Floats, size: Floats | float) -> Flags:
        """Whether sampling goes on after a look that finds this B."""
        atoms = self.trajectory.study.info.discrete
        below, above = beyond_cuts(log_b01, self.stop_below, self.stop_above, atoms)
        return ~(below | above) & (size < float(self.sizes[-1]))

    @cached_property
    def intervals(self) -> tuple[Floats, Floats]:
        """The statistics with B > `stop_below`, and within them those with B ≥ `stop_above`.

        Each is two rows, the lower and the upper end at each look.
        """
        above, low, high = self.trajectory.above, self.stop_below, self.stop_above
        if self.trajectory.study.info.discrete:
            return above(low), above(high, inclusive=True)
        both = above(np.array([[low], [high]]))
        return both[:, 0], both[:, 1]

    def tally(self, looks: Indices, masses: Floats) -> Floats:
        """Add up each row of `masses` by look."""
        return np.array([np.bincount(looks, row, self.sizes.size) for row in masses])
