"""A test that decides only with an error probability of at most a given level."""

import numpy as np

from symcep.runtime import Batch, Mask, Result, computed_once, tie_width

# A decision with a larger error probability than this is said to rest on weak evidence.
WEAK = 0.2


class ResultAtLevel(Result):
    """A result whose r is at most ρ·o and whose a is at least ρ/o, where o = level/(1 − level).

    Narrower regions leave the reported errors exact. It is the rule that `plan` plans for.

    Attributes:
        level: The largest error probability at which the test decides, or None for any.
    """

    level: Batch | None = None

    @computed_once
    def r(self) -> Batch:
        """The largest value of B that rejects."""
        return self._for_each(np.minimum(self.critical.r, self._cuts[0]))

    @computed_once
    def a(self) -> Batch:
        """The smallest value of B that accepts."""
        return self._for_each(np.maximum(self.critical.a, self._cuts[1]))

    @property
    def weak(self) -> Mask:
        """Whether a decision has a large error probability, with no `level` to allow for it."""
        # A level such as 0.95 withholds next to nothing, and may be meant as a confidence level.
        unlimited = self.level is None or self.level >= 0.5
        return (self.error_probability > WEAK) & unlimited

    @property
    def _cuts(self) -> tuple[Batch, Batch]:
        if self.level is None:
            return np.inf, 0.0
        odds = self.level / (1 - self.level)
        return self.prior_odds10 * odds, self.prior_odds10 / odds

    @computed_once
    def _decided(self) -> tuple[Mask, Mask]:
        rejected, accepted = super()._decided
        if self.level is None:
            return rejected, accepted
        low, high = map(np.log, self._cuts)
        # An atom of B may equal a cut but for rounding.
        tie = tie_width(self.log_b01) * self.info.has_atoms
        return rejected & (self.log_b01 <= low + tie), accepted & (self.log_b01 >= high - tie)
