"""What a value of log B decides, given two cuts on B, and what the decision reports."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from symcep.runtime import Batch, Flags, tie_width

Decisions = str | NDArray[np.object_]

_NAMES = np.array(["no decision", "reject", "accept"], object)
# Without atoms a tie still happens, as B is 3 at z = 0 if kn = 8, but only rounding can hide it.
_ROUNDING_SHARE = 1e-3


def ties(first: float, second: float) -> bool:
    """Whether two values of B are the same atom."""
    return first == second or (
        0 < min(first, second) <= max(first, second) < np.inf
        and bool(abs(np.log(first) - np.log(second)) <= 2 * tie_width(np.log(first)))
    )


def beyond_cuts(log_b01: Batch, low: Batch, high: Batch, has_atoms: bool) -> tuple[Flags, Flags]:
    """Where B ≤ low, and where else B ≥ high. No B meets a cut at -inf or inf."""
    tie = tie_width(log_b01) * (1 if has_atoms else _ROUNDING_SHARE)
    with np.errstate(divide="ignore", invalid="ignore"):
        below = np.asarray(log_b01 <= np.log(low) + tie)
        return below, ~below & (log_b01 >= np.log(high) - tie) & (high < np.inf)


def posterior_null(log_b01: Batch, prior_odds10: Batch = 1.0) -> Batch:
    """Pr(H0 | x) = B/(B + ρ)."""
    found: Batch = special.expit(log_b01 - np.log(prior_odds10))
    return found


def reported_error(log_b01: Batch, rejected: Flags, accepted: Flags, prior_odds10: Batch) -> Batch:
    """The posterior probability of the hypothesis decided against; NaN for no decision."""
    sign = np.select([rejected, accepted], [1.0, -1.0], np.nan)
    return posterior_null(sign * (log_b01 - np.log(prior_odds10)))


def decision_names(rejected: Flags, accepted: Flags) -> Decisions:
    """The decisions as `Result.decision` words them."""
    names: Decisions = _NAMES[rejected + 2 * accepted]
    return names
