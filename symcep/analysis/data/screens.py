"""Many tests as a screen: the share of true nulls, local false discovery rates and q-values.

With a share π of true nulls the likelihood is the product of π·B + 1 − π over the tests, which is
concave in π. All three are empirical Bayes estimates at its maximum.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from symcep.analysis.data.checks import quietly
from symcep.runtime import Batch, Floats, find_root

# With fewer tests the estimated share is mostly 0 or 1, and every rate with it.
FEWEST_TESTS = 10


class Screen(NamedTuple):
    """Estimates that lean on the prior under H1. They are not conditional error probabilities.

    Attributes:
        null_share: The share of the tests in which H0 holds.
        local_fdr: For each test, the chance that H0 holds.
        qvalue: For each test, the share of true nulls among those with a B at most as large.
    """

    null_share: float
    local_fdr: Floats
    qvalue: Floats

    def fields(self) -> dict[str, Batch]:
        """Return the estimates under the names that they have in a table."""
        return {f"{name}_estimate": values for name, values in self._asdict().items()}


@quietly
def screen_of(log_b01: Batch, statistic: Batch) -> Screen | None:
    """Return the estimates, or None for too few tests, or for one statistic under many priors."""
    levels = np.asarray(log_b01)
    valid = ~np.isnan(levels)
    if np.count_nonzero(valid) < FEWEST_TESTS or not np.ptp(np.asarray(statistic)[valid]):
        return None
    distinct, places, counts = np.unique(levels[valid], return_inverse=True, return_counts=True)
    # The two likelihoods of each test, scaled to add up to 1 so that neither overflows.
    null, alternative = special.expit(distinct), special.expit(-distinct)

    def descent(share: float) -> float:
        mixed = share * null + (1 - share) * alternative
        return np.float64(np.sum(counts * (alternative - null) / mixed))

    share = 1.0 if descent(1) <= 0 else 0.0 if descent(0) >= 0 else np.nan
    if np.isnan(share):
        share = float(find_root(descent, 0.0, 1.0, 0.5, 0.125))
    local = special.expit(distinct + special.logit(share))
    rates = np.full((2, *levels.shape), np.nan)
    rates[:, valid] = local[places], (np.cumsum(counts * local) / np.cumsum(counts))[places]
    return Screen(share, *rates)
