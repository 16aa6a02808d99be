"""The one rule for r, a and the decision, for any law of B, prior odds ρ and loss ratio ℓ.

It is (2.10) of Berger, Boukai and Wang (1997), with the threshold κ = ℓρ in place of 1. An atom
decides only if all of its interval of the conditioning statistic U lies at or below u*.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from symcep.runtime.arrays import Batch, Mask
from symcep.runtime.batches import INF, NAN, NO, apply_where, clamp, negated, where
from symcep.runtime.extended import Number, absolute, nearest
from symcep.runtime.law_of_b.interface import TIE, LawOfB, LevelEquation, LevelSet, tie_width

# Two probabilities that differ by this share of their size plainly differ.
_CLEAR_DIFFERENCE = 1e-9


class Solution(NamedTuple):
    """The test as two level sets: it rejects within `rejected`, and accepts beyond `unaccepted`.

    Attributes:
        reject_level: The test rejects where log B is at most this; NaN if it never does.
        accept_level: The test accepts where log B is at least this; NaN if it never does.
        log_odds: Those of u*; NaN where the law must be refined.
        boundary_atom: The value of B whose atom straddles u*, or NaN.
        gamma: The share of that atom which a randomised test would decide.
    """

    r: Batch
    a: Batch
    reject_level: Batch
    accept_level: Batch
    rejected: LevelSet
    unaccepted: LevelSet
    log_odds: Batch
    boundary_atom: Batch = NAN
    gamma: Batch = NAN

    @property
    def u_star(self) -> Batch:
        """The largest value of U at which the test decides."""
        return special.expit(self.log_odds)

    def decide(self, log_b01: Batch) -> tuple[Mask, Mask]:
        """Where the test rejects, and where it accepts."""
        return log_b01 <= self.reject_level, log_b01 >= self.accept_level

    @np.errstate(all="ignore")
    def undecided(self, law: LawOfB, hypothesis: int) -> Batch:
        """The probability of no decision."""
        return np.exp(nearest(law.log_between(hypothesis, self.rejected, self.unaccepted)))


@np.errstate(all="ignore")
def solve_critical(law: LawOfB, prior_odds10: Batch = 1.0, loss_ratio: Batch = 1.0) -> Solution:
    """Cut at κ on the side with less mass, and cut the other side to match it."""
    kappa = np.float64(prior_odds10) * loss_ratio
    level = np.log(prior_odds10) + np.log(loss_ratio)
    within, top = _rejecting_side(law, level)
    below = law.log_odds(1, within)
    rejecting, accepting = _scaled_odds(below, prior_odds10), -law.log_odds(0, within)
    least = where((rejecting < accepting) | (rejecting != rejecting), rejecting, accepting)
    log_odds = where(law.resolves(within, least), nearest(least), NAN)
    even = Solution(kappa, kappa, top, np.nextafter(top, INF), within, within, log_odds)

    margin = law.odds_tolerance(least)
    # With no decision, a discrete statistic has no r or a to seek, and perhaps no last outcome.
    sought = (log_odds > -INF) if law.discrete else log_odds == log_odds
    too_little = sought & (rejecting < accepting - margin)
    found = apply_where(too_little, even, _raise_a, law, even, -least)
    goal = _scaled_odds(accepting, 1 / prior_odds10)
    # Odds cannot tell a mass above 1 from 1 itself, which H0 has above κ if B is 0 below it.
    too_much = where(accepting == INF, goal < below - margin, accepting < rejecting - margin)
    found = apply_where(sought & too_much, found, _lower_r, law, even, goal)
    found = found._replace(log_odds=where(np.isnan(found.r + found.a), NAN, log_odds))
    found = apply_where(found.log_odds == -INF, found, _decide_nothing, law, found)
    if not law.has_atoms:
        return found
    return apply_where(found.log_odds == found.log_odds, found, _attained, law, found)


def fixed_point(law: LawOfB, prior_odds10: Batch, near: LevelSet) -> Batch:
    """c, the root of ρ·F1(c) = 1 − F0(c)."""
    if law.discrete:
        raise ValueError("c does not exist for a discrete statistic: F0 and F1 move in steps")
    return np.exp(law.lowest(LevelEquation(_tails_above, (prior_odds10,)), near).level)


def _scaled_odds(log_odds: Number, factor: Batch) -> Number:
    """The log odds of factor·p from those of p; ∞ if factor·p ≥ 1."""
    if not isinstance(factor, np.ndarray) and factor == 1:
        return log_odds
    rough, surplus = nearest(log_odds), np.log(absolute(factor - 1))
    shrunk = -np.logaddexp(-rough, surplus)
    grown = rough - np.log1p(-clamp(np.exp(rough + surplus), 0.0, 1.0))
    return where(factor == 1, log_odds, np.log(factor) + where(factor > 1, grown, shrunk))


def _rejecting_side(law: LawOfB, level: Batch) -> tuple[LevelSet, Batch]:
    """{B ≤ κ}, and the highest level that counts as in it."""
    within = law.level_set(level)
    if not law.has_atoms:
        return within, level
    found = within, level + tie_width(level)
    tied = apply_where((level == 0) & (within.level == within.level), NO, _ends_at_one, law, within)
    return apply_where(tied, found, _beside_one, law, within)


def _ends_at_one(law: LawOfB, within: LevelSet) -> Mask:
    return absolute(law.highest_within(within)) <= TIE


def _beside_one(law: LawOfB, within: LevelSet) -> tuple[LevelSet, Batch]:
    """`_rejecting_side` where an atom's B is 1 to within a tie, but may not be exactly 1.

    That happens when the atom holds nearly all the mass. Since both laws have mass 1, its B is
    above 1 just when H1 gives the other outcomes more than H0 does, which is far easier to tell.
    """
    below = law.level_set(within.level, within, strict=True)
    others0, others1 = (
        sum(np.exp(nearest(law.log_between(h, *side))) for side in ((None, below), (within, None)))
        for h in (0, 1)
    )
    above_one = (others1 > others0 * (1 + _CLEAR_DIFFERENCE)) & (others1 < others0 + 2 * TIE)
    return within.replaced_where(above_one, below), where(above_one, -TIE, TIE)


def _raise_a(law: LawOfB, even: Solution, goal: Number) -> Solution:
    """Accept only as much, under H0, as u*, whose complement has the log odds `goal`."""
    unaccepted = law.quantile(0, goal, even.rejected)
    level = unaccepted.level if law.has_atoms else clamp(unaccepted.level, even.accept_level, INF)
    found = even._replace(a=np.exp(level), accept_level=level, unaccepted=unaccepted)
    if not law.has_atoms:
        return found
    atom, gamma, _ = _split_atom(law, 0, unaccepted, goal)
    beyond = where(level < INF, np.nextafter(level + tie_width(level), INF), NAN)
    return found._replace(accept_level=beyond, boundary_atom=atom, gamma=gamma)


def _lower_r(law: LawOfB, even: Solution, goal: Number) -> Solution:
    """Reject only as much, under H1, as u*/ρ, which has the log odds `goal`."""
    rejected = law.quantile(1, goal, even.rejected)
    level = clamp(rejected.level, -INF, even.reject_level)
    if not law.has_atoms:
        kept = even._replace(accept_level=even.reject_level)
        return kept._replace(r=np.exp(level), reject_level=level, rejected=rejected)
    atom, surplus, below = _split_atom(law, 1, rejected, goal)
    split = atom == atom
    under = where(level > -INF, level - tie_width(level), NAN)
    return even._replace(
        r=np.exp(level),
        reject_level=where(split, under, level + tie_width(level)),
        rejected=rejected.replaced_where(split, below),
        boundary_atom=atom,
        gamma=1 - surplus,
    )


def _split_atom(
    law: LawOfB, hypothesis: int, found: LevelSet, goal: Number
) -> tuple[Batch, Batch, LevelSet]:
    """The set's top atom and its share beyond `goal`, NaN if none is; and the set below it."""
    below = law.level_set(found.level, found, strict=True)
    mass = np.exp(nearest(law.log_between(hypothesis, below, found)))
    reached = law.log_odds(hypothesis, found)
    excess = nearest(reached - goal)
    # expit(x) − expit(y), free of cancellation in either tail.
    surplus = special.expit(nearest(reached)) * special.expit(-nearest(goal)) * -np.expm1(-excess)
    split = (excess > law.odds_tolerance(goal)) & (mass > 0)
    share = where(split, clamp(surplus / mass, 0.0, 1.0), NAN)
    return where(split, np.exp(found.level), NAN), share, below


