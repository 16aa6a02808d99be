"""The rule for r, a and the decision, on a law of B that has no scalar statistic."""

from itertools import product
from math import comb, factorial

from gmpy2 import mpq

from symcep.precise.arithmetic import ZERO, is_nan, log
from symcep.precise.law.interface import BayesFactorLaw, Level
from symcep.precise.law.rule import DecisionRule
from symcep.precise.precision import Attempt, running
from symcep.precise.results import Estimate


class Enumerated(BayesFactorLaw):
    """From each outcome's pair of probabilities. A level's atom is below it."""

    telling_bits = 0

    def __init__(self, chances):
        self.chances, self.findings = chances, {}
        self.b = {outcome: m0 / m1 for outcome, (m0, m1) in chances.items()}

    def bayes_factor(self, outcome):
        return Estimate.of(self.b[outcome])

    def level(self, b):
        return Level(log(b), b)

    def level_through(self, outcome):
        return self.level(self.b[outcome])

    def height(self, level):
        return Estimate.of(level.exact)

    def probability(self, hypothesis, low, high):
        inside = [
            pair[hypothesis]
            for x, pair in self.chances.items()
            if (not low or self.b[x] > low.exact) and (not high or self.b[x] <= high.exact)
        ]
        return Estimate.of(sum(inside, mpq(0)))

    def log_tail(self, tail, level):
        ends = (level, None) if tail.above else (None, level)
        return self.probability(tail.hypothesis, *ends).log

    def solve(self, equation):
        levels = [self.level(b) for b in (mpq(0), *sorted(set(self.b.values())))]
        if equation.round_up:
            return next(x for x in levels if self.residual(equation, x) >= ZERO)
        return [x for x in levels if self.residual(equation, x) <= ZERO][-1]

    def nearest(self, level, above):
        side = [b for b in self.b.values() if (b > level.exact) == above]
        return self.level((min if above else max)(side)) if side else None

    def is_beyond(self, outcome, level, above):
        return (self.b[outcome] > level.exact) == above

    def sign(self, left, right):
        return (left() > right()) - (left() < right())


def test_two_binomials():
    n1, n2 = 6, 9
    chances = {}
    for x1, x2 in product(range(n1 + 1), range(n2 + 1)):
        pooled = mpq(factorial(x1 + x2) * factorial(n1 + n2 - x1 - x2), factorial(n1 + n2 + 1))
        chances[x1, x2] = comb(n1, x1) * comb(n2, x2) * pooled, mpq(1, (n1 + 1) * (n2 + 1))
    law = Enumerated(chances)

    def total(hypothesis, holds):
        return sum(pair[hypothesis] for x, pair in chances.items() if holds(law.b[x]))

    u_star = min(total(1, lambda b: b <= 1), total(0, lambda b: b > 1))
    r = max(s for s in law.b.values() if s <= 1 and total(1, s.__ge__) <= u_star)
    a = min(t for t in law.b.values() if t > 1 and total(0, t.__le__) <= u_star)
    with running(Attempt(100, 30)):
        rule = DecisionRule(law, mpq(1), mpq(1))
        assert [rule.critical_value(accept).exact for accept in (False, True)] == [r, a]
        assert rule.u_star().exact == u_star
        for x, b in law.b.items():
            report = rule.error_probability(x)
            assert is_nan(report.log) if r < b < a else report.exact == min(b, 1) / (1 + b)
