"""The size that a study needs for a decision with a small enough error to be likely."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from symcep.analysis.theory import checks, plots
from symcep.analysis.theory.report import Report
from symcep.analysis.theory.rules import DecisionProbabilities, Standard
from symcep.analysis.theory.search import first_in_scan, first_on_curve
from symcep.analysis.theory.study import ModelLike, Study, Truth
from symcep.runtime import Region
from symcep.runtime.extended import Real

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_N = 10**9
_SMALL_SIZES = 64
_PLOTTED_SIZES = 400


@dataclass(frozen=True)
class Growth:
    """A study as a function of its size. `tied` holds the parameters that follow the size."""

    study: Study
    tied: Mapping[str, Callable[[Any], Any]]

    @classmethod
    def of(cls, model: ModelLike, size: str, design: Mapping[str, Any]) -> Growth:
        """Sort the design into fixed values and functions of the size."""
        given = Study.of(model, design)
        tied = {name: value for name, value in given.design.items() if callable(value)}
        fixed = {name: value for name, value in given.design.items() if name not in tied}
        study = Study.single(given.module, fixed)
        if size not in tied and (size in study.parameters or not tied):
            study.require_free(size, "to use as the size")
            tied[size] = lambda n: n
        return cls(study, tied)

    def at(self, sizes: Real) -> Study:
        """The study at one size, or at an array of them."""
        sizes = np.asarray(sizes, dtype=float) if np.ndim(sizes) else float(sizes)
        return self.study.at(**{name: follow(sizes) for name, follow in self.tied.items()})

    def smallest(self, largest: int) -> int:
        """The first size at which the design is valid and B is not constant."""
        faults: list[ValueError] = []

        def valid(size: float) -> bool:
            try:
                return not self.at(size).degenerate()
            except ValueError as fault:
                faults.append(fault)
            except ZeroDivisionError:
                pass
            return False

        found = next(filter(valid, range(1, min(_SMALL_SIZES, largest) + 1)), None)
        found = found or first_on_curve(valid, 1, 1, largest)
        if found is None:
            raise faults[0] if faults else ValueError("B is 1 at every size, so there is no test")
        return found


@dataclass(frozen=True)
class _Target:
    growth: Growth
    standard: Standard
    goal: str
    truth: Truth
    power: float

    def chance(self, sizes: Real, *, widen: int = 0, by_level_alone: bool = False) -> Real:
        """The chance of the goal, with each end of its region moved out by `widen` outcomes."""
        study = self.growth.at(sizes)
        low, high = self.standard.cuts
        region = (
            study.region(low) if self.goal == "reject" else study.region_below(high).complement()
        )
        chance = self._widened(study, region, widen)
        if by_level_alone:
            return chance
        region = getattr(self.standard.test(study), self.goal)
        return np.minimum(chance, self._widened(study, region, widen))

    def _widened(self, study: Study, region: Region, widen: int) -> Real:
        chance = study.chance(region, self.truth)
        if not widen:
            return chance
        first, last = region.support
        moves = np.arange(1, widen + 1) if widen > 0 else -np.arange(-widen)
        outcomes = [
            np.where(end != limit, end + outwards * move, np.nan)
            for ends, outwards, limit in ((region.lower, -1, first), (region.upper, 1, last))
            for end in ends.T
            for move in moves
        ]
        masses = np.exp(study.log_likelihood(np.array(outcomes), self.truth))
        return chance + np.sign(widen) * np.nansum(masses, axis=0)

    def first(self, low: int, high: int) -> int | None:
        """The smallest size that reaches the power."""
        # The level alone gives an upper bound that needs no r or a, and is usually exact.
        start = self._first(low, high, by_level_alone=True)
        if start is None or self._level_binds(start):
            return start
        return self._first(start, high, by_level_alone=False)

    def _level_binds(self, size: int, margin: float = 1) -> bool:
        """Whether every B beyond the level's cut, or within a factor of it, leads to the goal."""
        standard, (low, high) = self.standard, self.standard.cuts
        test = self.growth.at(size).critical(
            prior_odds10=standard.prior_odds10, loss_ratio=standard.loss_ratio
        )
        return bool(test.r > low * margin if self.goal == "reject" else test.a * margin < high)

    def _first(self, low: int, high: int, *, by_level_alone: bool) -> int | None:
        chance = partial(self.chance, by_level_alone=by_level_alone)
        if not self.growth.study.info.discrete:
            at = cache(chance)
            # The very smallest design has the heaviest tails and costs the most. A chance of
            # rejecting does not fall to a tenth of its square in one step, so it may be skipped.
            hopeless = self.goal == "reject" and low < high and at(low + 1) < self.power**2 / 10
            return first_on_curve(at, self.power, low + int(hopeless), high)
        # Below the first size at which the widened region reaches the power, no tooth can.
        while low <= high:
            start = first_on_curve(
                partial(chance, widen=_tooth(by_level_alone)), self.power, low, high
            )
            if start is None:
                break
            stop = min(2 * start + _SMALL_SIZES, high)
            if found := first_in_scan(lambda sizes: chance(sizes) >= self.power, start, stop):
                return found
            low = stop + 1
        return None

    def stable(self, first: int, high: int) -> int | None:
        """The size after the last tooth of the saw that dips below the power."""
        for by_level_alone in (True, False):
            chance = partial(self.chance, by_level_alone=by_level_alone)
            narrowed = partial(chance, widen=-_tooth(by_level_alone))
            if (safe := first_on_curve(narrowed, self.power, first, high)) is None:
                return None
            # r and a drift slowly: if they are far from the cut at both ends, they are between.
            if self._level_binds(first, margin=2) and self._level_binds(safe, margin=2):
                break
        assert safe is not None
        dip = first_in_scan(lambda sizes: chance(sizes) < self.power, safe, first)
        return first if dip is None else dip + 1


