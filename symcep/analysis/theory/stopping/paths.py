"""The stopped paths of any design, as far as a test needs them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from symcep.analysis.theory.rules import DecisionCriterion
from symcep.analysis.theory.stopping.continuous import SMALLEST_B, integrate_paths
from symcep.analysis.theory.stopping.lattice import (
    SMALLEST_ATOM,
    ListedPaths,
    Outcomes,
    reached_counts,
)
from symcep.analysis.theory.stopping.pairs import LatticeTooLarge, SimulatedPaths, reached_pairs
from symcep.analysis.theory.stopping.schedule import Schedule
from symcep.analysis.theory.stopping.trajectory import no_backward_law
from symcep.analysis.theory.study import Truth
from symcep.runtime import Floats, LawOfB, Solution, solve_critical

# The stopped law has an absolute accuracy, so a smaller u* cannot place r and a.
_SMALLEST_U = 1e-10
_LOST_MASS = 1e-9


@dataclass(frozen=True)
class ExactPaths:
    """For each truth, a law of B with the hypothesis that stands for it, and the mean size."""

    laws: Sequence[tuple[LawOfB, int]]
    mean_sizes: Floats

    @np.errstate(divide="ignore", over="ignore")
    def tail(self, truth: int, b: float, *, upper: bool = False) -> float:
        """P(B ≤ b), or P(B ≥ b). No B meets a cut at -inf, or an upper one at inf."""
        if b < 0 or (upper and b == np.inf):
            return 0.0
        law, hypothesis = self.laws[truth]
        cut = law.level_set(np.log(b), strict=upper)
        log_p = law.log_between(hypothesis, *((cut, None) if upper else (None, cut)))
        return min(math.exp(cast(float, log_p)), 1.0)

    def solution(self, criterion: DecisionCriterion) -> Solution:
        """The test on the stopped law, as far as the accuracy of that law can place its cuts."""
        law = self.laws[0][0]
        solution = solve_critical(law, criterion.prior_odds10, criterion.loss_ratio)
        if not law.discrete and solution.u_star < _SMALLEST_U:
            return solution._replace(r=-np.inf, a=np.inf, log_odds=-np.inf)
        smallest = SMALLEST_ATOM if law.discrete else SMALLEST_B
        if (solution.boundary_atom if law.discrete else solution.r / 2) < smallest:
            raise ValueError(
                f"rejecting would need B below {smallest:g}, too small to place; "
                "use a prior_odds10 and a loss_ratio nearer to 1"
            )
        return solution


Paths = ExactPaths | SimulatedPaths


def stopped_paths(schedule: Schedule, truths: Sequence[Truth]) -> Paths:
    """Follow the study under H0, under H1 and under any further truth."""
    study = schedule.trajectory.study
    if not study.info.discrete:
        law = integrate_paths(schedule, truths)
        return ExactPaths([(law, place) for place in range(len(truths))], law.mean_sizes)
    try:
        listed = ListedPaths(schedule, reached_outcomes(schedule, truths, stopped_only=True))
    except LatticeTooLarge:
        return SimulatedPaths(schedule, truths)
    if study.is_vector and not abs(listed.lost).max() < _LOST_MASS:
        raise no_backward_law(study)
    return ExactPaths(listed.laws, listed.mean_sizes)


def reached_outcomes(
    schedule: Schedule, truths: Sequence[Truth], *, stopped_only: bool = False
) -> Iterator[Outcomes]:
    """All that a discrete statistic can reach. A lattice may omit where the study goes on."""
    if schedule.trajectory.study.is_vector:
        return reached_pairs(schedule, truths, stopped_only)
    return reached_counts(schedule, truths)
