"""Tests that look at the data as it arrives: T1* on the law of the stopped B."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.theory import checks
from symcep.analysis.theory.modules import ModelLike, load
from symcep.analysis.theory.named_tests import PathOfTest, path_of
from symcep.analysis.theory.planning import MAX_N
from symcep.analysis.theory.power import PowerTarget, VectorPowerTarget
from symcep.analysis.theory.rules import Chances, DecisionCriterion, DecisionProbabilities
from symcep.analysis.theory.search import first_on_curve
from symcep.analysis.theory.size_path import SampleSizePath
from symcep.analysis.theory.stopping.continuous import SMALLEST_B
from symcep.analysis.theory.stopping.design import SequentialDesign
from symcep.analysis.theory.stopping.lattice import SMALLEST_ATOM, chances_below
from symcep.analysis.theory.stopping.monitoring import Monitor, StudentMonitor
from symcep.analysis.theory.stopping.pairs import SimulatedPaths
from symcep.analysis.theory.stopping.paths import Paths, reached_outcomes, stopped_paths
from symcep.analysis.theory.stopping.sampling import Sampling, is_sequential_test
from symcep.analysis.theory.stopping.schedule import Schedule
from symcep.analysis.theory.stopping.trajectory import Trajectory
from symcep.analysis.theory.study import Effect, Study, Truth
from symcep.runtime import Floats

MOST_LOOKS = 10_000
_EARLY_LOOKS, _MANY_LOOKS = 64, 1000


@dataclass(frozen=True, repr=False)
class SequentialTest(SequentialDesign):
    """A sequential design that can be run on observations."""

    _sampling: Sampling | None = field(compare=False)

    def monitor(self, popmean: float | None = None, sigma: float | None = None) -> Monitor:
        """Start a study. For a z-test, each observation x enters as (x − popmean)/sigma.

        Without `sigma` those observations must be on the model's own scale, and measurements that
        plainly are not get refused. A t-test takes only `popmean`, the mean or the difference of
        means under H0. Both may be given to `sequential` instead, with a test's name.
        """
        trajectory = self._schedule.trajectory
        sampling = self._sampling or Sampling.of_model(trajectory)
        if popmean is not None:
            sampling = sampling._replace(popmean=checks.finite("popmean", popmean))
        if sigma is not None:
            sampling = sampling._replace(sigma=checks.positive("sigma", sigma))
        if trajectory.family != "Student":
            return Monitor(self, sampling)
        if sigma is not None:
            raise ValueError("a t-test estimates the deviation, so it takes no sigma")
        return StudentMonitor(self, sampling)


def sequential(
    model: ModelLike,
    /,
    *,
    max_n: int | None = None,
    stop_below: float = 0.1,
    stop_above: float = 10,
    every: int = 1,
    first: int | None = None,
    effect: ArrayLike | Effect | None = None,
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
        effect: As for `plan`, an effect at which to give the chances and the mean size too.
        power: End at the first look that gives this chance of rejecting, at `effect` or else under
            H1. `max_n` is then only a limit for the search.
        level: Decide only with an error probability of at most this.
        size: The design parameter that counts observations.
        design: The test's own options, or the model's parameters, as for `plan`.
    """
    low, high = checks.number("stop_below", stop_below), checks.number("stop_above", stop_above)
    if not 0 <= low < 1 < high:
        raise ValueError(
            "the boundaries on B, the Bayes factor for H0, must satisfy 0 <= stop_below < 1 < "
            f"stop_above, but are {low:g} and {high:g}"
        )
    if not is_sequential_test(model):
        model = load(model)
        # A model's own parameter takes precedence over the option of that name.
        own = {x.name for x in model.INFO.parameters if f"{x.name}_" not in design}
        if "level" in own and level is not None:
            design["level"], level = level, None
        if "power" in own and power is not None:
            design["power"], power = power, None
    if max_n is None and power is None:
        raise ValueError("give max_n, or the power for which to find it")
    path = path_of(model, size, design)
    smallest = SMALLEST_ATOM if path.study.info.discrete else SMALLEST_B
    if 0 < low < smallest:
        raise ValueError(f"stop_below must be 0 or at least {smallest:g}, but is {low:g}")
    criterion = DecisionCriterion.checked(level, prior_odds10, loss_ratio)
    sizes = _looks(path, max_n, every, first)
    request = _Request(path, low, high, criterion, path.study.checked_effect(effect))
    if power is None:
        return request.designed(sizes)
    return request.smallest(sizes, checks.probability("power", power))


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


def _of_the_model(path: SampleSizePath, sizes: Floats) -> SampleSizePath:
    """The model's own path, where its sizes are n itself: it admits studies too small to test."""
    if not isinstance(path, PathOfTest):
        return path
    design: dict[str, Any] = dict(path.at(two := sizes[-1] + np.arange(2)).design)
    fixed = {name: x for name, x in design.items() if not np.ndim(x)}
    tied = [name for name in design if name not in fixed]
    if not all(np.array_equal(design[name], two) for name in tied):
        return path
    return SampleSizePath(Study(path.study.module, fixed), dict.fromkeys(tied))