def _tooth(by_level_alone: bool) -> int:
    """How many outcomes an end can be from its trend: one by rounding, one by the boundary atom."""
    return 1 if by_level_alone else 2


@dataclass(frozen=True, repr=False)
class Plan(Report):
    """A planned study.

    Attributes:
        n: The smallest value of the parameter `size` at which the goal has probability `power`.
        design: The whole design at that size.
    """

    model: str
    goal: str
    effect: float | None
    level: float
    power: float
    size: str
    n: int
    design: dict[str, float]
    _target: _Target
    _sizes: tuple[int, int]

    @cached_property
    def probability(self) -> float:
        """The probability of the goal at `n`."""
        return float(self._target.chance(self.n))

    @cached_property
    def probabilities(self) -> DecisionProbabilities:
        """The chance of each decision at `n`. An error above `level` counts as no decision."""
        return self.at(self.n)

    @cached_property
    def stable_n(self) -> int | None:
        """For a discrete statistic, the size from which no tooth of the saw falls below `power`."""
        if not self._target.growth.study.info.discrete:
            return None
        return self._target.stable(self.n, self._sizes[1])

    def at(self, sizes: Any) -> DecisionProbabilities:
        """The same as `probabilities`, at other sizes."""
        study = self._target.growth.at(sizes)
        return self._target.standard.probabilities(study, self.effect)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the chance of each decision against the size, under the truth planned for."""
        target, last = self._target, max(2 * self.n, self._sizes[0] + 10)
        sizes = np.union1d(np.linspace(self._sizes[0], last, _PLOTTED_SIZES).round(), [self.n])
        found = self.at(sizes)
        truths = {"H0": found.null, "H1": found.alternative}
        chances = truths[target.truth] if isinstance(target.truth, str) else found.at_effect
        assert chances is not None
        return plots.plan(self, sizes, chances, _in_words(target.truth), ax)

    def _content(self) -> dict[str, Any]:
        content = super()._content() | {"probability": self.probability}
        if self.stable_n is not None:
            content["stable_n"] = self.stable_n
        return content | {"probabilities": self.probabilities}

    def _layout(self) -> dict[str, Any]:
        return self._content() | {"probabilities": self.probabilities.rows()}


def _in_words(truth: Truth) -> str:
    return f"under {truth}" if isinstance(truth, str) else f"at effect {truth:g}"


def plan(
    model: ModelLike,
    /,
    *,
    goal: Literal["reject", "accept"] = "reject",
    effect: float | None = None,
    level: float = 0.05,
    power: float = 0.8,
    size: str = "n",
    max_n: int = MAX_N,
    prior_odds10: float = 1,
    loss_ratio: float = 1,
    **design: Any,
) -> Plan:
    """Find the smallest study that is likely to decide with an error of at most `level`.

    Args:
        model: A catalogue name, a generated module or its path, or a `Derivation`.
        goal: "reject" plans at `effect`, or under H1 if there is none; "accept" plans under H0.
        effect: A value of the tested parameter.
        power: The probability wanted for that decision.
        size: The design parameter that is searched, over whole numbers up to `max_n`.
        design: The other parameters. A function, such as `df2=lambda n: n - 3`, follows the size.
    """
    if goal not in ("reject", "accept"):
        raise ValueError(f"goal must be 'reject' or 'accept', but is {goal!r}")
    level, power = checks.probability("level", level), checks.probability("power", power)
    growth = Growth.of(model, size, design)
    effect = growth.study.checked_effect(effect)
    truth: Truth = "H0" if goal == "accept" else "H1" if effect is None else effect
    target = _Target(growth, Standard.checked(level, prior_odds10, loss_ratio), goal, truth, power)

    largest = checks.count("max_n", max_n)
    smallest = growth.smallest(largest)
    n = target.first(smallest, largest)
    if n is None:
        best = target.chance(np.geomspace(smallest, largest, 24).round()).max()
        raise ValueError(
            f"no {size} up to max_n={largest:,} gives probability {power:g} to {goal} with an "
            f"error of at most {level:g} {_in_words(truth)}; the best is about {best:.3g}"
        )
    whole = growth.at(n).whole_design()
    name = growth.study.info.name
    return Plan(name, goal, effect, level, power, size, n, whole, target, (smallest, largest))
