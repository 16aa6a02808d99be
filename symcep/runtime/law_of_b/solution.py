"""The critical values r and a, for any prior odds ρ and loss ratio ℓ, with or without atoms."""

from typing import NamedTuple

import numpy as np
from scipy import special

from symcep.runtime.batches import INF, NAN, Batch, apply_where, clamp, pick
from symcep.runtime.extended import anywhere
from symcep.runtime.law_of_b.levels import BeyondDoubles, Cuts, LawOfB, tie_width
from symcep.runtime.law_of_b.quantiles import Excess, lowest_level, polished, quantile
from symcep.runtime.law_of_b.remote import BALANCED, imbalance, is_remote
from symcep.runtime.law_of_b.stretch import stretched, unstretched
from symcep.runtime.laws import Law
from symcep.runtime.regions import Region

# Continuous tails that differ by this share of a tie are equal but for rounding: then r = a.
_BALANCE = 1e-2
# Log odds beyond which each law's remainder is one tail, and a step of log B that would show in a.
_APART, _VISIBLE_STEP = 12.0, 5e-12


class Solution(NamedTuple):
    """The test as two level sets: it rejects within `rejected`, and accepts beyond `unaccepted`.

    Attributes:
        reject_level: The test rejects where log B is at most this; NaN if it never does.
        accept_level: The test accepts where log B is at least this; NaN if it never does.
        log_odds: Those of u*.
    """

    r: Batch
    a: Batch
    reject_level: Batch
    accept_level: Batch
    rejected: Cuts
    unaccepted: Cuts
    log_odds: Batch
    boundary_atom: Batch = NAN
    gamma: Batch = NAN


def _scaled_odds(log_odds: Batch, factor: Batch) -> Batch:
    """The log odds of factor·p from those of p; ∞ if factor·p ≥ 1."""
    if not isinstance(factor, np.ndarray) and factor == 1:
        return log_odds
    surplus = np.log(abs(factor - 1))
    shrunk = -np.logaddexp(-log_odds, surplus)
    grown = log_odds - np.log1p(-clamp(np.exp(log_odds + surplus), 0.0, 1.0))
    return np.log(factor) + pick(factor > 1, grown, shrunk)


def _solve_critical(law_of_b: LawOfB, prior_odds10: Batch, loss_ratio: Batch) -> Solution:
    """Cut at κ = ℓρ on the side with less mass, and cut the other side to match it."""
    kappa = prior_odds10 * loss_ratio
    level = np.log(prior_odds10) + np.log(loss_ratio)
    cuts = law_of_b.cuts(level)
    below = law_of_b.log_odds(law_of_b.alternative, cuts, level)
    rejecting = _scaled_odds(below, prior_odds10)
    accepting = -law_of_b.log_odds(law_of_b.null, cuts, level)
    log_odds = pick(rejecting < accepting, rejecting, accepting)
    margin = tie_width(log_odds) * (1 if law_of_b.atomic else _BALANCE)
    even = Solution(kappa, kappa, level, np.nextafter(level, INF), cuts, cuts, log_odds)
    if law_of_b.atomic:
        even = even._replace(reject_level=level + tie_width(level))
        even = even._replace(accept_level=np.nextafter(even.reject_level, INF))

    # With no decision, a discrete statistic has no r or a to seek, and perhaps no last outcome.
    sought = (log_odds > -INF) | (not law_of_b.setting.discrete)
    found = apply_where(sought & (rejecting < accepting - margin), even, _raise_a, law_of_b, even)
    goal = _scaled_odds(accepting, 1 / prior_odds10)
    # Odds cannot tell a mass above 1 from 1 itself, which H0 has above κ if B is 0 below it.
    too_much = pick(accepting == INF, goal < below - margin, accepting < rejecting - margin)
    found = apply_where(sought & too_much, found, _lower_r, law_of_b, even, goal)
    found = apply_where(log_odds == -INF, found, _decide_nothing, law_of_b, found)
    if law_of_b.atomic:
        return _attained(law_of_b, found)
    solution: Solution = apply_where(
        _shows_rounding(law_of_b, found), found, _refined, law_of_b, found, level
    )
    return solution


