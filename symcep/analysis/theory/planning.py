"""The size that a study needs for a decision with a small enough error to be likely."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from symcep.analysis.theory import checks, plots
from symcep.analysis.theory.modules import ModelLike
from symcep.analysis.theory.named_tests import path_of
from symcep.analysis.theory.power import PowerTarget, power_target
from symcep.analysis.theory.report import Report, cell
from symcep.analysis.theory.rules import DecisionCriterion, DecisionProbabilities
from symcep.analysis.theory.size_path import SampleSizePath
from symcep.analysis.theory.study import Effect, Truth

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

MAX_N = 10**9
_PLOTTED_SIZES, _PLOTTED_VECTOR_SIZES = 400, 30


@dataclass(frozen=True, repr=False)
class Plan(Report):
    """A planned study.

    Attributes:
        n: The smallest value of the parameter `size` at which the goal has probability `power`.
        design: The whole design at that size.
    """

    model: str
    goal: str
    effect: Effect | None
    level: float
    power: float
    size: str
    n: int
    design: dict[str, Any]
    _path: SampleSizePath = field(compare=False)
    _criterion: DecisionCriterion
    _sizes: tuple[int, int]

    def __getstate__(self) -> dict[str, object]:
        # The user's functions of the size may not run where the pickle is opened.
        if any(self._path.tied.values()):
            with suppress(ValueError):
                self._content()
        return super().__getstate__()

    @property
    def _target(self) -> PowerTarget:
        return power_target(self._path, self._criterion, self.goal, self.effect, self.power)

    @cached_property
    def probability(self) -> float:
        """The probability of the goal at `n`."""
        return max(float(self._target.chance(self.n)), self.power)  # A tie may round to less.

    @cached_property
    def probabilities(self) -> DecisionProbabilities:
        """The chance of each decision at `n`. An error above `level` counts as no decision."""
        return self.at(self.n)

    @cached_property
    def stable_n(self) -> int | None:
        """For a discrete statistic, the size from which no tooth of the saw falls below `power`."""
        if not self._path.study.info.discrete or self.simulated:
            return None
        return self._target.stable(self.n, self._sizes[1])

    @cached_property
    def simulated(self) -> bool:
        """Whether the law of B at `n` is only bounded, so that the probabilities are estimates."""
        return self._path.study.is_vector and bool(self._path.at(self.n).critical().bounded)

    def at(self, sizes: ArrayLike) -> DecisionProbabilities:
        """The same as `probabilities`, at other sizes."""
        study = self._path.at(sizes)
        return self._criterion.probabilities(study, self.effect)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the chance of each decision against the size, under the truth planned for."""
        first, largest = self._sizes
        target, last = self._target, min(max(2 * self.n, first + 10), largest)
        count = _PLOTTED_VECTOR_SIZES if self._path.study.is_vector else _PLOTTED_SIZES
        sizes = np.union1d(np.linspace(first, last, count).round(), [self.n])
        found = self.at(sizes)
        truths = {"H0": found.null, "H1": found.alternative}
        chances = truths[target.truth] if isinstance(target.truth, str) else found.at_effect
        assert chances is not None
        title = f"{self.model}: decisions with error at most {self.level:g}"
        goal = plots.Goal(self.size, self.n, self.probability, self.power, _in_words(target.truth))
        return plots.plan(sizes, vars(chances).values(), goal, title, ax)

    def _content(self) -> dict[str, object]:
        content = super()._content() | self._path.described(self.n)
        content["probability"] = self.probability
        if self.stable_n is not None:
            content["stable_n"] = self.stable_n
        if self.simulated:
            content["simulated"] = True
        if self._path.study.is_vector and self._path.study.info.null_averaged:
            content["null"] = "averaged over the prior under H0"
        return content | {"probabilities": self.probabilities}

    def _layout(self) -> dict[str, object]:
        return self._content() | {"probabilities": self.probabilities.rows()}


def _in_words(truth: Truth) -> str:
    return f"under {truth}" if isinstance(truth, str) else f"at effect {cell(truth)}"


def plan(
    model: ModelLike,
    /,
    *,
    goal: Literal["reject", "accept"] = "reject",
    effect: ArrayLike | Effect | None = None,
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
        model: The name of a test on data, such as "ttest_ind", whose n is per group; or a catalogue
            name, a generated module or its path, or a `Derivation`.
        goal: "reject" plans at `effect`, or under H1 if there is none; "accept" plans under H0.
        effect: The test's own effect size, or a value of the model's tested parameter. For a vector
            statistic, the parameters of the data's law, in their declared order or by name.
        power: The probability wanted for that decision.
        size: The design parameter that is searched, over whole numbers up to `max_n`.
        design: The test's own keywords, or the model's other parameters. A function, such as
            `df2=lambda n: n - 3`, follows the size.
    """
    if goal not in ("reject", "accept"):
        raise ValueError(f"goal must be 'reject' or 'accept', but is {goal!r}")
    level, power = checks.probability("level", level), checks.probability("power", power)
    path = path_of(model, size, design)
    effect = path.study.checked_effect(effect)
    criterion = DecisionCriterion.checked(level, prior_odds10, loss_ratio)
    target = power_target(path, criterion, goal, effect, power)

    smallest, largest = path.limits(checks.count("max_n", max_n))
    n = target.first(smallest, largest)
    if n is None:
        best = np.max(target.chance(np.geomspace(smallest, largest, 24).round()))
        uneven = criterion.prior_odds10 != 1
        hint = ", as uneven prior odds leave much undecided" if uneven else ""
        raise ValueError(
            f"no {size} up to {largest:,} gives probability {power:g} to {goal} with an "
            f"error of at most {level:g} {_in_words(target.truth)}; the best is about {best:.3g}"
            + hint
        )
    whole = path.at(n).whole_design()
    return Plan(
        path.title, goal, effect, level, power, size, n, whole, path, criterion, (smallest, largest)
    )
