"""The critical values and regions as callers see them, in the shape of their designs."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from symcep.runtime.arrays import Batch, Mask
from symcep.runtime.batches import (
    BLOCK_SIZE,
    anywhere,
    batch_size,
    blocks_of,
    distinct_rows,
    negated,
    rows_of,
    where,
)
from symcep.runtime.designs import as_shaped
from symcep.runtime.fields import computed_once
from symcep.runtime.law_of_b.interface import tie_width
from symcep.runtime.law_of_b.retry import Solved
from symcep.runtime.level_sets.family import Family
from symcep.runtime.regions import Region

# A solution takes some thirty numbers a design. With more designs than this only r and a are kept,
# and another field solves them again, a block at a time.
_MOST_KEPT = 2**17
# Within this many ties of a critical level, the rounding of log B could decide.
_CLOSE_TO_A_LEVEL = 100


class Critical:
    """The test at given designs: reject if B ≤ r, accept if B ≥ a, and otherwise do not decide.

    Every field has the designs' shape, and is computed when first read.
    """

    def __init__(
        self,
        family: Family,
        batches: tuple[Batch, ...],
        shape: tuple[int, ...],
        again: Callable[[], "Critical"],
    ) -> None:
        """Solve the distinct problems in the batch. `again` stands for all this in a pickle."""
        self._solve, self._shape, self._again = family.solved, shape, again
        self._count = batch_size(batches)
        # The problems that are solved together, and how many there are in each such part.
        self._parts = [(batches, 1)]
        if self._count is not None:
            chosen, places = distinct_rows(batches)
            alone = np.full(len(chosen), family.alone(rows_of(batches[2:], chosen), len(chosen)))
            self._rows = np.argsort(np.argsort(alone, kind="stable"))[places]
            self._count, together = len(chosen), chosen[~alone]
            size = BLOCK_SIZE if self._count > _MOST_KEPT else _MOST_KEPT
            blocks = [together[rows] for rows in blocks_of(len(together), size)]
            parts = [*blocks, *chosen[alone]] or [together]
            self._parts = [(rows_of(batches, rows), rows.size) for rows in parts]
        keep = (self._count or 0) <= _MOST_KEPT
        self._kept = [self._solve(problems) for problems, _ in self._parts] if keep else []
        self._bounds = self._for_each(lambda part: part.solution[:4])

    def __reduce__(self) -> tuple[Callable[[], "Critical"], tuple[()]]:
        return self._again, ()

    @computed_once
    def r(self) -> Batch:
        """The largest value of B that rejects. With atoms, −∞ if none does."""
        return self._spread(self._bounds[0])

    @computed_once
    def a(self) -> Batch:
        """The smallest value of B that accepts, or their infimum. With atoms, ∞ if none does."""
        return self._spread(self._bounds[1])

    @computed_once
    def levels(self) -> tuple[Batch, Batch]:
        """log r and log a, moved to take in ties, and NaN where that decision is never made."""
        return self._spread(self._bounds[2]), self._spread(self._bounds[3])

    @computed_once
    def bounded(self) -> Mask:
        """Whether r and a are bounds, r from below and a from above, and not exact.

        The error probability is exact all the same. `u_star` is then a lower bound, and the
        probabilities of no decision are upper bounds.
        """
        return np.zeros(self._shape, bool)[()]

    @computed_once
    def c(self) -> Batch:
        """The cut of the test that always decides: the root of ρ·F1(c) = 1 − F0(c)."""
        return self._field(lambda part: part.c())

    @computed_once
    def u_star(self) -> Batch:
        """The largest value of the conditioning statistic U at which the test decides."""
        return self._field(lambda part: part.solution.u_star)

    @computed_once
    def boundary_atom(self) -> Batch:
        """The value of B whose atom straddles u*, and so does not decide; NaN if there is none."""
        return self._field(lambda part: part.solution.boundary_atom)

    @computed_once
    def gamma(self) -> Batch:
        """The chance that a randomised test would decide at the boundary atom; NaN with none."""
        return self._field(lambda part: part.solution.gamma)

    @computed_once
    def no_decision0(self) -> Batch:
        """The probability of no decision under H0."""
        return self._field(lambda part: part.undecided(0))

    @computed_once
    def no_decision1(self) -> Batch:
        """The probability of no decision under H1."""
        return self._field(lambda part: part.undecided(1))

    @computed_once
    def reject(self) -> Region:
        """The values of the statistic that reject H0."""
        return self._region(0)

    @computed_once
    def accept(self) -> Region:
        """The values of the statistic that accept H0."""
        return self._region(2)

    @computed_once
    def no_decision(self) -> Region:
        """The values of the statistic that give no decision."""
        return self._region(1)

    def decide(self, statistic: Batch, log_b01: Batch) -> tuple[Mask, Mask]:
        """Where the test rejects, and where it accepts, which always agrees with the regions."""
        below, low, high, above = self._margins
        rejected, accepted = log_b01 <= below, log_b01 >= above
        close = (rejected ^ (log_b01 <= low)) | (accepted ^ (log_b01 >= high))
        if not anywhere(close):
            return rejected, accepted
        rejected, accepted = log_b01 <= self.levels[0], log_b01 >= self.levels[1]
        # Where B levels off, the cuts are placed by their mass and are the sharper of the two.
        regions = self.reject, self.accept, self.no_decision
        rejects, accepts, neither = (region.contains(statistic) for region in regions)
        agrees = where(rejected, rejects, where(accepted, accepts, neither))
        moved = close & negated(agrees) & (rejects | accepts | neither)
        rejects, accepts = rejects & negated(neither), accepts & negated(neither | rejects)
        return where(moved, rejects, rejected), where(moved, accepts, accepted)

    @computed_once
    def _margins(self) -> tuple[Batch, Batch, Batch, Batch]:
        """The ends of the bands around the two `levels`. Outcomes need none."""
        (low, high), discrete = self.levels, any(x.law.discrete for x in self._kept[:1])
        under, over = (_CLOSE_TO_A_LEVEL * tie_width(x) * (not discrete) for x in self.levels)
        return low - under, low + under, high - over, high + over

    def _for_each(self, fields: Callable[[Solved], Sequence[Batch]]) -> Sequence[Batch]:
        """Batches with an entry for each distinct problem."""
        if self._count is None:
            return fields(self._kept[0])
        blocks = [[np.broadcast_to(x, size) for x in fields(part)] for part, size in self._solved()]
        return list(np.concatenate(blocks, axis=1))

    def _solved(self) -> Iterator[tuple[Solved, int]]:
        for place, (problems, size) in enumerate(self._parts):
            yield self._kept[place] if self._kept else self._solve(problems), size

    def _spread(self, batch: Batch) -> Batch:
        return as_shaped(batch if self._count is None else rows_of(batch, self._rows), self._shape)

    def _field(self, field: Callable[[Solved], Batch]) -> Batch:
        return self._spread(self._for_each(lambda part: [field(part)])[0])

    def _region(self, place: int) -> Region:
        if self._count is None:
            return self._kept[0].region(place, self._shape)
        regions = Region.concatenated(
            [part.region(place, (size,)) for part, size in self._solved()]
        )
        return regions.arranged(self._rows, self._shape)

    def __repr__(self) -> str:
        return f"Critical(r={self.r}, a={self.a})"
