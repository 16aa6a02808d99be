"""Tests that look at the data as it arrives: T1* on the law of the stopped B."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from symcep.analysis.theory import checks
from symcep.analysis.theory.modules import ModelLike
from symcep.analysis.theory.planning import MAX_N
from symcep.analysis.theory.power import PowerTarget
from symcep.analysis.theory.rules import Chances, DecisionCriterion, DecisionProbabilities
from symcep.analysis.theory.search import first_on_curve
from symcep.analysis.theory.size_path import SampleSizePath
from symcep.analysis.theory.stopping.continuous import SMALLEST_B
from symcep.analysis.theory.stopping.design import SequentialDesign
from symcep.analysis.theory.stopping.lattice import SMALLEST_ATOM, chances_below
from symcep.analysis.theory.stopping.monitoring import Monitor, Sampling, StudentMonitor
from symcep.analysis.theory.stopping.pairs import SimulatedPaths, trials
from symcep.analysis.theory.stopping.paths import reached_outcomes, stopped_paths
from symcep.analysis.theory.stopping.schedule import Schedule
from symcep.analysis.theory.stopping.trajectory import Trajectory, is_vector
from symcep.analysis.theory.study import Truth
from symcep.runtime import TIE, Floats

MOST_LOOKS = 10_000
_EARLY_LOOKS = 64


@dataclass(frozen=True, repr=False)
class SequentialTest(SequentialDesign):
    """A sequential design that can be run on observations."""

    _sampling: Sampling = field(default=Sampling(), compare=False)

    def monitor(self, popmean: float = 0, sigma: float | None = None) -> Monitor:
        """Start a study. For a z-test, each observation x enters as (x − popmean)/sigma.

        Without `sigma` those observations must be on the model's own scale, and measurements that
        plainly are not get refused. A t-test takes only `popmean`, the mean or the difference of
        means under H0.
        """
        scale = None if sigma is None else checks.positive("sigma", sigma)
        trajectory, popmean = self._schedule.trajectory, checks.finite("popmean", popmean)
        sampling = self._sampling._replace(groups=_groups(trajectory))
        if trajectory.family != "Student":
            return Monitor(self, sampling, popmean, scale)
        if scale is not None:
            raise ValueError("a t-test estimates the deviation, so it takes no sigma")
        return StudentMonitor(self, sampling, popmean, None)


def _groups(trajectory: Trajectory) -> int:
    """The number of samples, each of which must gain one observation for each unit of size."""
    sizes = trajectory.sizes
    if trajectory.family == "Student":
        for groups in (1, 2):
            if np.allclose(trajectory.df, groups * (sizes - 1), rtol=TIE, atol=0):
                return groups
    elif is_vector(trajectory.study):
        if (trials(trajectory) == sizes[:, None]).all():
            return 2
    else:
        growth = trajectory.information / trajectory.of_one.information
        if np.allclose(growth, sizes) or np.allclose(growth, 1):
            return 1
    raise ValueError(
        "a monitor takes one sample, or two of equal size, with one observation for each unit of "
        "the size; for unequal allocation, pass the stopped log B to `decide`"
    )


def sequential(
    model: ModelLike,
    /,
    *,
    max_n: int | None = None,
    stop_below: float = 0.1,
    stop_above: float = 10,
    every: int = 1,
    first: int | None = None,
    effect: float | Mapping[str, float] | None = None,
    power: float | None = None,
    level: float | None = None,
    size: str = "n",
    prior_odds10: float = 1,
    loss_ratio: float = 1,
    **design: Any,
) -> SequentialTest:
    """Design a test that stops once B ≤ `stop_below`, B ≥ `stop_above` or the size is `max_n`.

    Args:
        model: A test's name, such as "ttest_ind", or a model whose statistic is a running sum, a
            mean, a t or two binomial counts.
        stop_below: Below 1. With 0, the study never stops early for H1.
        stop_above: Above 1. With infinity, it never stops early for H0.
        every: The number of observations between looks.
        first: The size at the first look; else the least multiple of `every` that has a statistic.
        effect: A value of the tested parameter at which to give chances and the mean size too.
        power: End at the first look that gives this chance of rejecting, at `effect` or else under
            H1. `max_n` is then only a limit for the search.
        level: In that search, count only rejections with an error probability of at most this.
        size: The design parameter that counts observations.
        design: The test's own options, or the model's parameters, as for `plan`.
    """
    low, high = checks.number("stop_below", stop_below), checks.number("stop_above", stop_above)
    if not 0 <= low < 1 < high:
        raise ValueError(
            "the boundaries on B, the Bayes factor for H0, must satisfy 0 <= stop_below < 1 < "
            f"stop_above, but are {low:g} and {high:g}"
        )
    if max_n is None and power is None:
        raise ValueError("give max_n, or the power for which to find it")
    path, sampling = SampleSizePath.of(model, size, design), Sampling()
    if level is not None and (power is None or "level" in path.study.parameters):
        path, level = _with_level(path, level), None
    smallest = SMALLEST_ATOM if path.study.info.discrete else SMALLEST_B
    if 0 < low < smallest:
        raise ValueError(f"stop_below must be 0 or at least {smallest:g}, but is {low:g}")
    criterion = DecisionCriterion.checked(level, prior_odds10, loss_ratio)
    truth = path.study.checked_effect(effect)
    request = _Request(path, size, sampling, low, high, criterion, truth, truth)
    sizes = _looks(path, max_n, every, first)
    if power is None:
        return request.designed(sizes)
    return request.smallest(sizes, checks.probability("power", power))


def _with_level(path: SampleSizePath, level: float) -> SampleSizePath:
    """A model's own parameter `level` takes precedence over the option."""
    if "level" not in path.study.parameters:
        raise ValueError("level belongs to a search, so give the power as well")
    return replace(path, study=path.study.at(level=checks.number("level", level)))


