"""Chances that equal a target, and Bayes factors that equal a cut, against exact fractions."""

from fractions import Fraction
from math import comb

import numpy as np
import pytest
from sympy import Eq, Rational, Symbol
from sympy.stats import Binomial

import symcep

HALF = Fraction(1, 2)


def binomial_masses(n, p):
    return [comb(n, x) * p**x * (1 - p) ** (n - x) for x in range(n + 1)]


def exact_chance(n, goal, level, effect=None):
    """The chance of the goal for p0 = 1/2 against a uniform prior."""
    m0, m1 = binomial_masses(n, HALF), [Fraction(1, n + 1)] * (n + 1)
    b, odds = [mass * (n + 1) for mass in m0], level / (1 - level)

    def total(masses, holds):
        return sum(mass for mass, value in zip(masses, b, strict=True) if holds(value))

    u_star = min(total(m1, lambda v: v <= 1), total(m0, lambda v: v > 1))
    if goal == "accept":
        return total(m0, lambda v: v * odds >= 1 and total(m0, v.__le__) <= u_star)
    truth = binomial_masses(n, effect) if effect else m1
    return total(truth, lambda v: v <= odds and total(m1, v.__ge__) <= u_star)


def test_a_chance_of_exactly_the_power_is_enough():
    found = symcep.plan("binomial", p0=0.5)
    assert exact_chance(264, "reject", Fraction(1, 20)) == Fraction(4, 5)
    assert (found.n, found.probability) == (264, pytest.approx(0.8, abs=1e-13))
    assert found.probability >= found.power


@pytest.mark.parametrize(
    ("goal", "level", "effect"),
    [
        ("reject", Fraction(1, 3), None),
        ("reject", Fraction(1, 5), Fraction(7, 8)),
        ("accept", Fraction(2, 5), None),
    ],
)
def test_every_record_chance_as_the_power(goal, level, effect):
    chances = {n: exact_chance(n, goal, level, effect) for n in range(2, 36)}
    records = [n for n in chances if chances[n] > max([0, *map(chances.get, range(2, n))])]
    assert len(records) > 3
    options = {"goal": goal, "level": float(level), "effect": effect and float(effect), "p0": 0.5}
    for n in records:
        assert symcep.plan("binomial", power=float(chances[n]), **options).n == n
    above = float(chances[records[0]]) * (1 + 1e-9)
    assert symcep.plan("binomial", power=above, **options).n == records[1]


def test_a_tooth_that_only_touches_the_power_is_no_dip():
    chances = {n: exact_chance(n, "reject", Fraction(1, 3)) for n in range(2, 45)}
    for power in (Fraction(2, 5), HALF, Fraction(3, 5)):
        found = symcep.plan("binomial", level=1 / 3, power=float(power), p0=0.5)
        assert found.stable_n == max(n for n in chances if chances[n] < power) + 1


def test_lindleys_cuts_that_just_meet_count_no_outcome_twice():
    # B is 1/2 at x = 0 and 3, which is the loss ratio.
    for wait in np.arange(1, 10) / 10:
        losses = {"loss_ratio": 0.5, "undecided_losses": (wait, round((1 - wait) / 2, 2))}
        rule = symcep.compare_rules("binomial", n=3, p0=0.5, **losses).rules["Lindley"]
        assert list(vars(rule.probabilities.null).values()) == pytest.approx([0.25, 0, 0.75])


def test_a_continuous_b_can_land_on_a_cut():
    for root in range(2, 12):
        # At z = 0, B is the root of 1 + kn.
        design = {"k": (root**2 - 1) / 4, "max_n": 9, "stop_above": root}
        assert symcep.sequential("z_two_sided", **design).monitor().update([1, -1, 1, -1]).stopped
        found = symcep.compare_rules("z_two_sided", 0, n=root**2 - 1, k=1, loss_ratio=root)
        assert found.rules["Bayes"].decision == "reject"


def test_two_statisticians_who_cut_at_one_atom_both_reject_it():
    # Only x = 3 and 7 are rejected by both: P0(B <= it) = 352/1024, and P1(B >= it) = 5/11.
    gap = symcep.compare_rules("binomial", level=5 / 11, n=10, p0=0.5).disagreement
    assert gap.between == "reject"
    assert [gap.null, gap.alternative] == pytest.approx([240 / 1024, 2 / 11])


def test_a_credible_interval_may_end_at_the_spike():
    # The spike holds 3/5, and each side 1/5.
    found = symcep.spike_and_slab("binomial", 1, level=0.4, n=2, p0=0.5)
    assert found.interval == pytest.approx((0.5, 0.5))
    assert not symcep.spike_and_slab("binomial", 1, level=0.400001, n=2, p0=0.5).exists


def test_ancillarity_of_atoms_at_any_size():
    n, x = Symbol("n", positive=True, integer=True), Symbol("x", integer=True)
    p, p1 = Symbol("p", positive=True), Symbol("p1", positive=True)
    null, data = Eq(p, Rational(1, 4)), Binomial(x, n, p)
    coin = symcep.derive(symcep.Model("coin", data=data, null=null, alternative=Eq(p, p1)))
    for size in (1, 2, 3, 5, 100_001):
        assert symcep.ancillarity(coin, n=size, p1=0.75)
    assert not symcep.ancillarity(coin, n=100_001, p1=0.6)