@dataclass(frozen=True)
class _Request:
    """All of a design but its looks."""

    path: SampleSizePath
    stop_below: float
    stop_above: float
    criterion: DecisionCriterion
    effect: Effect | None

    def truths(self, size: float) -> list[Truth]:
        """As the model takes them. The last is the one at which a search wants its power."""
        if self.effect is None:
            return ["H0", "H1"]
        if isinstance(self.path, PathOfTest):
            return ["H0", "H1", self.path.at(size).parameter(self.effect)]
        return ["H0", "H1", self.effect]

    def designed(self, sizes: Floats) -> SequentialTest:
        """The test with these looks."""
        max_n, path, criterion = int(sizes[-1]), self.path, self.criterion
        trajectory, truths = Trajectory.of(_of_the_model(path, sizes), sizes), self.truths(max_n)
        schedule = Schedule(trajectory, self.stop_below, self.stop_above)
        paths = stopped_paths(schedule, truths)
        solution = paths.solution(criterion)
        r, a = float(solution.r), float(solution.a)
        if criterion.level is not None:
            r, a = min(r, criterion.cuts[0]), max(a, criterion.cuts[1])
        straddled = not np.isnan(solution.boundary_atom)
        chances = [
            Chances.of(paths.tail(place, r), paths.tail(place, a, upper=True))
            for place in range(len(truths))
        ]
        means = zip(("null", "alternative", "at_effect"), paths.mean_sizes.tolist(), strict=False)
        test = SequentialTest(
            path.title,
            trajectory.at(-1).whole_design(),
            prior=cast(str | None, path.described(max_n).get("prior")),
            stop_below=self.stop_below,
            stop_above=self.stop_above,
            max_n=max_n,
            prior_odds10=criterion.prior_odds10,
            loss_ratio=criterion.loss_ratio,
            effect=self.effect,
            r=r,
            a=a,
            u_star=float(solution.u_star),
            boundary_atom=float(solution.boundary_atom) if straddled else None,
            gamma=float(solution.gamma) if straddled else None,
            probabilities=DecisionProbabilities(chances[0], chances[1], [*chances, None][2]),
            expected_n=dict(means),
            bounded=isinstance(paths, SimulatedPaths) or None,
            level=criterion.level,
            power=None,
            fixed_n=None,
            _path=trajectory.path,
            _looks=tuple(sizes.tolist()),
            _sampling=Sampling.of_test(path, max_n) if isinstance(path, PathOfTest) else None,
        )
        vars(test).update(_schedule=schedule, _paths=paths)
        return test

    def smallest(self, sizes: Floats, power: float) -> SequentialTest:
        """The test that ends at the first of these looks to give the power."""
        kind = VectorPowerTarget if self.path.study.is_vector else PowerTarget
        truth: Truth = "H1" if self.effect is None else self.effect
        target = kind(self.path, self.criterion, "reject", truth, power)
        cut, truths = self.criterion.cuts[0], self.truths(sizes[0])
        place, hopeless = len(truths) - 1, sizes.size
        reached: dict[int, float] = {}
        designed = cache(lambda looks: self.designed(sizes[:looks]))

        def chance(looks: int) -> float:
            nonlocal hopeless
            # Where the longest design falls short, a hump just before it is not worth minutes.
            if looks > hopeless or (looks > _MANY_LOOKS and reached.get(sizes.size, 1) < power):
                return 0.0
            test = designed(looks)
            if self._stopped_unrejected(test._paths, place) > 1 - power:
                hopeless = looks
            reached[looks] = test._paths.tail(place, test.r)
            return reached[looks]

        looks = first_on_curve(chance, target.threshold, 1, sizes.size)
        if looks is None:
            # A search that was cut short has not seen the best power.
            cause = (
                ", as too many studies stop without rejecting; move the boundaries apart"
                if hopeless < sizes.size
                else f"; the best is about {max(reached.values()):.3g}"
            )
            raise ValueError(f"no max_n up to {sizes[-1]:,.0f} gives power {power:g}{cause}")
        if self.path.study.info.discrete and not designed(looks).bounded:
            # The power is a saw, and an earlier tooth may reach the target too.
            schedule = designed(looks)._schedule
            bounds = chances_below(schedule, reached_outcomes(schedule, truths), cut)[place]
            earlier = (np.flatnonzero(bounds >= power - 1e-9) + 1).tolist()
            looks = next((x for x in earlier if chance(x) >= target.threshold), looks)
        test, fixed_n = designed(looks), target.first(*self.path.limits(MAX_N))
        found = replace(test, power=reached[looks], fixed_n=fixed_n)
        vars(found).update(_schedule=test._schedule, _paths=test._paths)
        return found

    def _stopped_unrejected(self, paths: Paths, truth: int) -> float:
        """The chance of stopping at a boundary with a B that cannot reject, whatever `max_n` is."""
        cut = self.criterion.cuts[0]
        above = paths.tail(truth, self.stop_above, upper=True) if self.stop_above > cut else 0
        if isinstance(paths, SimulatedPaths) or cut >= self.stop_below:
            return above
        return above + paths.tail(truth, self.stop_below) - paths.tail(truth, cut)
