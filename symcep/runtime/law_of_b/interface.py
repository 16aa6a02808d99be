"""All that the test needs of a model: the tails, quantiles and atoms of B under each hypothesis.

A *level* is a value of log B. A probability is held as its log odds, which keep their relative
precision in both tails. A hypothesis is 0 or 1.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from symcep.runtime.arrays import Batch, Mask
from symcep.runtime.batches import INF, NAN, YES, apply_where, clamp, where
from symcep.runtime.extended import Number, absolute, nearest
from symcep.runtime.regions import Region
from symcep.runtime.roots import find_root

TIE = 1e-11
"""Levels this close, relative to max(1, |level|), are one atom. It serves for log odds too."""

# Without atoms, two probabilities are equal only if they differ by no more than rounding.
_ROUNDING_IN_TIES = 1e-2


def tie_width(level: Batch) -> Batch:
    """How far from `level` another may be and still tie with it."""
    return TIE * where(absolute(level) < INF, clamp(absolute(level), 1.0, INF), 0.0)


class LevelSet(NamedTuple):
    """The outcomes at which log B is at most `level`, or below it.

    Attributes:
        cuts: Where the set ends, in the terms of the law that made it. They may tell apart sets
            whose levels are equal in doubles.
    """

    level: Batch
    cuts: tuple[Number, ...] = ()

    def replaced_where(self, condition: Mask, other: "LevelSet") -> "LevelSet":
        pairs = zip(other.cuts, self.cuts, strict=True)
        cuts = tuple(where(condition, new, old) for new, old in pairs)
        return LevelSet(where(condition, other.level, self.level), cuts)


class LevelEquation(NamedTuple):
    """`function(law, level_set, *arguments) = 0`, for a function that grows with the set.

    Attributes:
        slack: An atom that leaves the function this little below 0 is taken to reach it.
    """

    function: Callable[..., Number]
    arguments: tuple[object, ...]
    slack: Batch = 0.0

    def residual(self, law: "LawOfB", level_set: LevelSet) -> Batch:
        return nearest(self.function(law, level_set, *self.arguments))


class LawOfB(ABC):
    """The law of B under H0 and H1, at one design or at a batch of them.

    A law with no atoms needs only `log_between`. A law gives NaN for what it cannot work out to
    full accuracy, which is then asked of its `refined` form.

    Attributes:
        has_atoms: Whether a single value of B may have positive probability.
        discrete: Whether there are only atoms.
    """

    has_atoms = discrete = False

    @abstractmethod
    def log_between(
        self, hypothesis: int, inner: LevelSet | None, outer: LevelSet | None
    ) -> Number:
        """The log probability of the set `outer` (None: all) less that of `inner` (None: none)."""

    def level_set(
        self, level: Batch, near: LevelSet | None = None, strict: bool = False
    ) -> LevelSet:
        """{log B ≤ level}, or {log B < level}. A search for it may start from `near`."""
        return LevelSet(level)

    def empty(self) -> LevelSet:
        return self.level_set(-INF, strict=True)

    def whole(self) -> LevelSet:
        return self.level_set(INF)

    def highest_within(self, level_set: LevelSet) -> Batch:
        """The supremum of log B on a level set, or NaN if that is empty."""
        return level_set.level

    def lowest_beyond(self, level_set: LevelSet) -> Batch:
        """The infimum of log B outside a level set, or NaN if nothing is outside."""
        return level_set.level

    def log_odds(self, hypothesis: int, level_set: LevelSet) -> Number:
        inside = self.log_between(hypothesis, None, level_set)
        return inside - self.log_between(hypothesis, level_set, None)

    def lowest(self, equation: LevelEquation, near: LevelSet | None = None) -> LevelSet:
        """The smallest level set at which the equation's function is at least 0."""
        start = 0.0 if near is None else where(absolute(near.level) < INF, near.level, 0.0)
        return self.level_set(find_root(_residual_at, -INF, INF, start, 1.0, (self, equation)))

    def quantile(self, hypothesis: int, log_odds: Number, near: LevelSet | None = None) -> LevelSet:
        """The smallest level set that has at least these log odds."""
        slack = self.odds_tolerance(log_odds) if self.has_atoms else 0.0
        equation = LevelEquation(_odds_above, (hypothesis, log_odds), slack)
        rough, found = nearest(log_odds), self.unknown()
        found = apply_where(rough == -INF, found, LawOfB._least_level, self)
        found = apply_where(rough == INF, found, LawOfB._greatest_level, self)
        return apply_where(absolute(rough) < INF, found, type(self).lowest, self, equation, near)

    def odds_tolerance(self, log_odds: Number) -> Batch:
        """How far other log odds may be from these, and yet be equal to them."""
        return tie_width(nearest(log_odds)) * (1 if self.has_atoms else _ROUNDING_IN_TIES)

    def resolves(self, level_set: LevelSet, log_odds: Number) -> Mask:
        """Whether F1 = 1 − F0, at these log odds and near this set, fixes a level accurately."""
        return YES

    def refined(self) -> Self | None:
        """The same law in a slower and more precise form, if it has one."""
        return None

    def region(
        self, inner: LevelSet | None, outer: LevelSet | None, shape: tuple[int, ...]
    ) -> Region:
        """The values of the statistic that `log_between` measures."""
        raise ValueError("this law of B has no regions")

    def unknown(self) -> LevelSet:
        """A level set of NaN."""
        return LevelSet(NAN, tuple(NAN for _ in self.whole().cuts))

    def _least_level(self) -> LevelSet:
        level = self.lowest_beyond(self.empty())
        return self.level_set(level) if self.has_atoms else self.empty()._replace(level=level)

    def _greatest_level(self) -> LevelSet:
        return self.whole()._replace(level=self.highest_within(self.whole()))


def _odds_above(law: LawOfB, level_set: LevelSet, hypothesis: int, goal: Number) -> Number:
    return law.log_odds(hypothesis, level_set) - goal


def _residual_at(level: Batch, law: LawOfB, equation: LevelEquation) -> Batch:
    return np.float64(equation.residual(law, law.level_set(level)))
