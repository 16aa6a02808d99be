"""The one rule for ψ, r, a, c and the decision (Berger, Boukai and Wang 1997, section 2.3).

With prior odds ρ and threshold κ, the test rejects below one level and accepts above another, such
that ρ·F1(r) = 1 − F0(a). An atom decides only if the whole of it can.
"""

from functools import cached_property
from typing import Generic

from gmpy2 import mpq

from symcep.precise.arithmetic import INF, ZERO, Mpf, log, log_sum
from symcep.precise.inputs import Exact, numeric
from symcep.precise.law.interface import (
    CDF0,
    CDF1,
    SF0,
    SF1,
    BayesFactorLaw,
    Outcome,
    OwnLevel,
    Tail,
    TailEquation,
)
from symcep.precise.precision import (
    ROUGH_BITS,
    accuracy,
    adjusted,
    current_attempt,
    once_per_precision,
)
from symcep.precise.results import ABSENT, Estimate

# Above this log probability, its complement is the one to compute.
_NEAR_ONE = -0.06


class DecisionRule(Generic[OwnLevel, Outcome]):
    """The test for given prior odds and threshold, on any law of B."""

    def __init__(self, law: BayesFactorLaw[OwnLevel, Outcome], odds: Exact, kappa: Exact) -> None:
        self.law, self.odds, self.kappa = law, odds, kappa

    def _log_odds(self) -> Mpf:
        return log(numeric(self.odds))

    @cached_property
    def _threshold(self) -> OwnLevel:
        return self.law.level(self.kappa)

    @cached_property
    def _order(self) -> int:
        """The sign of ρ·F1(κ) − (1 − F0(κ)). Where it is negative r is κ, and otherwise a is."""
        law, level, key = self.law, self._threshold, ("order", self.odds, self.kappa)
        # At even odds, F1 ≤ 1 − F0 is F0 ≤ 1 − F1, and these two cannot both be near 1.
        left, right = (CDF0, SF1) if self.odds == 1 else (CDF1, SF0)
        order = law.findings.get(key) or law.sign(
            lambda: law.log_tail(left, level) + self._log_odds(), lambda: law.log_tail(right, level)
        )
        if accuracy() >= law.telling_bits and not current_attempt().tied:
            law.findings[key] = order
        return order

    def boundary(self, accept: bool) -> OwnLevel:
        """The level above which the test accepts, or that below which it rejects."""
        if self._order != (-1 if accept else 1):
            return self._threshold
        return self.partner(self._threshold, CDF1 if accept else SF0, self.odds)

    @once_per_precision
    def partner(self, level: OwnLevel, known: Tail, odds: Exact = 1) -> OwnLevel:
        """Solve odds·F1(s) = 1 − F0(t) for t given s (`known` is CDF1), or for s given t (SF0)."""
        law, key = self.law, ("complement", known, level.exact)
        wanted, sign = (SF0, 1) if known == CDF1 else (CDF1, -1)
        round_up = wanted == SF0
        if odds == 1 and key not in law.findings:
            with adjusted(min(ROUGH_BITS, accuracy())):
                law.findings[key] = law.log_tail(~known, level) < _NEAR_ONE
        if odds == 1 and law.findings[key]:
            known, wanted = ~known, ~wanted
        if current_attempt().tied:
            law.findings.pop(key, None)

        def goal() -> Mpf:
            return law.log_tail(known, level) + sign * log(numeric(odds))

        return law.solve(TailEquation.quantile(wanted, goal, round_up))

    def critical_value(self, accept: bool) -> Estimate:
        """r or a. An absent r is −∞, and an absent a is ∞."""
        nearest = self.law.nearest(self.boundary(accept), above=accept)
        return Estimate(INF, 1 if accept else -1) if nearest is None else self.law.height(nearest)

    def c(self) -> Estimate:
        tails = (CDF0, SF1) if self.odds == 1 else (CDF1, SF0)
        return self.law.height(self.law.solve(TailEquation(tails, self._log_odds, True)))

    def u_star(self) -> Estimate:
        if self._order > 0:
            return self.tail(SF0, self._threshold)
        chance = self.tail(CDF1, self._threshold)
        exact = (
            None if chance.exact is None or self._exact_odds is None else chance.exact * self.odds
        )
        return Estimate(chance.log + self._log_odds(), exact=exact)

    @property
    def _exact_odds(self) -> mpq | None:
        return self.odds if type(self.odds) is mpq else None

    def no_decision(self, hypothesis: int) -> Estimate:
        return self.law.probability(hypothesis, self.boundary(False), self.boundary(True))

    def error_probability(self, outcome: Outcome) -> Estimate:
        """What the test reports at an outcome; absent where it makes no decision."""
        for accept in (False, True):
            if self.law.is_beyond(outcome, self.boundary(accept), accept):
                b = self.law.bayes_factor(outcome)
                if b.exact is not None and self._exact_odds is not None:
                    return Estimate.of((self.odds if accept else b.exact) / (b.exact + self.odds))
                log_ratio = b.log - self._log_odds()
                return Estimate(-log_sum([ZERO, log_ratio if accept else -log_ratio]))
        return ABSENT

    def tail(self, tail: Tail, level: OwnLevel) -> Estimate:
        ends = (level, None) if tail.above else (None, level)
        return self.law.probability(tail.hypothesis, *ends)

    def pvalue(self, outcome: Outcome) -> Estimate:
        return self.tail(CDF0, self.law.level_through(outcome))

    def quantile(self, tail: Tail, chance: Exact) -> Estimate:
        """The least b at which P(B ≤ b) reaches the probability, or P(B > b) falls to it."""
        if numeric(chance) > 0.5:
            tail, chance = ~tail, 1 - chance
        equation = TailEquation.quantile(tail, lambda: log(numeric(chance)), True)
        return self.law.height(self.law.solve(equation))

    def classical(self, size: Exact) -> OwnLevel:
        """The level below which the classical test of at most this size rejects."""
        return self.law.solve(TailEquation.quantile(CDF0, lambda: log(numeric(size)), False))

    def psi(self, b: Exact, known: Tail = CDF1) -> Estimate:
        return self.law.height(self.partner(self.law.level(b), known))

    def conditioning_statistic(self, b: Exact) -> Estimate:
        level = self.law.level(b)
        return self.law.height(min(level, self.partner(level, SF0), key=lambda x: x.log))
