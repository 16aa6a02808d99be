"""Bounds on the law of B, from a seeded simulation, where it is too large to be had exactly.

The true c.d.f. of B lies between two others. The one rule gives r from the upper c.d.f.s and a from
the lower, so r is at most the true r and a at least the true a. Narrower regions of rejection and
acceptance keep the error probabilities exact.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from symcep.runtime.arrays import Batch, Floats, Indices
from symcep.runtime.batches import INF, NAN, blocks_of
from symcep.runtime.formulas.evaluation import INTEGRAL_WORK, AccuracyError
from symcep.runtime.law_of_b.atoms import ListedLaw
from symcep.runtime.law_of_b.interface import LevelSet, tie_width
from symcep.runtime.law_of_b.rule import Solution, solve_critical
from symcep.runtime.vectors.description import Draw, Term
from symcep.runtime.vectors.layout import Design
from symcep.runtime.vectors.terms import accurate_sum, quick_sum, work_of

# The chance, over all seeds, that any bound at a design is wrong.
_FAILURE = 1e-9
_SEED = 1997
_CELLS_DRAWN, _CELLS_AT_ONCE = 2**21, 2**16
_FEWEST_DRAWS, _MOST_DRAWS = 2**11, 2**18
# Nanoseconds to draw one cell, and one value by rejection sampling.
_CELL_WORK, _REJECTION_WORK = 100, 10_000
_RANKS = 2048
# An error in log B that would widen the bounds, as it does with billions of trials.
_COARSE = 0.25


def simulated_levels(
    design: Design,
    log_b01: Sequence[Term],
    draw: Callable[[int, np.random.Generator], Floats],
    laws: Sequence[Draw],
) -> tuple[Floats, Floats]:
    """log B for as many draws as take a moment, the same on every call, and its rounding."""
    by_rejection = sum(law.family in ("density", "probability") for law in laws)
    work = design.cells + (work_of(log_b01) + by_rejection * _REJECTION_WORK) // _CELL_WORK
    count = min(max(_CELLS_DRAWN // work, _FEWEST_DRAWS), _MOST_DRAWS)
    rng, levels, errors = np.random.default_rng(_SEED), np.empty(count), np.empty(count)
    for rows in blocks_of(count, 1 + _CELLS_AT_ONCE // design.cells):
        values = design.named(draw(rows.stop - rows.start, rng))
        levels[rows], errors[rows] = quick_sum(log_b01, values)
        if errors[rows].min() > _COARSE and work_of(log_b01) < INTEGRAL_WORK:
            levels[rows], errors[rows] = accurate_sum(log_b01, values), 0
    return levels, errors


class SimulatedLaw(NamedTuple):
    """Draws of log B under one law, by their order statistics at `_ranks`.

    Attributes:
        lowered: With `raised`, those of the draws moved by more than their rounding.
    """

    draws: int
    lowered: Floats
    raised: Floats

    @classmethod
    def of(cls, levels: Floats, rounding: Batch = 0.0) -> "SimulatedLaw":
        """From independent draws of log B, each right to within `rounding`."""
        doubt = np.where(np.isfinite(levels), rounding + 2 * tie_width(levels), 0.0)
        # A draw that overflowed may have any B.
        lowered, raised = np.sort([np.fmax(levels - doubt, -INF), np.fmin(levels + doubt, INF)])
        ranks = _ranks(count := len(levels))
        return cls(count, lowered[count - ranks[::-1]], raised[ranks - 1])

    def least_below(self, level: Batch) -> Floats:
        """A lower bound on P(log B ≤ level)."""
        return _least_shares(self.draws)[self.raised.searchsorted(level, "right")]

    def least_above(self, level: Batch) -> Floats:
        """A lower bound on P(log B > level)."""
        return _least_shares(self.draws)[::-1][self.lowered.searchsorted(level, "right")]


@lru_cache(8)
def _ranks(count: int) -> Indices:
    """Evenly spaced on the arcsine scale, on which a share has the same variance everywhere."""
    shares = np.sin(np.linspace(0, np.pi / 2, _RANKS)) ** 2
    return np.unique(np.rint(1 + (count - 1) * shares).astype(np.intp))


@lru_cache(8)
def _least_shares(count: int) -> Floats:
    """0, and then the least probability up to the draw of each rank, which is a beta quantile.

    Bonferroni's inequality shares out the failure among the ranks, two sides and two hypotheses.
    """
    ranks = _ranks(count)
    return np.append(0, special.betaincinv(ranks, count + 1 - ranks, _FAILURE / (4 * len(ranks))))


class BoundedLaw(NamedTuple):
    """The law of B as simulated under H0 and H1."""

    null: SimulatedLaw
    alternative: SimulatedLaw

    def cdf(self, hypothesis: int, level: Batch) -> tuple[Floats, Floats]:
        """Bounds on P(log B ≤ level). Markov's inequality holds for B under H1, 1/B under H0."""
        lower, upper = self[hypothesis].least_below(level), 1 - self[hypothesis].least_above(level)
        if hypothesis:
            return np.maximum(lower, -np.expm1(-level)), upper
        return lower, np.minimum(upper, np.exp(level))

    @np.errstate(all="ignore")
    def solved(self, prior_odds10: float, loss_ratio: float) -> "Bounded":
        kappa = prior_odds10 * loss_ratio
        cut = np.log(prior_odds10) + np.log(loss_ratio)
        levels = np.unique(
            np.r_[
                cut,
                self.null.raised,
                self.alternative.lowered,
                self.null.lowered,
                self.alternative.raised,
            ]
        )
        levels = levels[
            np.isfinite(levels) & ((levels == cut) | (abs(levels - cut) > 4 * tie_width(cut)))
        ]
        bounds = np.array([self.cdf(hypothesis, levels) for hypothesis in (0, 1)])
        lower, upper = (
            ListedLaw(np.r_[levels, INF], *np.diff(bounds[:, side], prepend=0, append=1))
            for side in (0, 1)
        )
        accepting, rejecting = (solve_critical(x, prior_odds10, loss_ratio) for x in (lower, upper))
        # Between two of the levels, only the outer one is known to decide.
        low = np.fmax(
            upper.highest_within(rejecting.rejected), self._surely_rejected(prior_odds10, kappa)
        )
        high = np.fmax(lower.highest_within(accepting.unaccepted), cut)
        solution = Solution(
            r=np.nan_to_num(np.exp(low), nan=-INF, posinf=INF),
            a=np.exp(high),
            reject_level=low + tie_width(low),
            accept_level=np.nextafter(high + tie_width(high), INF) if high < INF else NAN,
            rejected=LevelSet(np.fmax(low, -INF)),
            unaccepted=LevelSet(high),
            log_odds=special.logit(
                min(prior_odds10 * self.cdf(1, cut)[0], 1 - self.cdf(0, cut)[1])
            ),
        )
        return Bounded(self, solution)

    def _surely_rejected(self, prior_odds10: float, kappa: float) -> float:
        """A level that rejects even where the hypotheses are too far apart for the draws to meet.

        As dF0 = b·dF1, the rule's ρ·F1(b) + F0(κ) is at most max(ρ, κ)·F1(κ) + F0(b). So if ρ and κ
        are at most 1, b rejects where F0(b) ≤ P1(B > κ), which is at least P0(κ < B ≤ t)/t.
        """
        if max(prior_odds10, kappa) > 1:
            return NAN
        cut, levels = np.log(kappa), self.null.raised
        between = self.null.least_below(levels) - self.cdf(0, cut)[1]
        found = np.log(between[between > 0]) - levels[between > 0]
        return min(self._level_with_null_mass(found.max()), cut) if found.size else NAN

    def _level_with_null_mass(self, log_mass: float) -> float:
        """A log b at which F0(b) is at most this mass, by F0(b) ≤ ∫ P1(B > t) dt from 0 to b."""
        knots = np.r_[-INF, self.alternative.raised]
        log_above = np.log1p(-self.alternative.least_below(knots))
        log_widths = knots[1:] + np.log(-np.expm1(knots[:-1] - knots[1:]))
        log_parts = np.nan_to_num(log_above[:-1] + log_widths, nan=-INF, posinf=INF, neginf=-INF)
        log_integrals = np.logaddexp.accumulate(np.r_[-INF, log_parts])
        last = log_integrals.searchsorted(log_mass) - 1
        log_rest = log_mass + np.log(-np.expm1(log_integrals[last] - log_mass))
        return float(np.logaddexp(knots[last], log_rest - log_above[last]))


class Bounded(NamedTuple):
    """A test whose r and a are bounds, in the place of a `Solved`."""

    law: BoundedLaw
    solution: Solution

    def c(self) -> Batch:
        raise AccuracyError("c is not known where the law of B is only bounded")

    @np.errstate(all="ignore")
    def undecided(self, hypothesis: int) -> Batch:
        """An upper bound on the probability of no decision."""
        upper = self.law.cdf(hypothesis, self.solution.unaccepted.level)[1]
        return upper - self.law.cdf(hypothesis, self.solution.rejected.level)[0]