def _shows_rounding(law_of_b: LawOfB, found: Solution) -> Batch:
    """Whether the tails are remote, or the law so narrow that B moves between two doubles."""
    remote = is_remote(law_of_b, found.log_odds)
    if len(found.rejected) > 1 or law_of_b.atomic or not anywhere(apart := found.log_odds > _APART):
        return remote
    (low,), (high,) = found.rejected, found.unaccepted
    step = abs((found.accept_level - found.reject_level) / (high - low) * np.spacing(low))
    return remote | (apart & (found.log_odds < INF) & (step > _VISIBLE_STEP) & (step < 1))


def _refined(law_of_b: LawOfB, found: Solution, level: Batch) -> Solution:
    """Rid r or a, whichever is not at κ's `level`, of the rounding of remote tails."""
    low, high = found.reject_level, pick(found.a == found.r, level, found.accept_level)
    gap, by_r, by_a = imbalance(law_of_b, (low, found.rejected), (high, found.unaccepted))
    moves_a = (high > level) | ((low == level) & (gap > 0))
    to_r = pick(moves_a, 0.0, clamp(gap / by_r, -INF, level - low))
    to_a = pick(moves_a, clamp(gap / by_a, level - high, INF), 0.0)
    moved = found._replace(r=found.r * np.exp(to_r), reject_level=low + to_r)
    return moved._replace(a=found.a * np.exp(to_a), accept_level=found.accept_level + to_a)


def _raise_a(law_of_b: LawOfB, even: Solution) -> Solution:
    """Accept only as much, under H0, as u*."""
    goal = -even.log_odds
    level, cuts = quantile(law_of_b, law_of_b.null, goal, even.rejected)
    level = clamp(level, even.accept_level, INF) if not law_of_b.atomic else level
    found = even._replace(a=np.exp(level), accept_level=level, unaccepted=cuts)
    if not law_of_b.atomic:
        return found
    atom, gamma, _ = _split_atom(law_of_b, law_of_b.null, level, cuts, goal)
    beyond = pick(level < INF, np.nextafter(level + tie_width(level), INF), NAN)
    return found._replace(accept_level=beyond, boundary_atom=atom, gamma=gamma)


def _lower_r(law_of_b: LawOfB, even: Solution, goal: Batch) -> Solution:
    """Reject only as much, under H1, as u*/ρ, which has the log odds `goal`."""
    level, cuts = quantile(law_of_b, law_of_b.alternative, goal, even.rejected)
    level = clamp(level, -INF, even.reject_level)
    if not law_of_b.atomic:
        kept = even._replace(accept_level=even.reject_level)
        return kept._replace(r=np.exp(level), reject_level=level, rejected=cuts)
    atom, surplus, below = _split_atom(law_of_b, law_of_b.alternative, level, cuts, goal)
    split = atom == atom
    under = pick(level > -INF, level - tie_width(level), NAN)
    return even._replace(
        r=np.exp(level),
        reject_level=pick(split, under, level + tie_width(level)),
        rejected=tuple(pick(split, *pair) for pair in zip(below, cuts, strict=True)),
        boundary_atom=atom,
        gamma=1 - surplus,
    )


def _split_atom(
    law_of_b: LawOfB, law: Law, level: Batch, cuts: Cuts, goal: Batch
) -> tuple[Batch, Batch, Cuts]:
    """The atom at `level` and its share beyond `goal`, NaN if none is; and the cuts below it."""
    below = law_of_b.cuts(level, cuts[0], strict=True)
    mass = np.exp(law_of_b.log_between(law, below, cuts))
    reached = law_of_b.log_odds(law, cuts, level)
    # expit(x) − expit(y), free of cancellation in either tail.
    surplus = special.expit(reached) * special.expit(-goal) * -np.expm1(goal - reached)
    split = (reached > goal + tie_width(goal)) & (mass > 0)
    return pick(split, np.exp(level), NAN), pick(split, clamp(surplus / mass, 0.0, 1.0), NAN), below


def _decide_nothing(law_of_b: LawOfB, found: Solution) -> Solution:
    """With κ outside the range of B, u* is 0."""
    ends = (law_of_b.nothing(), law_of_b.everything())
    return Solution(found.r, found.a, NAN, NAN, *ends, found.log_odds)


