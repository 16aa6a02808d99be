"""The shortcuts for costly integrals, against Arb and against formulas of another kind."""

import random
from fractions import Fraction

import gmpy2
import pytest
from flint import acb, arb
from sympy import Rational, Symbol, exp, log, oo

from symcep.precise import evaluate
from symcep.precise.balls.formulas import exponential
from symcep.precise.balls.reals import ball_precision
from symcep.precise.calculus.interpolants import interpolant
from symcep.precise.calculus.mpfr import INF
from symcep.precise.precision import Attempt, running
from symcep.symbolic.nodes import BetaMass, GammaMass, LogGamma, LogMass, LogSum
from tests.precise.support import agrees, settled
from tests.precise.witness import ball, holds


@pytest.mark.parametrize("seed", range(12))
def test_tails_of_narrow_gamma_and_beta_laws(seed):
    rng = random.Random(seed)
    a, b = (Rational(round(10 ** rng.uniform(4.5, 6.5)), 3) for _ in range(2))
    x = 1 + Rational(f"{rng.uniform(-6, 6) / min(a, b) ** 0.5:.9f}")
    law, shapes, x = (GammaMass, [a], a * x) if seed % 2 else (BetaMass, [a, b], a / b * x)
    for ends in ((0, x), (x, oo)):
        mass = LogMass(law(*shapes, *ends))
        with ball_precision(130, 100):
            assert holds(evaluate(exp(mass, evaluate=False), 30), exponential(mass, {}), 30)


def test_a_beta_tail_with_a_vast_shape():
    # With shape 1 the prior predictive law is geometric.
    design = {"exposure": 10**9, "prior_rate": 3, "prior_shape": 1, "rate0": 1}
    found = settled("poisson_rate", "statistic_sf1", "2e192", 20, **design).number
    with ball_precision(1000):
        truth = ((2 * 10**192 + 1) * -(arb(3) / 10**9).log1p()).exp()
        assert holds(found, truth, 20)


@pytest.mark.parametrize("seed", range(12))
def test_both_tails_of_a_skew_normal_law(seed):
    rng = random.Random(seed)
    n, z = round(10 ** rng.uniform(0, 9)), Fraction(rng.randint(-900, 3000), 100)
    with ball_precision(700):
        x, slope = ball(z) / arb(1 + 2 * n).sqrt(), arb(2 * n).sqrt()
        owen = acb.integral(lambda s, _: (-x * x * (1 + s * s) / 2).exp() / (1 + s * s), 0, slope)
        truth = (-x / arb(2).sqrt()).erfc() / 2 - owen.real / arb.pi()
        assert holds(settled("z_one_sided", "statistic_cdf1", z, 40, n=n).number, truth, 40)
        assert holds(settled("z_one_sided", "statistic_sf1", z, 40, n=n).number, 1 - truth, 40)


@pytest.mark.parametrize(
    ("function", "most_calls"),
    [
        (gmpy2.cos, 1000),
        (lambda x: gmpy2.sqrt(x * x + 1e-6), 2500),
        (lambda x: abs(x - 0.3), 2500),
        (lambda x: gmpy2.sqrt(x + 1), 3000),
    ],
    ids=["smooth", "sharp bend", "kink", "undefined in part"],
)
def test_a_curve_keeps_its_accuracy_and_saves_calls(function, most_calls):
    rng, calls = random.Random(1), []
    with running(Attempt(100, 30)):
        fitted = interpolant(lambda x: calls.append(x) or function(x), -INF, INF, False)
        points = [gmpy2.mpfr(rng.uniform(-1, 3)) for _ in range(4000)]
        assert max(abs(fitted(x) - function(x)) for x in points) < 2.0**-100
    assert len(calls) < most_calls


def test_a_double_integral_against_a_single_one():
    # From mpmath: the noncentral t density as two ₁F₁ functions, averaged over the prior.
    design = {"n": 20, "prior_location": "0.35", "prior_scale": "0.102", "prior_df": 3}
    assert agrees("t_informed_student", "log_b01", "-1.63683051222887667499881535684", 2, **design)


def test_a_sum_whose_tail_falls_too_fast_for_differences():
    m, k, q = Symbol("m"), 849, Rational(117, 1000)
    term = m * log(q) + LogGamma(m + 1) - LogGamma(m - k + 1) - LogGamma(k + 1)
    with ball_precision(200):
        truth = arb("0.117") ** k / arb("0.883") ** (k + 1)
        for digits in (10, 14, 20):
            found = evaluate(exp(LogSum(term, m, k, oo, ()), evaluate=False), digits)
            assert holds(found, truth, digits)


def test_a_power_series_at_zero():
    # With two degrees of freedom, the noncentral F density at 0 is exp(−λ/2).
    design = {"n": 1000, "p": 2, "effect": "0.5"}
    assert agrees("multisample_pareto", "log_density", "-250.000000000", 0, **design)
