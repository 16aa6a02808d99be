"""All that the test needs to know of B: its tails, its quantiles and its atoms."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from symcep.precise.arithmetic import INF, ZERO, Mpf
from symcep.precise.inputs import Exact
from symcep.precise.results import Estimate


@dataclass(frozen=True)
class Level:
    """A value b of B, with each atom on one side of it or the other.

    Attributes:
        exact: b itself, if it was given.
    """

    log: Mpf
    exact: Exact | None


class Tail(NamedTuple):
    """The probability under a hypothesis (0 or 1) that B is above a level, or at or below it."""

    hypothesis: int
    above: bool

    def __invert__(self) -> "Tail":
        return Tail(self.hypothesis, not self.above)


CDF0, CDF1, SF0, SF1 = Tail(0, False), Tail(1, False), Tail(0, True), Tail(1, True)


@dataclass(frozen=True)
class TailEquation:
    """An equation for a level: Σ ±log P(tail) + offset = 0, signed so as to rise with the level.

    Attributes:
        offset: Gives the constant at the precision in force.
        round_up: Which way to go if an atom steps over the solution.
    """

    tails: tuple[Tail, ...]
    offset: Callable[[], Mpf]
    round_up: bool

    @classmethod
    def quantile(cls, tail: Tail, log_chance: Callable[[], Mpf], round_up: bool) -> "TailEquation":
        """P(tail) is the given probability."""
        return cls((tail,), lambda: log_chance() if tail.above else -log_chance(), round_up)


OwnLevel = TypeVar("OwnLevel", bound=Level)
Outcome = TypeVar("Outcome")


class BayesFactorLaw(ABC, Generic[OwnLevel, Outcome]):
    """The law of B under both hypotheses, for the length of one attempt.

    Attributes:
        findings: What attempts have established about this design, for later ones to use.
        telling_bits: An accuracy that tells the hypotheses apart, however alike they are.
    """

    findings: dict[Hashable, int]
    telling_bits: int

    @abstractmethod
    def bayes_factor(self, outcome: Outcome) -> Estimate: ...

    @abstractmethod
    def level(self, b: Exact) -> OwnLevel:
        """The level of a given value of B. An atom at b is below it."""

    @abstractmethod
    def level_through(self, outcome: Outcome) -> OwnLevel:
        """The level of B at an outcome."""

    @abstractmethod
    def height(self, level: OwnLevel) -> Estimate:
        """The value of B at a level."""

    @abstractmethod
    def log_tail(self, tail: Tail, level: OwnLevel) -> Mpf: ...

    @abstractmethod
    def probability(self, hypothesis: int, low: OwnLevel | None, high: OwnLevel | None) -> Estimate:
        """That of B above one level and below another, exactly if that can be had."""

    @abstractmethod
    def solve(self, equation: TailEquation) -> OwnLevel: ...

    @abstractmethod
    def nearest(self, level: OwnLevel, above: bool) -> OwnLevel | None:
        """The value of B on one side of a level that is closest to it; None if there is none."""

    @abstractmethod
    def is_beyond(self, outcome: Outcome, level: OwnLevel, above: bool) -> bool:
        """Whether an outcome is on one side of a level. One with no mass, at it, is on both."""

    @abstractmethod
    def sign(self, left: Callable[[], Mpf], right: Callable[[], Mpf]) -> int:
        """The sign of the difference between two logarithms; 0 for a tie."""

    def residual(self, equation: TailEquation, level: OwnLevel) -> Mpf:
        terms = [(-1 if t.above else 1) * self.log_tail(t, level) for t in equation.tails]
        # Where the two laws share no outcome, both tails are 0, and so they balance.
        return ZERO if sorted(terms) == [-INF, INF] else sum(terms, equation.offset())
