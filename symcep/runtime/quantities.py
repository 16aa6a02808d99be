"""F0, F1, their inverses and the pairing ψ, as functions of lanes."""

from collections.abc import Callable

import numpy as np
from scipy import special

from symcep.runtime.lanes import INF, LARGEST, Lane, clamp, only_where, pick
from symcep.runtime.laws import Law
from symcep.runtime.levels import Cuts, LawOfB

# B = 0 and ∞ are approached, not reached: this level is beyond any double's, with digits to spare.
_FARTHEST_LEVEL = 2000.0


def _below(law_of_b: LawOfB, law: Law, b: Lane) -> Lane:
    return np.exp(law_of_b.log_between(law, None, law_of_b.cuts(np.log(b))))


def _above(law_of_b: LawOfB, law: Law, b: Lane) -> Lane:
    return np.exp(law_of_b.log_between(law, law_of_b.cuts(np.log(b)), None))


def _inverse(law_of_b: LawOfB, law: Law, log_odds: Lane) -> Lane:
    return np.exp(law_of_b.quantile(law, log_odds)[0])


def _partner(law_of_b: LawOfB, given: Law, sought: Law, b: Lane) -> Lane:
    """The value whose upper tail under `sought` is the lower tail of b under `given`."""
    return _inverse(law_of_b, sought, -law_of_b.log_odds(given, law_of_b.cuts(np.log(b))))


def _conditioning_statistic(law_of_b: LawOfB, b: Lane) -> Lane:
    return np.minimum(b, _partner(law_of_b, law_of_b.null, law_of_b.alternative, b))


def _psi_slope(law_of_b: LawOfB, b: Lane) -> Lane:
    """ψ′(b) = −f1*(b)/f0*(ψ(b)), where f0*(b) = b·f1*(b)."""
    level = clamp(np.log(b), -_FARTHEST_LEVEL, _FARTHEST_LEVEL)
    cuts = law_of_b.cuts(level)
    here = _log_level_density(law_of_b, level, cuts)
    log_odds = -law_of_b.log_odds(law_of_b.alternative, cuts)
    there = _log_level_density(law_of_b, *law_of_b.quantile(law_of_b.null, log_odds))
    return -np.exp(pick(here == -INF, -INF, here - level - there))


def _log_level_density(law_of_b: LawOfB, level: Lane, cuts: Cuts) -> Lane:
    """The log density of log B under H1: Σ m1/|slope of log B| over the points at this level."""
    found = -INF
    for piece, cut in zip(law_of_b.pieces, cuts, strict=True):
        reached = (piece.least <= level) & (level <= piece.most)
        found = np.logaddexp(found, only_where(reached, -INF, _log_weight, law_of_b, cut))
    return found + np.log(2) if law_of_b.folded else found


def _log_weight(law_of_b: LawOfB, t: Lane) -> Lane:
    t = clamp(t, -LARGEST, LARGEST)
    log_m1 = law_of_b.setting.evaluate(law_of_b.alternative.log_density, t)
    slope = law_of_b.setting.evaluate(law_of_b.factor.slope, t)
    return pick(log_m1 == -INF, -INF, log_m1 - np.log(abs(slope)))


def pvalue_at(law_of_b: LawOfB, t: Lane, level: Lane) -> Lane:
    """P0(B ≤ B(t)), where `level` is log B(t)."""
    return np.exp(law_of_b.log_between(law_of_b.null, None, law_of_b.cuts_through(t, level)))


PAIRED: dict[str, Callable[[LawOfB, Lane], Lane]] = {
    "psi": lambda laws, b: _partner(laws, laws.alternative, laws.null, b),
    "psi_inverse": lambda laws, b: _partner(laws, laws.null, laws.alternative, b),
    "psi_prime": _psi_slope,
    "conditioning_statistic": _conditioning_statistic,
}
OF_B: dict[str, Callable[[LawOfB, Lane], Lane]] = {
    "cdf0": lambda laws, b: _below(laws, laws.null, b),
    "cdf1": lambda laws, b: _below(laws, laws.alternative, b),
    "sf0": lambda laws, b: _above(laws, laws.null, b),
    "sf1": lambda laws, b: _above(laws, laws.alternative, b),
    **PAIRED,
}
OF_PROBABILITY: dict[str, Callable[[LawOfB, Lane], Lane]] = {
    "cdf0_inverse": lambda laws, p: _inverse(laws, laws.null, special.logit(p)),
    "cdf1_inverse": lambda laws, p: _inverse(laws, laws.alternative, special.logit(p)),
    "sf0_inverse": lambda laws, p: _inverse(laws, laws.null, -special.logit(p)),
    "sf1_inverse": lambda laws, p: _inverse(laws, laws.alternative, -special.logit(p)),
}