def _decide_nothing(law: LawOfB, found: Solution) -> Solution:
    """With κ outside the range of B, u* is 0."""
    return Solution(found.r, found.a, NAN, NAN, law.empty(), law.whole(), found.log_odds)


def _attained(law: LawOfB, found: Solution) -> Solution:
    """Make r the largest value of B that rejects and a the smallest that accepts."""
    # With no atom in the way, a side that looks empty is a sliver too thin for its cuts to show.
    sliver = (found.log_odds > -INF) & np.isnan(found.boundary_atom) & (not law.discrete)

    def value(level: Batch, nominal: Batch, absent: float) -> Batch:
        # The nominal value is not rounded by a logarithm.
        reached = absolute(level - np.log(nominal)) <= tie_width(level)
        kept = reached | (sliver & negated(level == level))
        return where(kept, nominal, where(level == level, np.exp(level), absent))

    r = value(law.highest_within(found.rejected), found.r, -INF)
    return found._replace(r=r, a=value(law.lowest_beyond(found.unaccepted), found.a, INF))


def _tails_above(law: LawOfB, level_set: LevelSet, prior_odds10: Batch) -> Number:
    """Positive where ρ·F1 exceeds 1 − F0."""
    below, above = law.log_odds(1, level_set), -law.log_odds(0, level_set)
    # Shrinking one side keeps the equation smooth, where enlarging the other would pass 1.
    rejecting = _scaled_odds(below, clamp(prior_odds10, 0.0, 1.0))
    return rejecting - _scaled_odds(above, clamp(1 / prior_odds10, 0.0, 1.0))