def _looks(path: SampleSizePath, max_n: int | None, every: int, first: int | None) -> Floats:
    limit = MAX_N if max_n is None else checks.count("max_n", max_n)
    every = checks.count("every", every, limit)
    starts = [checks.count("first", first, limit)] if first is not None else []
    starts = starts or [*range(every, min(limit, _EARLY_LOOKS * every), every), limit]
    for start in starts:
        try:
            path.at(start).complete_design()
            break
        except ValueError as fault:
            if start == starts[-1]:
                # A fault that a large study shares is not the first look's.
                path.at(max(limit, _EARLY_LOOKS * start)).complete_design()
                raise ValueError(
                    f"a look at size {start} is too early for the statistic: {fault}"
                ) from None
    if max_n is None:
        limit = start + every * (MOST_LOOKS - 1)
    if (limit - start) / every + 1 > MOST_LOOKS:
        raise ValueError(f"a study can have at most {MOST_LOOKS:,} looks; raise `every`")
    return np.append(np.arange(start, limit, every, dtype=float), limit)


@dataclass(frozen=True)
class _Request:
    """All of a design but its looks.

    Attributes:
        effect: As the user gave it, and `truth` as the model takes it.
    """

    path: SampleSizePath
    size: str
    sampling: Sampling
    stop_below: float
    stop_above: float
    criterion: DecisionCriterion
    effect: Any
    truth: Truth | None

    @property
    def truths(self) -> list[Truth]:
        """The last is the one at which a search wants its power."""
        return ["H0", "H1"] if self.truth is None else ["H0", "H1", self.truth]

    def designed(self, sizes: Floats) -> SequentialTest:
        """The test with these looks."""
        schedule = Schedule(Trajectory.of(self.path, sizes), self.stop_below, self.stop_above)
        paths = stopped_paths(schedule, self.truths)
        solution = paths.solution(self.criterion)
        r, a = float(solution.r), float(solution.a)
        straddled = not np.isnan(solution.boundary_atom)
        chances = [
            Chances.of(paths.tail(place, r), paths.tail(place, a, upper=True))
            for place in range(len(self.truths))
        ]
        means = zip(("null", "alternative", "at_effect"), paths.mean_sizes.tolist(), strict=False)
        test = SequentialTest(
            self.path.study.info.name,
            schedule.trajectory.at(-1).whole_design(),
            stop_below=self.stop_below,
            stop_above=self.stop_above,
            max_n=int(sizes[-1]),
            prior_odds10=self.criterion.prior_odds10,
            loss_ratio=self.criterion.loss_ratio,
            effect=self.effect,
            r=r,
            a=a,
            u_star=float(solution.u_star),
            boundary_atom=float(solution.boundary_atom) if straddled else None,
            gamma=float(solution.gamma) if straddled else None,
            probabilities=DecisionProbabilities(chances[0], chances[1], [*chances, None][2]),
            expected_n=dict(means),
            bounded=isinstance(paths, SimulatedPaths) or None,
            _study=self.path.study,
            _size=self.size,
            _looks=tuple(sizes.tolist()),
            _path=self.path,
            _sampling=self.sampling,
        )
        vars(test).update(_schedule=schedule, _paths=paths)
        return test

    def smallest(self, sizes: Floats, power: float) -> SequentialTest:
        """The test that ends at the first of these looks to give the power."""
        target = PowerTarget(self.path, self.criterion, "reject", self.truths[-1], power)
        cut, place = self.criterion.cuts[0], len(self.truths) - 1
        designed = cache(lambda looks: self.designed(sizes[:looks]))
        reached: dict[int, float] = {}
        hopeless = sizes.size

        def chance(looks: int) -> float:
            nonlocal hopeless
            if looks > hopeless:
                return 0.0
            paths, r = designed(looks)._paths, designed(looks).r
            # No later look wins back a study that has stopped for H0.
            if self.stop_above > cut and paths.tail(place, self.stop_above, upper=True) > 1 - power:
                hopeless = looks
            return reached.setdefault(looks, paths.tail(place, min(r, cut)))

        looks = first_on_curve(chance, target.threshold, 1, sizes.size)
        if looks is None:
            early = f", as too many studies stop at B >= {self.stop_above:g}; raise stop_above"
            raise ValueError(
                f"no max_n up to {sizes[-1]:,.0f} gives power {power:g}; the best is about "
                f"{max(reached.values()):.3g}" + early * (hopeless < sizes.size)
            )
        if self.path.study.info.discrete and not designed(looks).bounded:
            # The power is a saw, and an earlier tooth may reach the target too.
            schedule = designed(looks)._schedule
            bounds = chances_below(schedule, reached_outcomes(schedule, self.truths), cut)[place]
            earlier = (np.flatnonzero(bounds >= power - 1e-9) + 1).tolist()
            looks = next((x for x in earlier if chance(x) >= target.threshold), looks)
        test = designed(looks)
        fixed_n = target.first(*self.path.limits(MAX_N))
        found = replace(test, power=reached[looks], level=self.criterion.level, fixed_n=fixed_n)
        vars(found).update(_schedule=test._schedule, _paths=test._paths)
        return found
