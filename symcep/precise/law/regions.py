"""The test at one design, and its regions on the scale of the statistic."""

from collections.abc import Iterable
from functools import cached_property, lru_cache

from gmpy2 import mpq

from symcep.precise.arithmetic import Interval, Mpf, Point, ratio
from symcep.precise.inputs import Exact, read_number, symbolic
from symcep.precise.law.continuous import ContinuousLaw
from symcep.precise.law.discrete import DiscreteLaw
from symcep.precise.law.interface import CDF1
from symcep.precise.law.level_sets import Partition, ScalarLaw
from symcep.precise.law.posterior import PrecisePosterior
from symcep.precise.law.rule import DecisionRule
from symcep.precise.law.statistic import StatisticLaws
from symcep.precise.results import ABSENT, Estimate

# Kept from one attempt to the next, which starts from the quantiles that it found.
_posterior = lru_cache(maxsize=4)(PrecisePosterior)


class PreciseTest:
    """The test at one design, for the length of one attempt."""

    def __init__(self, laws: StatisticLaws, odds: Exact, loss_ratio: Exact) -> None:
        self.laws, self.odds, self.loss_ratio = laws, odds, loss_ratio

    @cached_property
    def law(self) -> ScalarLaw:
        return DiscreteLaw(self.laws) if self.laws.discrete else ContinuousLaw(self.laws)

    @cached_property
    def rule(self) -> DecisionRule[Partition, Point]:
        kappa = read_number("the threshold", symbolic(self.odds) * symbolic(self.loss_ratio))
        return DecisionRule(self.law, self.odds, kappa)

    def decided(self, accept: bool) -> list[Interval]:
        """The outcomes that reject, or those that accept."""
        level = self.rule.boundary(accept)
        return self.law.outcomes(level, None) if accept else self.law.outcomes(None, level)

    def support(self) -> Interval:
        """The least and the greatest value of the statistic."""
        return self._closed(self.laws.range())

    def region(self, which: object) -> list[Interval]:
        """The first and last outcomes of each interval that has a decision, or has B ≤ a number."""
        if which == "no decision":
            intervals = self.law.outcomes(self.rule.boundary(False), self.rule.boundary(True))
        elif which in ("reject", "accept"):
            intervals = self.decided(accept=which == "accept")
        else:
            intervals = self.law.outcomes(None, self.law.level(read_number("b", which)))
        return list(map(self._closed, intervals))

    def _closed(self, interval: Interval) -> Interval:
        return (interval[0] + 1, interval[1]) if self.laws.discrete else interval

    def region_probability(
        self, hypothesis: int | None, region: Iterable[tuple[float, float]]
    ) -> Estimate:
        """The probability of intervals that doubles bound, under H0, H1 or (None) the effect."""
        laws = self.laws
        law = laws.effect.law if hypothesis is None else laws.marginals[hypothesis]
        (lower, upper), (least, most) = laws.range(), map(float, self.support())

        def point(x: float, shift: int) -> Point:
            return int(x) + shift if laws.discrete else ratio(mpq(x))

        intervals = [
            (
                lower if first <= least else point(first, -1),
                upper if last >= most else point(last, 0),
            )
            for first, last in region
            if first <= last
        ]
        return laws.probability(law, intervals)

    def posterior(self, t: Exact) -> PrecisePosterior:
        return _posterior(self.laws, t)

    def log_prior(self) -> Mpf:
        """The log density of the prior under H1 at the effect."""
        return self.laws.constant(self.laws.effect.log_prior)

    def cut(self, intervals: list[Interval], last: bool) -> Estimate:
        """The greatest or the least end of a region that is not an end of the range."""
        pairs = (zip(self._closed(part), self.support(), strict=True) for part in intervals)
        ends = [end for pair in pairs for end, limit in pair if end != limit]
        return Estimate.of((max if last else min)(ends)) if ends else ABSENT

    def classical_beta(self, size: Exact) -> Estimate:
        accepted = self.law.outcomes(self.rule.classical(size), None)
        return self.laws.probability(self.laws.effect.law, accepted)

    def psi_prime(self, b: Exact) -> Estimate:
        assert isinstance(self.law, ContinuousLaw)
        return self.law.psi_prime(b, lambda level: self.rule.partner(level, CDF1))
