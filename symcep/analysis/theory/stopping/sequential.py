"""Tests that look at the data as it arrives: T1* on the law of the stopped B."""

import numpy as np

from symcep.analysis.theory import checks
from symcep.analysis.theory.modules import ModelLike
from symcep.analysis.theory.rules import Chances, DecisionCriterion, DecisionProbabilities
from symcep.analysis.theory.stopping.design import SequentialDesign, stopped_law, tail
from symcep.analysis.theory.stopping.monitoring import Monitor
from symcep.analysis.theory.stopping.schedule import Schedule
from symcep.analysis.theory.stopping.steps import SMALLEST_ATOM, SMALLEST_B, RandomWalk
from symcep.analysis.theory.study import Study, Truth
from symcep.runtime import Floats, LawOfB, Solution, solve_critical

MOST_LOOKS = 10_000
# The stopped law has an absolute accuracy, so a smaller u* cannot place r and a.
_SMALLEST_U = 1e-10


class SequentialTest(SequentialDesign):
    """A sequential design that can be run on observations."""

    def monitor(self, popmean: float = 0, sigma: float | None = None) -> Monitor:
        """Start a study. Each observation x enters as (x − popmean)/sigma.

        Without `sigma` the observations must be on the model's own scale, and measurements that
        plainly are not get refused.
        """
        scale = None if sigma is None else checks.positive("sigma", sigma)
        return Monitor(self, checks.finite("popmean", popmean), scale)


def sequential(
    model: ModelLike,
    /,
    *,
    max_n: int,
    stop_below: float = 0.1,
    stop_above: float = 10,
    every: int = 1,
    first: int | None = None,
    effect: float | None = None,
    size: str = "n",
    prior_odds10: float = 1,
    loss_ratio: float = 1,
    **design: float,
) -> SequentialTest:
    """Design a test that stops once B ≤ `stop_below`, B ≥ `stop_above` or the size is `max_n`.

    Args:
        model: A model whose statistic is a running sum or mean, such as a z-test or a count.
        stop_below: Below 1. With 0, the study never stops early for H1.
        stop_above: Above 1. With infinity, it never stops early for H0.
        every: The number of observations between looks.
        first: The size at the first look; `every` unless given.
        effect: A value of the tested parameter at which to give chances and the mean size too.
        size: The design parameter that counts observations.
    """
    low, high = checks.number("stop_below", stop_below), checks.number("stop_above", stop_above)
    if not 0 <= low < 1 < high:
        raise ValueError(
            "the boundaries on B, the Bayes factor for H0, must satisfy 0 <= stop_below < 1 < "
            f"stop_above, but are {low:g} and {high:g}"
        )
    if 0 < low < SMALLEST_B:
        raise ValueError(f"stop_below must be 0 or at least {SMALLEST_B:g}, but is {low:g}")
    criterion = DecisionCriterion.checked(None, prior_odds10, loss_ratio)
    sizes = _looks(max_n, every, first)
    study = Study.single(model, design)
    effect = study.checked_effect(effect)
    schedule = Schedule(RandomWalk.of(study, size, sizes), sizes, low, high)
    law, means = stopped_law(schedule, "H0")
    solution = _placed(law, criterion)
    r, a = float(solution.r), float(solution.a)
    straddled = not np.isnan(solution.boundary_atom)

    laws: dict[Truth, tuple[LawOfB, int]] = {"H0": (law, 0), "H1": (law, 1)}
    if effect is not None:
        at_effect, mean = stopped_law(schedule, effect)
        laws[effect], means = (at_effect, 0), np.append(means, mean)

    def chances(truth: Truth) -> Chances:
        return Chances.of(tail(*laws[truth], r), tail(*laws[truth], a, upper=True))

    test = SequentialTest(
        study.info.name,
        schedule.walk.at(sizes[-1]).whole_design(),
        stop_below=low,
        stop_above=high,
        max_n=int(sizes[-1]),
        prior_odds10=criterion.prior_odds10,
        loss_ratio=criterion.loss_ratio,
        effect=effect,
        r=r,
        a=a,
        u_star=float(solution.u_star),
        boundary_atom=float(solution.boundary_atom) if straddled else None,
        gamma=float(solution.gamma) if straddled else None,
        probabilities=DecisionProbabilities.of(chances, effect),
        expected_n=dict(zip(("null", "alternative", "at_effect"), map(float, means), strict=False)),
        _study=study,
        _size=size,
        _looks=tuple(sizes.tolist()),
    )
    vars(test).update(_schedule=schedule, _law=law)
    return test


def _looks(max_n: int, every: int, first: int | None) -> Floats:
    max_n = checks.count("max_n", max_n)
    every = checks.count("every", every, max_n)
    first = every if first is None else checks.count("first", first, max_n)
    if (max_n - first) / every + 1 > MOST_LOOKS:
        raise ValueError(f"a study can have at most {MOST_LOOKS:,} looks; raise `every`")
    return np.append(np.arange(first, max_n, every, dtype=float), max_n)


def _placed(law: LawOfB, criterion: DecisionCriterion) -> Solution:
    """The test on the stopped law, as far as the accuracy of that law can place its cuts."""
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
