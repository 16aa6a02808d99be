"""Tests that look at the data as it arrives: T1* on the law of the stopped B."""

import numpy as np

from symcep.analysis.theory import checks
from symcep.analysis.theory.modules import ModelLike
from symcep.analysis.theory.rules import Chances, DecisionCriterion, DecisionProbabilities
from symcep.analysis.theory.stopping.continuous import StoppedDistribution
from symcep.analysis.theory.stopping.design import SequentialDesign, stopped_law
from symcep.analysis.theory.stopping.lattice import Atoms
from symcep.analysis.theory.stopping.monitoring import Monitor
from symcep.analysis.theory.stopping.schedule import Schedule
from symcep.analysis.theory.stopping.steps import SMALLEST_ATOM, SMALLEST_B, RandomWalk
from symcep.analysis.theory.study import Study, Truth
from symcep.runtime import Floats, critical_of_atoms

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
    law = stopped_law(schedule, "H0")
    r, a, u_star, boundary_atom, gamma = _critical(law, criterion)

    laws: dict[Truth, tuple[Atoms | StoppedDistribution, int]] = {"H0": (law, 0), "H1": (law, 1)}
    if effect is not None:
        laws[effect] = (stopped_law(schedule, effect), 0)

    def chances(truth: Truth) -> Chances:
        law, row = laws[truth]
        reject = 0.0 if r < 0 else max(1 - float(law.above(r)[row]), 0.0)
        return Chances.of(reject, float(law.above(a, inclusive=True)[row]))

    means = [law.mean_size[row] for law, row in laws.values()]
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
        u_star=u_star,
        boundary_atom=boundary_atom,
        gamma=gamma,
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


def _critical(
    law: Atoms | StoppedDistribution, criterion: DecisionCriterion
) -> tuple[float, float, float, float | None, float | None]:
    """r, a, u*, and the boundary atom with its γ."""
    odds, kappa = criterion.prior_odds10, criterion.prior_odds10 * criterion.loss_ratio
    if isinstance(law, Atoms):
        null, alternative = law.masses
        test = critical_of_atoms(law.log_b01, null, alternative, odds, criterion.loss_ratio)
        if test.boundary_atom < SMALLEST_ATOM:
            raise _unplaced(SMALLEST_ATOM)
        atom, gamma = (None if np.isnan(x) else float(x) for x in (test.boundary_atom, test.gamma))
        return float(test.r), float(test.a), float(test.u_star), atom, gamma

    accepting, not_rejecting = map(float, law.above(kappa))
    rejecting = odds * (1 - not_rejecting)
    u_star = min(accepting, rejecting)
    if u_star < _SMALLEST_U:
        return -np.inf, np.inf, 0.0, None, None
    if abs(rejecting - accepting) < _SMALLEST_U / 10:
        return kappa, kappa, u_star, None, None
    if rejecting < accepting:
        return kappa, law.cut_with_above(u_star, 0, kappa, np.inf), u_star, None, None
    r = law.cut_with_above(1 - u_star / odds, 1, SMALLEST_B, kappa)
    if r < 2 * SMALLEST_B:
        raise _unplaced(SMALLEST_B)
    return r, kappa, u_star, None, None


def _unplaced(smallest: float) -> ValueError:
    return ValueError(
        f"rejecting would need B below {smallest:g}, too small to place; "
        "use a prior_odds10 and a loss_ratio nearer to 1"
    )
