"""A sequential design: its stopping rule, and T1* on the law of the stopped B."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.theory import checks
from symcep.analysis.theory.decisions import Decisions, beyond_cuts, decision_names, reported_error
from symcep.analysis.theory.report import Report
from symcep.analysis.theory.rules import DecisionProbabilities
from symcep.analysis.theory.stopping.continuous import StoppedDistribution, integrate_paths
from symcep.analysis.theory.stopping.lattice import Atoms, count_paths
from symcep.analysis.theory.stopping.schedule import Schedule
from symcep.analysis.theory.stopping.steps import SMALLEST_B, RandomWalk
from symcep.analysis.theory.study import Study, Truth
from symcep.runtime import Floats, Real


def stopped_law(schedule: Schedule, truth: Truth) -> Atoms | StoppedDistribution:
    """Follow every path under H0, which gives H1 too, or at an effect."""
    return (count_paths if schedule.walk.study.info.discrete else integrate_paths)(schedule, truth)


@dataclass(frozen=True, repr=False)
class SequentialDesign(Report):
    """T1* on the Bayes factor at the time of stopping.

    Attributes:
        r: Reject if the stopped B is at most this. It is -inf if nothing rejects.
        a: Accept if it is at least this, which may be above `stop_above`; inf if nothing accepts.
        boundary_atom: For a discrete statistic, the undecided value of B that straddles `u_star`.
        gamma: The share of that atom which a randomised test would decide.
        design: The model's parameters at `max_n`, the prior's among them.
        expected_n: The mean size at stopping, under "null", "alternative" and "at_effect".
    """

    model: str
    design: dict[str, float]
    stop_below: float
    stop_above: float
    max_n: int
    prior_odds10: float
    loss_ratio: float
    effect: float | None
    r: float
    a: float
    u_star: float
    boundary_atom: float | None
    gamma: float | None
    probabilities: DecisionProbabilities
    expected_n: dict[str, float]
    _study: Study = field(compare=False)
    _size: str
    _looks: tuple[float, ...]

    @property
    def looks(self) -> Floats:
        """The sizes at which B is compared with the boundaries."""
        return np.array(self._looks)

    # `sequential` fills these in, and a test that comes out of a pickle works them out again.
    @cached_property
    def _schedule(self) -> Schedule:
        walk = RandomWalk.of(self._study, self._size, self.looks)
        return Schedule(walk, self.looks, self.stop_below, self.stop_above)

    @cached_property
    def _law(self) -> Atoms | StoppedDistribution:
        return stopped_law(self._schedule, "H0")

    def cdf0(self, b: ArrayLike) -> Real:
        """P0(the stopped B ≤ b), to an absolute accuracy of about 1e-10."""
        return self._cdf(b, 0)

    def cdf1(self, b: ArrayLike) -> Real:
        """P1(the stopped B ≤ b), likewise."""
        return self._cdf(b, 1)

    def _cdf(self, b: ArrayLike, hypothesis: int) -> Real:
        def cdf(b: float) -> float:
            if isinstance(self._law, StoppedDistribution) and hypothesis and 0 < b < SMALLEST_B:
                raise ValueError(f"the stopped law under H1 is known only for b >= {SMALLEST_B:g}")
            return max(1 - float(self._law.above(checks.number("b", b))[hypothesis]), 0)

        return np.vectorize(cdf, [float])(b)[()]

    def decide(self, log_b01: Real) -> tuple[Decisions, Real]:
        """The decision and its error probability, for any array of stopped values of log B."""
        log_b01 = np.asarray(log_b01, dtype=float)
        rejected, accepted = beyond_cuts(log_b01, self.r, self.a, self._study.info.discrete)
        error = reported_error(log_b01, rejected, accepted, self.prior_odds10)
        return decision_names(rejected, accepted), error

    def _layout(self) -> dict[str, object]:
        content = self._content()
        del content["probabilities"]
        rows = zip(self.probabilities.rows(), self.expected_n.values(), strict=True)
        return content | {"expected_n": [{**row, "expected_n": mean} for row, mean in rows]}
