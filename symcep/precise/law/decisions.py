"""The test at one design: its thresholds, its regions and the chances that go with them."""

from collections.abc import Iterable
from functools import cached_property

from gmpy2 import log, mpq
from sympy import Expr

from symcep.precise.arithmetic import (
    INF,
    NAN,
    ZERO,
    Real,
    accuracy,
    compare,
    current_attempt,
    log_sum,
    real,
)
from symcep.precise.compiler.rationals import MOST_TERMS, exact_exponential
from symcep.precise.inputs import Exact, numeric, read_number, symbolic
from symcep.precise.law.continuous import ContinuousLaw
from symcep.precise.law.discrete import DiscreteLaw
from symcep.precise.law.levels import (
    CDF0,
    CDF1,
    SF0,
    SF1,
    Balance,
    Critical,
    LawOfB,
    Level,
    Side,
    between,
)
from symcep.precise.law.statistic import Interval, Laws
from symcep.precise.results import ABSENT, Estimate
from symcep.symbolic.record import LawFormulas


class Test:
    """The test at one design, for the length of one attempt."""

    def __init__(self, laws: Laws, odds: Exact, loss_ratio: Exact) -> None:
        self.laws, self.odds, self.loss_ratio = laws, odds, loss_ratio

    @cached_property
    def law(self) -> LawOfB:
        return DiscreteLaw(self.laws) if self.laws.discrete else ContinuousLaw(self.laws)

    @cached_property
    def kappa(self) -> Exact:
        """The Bayes rule's threshold for B."""
        return read_number("the threshold", symbolic(self.odds) * symbolic(self.loss_ratio))

    @cached_property
    def critical(self) -> Critical:
        return Critical(self.law, self.odds, self.law.level(self.kappa))

    def _fraction(self, formula: Expr, t: Real) -> Real:
        symbols = self.laws.record.statistic.symbol, *self.laws.symbols
        t = mpq(t) if self.laws.discrete else t
        return exact_exponential(formula, symbols, [t, *map(numeric, self.laws.design)])

    def exponential(self, formula: Expr, t: Real) -> Estimate:
        return Estimate(self.laws.at_or_limit(formula, t), exact=self._fraction(formula, t))

    def logarithm(self, formula: Expr, t: Real) -> Estimate:
        return Estimate.of(
            mpq(0) if self._fraction(formula, t) == 1 else self.laws.sharp(formula, t)
        )

    def probability(
        self, law: LawFormulas, intervals: list[Interval], folded: bool = True
    ) -> Estimate:
        """The probability of intervals within the pieces, or else of plain intervals."""
        whole = self.laws.range()
        spread = self.law.unfold(intervals) if folded else intervals
        if spread in ([], [whole]):
            return Estimate.of(mpq(len(spread)))
        if self.laws.discrete:
            ends = [whole[0], *(end for interval in spread for end in interval), whole[1]]
            rest = [pair for pair in zip(ends[::2], ends[1::2], strict=True) if pair[0] != pair[1]]
            if (total := self._exact_total(law, spread)) is not None:
                return Estimate.of(total)
            if (total := self._exact_total(law, rest)) is not None:
                return Estimate.of(1 - total)
        if folded:
            return Estimate(self.law.log_mass(law, intervals))
        return Estimate(log_sum(self.laws.log_mass(law, part) for part in intervals))

    def _exact_total(self, law: LawFormulas, intervals: list[Interval]) -> Real:
        if sum(stop - start for start, stop in intervals) > MOST_TERMS:
            return None
        total = mpq(0)
        for start, stop in intervals:
            for k in range(int(start) + 1, int(stop) + 1):
                if (term := self._fraction(law.log_density, k)) is None:
                    return None
                total += term
        return total

    def chance(self, side: Side, level: Level) -> Estimate:
        intervals = self.law.intervals(level, side.above)
        return self.probability(self.laws.marginals[side.hypothesis], intervals)

    def height(self, level: Level) -> Estimate:
        """The value of B at a level."""
        if level.outcome is not None:
            return self.exponential(self.laws.record.log_b01, level.outcome)
        return Estimate(level.log, exact=level.exact if type(level.exact) is mpq else None)

    def threshold(self, accept: bool) -> Estimate:
        """r or a. An absent r is −∞, and an absent a is ∞."""
        level = self.critical.accepting if accept else self.critical.rejecting
        nearest = self.law.nearest(level, above=accept)
        return Estimate(INF, 1 if accept else -1) if nearest is None else self.height(nearest)

    def decided(self, accept: bool) -> list[Interval]:
        """The outcomes that reject, or those that accept."""
        level = self.critical.accepting if accept else self.critical.rejecting
        return self.law.unfold(self.law.intervals(level, above=accept))

    def below(self, level: Level) -> list[Interval]:
        """The outcomes at which B is at most a level."""
        return self.law.unfold(self.law.intervals(level, above=False))

    def undecided(self) -> list[Interval]:
        critical = self.critical
        return between(critical.rejecting.sharp_places(), critical.accepting.sharp_places())

    def support(self) -> tuple[Real, Real]:
        """The least and the greatest value of the statistic."""
        lower, upper = self.laws.range()
        return lower + int(self.laws.discrete), upper

    def region(self, which: object) -> list[tuple[Real, Real]]:
        """The first and last outcomes of each interval that has a decision, or has B ≤ a number."""
        if which == "no decision":
            intervals = self.law.unfold(self.undecided())
        elif which in ("reject", "accept"):
            intervals = self.decided(accept=which == "accept")
        else:
            intervals = self.below(self.law.level(read_number("b", which)))
        return [(start + int(self.laws.discrete), stop) for start, stop in intervals]

    def region_probability(
        self, hypothesis: int | None, region: Iterable[tuple[float, float]]
    ) -> Estimate:
        """The probability of intervals that doubles bound, under H0, H1 or (None) the effect."""
        law = self.laws.effect.law if hypothesis is None else self.laws.marginals[hypothesis]
        (lower, upper), (least, most) = self.laws.range(), map(float, self.support())
        intervals = [
            (
                lower if first <= least else mpq(first) - int(self.laws.discrete),
                upper if last >= most else mpq(last),
            )
            for first, last in region
            if first <= last
        ]
        return self.probability(law, intervals, folded=False)

    def log_prior(self) -> Real:
        """The log density of the prior under H1 at the effect."""
        return real(self.laws.constant(self.laws.effect.log_prior))

    def cut(self, intervals: list[Interval], last: bool) -> Estimate:
        """The greatest or the least end of a region that is not an end of the range."""
        lower, upper = self.laws.range()
        step = int(self.laws.discrete)
        ends = [start + step for start, _ in intervals if start != lower]
        ends += [stop for _, stop in intervals if stop != upper]
        return Estimate.of((max if last else min)(ends)) if ends else ABSENT

    def quantile(self, side: Side, probability: Exact) -> Level:
        """The least b at which P(B ≤ b) reaches the probability, or P(B > b) falls to it."""
        if numeric(probability) > 0.5:
            side, probability = ~side, 1 - probability
        return self.law.locate(Balance.reaching(side, lambda: log(numeric(probability)), True))

    def classical(self, size: Exact) -> Level:
        """The level below which the classical test of at most this size rejects."""
        return self.law.locate(Balance.reaching(CDF0, lambda: log(numeric(size)), False))

    def classical_beta(self, size: Exact) -> Estimate:
        accepted = self.law.intervals(self.classical(size), above=True)
        return self.probability(self.laws.effect.law, accepted)

    def error_probability(self, t: Real) -> Estimate:
        """What the test reports at the statistic t; absent where it makes no decision."""
        log_b = self.laws.at_or_limit(self.laws.record.log_b01, t)
        log_odds = log_b - log(numeric(self.odds))
        for accept in (False, True):
            if self._decides(t, log_b, accept):
                b = self._fraction(self.laws.record.log_b01, t)
                if b is not None and type(self.odds) is mpq:
                    return Estimate.of((self.odds if accept else b) / (b + self.odds))
                return Estimate(-log_sum([ZERO, log_odds if accept else -log_odds]))
        return ABSENT

    def _decides(self, t: Real, log_b: Real, accept: bool) -> bool:
        if self.laws.discrete:
            return any(start < t <= stop for start, stop in self.decided(accept))
        level = self.critical.accepting if accept else self.critical.rejecting
        order = compare(log_b, level.log)
        if order:
            return (order > 0) == accept
        assert isinstance(self.law, ContinuousLaw)
        above = self.law.atom_is_above(level)
        return bool(self.decided(accept)) if above is None else above == accept

    def c(self) -> Estimate:
        if self.odds == 1:
            return self.height(self.law.locate(Balance((CDF0, SF1), lambda: ZERO, True)))
        balance = Balance((CDF1, SF0), lambda: log(numeric(self.odds)), True)
        return self.height(self.law.locate(balance))

    def psi(self, b: Exact, known: Side = CDF1) -> Estimate:
        return self.height(self.law.partner(self.law.level(b), known))

    def conditioning_statistic(self, b: Exact) -> Estimate:
        level = self.law.level(b)
        return self.height(min(level, self.law.partner(level, SF0), key=lambda x: x.log))

    def psi_prime(self, b: Exact) -> Estimate:
        law = self.law
        assert isinstance(law, ContinuousLaw)
        level = law.level(b)
        if not ((current_attempt().tied or not law.roots(level)) and law.touches(level)):
            log_steepness = law.log_psi_steepness(level)
            return Estimate(log_steepness, -1, mpq(0) if log_steepness == -INF else None)
        # A root may be born here, so the slope exists only if its limits from both sides agree.
        if 0 < numeric(b) < INF and law.atom_is_above(level) is None:
            shift = mpq(1, 2 ** (accuracy() // 3))
            sides = (mpq(numeric(b)) * (1 + s) for s in (-shift, shift))
            left, right = (law.log_psi_steepness(law.level(side)) for side in sides)
            if abs(left - right) < shift**0.5:
                return Estimate((left + right) / 2, -1)
        return Estimate(
            NAN, refusal="psi has a corner or a jump at this b, so it has no slope there"
        )

    def u_star(self) -> Estimate:
        if self.critical.order > 0:
            return self.chance(SF0, self.critical.kappa)
        chance = self.chance(CDF1, self.critical.kappa)
        exact = chance.exact is not None and type(self.odds) is mpq
        log_value = chance.log + log(numeric(self.odds))
        return Estimate(log_value, exact=chance.exact * self.odds if exact else None)
