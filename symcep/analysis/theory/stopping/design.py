"""A sequential design: its stopping rule, and T1* on the law of the stopped B."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.theory import checks
from symcep.analysis.theory.decisions import Decisions, beyond_cuts, decision_names, reported_error
from symcep.analysis.theory.report import Report
from symcep.analysis.theory.rules import DecisionProbabilities
from symcep.analysis.theory.size_path import SampleSizePath
from symcep.analysis.theory.stopping.paths import Paths, stopped_paths
from symcep.analysis.theory.stopping.schedule import Schedule
from symcep.analysis.theory.stopping.trajectory import Trajectory
from symcep.analysis.theory.study import Effect
from symcep.runtime import Batch, Floats


@dataclass(frozen=True, repr=False)
class SequentialDesign(Report):
    """T1* on the Bayes factor at the time of stopping.

    Attributes:
        r: Reject if the stopped B is at most this. It is -inf if nothing rejects.
        a: Accept if it is at least this, which may be above `stop_above`; inf if nothing accepts.
        boundary_atom: For a discrete statistic, the undecided value of B that straddles `u_star`.
        gamma: The share of that atom which a randomised test would decide.
        design: The model's parameters at `max_n`, the prior's among them.
        prior: For a test on data, its prior in words.
        expected_n: The mean size at stopping, under "null", "alternative" and "at_effect".
        bounded: True if the law of the stopped B was simulated. The test then decides only where
            the exact one would, the chances of deciding are lower bounds, and sizes are estimates.
        level: The largest error probability at which the test decides, or None for any.
        power: After a search, the chance of rejecting that `max_n` gives.
        fixed_n: After a search, the size at which a study with one look has the wanted power.
    """

    model: str
    design: dict[str, float]
    prior: str | None
    stop_below: float
    stop_above: float
    max_n: int
    prior_odds10: float
    loss_ratio: float
    effect: Effect | None
    r: float
    a: float
    u_star: float
    boundary_atom: float | None
    gamma: float | None
    probabilities: DecisionProbabilities
    expected_n: dict[str, float]
    bounded: bool | None
    level: float | None
    power: float | None
    fixed_n: int | None
    _path: SampleSizePath = field(compare=False)
    _looks: tuple[float, ...]

    @property
    def looks(self) -> Floats:
        """The sizes at which B is compared with the boundaries."""
        return np.array(self._looks)

    # `sequential` fills these in, and a test that comes out of a pickle works them out again.
    @cached_property
    def _schedule(self) -> Schedule:
        return Schedule(Trajectory.of(self._path, self.looks), self.stop_below, self.stop_above)

    @cached_property
    def _paths(self) -> Paths:
        return stopped_paths(self._schedule, ["H0", "H1"])

    def cdf0(self, b: ArrayLike) -> Batch:
        """P0(the stopped B ≤ b), or a lower bound on it if the design is `bounded`."""
        return self._cdf(b, 0)

    def cdf1(self, b: ArrayLike) -> Batch:
        """P1(the stopped B ≤ b), likewise."""
        return self._cdf(b, 1)

    def _cdf(self, b: ArrayLike, hypothesis: int) -> Batch:
        def cdf(b: float) -> float:
            return self._paths.tail(hypothesis, checks.number("b", b))

        found: Batch = np.vectorize(cdf, [float])(b)[()]
        return found

    def decide(self, log_b01: Batch) -> tuple[Decisions, Batch]:
        """The decision and its error probability, for any array of stopped values of log B."""
        log_b01 = np.asarray(log_b01, dtype=float)
        rejected, accepted = beyond_cuts(log_b01, self.r, self.a, self._path.study.info.discrete)
        error = reported_error(log_b01, rejected, accepted, self.prior_odds10)
        return decision_names(rejected, accepted), error

    def _layout(self) -> dict[str, object]:
        content = self._content()
        del content["probabilities"]
        if self.bounded:
            content["bounded"] = "by simulation: u_star, reject and accept are lower bounds"
        rows = zip(self.probabilities.rows(), self.expected_n.values(), strict=True)
        fixed = {"fixed_n": content.pop("fixed_n")} if self.fixed_n else {}
        return content | {"expected_n": [{**row, "expected_n": n, **fixed} for row, n in rows]}
