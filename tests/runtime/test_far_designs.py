"""Designs whose laws lie far apart, or whose B levels off while there is still mass to come."""

import numpy as np
import pytest
from scipy import optimize, special, stats
from sympy import Eq, S, Symbol, log, sqrt
from sympy.stats import Cauchy, Laplace, Normal, Uniform

import symcep
from symcep.emit.module import load_module
from symcep.generated import (
    anova,
    exponential_rate,
    multisample,
    poisson_rate_greater,
    t_informed,
    t_one_sided,
    t_two_sided,
    z_informed,
    zellner_g,
)
from symcep.symbolic.engine import derive_record
from tests.numerics.support import compiled
from tests.symbolic.zoo import ZOO

# From `symcep value`, which works in mpmath.
REMOTE = [
    (
        z_informed,
        {"n": 10**9, "prior_mean": 100, "prior_sd": 0.01},
        322.038527893316,
        316.229347151715,
    ),
    (multisample, {"n": 69343047, "p": 5144957}, 5.20468498033627, 3.65044579609814),
    (anova, {"n": 26, "p": 10**9}, 4.32315848270146, 2.9975279410372218),
    (anova, {"n": 48584082, "p": 1144264, "loss_ratio": 4}, 4.37669257688975, 4.30304161038832),
]


def zoo_module(name):
    return symcep.derive(ZOO[name].model(name)).module


@pytest.mark.parametrize(("module", "design", "a", "c"), REMOTE)
def test_critical_values_of_remote_hypotheses_keep_their_digits(module, design, a, c):
    found = module.critical(**design)
    assert (found.a, found.c) == pytest.approx((a, c), rel=1e-12)
    batch = module.critical(**{**design, "n": [20, design["n"]]})
    assert (batch.a[1], batch.c[1]) == pytest.approx((a, c), rel=1e-12)


def test_the_pairing_of_remote_hypotheses_keeps_its_digits():
    design = {"n": 69343047, "p": 5144957}
    assert multisample.psi(2, **design) == pytest.approx(4.30457776607295, rel=1e-12)
    assert multisample.psi_inverse(2, **design) == pytest.approx(32.829580952202, rel=1e-12)


def test_noise_in_a_limit_of_b_does_not_turn_a_piece_round():
    design = {"n": 2820, "df": 74.9, "prior_mean": 8.79, "prior_sd": 0.0139}
    found = t_informed.critical(prior_odds10=10, loss_ratio=0.25, **design)
    assert found.a == 2.5
    assert t_informed.probability1(found.reject, **design) == pytest.approx(0.1, rel=1e-10)
    assert t_informed.log_b01(found.reject.lower[-1], **design) == pytest.approx(np.log(found.r))


def test_a_cut_where_b_has_levelled_off_is_placed_by_its_mass():
    module, design = zoo_module("inverse_gamma_scale"), {"a": 14.9, "b": 0.0213, "c": 0.0226}
    found = module.critical(prior_odds10=10, loss_ratio=0.25, **design)
    # Under H0, 1/y is Gamma(c); under H1, b·y is the odds of a Beta(a, c) variable.
    low, high = found.accept.lower[0], found.accept.upper[0]
    accepted0 = special.gammainc(0.0226, 1 / low) - special.gammainc(0.0226, 1 / high)
    accepted1 = np.diff(
        special.betainc(14.9, 0.0226, 1 / (1 + 1 / (0.0213 * np.array([low, high]))))
    )
    assert found.no_decision1 == pytest.approx(1 - accepted0 / 10 - accepted1[0], rel=1e-10)


def test_the_mass_between_two_distant_modes_is_found():
    found = zoo_module("two_points").critical(n=3380483)
    assert found.r == 1
    assert found.a == pytest.approx(1.00000656132015, rel=1e-10)


@pytest.mark.parametrize("n", [1e8, 7e8])
def test_a_batch_keeps_the_narrow_part_of_a_mixture(n):
    z, theta, size = Symbol("z", real=True), Symbol("theta", real=True), Symbol("n", positive=True)
    prior = symcep.Mixture((S.Half, Eq(theta, S.Half)), (S.Half, Cauchy(theta, 0, 1)))
    model = symcep.Model(
        "spike", data=Normal(z, sqrt(size) * theta, 1), null=Eq(theta, 0), alternative=prior
    )
    module, root = symcep.derive(model).module, np.sqrt(n)
    x = np.random.default_rng(1).normal(0, root, 100_000)
    x[:9] = root / 2 + np.linspace(-4, 4, 9)
    m1 = (stats.norm.pdf(x, root / 2) + special.voigt_profile(x, 1, root)) / 2
    np.testing.assert_allclose(module.log_m1(x, n=n), np.log(m1), rtol=1e-11)
    log_b01 = stats.norm.logpdf(x) - np.log(m1)
    np.testing.assert_allclose(module.log_b01(x, n=n), log_b01, rtol=1e-12, atol=1e-12)


def test_a_costly_formula_is_as_accurate_in_a_batch_as_alone():
    x = np.random.default_rng(2).standard_t(5, 20_000) * 2
    x[:4] = 0, 1e-7, -3e-12, 1e-300
    chosen = [*range(40), x.argmin(), x.argmax()]
    single = [t_one_sided.log_b01(t, n=23, df=21.999999999999996) for t in x[chosen].tolist()]
    found = t_one_sided.log_b01(x, n=23)[chosen]
    np.testing.assert_allclose(found, single, rtol=5e-13, atol=5e-13)


