"""Every shape of B, on models outside the catalogue, against SciPy's laws on a fine grid."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, optimize, special, stats
from sympy import Eq, Rational
from sympy import stats as laws

from symcep import Mixture, Model
from tests.runtime import critical_of_atoms, module, module_of

x, theta, shift = sympy.symbols("x theta shift", real=True)
scale, size = sympy.symbols("scale size", positive=True)
THIRD = Rational(1, 3)


class Blend:
    """An equal mixture of SciPy laws."""

    def __init__(self, *parts):
        self.parts = parts

    def cdf(self, t):
        return np.mean([part.cdf(t) for part in self.parts], axis=0)

    def logpdf(self, t):
        return np.logaddexp.reduce([p.logpdf(t) for p in self.parts]) - np.log(len(self.parts))


def spikes(*places):
    return Mixture(*((Rational(1, len(places)), Eq(theta, place)) for place in places))


# name: (data, null, alternative, design, SciPy's law under H0, and under H1)
MODELS = {
    "flat_at_both_ends": (
        laws.Laplace(x, theta, 1), Eq(theta, 0), Eq(theta, shift),
        {"shift": 1.5}, stats.laplace(), stats.laplace(1.5),
    ),
    "finite_limits": (
        laws.Logistic(x, theta, 1), Eq(theta, 0), Eq(theta, shift),
        {"shift": -2}, stats.logistic(), stats.logistic(-2),
    ),
    "peak_and_trough": (
        laws.Cauchy(x, theta, 1 + theta**2), Eq(theta, 0), Eq(theta, shift),
        {"shift": 0.8}, stats.cauchy(), stats.cauchy(0.8, 1.64),
    ),
    "trough_off_centre": (
        laws.Normal(x, 1 - scale, scale), Eq(scale, 1), Eq(scale, size),
        {"size": 0.4}, stats.norm(), stats.norm(0.6, 0.4),
    ),
    "many_turns": (
        laws.Normal(x, theta, 1), spikes(-4, 0, 5), spikes(-2, shift),
        {"shift": 2.5}, Blend(*map(stats.norm, (-4, 0, 5))), Blend(*map(stats.norm, (-2, 2.5))),
    ),
    "bounded_range": (
        laws.Beta(x, scale, 2 * scale), Eq(scale, 1), Eq(scale, size),
        {"size": 3}, stats.beta(1, 2), stats.beta(3, 6),
    ),
    "zero_and_infinity": (
        laws.Uniform(x, theta, 2 * theta + 1), Eq(theta, 0), Eq(theta, THIRD),
        {}, stats.uniform(), stats.uniform(1 / 3, 4 / 3),
    ),
}  # fmt: skip
WEIGHTS = [(1, 1), (0.4, 1), (1.7, 1), (1, 0.45), (0.8, 2.1)]


@cache
def declared(name):
    data, null, alternative = MODELS[name][:3]
    return module_of(Model(name, data=data, null=null, alternative=alternative))


@cache
def cells(name):
    """log B at the middle of each small cell of the line, and the cell's two probabilities."""
    null, alternative = MODELS[name][4:]
    edges = np.tan(np.linspace(-np.pi / 2, np.pi / 2, 400_001))
    middles = (edges[1:] + edges[:-1]) / 2
    p0, p1 = np.diff(null.cdf(edges)), np.diff(alternative.cdf(edges))
    kept = np.maximum(null.logpdf(middles), alternative.logpdf(middles)) > -60
    middles = middles[kept]
    return middles, null.logpdf(middles) - alternative.logpdf(middles), p0[kept], p1[kept]