def _attained(law_of_b: LawOfB, found: Solution) -> Solution:
    """Make r the largest value of B that rejects and a the smallest that accepts."""
    r = _value_beside(law_of_b, found.rejected, law_of_b.highest_within(found.rejected), found.r)
    a = _value_beside(law_of_b, found.unaccepted, law_of_b.lowest_beyond(found.unaccepted), found.a)
    # With no atom in the way, a side that looks empty is a sliver too thin for its cuts to show.
    sliver = (
        (found.log_odds > -INF) & np.isnan(found.boundary_atom) & (not law_of_b.setting.discrete)
    )
    r, a = pick(r == r, r, pick(sliver, found.r, -INF)), pick(a == a, a, pick(sliver, found.a, INF))
    return found._replace(r=r, a=a)


def _value_beside(law_of_b: LawOfB, cuts: Cuts, level: Batch, nominal: Batch) -> Batch:
    """exp(level), or the `nominal` value of the cuts if they reach it, which is not rounded."""
    reached = abs(level - np.log(nominal)) <= tie_width(level)
    if not law_of_b.setting.discrete:
        for piece, cut in zip(law_of_b.pieces, cuts, strict=True):
            reached = reached | ((piece.start < cut) & (cut < piece.end))
    return pick(reached, nominal, np.exp(level))


def _tails_above(law_of_b: LawOfB, cuts: Cuts, level: Batch, prior_odds10: Batch) -> Batch:
    """Positive where ρ·F1 exceeds 1 − F0."""
    below = law_of_b.log_odds(law_of_b.alternative, cuts, level)
    above = -law_of_b.log_odds(law_of_b.null, cuts, level)
    # Shrinking one side keeps the equation smooth, where enlarging the other would pass 1.
    rejecting = _scaled_odds(below, clamp(prior_odds10, 0.0, 1.0))
    return rejecting - _scaled_odds(above, clamp(1 / prior_odds10, 0.0, 1.0))


class Solved(NamedTuple):
    """A solution, with the law of B on the model's `own` scale and on that of its cuts."""

    own: LawOfB
    law_of_b: LawOfB
    solution: Solution
    prior_odds10: Batch

    @np.errstate(all="ignore")
    def c(self) -> Batch:
        """The root of ρ·F1(c) = 1 − F0(c)."""
        _, law_of_b, solution, prior_odds10 = self
        if law_of_b.setting.discrete:
            raise ValueError("c does not exist for a discrete statistic: F0 and F1 move in steps")
        excess = Excess(law_of_b, _tails_above, (prior_odds10,))
        level, cuts = lowest_level(excess, solution.unaccepted)
        found = polished(excess, level, cuts), cuts
        remote = _shows_rounding(law_of_b, solution)
        gap, by_r, by_a = apply_where(remote, BALANCED, imbalance, law_of_b, found, found)
        return clamp(np.exp(found[0] + gap / (by_r + by_a)), solution.r, solution.a)

    @np.errstate(all="ignore")
    def undecided(self, hypothesis: int) -> Batch:
        """The probability of no decision."""
        law = self.law_of_b.alternative if hypothesis else self.law_of_b.null
        cuts = self.solution.rejected, self.solution.unaccepted
        return np.exp(self.law_of_b.log_between(law, *cuts))

    @np.errstate(all="ignore")
    def region(self, place: int, shape: tuple[int, ...]) -> Region:
        """Where the test rejects (0), does not decide (1) or accepts (2)."""
        cuts = self.solution.rejected, self.solution.unaccepted
        if self.law_of_b is not self.own:
            cuts = unstretched(self.own, cuts[0]), unstretched(self.own, cuts[1])
        edges = (None, *cuts, None)
        return self.own.region(edges[place], edges[place + 1], shape)


@np.errstate(all="ignore")
def solved(law_of_b: LawOfB, prior_odds10: Batch, loss_ratio: Batch) -> Solved:
    """The test at these designs, on a log scale of the statistic if its cuts need one."""
    weights = np.float64(prior_odds10), np.float64(loss_ratio)
    try:
        return Solved(law_of_b, law_of_b, _solve_critical(law_of_b.watched(), *weights), weights[0])
    except BeyondDoubles:
        found = _solve_critical(wider := stretched(law_of_b), *weights)
    if anywhere(np.isnan(found.r + found.a)):
        wider, found = law_of_b, _solve_critical(law_of_b, *weights)
    return Solved(law_of_b, wider, found, weights[0])
