"""When a sequential study looks at its data, and for which sums it goes on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symcep.analysis.theory.decisions import beyond_cuts
from symcep.analysis.theory.stopping.steps import Increment, RandomWalk
from symcep.analysis.theory.study import Truth
from symcep.runtime import Flags, Floats, Indices

# B is found for this many looks in one call, which costs far less than a call for each.
LOOKS_AT_ONCE = 64


@dataclass(frozen=True)
class Schedule:
    """Look at each of the `sizes`; stop if B ≤ `stop_below` or B ≥ `stop_above`, or at the last."""

    walk: RandomWalk
    sizes: Floats
    stop_below: float
    stop_above: float

    def continues(self, log_b01: Floats, size: Floats) -> Flags:
        """Whether sampling goes on after a look that finds this B."""
        atoms = self.walk.study.info.discrete
        below, above = beyond_cuts(log_b01, self.stop_below, self.stop_above, atoms)
        return ~(below | above) & (size < float(self.sizes[-1]))

    @cached_property
    def intervals(self) -> tuple[Floats, Floats]:
        """The sums with B > `stop_below`, and within them those with B ≥ `stop_above`.

        Each is two rows, the lower and the upper end at each look.
        """
        walk, low, high = self.walk, self.stop_below, self.stop_above
        if walk.study.info.discrete:
            return walk.above(low, self.sizes), walk.above(high, self.sizes, inclusive=True)
        both = walk.above(np.array([[low], [high]]), self.sizes)
        return both[:, 0], both[:, 1]

    def goes_on(self, looks: int | Indices, left: Floats, right: Floats) -> Flags:
        """Whether sampling goes on for all the sums from `left` to `right`."""
        (start, stop), (gap_start, gap_stop) = (ends[:, looks] for ends in self.intervals)
        inside: Flags = (start <= left) & (right <= stop) & (looks < self.sizes.size - 1)
        before = np.less if self.walk.study.info.discrete else np.less_equal
        inside &= before(right, gap_start) | before(gap_stop, left)
        return inside

    def tally(self, looks: Indices, masses: Floats) -> Floats:
        """Add up each row of `masses` by look."""
        return np.array([np.bincount(looks, row, self.sizes.size) for row in masses])

    def mean_size(self, going: Floats, stopped_above: Floats) -> Floats:
        """The mean size at stopping, from each look's chances of going on and of stopping above."""
        if self.stop_below == 0:
            # Paths of H1 that leave the reach of H0 are lost from sight, yet go on to the end.
            going = 1 - stopped_above.cumsum(axis=1)
        mean: Floats = self.sizes[0] + going[:, :-1] @ np.diff(self.sizes)
        return mean

    def steps(self, truth: Truth) -> list[Increment]:
        """The law of the batch that each look adds."""
        batches = np.diff(self.sizes, prepend=0).tolist()
        distinct = {batch: self.walk.step(batch, truth) for batch in set(batches)}
        return [distinct[batch] for batch in batches]


def with_alternative(density: Floats, log_b01: Floats) -> Floats:
    """A density of paths under H0, and under it the same for H1, which is that over B."""
    with np.errstate(divide="ignore", invalid="ignore"):
        under_h1 = np.copysign(np.exp(np.log(abs(density)) - log_b01), density)
    return np.stack([density, np.where(density != 0, under_h1, 0)])
