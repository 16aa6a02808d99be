"""Integrals, sums and tails with known values, chosen to defeat plain quadrature."""

import random

import pytest
from flint import acb, arb, fmpq
from sympy import Piecewise, Rational, besseli, exp, log, oo, polygamma, symbols

from symcep.precise import evaluate
from symcep.precise.balls.formulas import exponential
from symcep.precise.balls.reals import ball_precision
from symcep.symbolic.nodes import (
    Average,
    BetaMass,
    GammaMass,
    LogAddExp,
    LogGamma,
    LogIntegral,
    LogMass,
    LogSum,
    NormalMass,
    StudentMass,
    SumAverage,
)
from tests.precise.witness import holds

x, y = symbols("x y", real=True)
R = Rational


def q(top, bottom=1):
    return arb(fmpq(top, bottom))


def root_two_pi():
    return (2 * arb.pi()).sqrt()


def normal_sf(z):
    return (z / q(2).sqrt()).erfc() / 2


CASES = {
    "narrow and distant, with no landmark": (
        LogIntegral(-((x - 10**6) ** 2) * 10**10 / 2, x, -oo, oo, []),
        lambda: (root_two_pi() / 10**5).log(),
    ),
    "singular at 0": (
        LogIntegral(-x - R(99, 100) * log(x), x, 0, oo, []),
        lambda: q(1, 100).lgamma(),
    ),
    "huge shape": (
        LogIntegral(10**9 * log(x) - x, x, 0, oo, []),
        lambda: q(10**9 + 1).lgamma(),
    ),
    "singular at both ends": (
        LogIntegral(-R(19, 20) * log(x) - R(9, 10) * log(1 - x), x, 0, 1, []),
        lambda: q(1, 20).lgamma() + q(1, 10).lgamma() - q(3, 20).lgamma(),
    ),
    "singular at the roots of a polynomial": (
        LogIntegral(-log(1 - x**2) / 2, x, -1, 1, []),
        lambda: arb.pi().log(),
    ),
    "a spike with heavy tails": (
        LogIntegral(-log(1 + (x - 3) ** 2 * 10**12), x, -oo, oo, [3]),
        lambda: (arb.pi() / 10**6).log(),
    ),
    "a spike on a broad peak": (
        LogIntegral(LogAddExp(-(x**2) / 2, -((x - 1) ** 2) * 10**10 / 2), x, -oo, oo, [0, 1]),
        lambda: (root_two_pi() * (1 + q(1, 10**5))).log(),
    ),
    "two distant peaks": (
        LogIntegral(
            LogAddExp(-((x + 500) ** 2) / 2, -((x - 999) ** 2) / 2), x, -oo, oo, [-500, 999]
        ),
        lambda: (2 * root_two_pi()).log(),
    ),
    "a peak at each end": (
        LogIntegral(LogAddExp(-(10**4) * x, 10**6 * (x - 1)), x, 0, 1, [R(1, 10**4)]),
        lambda: (-q(-(10**4)).expm1() / 10**4 - q(-(10**6)).expm1() / 10**6).log(),
    ),
    "a cliff with no landmark": (
        LogIntegral(LogMass(NormalMass(-oo, 10**5 * (x - 1))) - x**2 / 2, x, -oo, oo, [0]),
        lambda: (root_two_pi() * normal_sf(10**5 / q(1 + 10**10).sqrt())).log(),
    ),
    "a plateau of sixty decades": (
        LogIntegral(-log(1 + x) - log(1 + x / 10**60), x, 0, oo, [1, 10**60]),
        lambda: (60 * q(10).log() / (1 - q(1, 10**60))).log(),
    ),
    "a skew normal tail": (
        LogIntegral(LogMass(NormalMass(-oo, x)) - x**2 / 2, x, -oo, R(3, 2), [0]),
        lambda: (root_two_pi() * normal_sf(q(-3, 2)) ** 2 / 2).log(),
    ),
    "a cliff beside the end of a wide range": (
        LogIntegral(LogMass(NormalMass(-oo, x)) - x**2 / 10**40, x, 0, oo, [0]),
        lambda: (
            10**20 * arb.pi().sqrt() * (q(1, 4) + (10**20 / q(2).sqrt()).atan() / arb.pi() / 2)
        ).log(),
    ),
    "a limit that is remote from the peak": (
        LogIntegral(-2 * log(1 + x**2), x, -oo, 10**100, [0]),
        lambda: (arb.pi() / 2).log(),
    ),
    "a mean that changes sign": (Average(log(x), -x, x, 0, oo, []), lambda: -arb.const_euler()),
    "a slow infinite sum": (LogSum(-2 * log(x), x, 1, oo, []), lambda: q(2).zeta().log()),
    "a billion terms": (
        LogSum(-log(x), x, 1, 10**9, []),
        lambda: (q(10**9 + 1).digamma() + arb.const_euler()).log(),
    ),
    "a broad peak in a sum": (
        LogSum(x * log(10**6) - LogGamma(x + 1), x, 0, oo, []),
        lambda: q(10**6),
    ),
    "the mean of a long sum": (
        SumAverage(x, x * log(R(9999, 10**4)), x, 0, oo, []),
        lambda: q(9999),
    ),
    "a tiny gamma shape": (
        LogMass(GammaMass(R(1, 10**9), R(1, 2), oo)),
        lambda: q(1, 2).gamma_upper(q(1, 10**9), regularized=1).log(),
    ),
    "two huge beta shapes": (LogMass(BetaMass(10**9, 10**9, 0, 1)), lambda: -q(2).log()),
    "both Student tails": (
        LogMass(StudentMass(1, -3, 7)),
        lambda: ((q(3).atan() + q(7).atan()) / arb.pi()).log(),
    ),
    "a far sliver of a Cauchy law": (
        LogMass(StudentMass(1, -(10**20) - 1, -(10**20))),
        lambda: ((q(10**20 + 1).atan() - q(10**20).atan()) / arb.pi()).log(),
    ),
    "nearly all of a Cauchy law": (
        LogMass(StudentMass(1, -(10**20), oo)),
        lambda: (q(1, 2) + q(10**20).atan() / arb.pi()).log(),
    ),
    "a Cauchy law from its centre": (
        LogMass(StudentMass(1, 0, R(1, 10**20))),
        lambda: (q(1, 10**20).atan() / arb.pi()).log(),
    ),
    "beyond MPFR's range": (
        exp(LogMass(NormalMass(10**5, oo))),
        lambda: (q(10**10) / 2).gamma_upper(q(1, 2), regularized=1) / 2,
    ),
    "a sliver of a normal law": (
        LogMass(NormalMass(2, 2 + R(1, 10**20))),
        lambda: (normal_sf(q(2)) - normal_sf(2 + q(1, 10**20))).log(),
    ),
    "functions that MPFR lacks": (
        besseli(R(1, 3), 2) + polygamma(1, R(2, 7)),
        lambda: q(2).bessel_i(q(1, 3)) + acb(q(2, 7)).polygamma(1).real,
    ),
}


