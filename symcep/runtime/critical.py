"""The critical values and regions as callers see them, in the shape of their designs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from symcep.runtime.batches import (
    NAN,
    Batch,
    blocks_of,
    distinct_rows,
    filled_like,
    rows_of,
    store_rows,
)
from symcep.runtime.designs import as_shaped
from symcep.runtime.fields import computed_once
from symcep.runtime.law_of_b.solution import Solved
from symcep.runtime.regions import Region

# A solution takes some thirty numbers a design. With more designs than this only r and a are kept,
# and another field solves them again, a block at a time.
_MOST_KEPT = 2**17


class Critical:
    """The test at given designs: reject if B ≤ r, accept if B ≥ a, and otherwise do not decide.

    Every field has the designs' shape, and is computed when first read.
    """

    def __init__(
        self,
        solve: Callable[[tuple[Batch, ...]], Solved],
        batches: tuple[Batch, ...],
        shape: tuple[int, ...],
        again: Callable[[], "Critical"],
    ) -> None:
        """Solve the distinct problems in the batch. `again` stands for all this in a pickle."""
        chosen, self._rows = distinct_rows(batches)
        self._solve, self._shape, self._again = solve, shape, again
        self._problems = rows_of(batches, chosen) if shape else batches
        self._count = chosen.size if isinstance(chosen, np.ndarray) else None
        self._kept = solve(self._problems) if (self._count or 0) <= _MOST_KEPT else None
        self._bounds = self._for_each(lambda part: part.solution[:4], (NAN,) * 4)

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
    def c(self) -> Batch:
        """The cut of the test that always decides: the root of ρ·F1(c) = 1 − F0(c)."""
        return self._field(Solved.c)

    @computed_once
    def u_star(self) -> Batch:
        """The largest value of the conditioning statistic U at which the test decides."""
        return self._field(lambda part: special.expit(part.solution.log_odds))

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

    def _for_each(self, field: Callable[[Solved], Any], blank: Any) -> Any:
        """Nested with an entry for each distinct problem, nested as `blank` is."""
        if self._kept is not None:
            return field(self._kept)
        assert self._count is not None
        found = filled_like(blank, self._count)
        for rows in blocks_of(self._count):
            store_rows(found, rows, field(self._solve(rows_of(self._problems, rows))))
        return found

    def _spread(self, batch: Batch) -> Batch:
        return as_shaped(rows_of(batch, self._rows), self._shape)

    def _field(self, field: Callable[[Solved], Batch]) -> Batch:
        return self._spread(self._for_each(field, NAN))

    def _region(self, place: int) -> Region:
        if self._kept is not None:
            if self._count is None:
                return self._kept.region(place, self._shape)
            return self._kept.region(place, (self._count,)).arranged(self._rows, self._shape)
        assert self._count is not None
        regions = Region.in_blocks(
            lambda part, shape: self._solve(part).region(place, shape), self._problems, self._count
        )
        return regions.arranged(self._rows, self._shape)

    def __repr__(self) -> str:
        return f"Critical(r={self.r}, a={self.a})"
