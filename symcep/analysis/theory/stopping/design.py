"""A sequential design: its stopping rule, and T1* on the law of the stopped B."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.theory import checks
from symcep.analysis.theory.decisions import Decisions, beyond_cuts, decision_names, reported_error
from symcep.analysis.theory.report import Report
from symcep.analysis.theory.rules import DecisionProbabilities
from symcep.analysis.theory.stopping.continuous import integrate_paths
from symcep.analysis.theory.stopping.lattice import count_paths
from symcep.analysis.theory.stopping.schedule import Schedule
from symcep.analysis.theory.stopping.steps import RandomWalk
from symcep.analysis.theory.study import Study, Truth
from symcep.runtime import Batch, Floats, LawOfB


def stopped_law(schedule: Schedule, truth: Truth) -> tuple[LawOfB, Floats]:
    """Follow every path under H0, which gives H1 too, or at an effect. Also give the mean sizes."""
    return (count_paths if schedule.walk.study.info.discrete else integrate_paths)(schedule, truth)


@np.errstate(divide="ignore", over="ignore")
def tail(law: LawOfB, hypothesis: int, b: float, *, upper: bool = False) -> float:
    """P(B ≤ b), or P(B ≥ b). No B meets a cut at -inf, or an upper one at inf."""
    if b < 0 or (upper and b == np.inf):
        return 0.0
    cut = law.level_set(np.log(b), strict=upper)
    log_p = law.log_between(hypothesis, *((cut, None) if upper else (None, cut)))
    return min(math.exp(cast(float, log_p)), 1.0)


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
    def _law(self) -> LawOfB:
        return stopped_law(self._schedule, "H0")[0]

    def cdf0(self, b: ArrayLike) -> Batch:
        """P0(the stopped B ≤ b), to an absolute accuracy of about 1e-10."""
        return self._cdf(b, 0)

    def cdf1(self, b: ArrayLike) -> Batch:
        """P1(the stopped B ≤ b), likewise."""
        return self._cdf(b, 1)

    def _cdf(self, b: ArrayLike, hypothesis: int) -> Batch:
        def cdf(b: float) -> float:
            return tail(self._law, hypothesis, checks.number("b", b))

        found: Batch = np.vectorize(cdf, [float])(b)[()]
        return found

    def decide(self, log_b01: Batch) -> tuple[Decisions, Batch]:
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