@pytest.mark.parametrize("digits", [3, 60])
@pytest.mark.parametrize("name", CASES)
def test_against_arb(name, digits):
    formula, truth = CASES[name]
    with ball_precision(600):
        assert holds(evaluate(formula, digits), truth(), digits)


def test_nested_integrals():
    inner = LogIntegral(-(x**2) * y / 2, x, -oo, oo, [0])
    with ball_precision(200):
        truth = (q(2).sqrt() * arb.pi()).log()
        assert holds(evaluate(LogIntegral(inner - y, y, 0, oo, [1]), 30), truth, 30)


def test_a_divergent_integral_is_infinite():
    assert evaluate(LogIntegral(-log(x) - x, x, 0, oo, [1]), 10) == float("inf")


@pytest.mark.parametrize("digits", [9, 12, 30])
def test_an_end_that_converges_too_slowly_is_refused(digits):
    with pytest.raises(ValueError, match="too slowly"):
        evaluate(LogIntegral(-log(x) - 2 * log(-log(x)), x, 0, R(1, 5), []), digits)


def test_an_underflow_is_not_taken_for_zero():
    with pytest.raises(ValueError, match="out of range"):
        evaluate(3 * exp(x), 10, {x: -(10**12)})


def test_conditions_and_zero_factors_are_exact():
    assert evaluate(Piecewise((1, 3 * x <= 1), (2, True)), 10, {x: "1/3"}) == 1
    assert evaluate(y * log(x) + 5, 10, {x: 0, y: 0}) == 5


@pytest.mark.parametrize("deviations", [-40, -9, -2, 3, 12])
def test_huge_shapes_at_every_distance_from_the_mean(deviations):
    a, point = 10**6, 10**6 + 1000 * deviations
    with ball_precision(120, 100):
        for mass in (GammaMass(a, 0, point), BetaMass(a, 3 * a, 0, R(point, 3 * a))):
            for tail in map(LogMass, (mass, mass.func(*mass.shapes, mass.upper, oo))):
                assert holds(evaluate(exp(tail), 25), exponential(tail, {}), 25)


def test_random_tails_against_arb():
    rng = random.Random(4)
    for _ in range(60):
        a, b = (rng.randint(1, 10 ** rng.randint(1, 5)) for _ in range(2))
        ratio = max(round(1000 * rng.lognormvariate(0, rng.choice([0.05, 1, 2]))), 1)
        digits = rng.choice([5, 20, 80])
        shape, other, point = R(a, 100), R(b, 100), R(a * ratio, 10**5)
        odds = point / other
        with ball_precision(5000):
            s, t, z, w = (q(int(v.p), int(v.q)) for v in (shape, other, point, odds))
            truths = {
                GammaMass(shape, 0, point): z.gamma_lower(s, regularized=1),
                GammaMass(shape, point, oo): z.gamma_upper(s, regularized=1),
                BetaMass(shape, other, 0, odds): (w / (1 + w)).beta_lower(s, t, regularized=1),
                BetaMass(shape, other, odds, oo): (1 / (1 + w)).beta_lower(t, s, regularized=1),
                NormalMass(point - 30, oo): normal_sf(z - 30),
            }
            for mass, truth in truths.items():
                found = evaluate(exp(LogMass(mass), evaluate=False), digits)
                assert holds(found, truth, digits), mass
