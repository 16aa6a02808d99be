"""Backward laws as chains of moves, each of which gives an earlier value from a later one.

A move is a function of the later value and of one random variable, its noise, whose law is fixed.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy import special

from symcep.runtime import Floats

# The noise is cut off where this much lies beyond.
_TAIL = 1e-13
_NORMAL_REACH = -float(special.ndtri(_TAIL))
_Values = TypeVar("_Values", float, Floats)


class Move(ABC):
    """One link of a chain."""

    @property
    def smoothing(self) -> float:
        """The order that it adds to a singularity of a function that it averages."""
        return np.inf

    @property
    @abstractmethod
    def range(self) -> tuple[float, float]:
        """The least and the greatest noise."""

    @abstractmethod
    def log_density(self, noise: Floats) -> Floats:
        """That of the noise, up to a constant."""

    @abstractmethod
    def earlier(self, later: Floats, noise: Floats) -> Floats:
        """The move itself."""

    @abstractmethod
    def later(self, earlier: _Values, noise: _Values) -> _Values:
        """Its inverse, which increases with the earlier value."""

    @abstractmethod
    def noises(self, later: Floats, earlier: Floats) -> list[Floats]:
        """Every noise that links two values, with NaN for one that does not exist."""

    @property
    def own_kink(self) -> tuple[float, float]:
        """A distance from 0 at which the mean of a smooth function has a kink, and its order."""
        return 0, np.inf

    def fold(self, earlier: float) -> tuple[float, float] | None:
        """The extreme of `later` over the noise, if it has one, and the relative density there."""
        return None


@dataclass(frozen=True)
class Bridge(Move):
    """The Brownian bridge of a standardised sum: earlier = kept·later − lost·(a standard normal).

    Attributes:
        kept: The correlation of the two, and `lost` is √(1 − kept²).
    """

    kept: float
    lost: float

    @property
    def range(self) -> tuple[float, float]:
        return -_NORMAL_REACH, _NORMAL_REACH

    def log_density(self, noise: Floats) -> Floats:
        return -0.5 * noise * noise

    def earlier(self, later: Floats, noise: Floats) -> Floats:
        return self.kept * later - self.lost * noise

    def later(self, earlier: _Values, noise: _Values) -> _Values:
        return (earlier + self.lost * noise) / self.kept

    def noises(self, later: Floats, earlier: Floats) -> list[Floats]:
        return [self.kept / self.lost * later - earlier / self.lost]


@dataclass(frozen=True)
class Rotation(Move):
    """Taking `dropped` degrees of freedom out of a sum of squares V, which leaves `df`.

    They held the share sin²θ ~ Beta(dropped/2, df/2) of V. For a statistic z/√V this gives
    earlier = (kept·later − lost·sin θ)/cos θ, where `lost` is 0 unless the one degree of freedom
    that goes is the noise of z's bridge. The noise is tan(θ/2), in which all is algebraic.
    """

    kept: float
    lost: float
    df: float
    dropped: float

    @property
    def smoothing(self) -> float:
        return self.dropped / 2

    @property
    def own_kink(self) -> tuple[float, float]:
        # There the numerator and cos θ vanish together.
        return self.lost / self.kept, self.df

    @cached_property
    def range(self) -> tuple[float, float]:
        sine = special.betaincinv(self.dropped / 2, self.df / 2, _TAIL) ** 0.5
        cosine = special.betaincinv(self.df / 2, self.dropped / 2, _TAIL) ** 0.5
        low = float(sine / (1 + math.sqrt(1 - sine**2)))
        high = min(math.sqrt((1 - cosine) / (1 + cosine)), 1 - _TAIL)
        # The density is smooth in the noise at 0, and so the rule loses nothing by starting there.
        return -high if self.lost else low * (low > high / 20), high

    def log_density(self, noise: Floats) -> Floats:
        square = noise * noise
        # cos θ = (1 − h²)/(1 + h²), sin θ = 2h/(1 + h²) and dθ = 2 dh/(1 + h²).
        found: Floats = (1 - self.df - self.dropped) * np.log1p(square)
        found += (self.df - 1) * np.log1p(-square)
        return found if self.dropped == 1 else found + (self.dropped - 1) * np.log(noise)

    def earlier(self, later: Floats, noise: Floats) -> Floats:
        square = noise * noise
        return (self.kept * later * (1 + square) - 2 * self.lost * noise) / (1 - square)

    def later(self, earlier: _Values, noise: _Values) -> _Values:
        square = noise * noise
        return (earlier * (1 - square) + 2 * self.lost * noise) / (self.kept * (1 + square))

    def noises(self, later: Floats, earlier: Floats) -> list[Floats]:
        total, gap = self.kept * later + earlier, self.kept * later - earlier
        if not self.lost:
            return [np.sqrt(-gap / total)]
        root = self.lost + np.sqrt(self.lost**2 - total * gap)
        return [gap / root, root / total]

    def fold(self, earlier: float) -> tuple[float, float] | None:
        if not self.lost:
            return (earlier / self.kept, 1) if self.range[0] == 0 else None
        reach = math.hypot(earlier, self.lost)
        if self.lost > self.range[1] * (reach + abs(earlier)):
            return None
        return math.copysign(reach, earlier) / self.kept, abs(earlier / reach) ** (self.df - 1)