def test_a_limit_that_is_approached_like_one_over_the_logarithm():
    y = Symbol("y", positive=True)
    kernel = compiled(log(3 * log(y) ** 2 - log(y) + 2) - log(log(y) ** 2 + 1), y)
    np.testing.assert_allclose(kernel([0, np.inf]), np.log(3), rtol=1e-12)


def test_cuts_nearer_to_the_end_of_the_range_than_any_double():
    module, design = zoo_module("kumaraswamy"), {"a": 0.2, "b": 1.9}
    # With s = −log(1 − y): P0(S > s) = exp(−s), P1(S > s) = (1 + s/b)^−a.

    def b01(s):
        return np.exp(-s) * (1.9 / 0.2) * (1 + s / 1.9) ** 1.2

    accepted = -np.expm1(-optimize.brentq(lambda s: b01(s) - 2, 0, 10, xtol=1e-15))
    cut = 1.9 * ((accepted / 2) ** -5 - 1)
    assert 1 - np.exp(-cut) == 1
    assert module.critical(prior_odds10=2, **design).r == pytest.approx(b01(cut), rel=1e-10, abs=0)
    batch = module.critical(prior_odds10=2, a=[0.2, 1.2], b=1.9)
    assert batch.r[0] == pytest.approx(b01(cut), rel=1e-10, abs=0)
    assert module.cdf1(b01(200), **design) == pytest.approx((1 + 200 / 1.9) ** -0.2, rel=1e-11)


def test_a_vague_prior_with_mass_beyond_the_largest_double():
    design = {"n": 1, "rate0": 1, "prior_shape": 0.001, "prior_rate": 1}
    found = exponential_rate.critical(prior_odds10=3, **design)
    cut = found.accept.upper[0]
    rejected1, accepted1 = -np.expm1(-cut) / 3, 1 - (1 + cut) ** -0.001
    assert found.no_decision1 == pytest.approx(1 - rejected1 - accepted1, rel=1e-11)


def test_the_range_of_b_needs_no_limit_where_b_plainly_vanishes():
    module = zoo_module("noncentral_chi")
    assert module.cdf1_inverse(0, n=9) == 0


def test_a_slope_far_out_is_that_of_the_power_law():
    # log B falls like −(df − 1)·log t, where a formula for the slope overflows.
    found = t_two_sided.log_b01_slope([1e9, 1e200, -1e300], n=20)
    np.testing.assert_allclose(found, [-18e-9, -18e-200, 18e-300], rtol=1e-7)


def test_the_other_cut_is_found_when_one_lies_where_b_has_its_limit():
    # Both values are from `symcep value`.
    design = {"n": 158000000, "df": 2, "prior_mean": 0.368, "prior_sd": 0.102}
    found = t_informed.cdf1_inverse(0.6458707563112218, **design)
    assert found == pytest.approx(8.324693318201379e-08, rel=1e-10)
    found = t_informed.test(1.7e308, n=2.23, df=2.76, prior_mean=-0.0193, prior_sd=0.783).pvalue
    assert found == pytest.approx(0.0014787991928688943, rel=1e-10)


def test_a_piece_whose_slope_underflows_is_not_taken_for_flat():
    x, theta, s = Symbol("x", real=True), Symbol("theta", real=True), Symbol("s", positive=True)
    law, prior = Uniform(x, theta - 1, theta + 1), Normal(theta, 0, s)
    model = symcep.Model("edges", data=law, null=Eq(theta, 0), alternative=prior)
    # Only |x| > 1 rejects, with chance s·φ(0) under H1. B is 1/Φ((1 − |x|)/s) near the edges.
    expected = 1 / stats.norm.cdf(stats.norm.pdf(0))
    assert symcep.derive(model).module.a(s=0.01) == pytest.approx(expected, rel=1e-10)


def test_the_slope_of_psi_where_the_partner_lies_below_the_least_double():
    found = zellner_g.psi_prime(0.0005714799885924881, df1=2.01, df2=263000000, g=0.0103)
    assert found == pytest.approx(-3.439304725771e-311, rel=1e-6, abs=0)


def test_a_slope_where_log_b_itself_overflows():
    design = {"exposure": 2740, "prior_rate": 0.115, "prior_shape": 0.451, "rate0": 2.5}
    x = np.array([1.7976931348623157e308, 1e307])
    # Far out B is the null's probability over a geometric one: x·log(mean/x) leads its log.
    expected = np.log(2.5 * 2740.115) - np.log(x)
    np.testing.assert_allclose(poisson_rate_greater.log_b01_slope(x, **design), expected, rtol=1e-9)


def test_the_chance_of_no_decision_in_a_narrow_band():
    design = {"n": 2.73, "prior_mean": 1.95, "prior_sd": 0.01, "df": 1e9}
    found = t_informed.no_decision0(**design)
    assert found == pytest.approx(9.235361838829224e-06, rel=1e-9, abs=0)


def test_a_kink_that_moves_with_the_statistic_is_integrated_far_out():
    x, theta = Symbol("x", real=True), Symbol("theta", real=True)
    data, prior = Laplace(x, theta, S(1) / 8), Cauchy(theta, 1, S(1) / 3)
    model = symcep.Model("kink", data=data, null=Eq(theta, 0), alternative=prior)
    module = load_module(derive_record(model))
    # So far out, the noise changes the prior's density by a share of about 1/x².
    far = np.outer([-1, 1], [1e8, 1e14, 1e20, 1e60])
    assert module.log_m1(far) == pytest.approx(stats.cauchy.logpdf(far, 1, 1 / 3), rel=1e-13)
