"""The law of B for one statistic: a level set has an end on each monotone piece."""

from collections.abc import Sequence
from dataclasses import dataclass

from gmpy2 import mpq

from symcep.precise.arithmetic import INF, ZERO, Interval, Mpf, Point, log, log_sum
from symcep.precise.inputs import brief
from symcep.precise.law.interface import BayesFactorLaw, Level, Tail
from symcep.precise.law.statistic import StatisticLaws
from symcep.precise.law.turns import find_pieces
from symcep.precise.precision import UnsettledError, current_attempt
from symcep.precise.results import Estimate


@dataclass(frozen=True)
class Partition(Level):
    """A level, and the division of the range into the outcomes below it and above it.

    Attributes:
        places: For each piece, the point that divides it; an end if it lies all on one side.
        outcome: An outcome at which B is b, if b was found among a discrete statistic's.
        blurred: Whether b was found and the places were not, since B is all but flat at one.
    """

    places: tuple[Point, ...]
    outcome: Point | None = None
    blurred: bool = False


class ScalarLaw(BayesFactorLaw[Partition, Point]):
    """What continuous and discrete statistics share."""

    def __init__(self, laws: StatisticLaws) -> None:
        self.laws, self.pieces = laws, find_pieces(laws)
        self.findings, self.telling_bits = laws.findings, laws.size.telling_bits

    def bayes_factor(self, outcome: Point) -> Estimate:
        return self.laws.exponential(self.laws.record.log_b01, outcome)

    def height(self, level: Partition) -> Estimate:
        if level.outcome is not None:
            return self.bayes_factor(level.outcome)
        return Estimate(level.log, exact=level.exact if type(level.exact) is mpq else None)

    def log_tail(self, tail: Tail, level: Partition) -> Mpf:
        intervals = self._between(*((level, None) if tail.above else (None, level)))
        return self._log_mass(tail.hypothesis, intervals)

    def probability(
        self, hypothesis: int, low: Partition | None, high: Partition | None
    ) -> Estimate:
        law = self.laws.marginals[hypothesis]
        if (exact := self.laws.exact_mass(law, self.outcomes(low, high))) is not None:
            return Estimate.of(exact)
        return Estimate(self._log_mass(hypothesis, self._between(low, high)))

    def outcomes(self, low: Partition | None, high: Partition | None) -> list[Interval]:
        """Those at which B is above one level and below another."""
        intervals, mirror = self._between(low, high), self.laws.mirror
        for level in filter(None, (low, high)):
            for piece, place in zip(self.pieces, level.places, strict=True):
                if piece.axis.holds(place) and any(a <= place <= b for a, b in piece.blind):
                    raise UnsettledError(
                        f"B is so nearly constant around {brief(place)} that its values there "
                        "cannot be put in order"
                    )
        if not self.laws.folded:
            return intervals
        return _join([(mirror(b), mirror(a)) for a, b in reversed(intervals)] + intervals)

    def extreme(self, highest: bool) -> Partition:
        """The level with no outcome above it, or none below it."""
        places = tuple(piece.high_end if highest else piece.low_end for piece in self.pieces)
        return Partition(INF if highest else -INF, None, places)

    def _between(self, low: Partition | None, high: Partition | None) -> list[Interval]:
        """`outcomes`, but for a symmetric law only those above its centre."""
        low, high = low or self.extreme(False), high or self.extreme(True)
        current_attempt().doubtful |= low.blurred or high.blurred
        pairs = zip(low.places, high.places, strict=True)
        return _join([(min(a, b), max(a, b)) for a, b in pairs if a != b])

    def _log_mass(self, hypothesis: int, intervals: Sequence[Interval]) -> Mpf:
        if intervals == [(self.pieces[0].lower, self.pieces[-1].upper)]:
            return ZERO
        law = self.laws.marginals[hypothesis]
        total = log_sum(self.laws.log_mass(law, part) for part in intervals)
        return total + log(2) if self.laws.folded else total


def _join(intervals: Sequence[Interval]) -> list[Interval]:
    joined: list[Interval] = []
    for start, stop in intervals:
        if joined and joined[-1][1] == start:
            start = joined.pop()[0]
        joined.append((start, stop))
    return joined