@pytest.mark.parametrize("name", MODELS)
def test_the_law_of_b(name):
    m, design, (t, levels, p0, p1) = declared(name), MODELS[name][3], cells(name)
    b = np.array([0.03, 0.3, 0.7, 1.01, 1.6, 3, 40])
    below = levels <= np.log(b)[:, None]
    for function, expected in {m.cdf0: below @ p0, m.cdf1: below @ p1, m.sf1: ~below @ p1}.items():
        assert_allclose(function(b, **design), expected, atol=1e-4)
    assert np.mean(m.region(b[:, None], **design).contains(t) != below) < 1e-4
    sample = slice(None, None, len(t) // 25)
    pvalues = (levels <= levels[sample, None] + 1e-11) @ p0
    assert_allclose(m.test(t[sample], **design).pvalue, pvalues, atol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_critical_values(name):
    m, design, (t, *atoms) = declared(name), MODELS[name][3], cells(name)
    odds, losses = np.array(WEIGHTS).T
    batch = m.critical(prior_odds10=odds, loss_ratio=losses, **design)
    for place, (odds, loss) in enumerate(WEIGHTS):
        expected = critical_of_atoms(*atoms, odds, loss)
        result = m.test(t, prior_odds10=odds, loss_ratio=loss, **design)
        for field in ("u_star", "no_decision0", "no_decision1"):
            found = getattr(result.critical, field)
            assert_allclose(found, getattr(expected, field), atol=1e-4, err_msg=field)
            assert_allclose(getattr(batch, field)[place], found, rtol=1e-10, atol=1e-14)
        wrong = (result.rejected != expected.rejects) | (result.accepted != expected.accepts)
        assert (atoms[1] + atoms[2])[wrong].sum() < 2e-4
        assert np.mean(result.critical.accept.contains(t) != result.accepted) < 1e-4


@pytest.mark.parametrize(
    "name", ["finite_limits", "peak_and_trough", "trough_off_centre", "many_turns", "bounded_range"]
)
def test_the_pairing(name):
    m, design = declared(name), MODELS[name][3]
    b = m.cdf1_inverse([0.05, 0.3, 0.55, 0.9], **design)
    paired = m.psi(b, **design)
    assert_allclose(m.sf0(paired, **design), [0.05, 0.3, 0.55, 0.9], rtol=1e-10)
    assert_allclose(m.psi_inverse(paired, **design), b, rtol=1e-10)
    assert_allclose(m.conditioning_statistic(paired, **design), np.minimum(b, paired), rtol=1e-10)
    quotient = (m.psi(b * (1 + 1e-6), **design) - m.psi(b * (1 - 1e-6), **design)) / (2e-6 * b)
    assert_allclose(m.psi_prime(b, **design), quotient, rtol=1e-5)
    assert_allclose(m.psi(m.c(**design), **design), m.c(**design), rtol=1e-10)


def test_a_level_that_b_only_approaches():
    cauchy = module("cauchy_pair")
    found = cauchy.critical(location1=2)
    assert (found.r, found.a, found.no_decision0) == (1, 1, 0)
    assert (str(found.reject), str(found.no_decision)) == ("[1, inf)", "empty")
    assert_allclose(cauchy.psi_prime([0.5, 1], location1=2), [-4, -1], rtol=1e-9)


def test_the_shape_may_differ_within_a_batch():
    found = module("two_normal_priors").critical(n=[20, 100], g0=[0.01, 0.5], g1=[1, 0.02])
    assert_allclose(found.r, [1, 0.3818182748680894892948247], rtol=1e-10)
    assert_array_equal(found.reject.contains([[0], [9]]), [[False, True], [True, False]])


def test_the_ends_of_the_range_of_b():
    pair = module("exponential_pair")
    assert_array_equal(pair.psi([0, 2, 3, np.inf, np.nan]), [2, 0, 0, 0, np.nan])
    assert_allclose(pair.psi_prime([0, 2, 3]), [-0.5, -np.inf, 0], rtol=1e-12)
    assert_allclose(pair.sf1(2 - 2.0**-30), 2.0**-31, rtol=1e-6)
    assert_array_equal(module("z_one_sided").cdf0_inverse([0, 1], n=20), [0, np.inf])
    assert_allclose(module("zellner_g").cdf0_inverse(0, g=3, df1=2, df2=10), 4.0**-5, rtol=1e-12)


def test_nothing_is_decided_if_the_threshold_is_above_every_b():
    result = module("z_two_sided").test([0, 5, 1e200], n=20, prior_odds10=7)
    assert list(result.decision) == ["no decision"] * 3
    assert (result.critical.u_star, result.critical.no_decision0) == (0, 1)


@pytest.mark.parametrize("b", [1e-2, 1e-4, 1e-6, 1e-9, 1e-14])
def test_the_slope_of_psi_beside_the_peak(b):
    # With n = k = 1: log B = top − (z − Δ)²/4, and z ~ N(−Δ, 2) under H1.
    delta, alternative = 0.5, stats.norm(-0.5, np.sqrt(2))
    width = 2 * np.sqrt(np.log(2) / 2 + delta**2 / 2 - np.log(b))
    mass = alternative.cdf(delta - width) + alternative.sf(delta + width)

    def excess(log_half):
        half = np.exp(log_half)
        mean = integrate.fixed_quad(lambda u: stats.norm.pdf(delta + half * u), -1, 1, n=20)[0]
        return log_half + np.log(mean / mass)

    def density(half):
        return (alternative.pdf(delta - half) + alternative.pdf(delta + half)) / half

    expected = -density(width) / b / density(np.exp(optimize.brentq(excess, -200, 1, xtol=1e-14)))
    assert_allclose(module("z_two_sided").psi_prime(b, n=1, k=1, delta=delta), expected, rtol=1e-9)


def test_an_open_end_leaves_its_atom_undecided():
    design = {"n": 2, "theta0": 1, "prior_minimum": 0.9, "prior_shape": 1}
    result = module("uniform_pareto").test([0.2, 0.9, 0.9001, 1, 1.2], **design)
    assert list(result.decision) == ["no decision", "no decision", "accept", "accept", "reject"]
    assert (result.b01[-1], result.error_probability[-1], result.pvalue[-1]) == (0, 0, 0)


def test_a_discrete_b_that_is_flat_and_then_zero():
    outcome, top = sympy.symbols("outcome top", positive=True, integer=True)
    law = laws.DiscreteRV(outcome, 1 / top, set=sympy.Range(1, top + 1))
    m = module_of(Model("dice", data=law, null=Eq(top, 4), alternative=Eq(top, 10)))
    result = m.test(np.arange(1, 11))
    assert list(result.decision) == ["no decision"] * 4 + ["reject"] * 6
    assert_allclose([result.critical.u_star, result.critical.gamma], [0.6, 0.6], rtol=1e-12)


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_turning_points_are_found_in_any_units(unit):
    found = cauchy_with_normal_prior().critical(scale=unit, shift=unit, size=2 * unit).reject

    def log_b01(t):
        return stats.cauchy.logpdf(t) - np.log(special.voigt_profile(t - 1, 2, 1))

    first, second, third = (optimize.brentq(log_b01, *ends) for ends in pairwise([-20, -4, 0, 4]))
    assert_allclose([found.lower / unit, found.upper / unit], [[first, third], [second, np.inf]])


@cache
def cauchy_with_normal_prior():
    data, prior = laws.Cauchy(x, theta, scale), laws.Normal(theta, shift, size)
    return module_of(Model("voigt", data=data, null=Eq(theta, 0), alternative=prior))


@pytest.mark.parametrize("n", [50, 10**6, 10**9])
def test_cuts_that_fall_between_doubles(n):
    # For 1 < B < sup B = top, with v = log(M/θ0) = log(B/top)/(n + 1): F0 = exp(n·v), and
    # 1 − F1 = (n/(n + 1))·w·(exp(−v) − 1).
    w, design = 0.1, {"n": n, "theta0": 7, "prior_minimum": 0.7, "prior_shape": 1}
    top = (n + 1) / w

    def cdf0(b):
        return (b / top) ** (n / (n + 1))

    def sf1(b):
        return n / (n + 1) * w * np.expm1(np.log(top / b) / (n + 1))

    c = optimize.brentq(lambda b: np.log(cdf0(b) / sf1(b)), 1, 50, xtol=1e-14)
    uniform = module("uniform_pareto")
    found = uniform.critical(**design)
    assert_allclose([found.r, found.a, found.c], [1, top * sf1(1) ** (1 + 1 / n), c], rtol=1e-11)
    assert_allclose(uniform.cdf0([2, 9], **design), cdf0(np.array([2, 9])), rtol=1e-11)
