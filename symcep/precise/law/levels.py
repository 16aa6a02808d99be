"""The law of B: its level sets, their probabilities, and the pairing that gives r and a."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gmpy2 import const_log2, log

from symcep.precise.arithmetic import (
    INF,
    ZERO,
    Real,
    accuracy,
    adjusted,
    current_attempt,
    log_sum,
    once_per_precision,
    real,
)
from symcep.precise.inputs import Exact, numeric
from symcep.precise.law.pieces import ROUGH_BITS, Piece
from symcep.precise.law.statistic import Interval, Laws
from symcep.precise.law.turns import find_pieces
from symcep.symbolic.record import LawFormulas

# Above this log probability, its complement is the one to compute.
_NEAR_ONE = -0.06


@dataclass(frozen=True)
class Level:
    """A value b of B, and the division of the range into the outcomes below it and above it.

    Attributes:
        places: For each piece, the point that divides it; an end if it lies all on one side.
        exact: b itself, if it was given.
        outcome: An outcome at which B is b, if b was found among a discrete statistic's.
        blurred: Whether b was found and the places were not, since B is all but flat at one.
    """

    log: Real
    places: tuple[Real, ...]
    exact: Exact = None
    outcome: Real = None
    blurred: bool = False

    def sharp_places(self) -> tuple[Real, ...]:
        """The places, for a result that depends on them."""
        current_attempt().doubtful |= self.blurred
        return self.places


@dataclass(frozen=True)
class Side:
    """The probability under a hypothesis (0 or 1) that B is above a level, or at or below it."""

    hypothesis: int
    above: bool

    def __invert__(self) -> "Side":
        return Side(self.hypothesis, not self.above)


CDF0, CDF1, SF0, SF1 = Side(0, False), Side(1, False), Side(0, True), Side(1, True)


@dataclass(frozen=True)
class Balance:
    """An equation for a level: Σ ±log P(side) + offset = 0, signed so as to rise with the level.

    Attributes:
        offset: Gives the constant at the precision in force.
        round_up: Which way to go if an atom steps over the solution.
    """

    sides: tuple[Side, ...]
    offset: Callable[[], Real]
    round_up: bool

    @classmethod
    def reaching(cls, side: Side, log_probability: Callable[[], Real], round_up: bool) -> "Balance":
        """P(side) is the given probability."""
        sign = 1 if side.above else -1
        return cls((side,), lambda: sign * log_probability(), round_up)


class LawOfB(ABC):
    """What continuous and discrete statistics share. An instance lasts for one attempt."""

    def __init__(self, laws: Laws) -> None:
        self.laws = laws
        self.pieces: Sequence[Piece] = find_pieces(laws)
        self.folded = laws.folded

    @abstractmethod
    def level(self, b: Exact) -> Level:
        """The level of a given value of B."""

    @abstractmethod
    def level_through(self, t: Real) -> Level:
        """The level of B at the statistic t."""

    @abstractmethod
    def locate(self, balance: Balance) -> Level:
        """The level that solves an equation."""

    @abstractmethod
    def nearest(self, level: Level, above: bool) -> Level | None:
        """The value of B on one side of a level that is closest to it; None if there is none."""

    @abstractmethod
    def sign(self, left: Callable[[], Real], right: Callable[[], Real]) -> int:
        """The sign of the difference between two logarithms; 0 for a tie."""

    def intervals(self, level: Level, above: bool) -> list[Interval]:
        """One side of a level, within the pieces."""
        ends = [piece.high_end if above else piece.low_end for piece in self.pieces]
        return between(level.sharp_places(), ends)

    def unfold(self, intervals: Sequence[Interval]) -> list[Interval]:
        """Intervals within the pieces, together with their mirror images if there is a centre."""
        if not self.folded:
            return list(intervals)
        twice = 2 * self.pieces[0].lower
        return _join([(twice - b, twice - a) for a, b in reversed(intervals)] + list(intervals))

    def log_chance(self, side: Side, level: Level) -> Real:
        law = self.laws.marginals[side.hypothesis]
        return self.log_mass(law, self.intervals(level, side.above))

    def log_mass(self, law: LawFormulas, intervals: Sequence[Interval]) -> Real:
        """The log probability of intervals within the pieces."""
        if intervals == [(self.pieces[0].lower, self.pieces[-1].upper)]:
            return ZERO
        if law not in self.laws.marginals:
            return log_sum(self.laws.log_mass(law, part) for part in self.unfold(intervals))
        total = log_sum(self.laws.log_mass(law, part) for part in intervals)
        return total + const_log2() if self.folded else total

    def imbalance(self, balance: Balance, level: Level) -> Real:
        terms = [(-1 if s.above else 1) * self.log_chance(s, level) for s in balance.sides]
        # Where the two laws share no outcome, both tails are 0, and so they balance.
        return ZERO if sorted(terms) == [-INF, INF] else sum(terms, real(balance.offset()))

    @once_per_precision
    def partner(self, level: Level, known: Side, odds: Exact = 1) -> Level:
        """Solve odds·F1(s) = 1 − F0(t) for t given s (`known` is CDF1), or for s given t (SF0)."""
        wanted, sign = (SF0, 1) if known == CDF1 else (CDF1, -1)
        round_up = wanted == SF0
        key = "complement", known, level.exact
        if odds == 1 and key not in self.laws.findings:
            with adjusted(min(ROUGH_BITS, accuracy())):
                self.laws.findings[key] = self.log_chance(~known, level) < _NEAR_ONE
        if odds == 1 and self.laws.findings[key]:
            known, wanted = ~known, ~wanted
        if current_attempt().tied:
            self.laws.findings.pop(key, None)

        def goal() -> Real:
            return self.log_chance(known, level) + sign * log(numeric(odds))

        return self.locate(Balance.reaching(wanted, goal, round_up))

    def extreme(self, highest: bool, log_value: Real = None) -> Level:
        """The level with no outcome above it, or none below it."""
        places = tuple(piece.high_end if highest else piece.low_end for piece in self.pieces)
        return Level((INF if highest else -INF) if log_value is None else log_value, places)


class Critical:
    """The test for given prior odds and threshold: it rejects below a level, and accepts above one.

    Attributes:
        order: The sign of odds·F1(κ) − (1 − F0(κ)). Where it is negative r is κ, and else a is.
    """

    def __init__(self, law: LawOfB, odds: Exact, kappa: Level) -> None:
        self.law, self.odds, self.kappa = law, odds, kappa
        # At even odds, F1 ≤ 1 − F0 is F0 ≤ 1 − F1, and these two cannot both be near 1.
        left, right = (CDF0, SF1) if odds == 1 else (CDF1, SF0)
        key = "order", odds, kappa.exact
        self.order: int = law.laws.findings.get(key) or law.sign(
            lambda: law.log_chance(left, kappa) + log(numeric(odds)),
            lambda: law.log_chance(right, kappa),
        )
        if accuracy() >= law.laws.size.telling_bits and not current_attempt().tied:
            law.laws.findings[key] = self.order

    @cached_property
    def rejecting(self) -> Level:
        return self.law.partner(self.kappa, SF0, self.odds) if self.order > 0 else self.kappa

    @cached_property
    def accepting(self) -> Level:
        return self.law.partner(self.kappa, CDF1, self.odds) if self.order < 0 else self.kappa


def between(first: Sequence[Real], second: Sequence[Real]) -> list[Interval]:
    """The intervals between two points of each piece."""
    return _join([(min(a, b), max(a, b)) for a, b in zip(first, second, strict=True) if a != b])


def _join(intervals: Sequence[Interval]) -> list[Interval]:
    joined: list[Interval] = []
    for start, stop in intervals:
        if joined and joined[-1][1] == start:
            start = joined.pop()[0]
        joined.append((start, stop))
    return joined
