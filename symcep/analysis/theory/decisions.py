"""What a value of log B decides, given two cuts on B, and what the decision reports."""

from typing import Any

import numpy as np
from scipy import special

from symcep.runtime import Real, tie_width


def beyond_cuts(log_b01: Real, low: float, high: float, has_atoms: bool) -> tuple[Real, Real]:
    """Where B ≤ low, and where else B ≥ high. No B meets a cut at -inf or inf."""
    tie = tie_width(log_b01) if has_atoms else 0
    with np.errstate(divide="ignore", invalid="ignore"):
        below = log_b01 <= np.log(low) + tie
        return below, ~below & (log_b01 >= np.log(high) - tie) & (high < np.inf)


def posterior_null(log_b01: Real, prior_odds10: float = 1) -> Real:
    """Pr(H0 | x) = B/(B + ρ)."""
    return special.expit(log_b01 - np.log(prior_odds10))


def reported_error(log_b01: Real, rejected: Real, accepted: Real, prior_odds10: float) -> Real:
    """The posterior probability of the hypothesis decided against; NaN for no decision."""
    sign = np.select([rejected, accepted], [1.0, -1.0], np.nan)
    return special.expit(sign * (log_b01 - np.log(prior_odds10)))


def decision_names(rejected: Real, accepted: Real) -> Any:
    """The decisions as `Result.decision` words them."""
    return np.array(["no decision", "reject", "accept"], object)[rejected + 2 * accepted]
