"""Each rewrite, in plain doubles with no second try, at a point that breaks the naive form."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special
from sympy import Rational, Symbol, cosh, exp, lambdify, log, oo, pi, symbols

from symcep import runtime
from symcep.emit.numpy import kernel_source
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.polish import polished
from symcep.symbolic.nodes import (
    GammaMass,
    LogAddExp,
    LogDiffExp,
    LogGamma,
    LogIntegral,
    LogMass,
    NormalMass,
    StudentMass,
)
from tests.numerics.support import assert_logs_close, compiled, mp

x, y, n, m = symbols("x y n m", positive=True)
t = Symbol("t", real=True)
EXACT = {
    "log": mp.log,
    "exp": mp.exp,
    "cosh": mp.cosh,
    "LogGamma": mp.loggamma,
    "LogMass": mp.log,
    "NormalMass": lambda lower, upper: mp.ncdf(upper),
    "GammaMass": lambda shape, lower, upper: mp.gammainc(shape, lower, regularized=True),
}
NAIVE = {
    "LogGamma": special.gammaln,
    "LogMass": lambda logarithm: logarithm,
    "NormalMass": lambda lower, upper: special.log_ndtr(upper),
    "GammaMass": lambda shape, lower, upper: np.log(special.gammaincc(shape, lower)),
}


def in_doubles(formula, point):
    namespace = dict(vars(runtime))
    namespace["Kernel"] = lambda staged, **options: SimpleNamespace(
        exactly=lambda xp, x, *design: staged(xp, *design)(x)
    )
    exec(kernel_source("_k", formula, list(point)), namespace)
    with np.errstate(all="ignore"):
        return namespace["_k"].exactly(runtime.DOUBLE_ARITHMETIC, *map(np.float64, point.values()))


@pytest.mark.parametrize(
    ("formula", "point"),
    [
        pytest.param(n * log(1 + x), {x: 1e-9, n: 1e9}, id="log1p"),
        pytest.param(n * log(n + t**2) - n * log(n), {t: 2, n: 1e9}, id="ratio above 1"),
        pytest.param(n * log(y) - n * log(x + y), {x: 1, y: 1e9, n: 1e9}, id="ratio below 1"),
        pytest.param(n * log(m + x) - n * log(m + y), {x: 1, y: 3, n: 1e9, m: 1e9}, id="either"),
        pytest.param(
            n * log(1 + y) + (n + m) * log(n + m * x) - (n + m) * log(n + n * y + m * x),
            {y: 3, x: 2, n: 1e9, m: 2},
            id="coefficients taken apart",
        ),
        pytest.param(10**9 * log(10**9 + x) - 10**9 * log(10**9), {x: 3}, id="large numbers"),
        pytest.param(t**2 / 2 - t**2 / (2 + 2 * y), {t: 1e6, y: 1e-12}, id="common factor"),
        pytest.param(log(t**2 * x), {t: -1e200, x: 1e200}, id="log of a product"),
        pytest.param(log(1 + exp(t)), {t: 800}, id="log of an exponential plus 1"),
        pytest.param(2 * log(1 + exp(t - 2)) - 2 * log(1 + exp(t)), {t: 1e20}, id="asymptotes"),
        pytest.param(log(1 - exp(-exp(t))), {t: -800}, id="a gap that underflows"),
        pytest.param(log(cosh(t)), {t: -800}, id="log cosh"),
        pytest.param(log(1 - exp(-x)), {x: 1e-12}, id="log of 1 less an exponential"),
        pytest.param(n * log(1 - exp(-x)), {x: 21, n: 1e9}, id="the same near 0"),
        pytest.param((exp(x) - 1) / x, {x: 1e-12}, id="expm1"),
        pytest.param(LogGamma(n + m) - LogGamma(n) + x, {x: 1, n: 1e9, m: 0.5}, id="rising"),
        pytest.param(log(1 - exp(1 - exp(x))), {x: 1e-12}, id="a gap of expm1"),
        pytest.param(log(1 - y**2 / (x + y) ** 2), {x: 1e-12, y: 3}, id="1 less a fraction"),
        pytest.param(x * log(n) - n - LogGamma(x + 1), {x: 1e9 + 4e4, n: 1e9}, id="Poisson"),
        pytest.param(
            LogMass(NormalMass(-oo, t)) - LogMass(NormalMass(-oo, t - 1)),
            {t: -1e9},
            id="two tails that cancel",
        ),
        pytest.param(
            n**2 / 2 - n * t + LogMass(NormalMass(-oo, t - n)),
            {t: 0.5, n: 1e9},
            id="a tail that cancels a constant",
        ),
        pytest.param(-(t**2) / 2 - LogMass(NormalMass(-oo, t)), {t: -1e6}, id="normal Mills"),
        pytest.param(
            x - n * log(x + y) + LogMass(GammaMass(n, x + y, oo)),
            {x: 1e12, y: 1, n: 3.5},
            id="gamma Mills",
        ),
    ],
)
def test_rewrite(formula, point):
    with mp.workdps(400):
        expected = lambdify(list(point), formula, [EXACT, "mpmath"])(*map(mp.mpf, point.values()))
    assert_logs_close(in_doubles(formula, point), expected, 1e-13)
    with np.errstate(all="ignore"):
        naive = lambdify(list(point), formula, [NAIVE, "numpy"])(*map(np.float64, point.values()))
    assert not abs(naive - expected) < 1e-12 * max(1, abs(expected))


def test_a_distant_interval_is_a_tail():
    formula = t**2 / 2 + LogMass(NormalMass(t - y, t + y))
    with mp.workdps(100):
        far = mp.mpf(1e30)
        expected = far**2 / 2 + mp.log(mp.ncdf(2 - far))
    assert_logs_close([in_doubles(formula, {t: v, y: 2}) for v in (1e30, -1e30)], expected, 1e-13)


def test_a_difference_of_exponentials_that_is_a_product():
    assert_logs_close(in_doubles(LogDiffExp(0, -log(1 + exp(t))), {t: -800}), -800, 1e-13)


def test_terms_outside_an_integral_cancel_those_inside():
    inside = -n * log(n + x + y) - y
    formula = n * log(n + x) + LogIntegral(inside, y, 0, oo, (1,))
    with mp.workdps(30):
        expected = mp.log(
            mp.quad(lambda v: (1 + v / (10**9 + 2)) ** -(10**9) * mp.exp(-v), [0, 60])
        )
    assert_logs_close(in_doubles(formula, {x: 2, n: 1e9}), expected, 1e-13)


def test_a_gap_that_is_a_difference_of_logs():
    formula = LogDiffExp(0, pi * log(y) - pi * log(x + y))
    assert_logs_close(in_doubles(formula, {x: 3e-20, y: 3}), mp.log(mp.pi / 10**20), 1e-13)


def test_a_gap_with_a_difference_of_logs_inside():
    formula = LogDiffExp(0, -log((m - log(y) + log(x + y)) / m))
    assert_logs_close(in_doubles(formula, {x: 6e-20, y: 3, m: 2}), -20 * mp.log(10), 1e-13)


def test_exponentials_that_overflow_together():
    kernel = compiled(exp(-t / 2) - exp(-t), t)
    assert_logs_close(
        kernel([-1e300, -2e12, -3, 1e300]), [-np.inf, -np.inf, mp.exp(1.5) - mp.exp(3), 0]
    )


def test_a_small_multiple_of_the_log_of_an_overflow():
    kernel = compiled(LogDiffExp(0, m * log(y) - m * log(y - 1 + exp(x))), x, m, y)
    assert kernel(900.0, 0.01, 8.0) == pytest.approx(np.log1p(-(8**0.01) * np.exp(-9)), rel=1e-12)


def test_a_huge_multiple_of_a_log_sum_of_exponentials():
    kernel = compiled(n * log(1 + exp(t)) - n * t / 2 - n * log(2), t, n)
    assert_logs_close(kernel(1e-4, 1e9), 1e9 * mp.log(mp.cosh(mp.mpf(1e-4) / 2)))


def test_a_gamma_law_is_normalised_in_doubles():
    formula = LogIntegral(n * log(x) + (n - 1) * log(y) - x * y - LogGamma(n), y, 0, oo, ())
    assert_logs_close(in_doubles(formula, {x: 3, n: 1e9}), 0)


@pytest.mark.parametrize("width", [Rational(11, 10), y])
def test_an_interval_whose_ends_round_together_keeps_its_share(width):
    part = LogMass(StudentMass(1, (t - 4) / n, (t - 4 + width) / n)) + log(1 + t**2)
    kernel = compiled(LogAddExp(0, part), t, n, y)
    points = np.array([1e15, 1e16, 3e16, 1e17, 1e18, 3e18, 1e20, 1e34, 1e200])
    assert_logs_close(kernel([points, -points], 6.0, 1.1), np.log1p(6.6 / np.pi))


def test_a_far_logistic_interval_keeps_its_share_of_a_mixture():
    between = LogDiffExp(0, -log((exp(y) + exp(t)) / (1 + exp(t)))) - LogAddExp(0, t)
    kernel = compiled(2 * LogAddExp(0, t) + LogAddExp(between, -2 * LogAddExp(1, t)), t, y)
    # Far out both parts fall as exp(−2t), with the weights exp(y) − 1 and 1.
    assert_logs_close(kernel([1e3, 1e8, 2e8, 1e20, 1e200, np.inf], 0.3), 0.3)


@pytest.mark.parametrize("far", [1e7, -1e10, 1e14])
def test_a_far_logistic_likelihood_finds_its_peak_in_doubles(far):
    theta = Symbol("theta", real=True)
    weight = theta - 2 * LogAddExp(0, theta - t) - t - log(1 + theta**2)
    # Out there the prior is flat across the likelihood, which has mass 1.
    found = in_doubles(LogIntegral(weight, theta, -oo, oo, (t, 0)), {t: far})
    assert_logs_close(found, -np.log1p(far**2))


def test_a_logistic_mass_between_two_points_does_not_cancel():
    between = LogDiffExp(0, -log((exp(y) + exp(t)) / (1 + exp(t))))
    formula = polished(between, (t,), Facts())
    assert_logs_close(in_doubles(formula, {t: 800, y: 0.3}), np.log(np.expm1(0.3)) - 800)
    assert not any(node.has(t) for node in formula.atoms(LogDiffExp))
