"""What the engine reads from a declaration: exact numbers, domains, keywords and raw samples."""

import math

import mpmath
import numpy as np
import pytest
import sympy as sp
import sympy.stats as st
from scipy import integrate, stats
from sympy import Eq, Rational, sqrt

import symcep
from symcep import Model
from symcep.emit.module import load_module
from symcep.symbolic.declaration.design import keyword_for
from symcep.symbolic.engine import derive_record
from symcep.symbolic.nodes import Bound
from tests.symbolic.zoo import ZOO

z, theta, shift = sp.symbols("z theta shift", real=True)


def z_model(alternative, **options):
    data = st.Normal(z, theta, 1)
    return Model("m", data=data, null=Eq(theta, 0), alternative=alternative, **options)


def test_a_float_variance_on_the_negative_half_line():
    d = symcep.derive(z_model([st.Normal(theta, 0, sqrt(1.6)), theta < 0]))
    assert not d.log_b01.has(sp.Float)
    assert mpmath.nstr(d.value("log_b01", at="-1.5"), 15) == "-0.780254032315323"


def test_a_fraction_stays_exact():
    d = symcep.derive(z_model(st.Normal(theta, 0, sqrt(Rational(7, 3)))))
    found = d.value("log_b01", at=2, digits=30)
    assert mpmath.nstr(found, 30) == "-0.798013597837032003688626891119"


def test_a_normal_scale_mixture_is_a_cauchy_density():
    xi = sp.Symbol("xi", positive=True)
    half = Rational(1, 2)
    record = derive_record(
        z_model([st.Normal(theta, 0, sqrt(xi)), st.GammaInverse(xi, half, half)])
    )
    for d in (-0.5, 0.5):
        density = sp.exp(record.effect.log_prior.xreplace({record.effect.variable.symbol: d}))
        assert float(density) == pytest.approx(0.254647908947033, rel=1e-14)


@pytest.mark.parametrize(
    ("name", "conditions", "whole"),
    [
        ("bare_binomial", {"A > 0", "A < 1", "S >= 1"}, {"S"}),
        ("unassumed_symbols", {"A > 0", "S > 0"}, set()),
        ("two_normals", {"n >= 1", "s > 0", "y > 0", "y < 1"}, {"n"}),
        ("non_inferiority", {"a > 0", "b > 0", "c > 0", "c < 1", "n >= 1"}, {"n"}),
        ("laplace_pair", {"c > 0"}, set()),
    ],
)
def test_the_domain_comes_from_the_laws(name, conditions, whole):
    record = derive_record(ZOO[name].model(name))
    assert set(map(str, record.conditions)) == conditions
    assert {p.keyword for p in record.parameters if p.integer} == whole


def test_a_density_that_could_be_negative_narrows_the_domain():
    tilted = st.ContinuousRV(z, (1 + theta * sp.cos(z)) / (2 * sp.pi), sp.Interval(-sp.pi, sp.pi))
    record = derive_record(Model("m", data=tilted, null=Eq(theta, 0), alternative=Eq(theta, shift)))
    assert {"shift <= 1", "shift >= -1"} <= set(map(str, record.conditions))


def test_a_truncation_to_two_intervals_must_keep_mass_in_one():
    c = sp.Symbol("c", positive=True)
    module = symcep.derive(z_model([st.Uniform(theta, shift, shift + 2), abs(theta) > c])).module
    for start, cut, low, high in ((0.5, 1, 1, 2.5), (-2, 1, -2, -1), (1, 1, 1, 3)):
        m1 = (stats.norm.cdf(0.3 - low) - stats.norm.cdf(0.3 - high)) / (high - low)
        expected = math.log(stats.norm.pdf(0.3) / m1)
        assert module.log_b01(0.3, shift=start, c=cut) == pytest.approx(expected)
    for start, cut in ((0.6, 3.5), (-1, 1)):
        with pytest.raises(ValueError, match="shift"):
            module.log_b01(0.3, shift=start, c=cut)


def test_a_huge_count_is_never_worked_out():
    trials, seen = 104_490_000, 52_263_471
    p = sp.Symbol("p", positive=True)
    model = Model(
        "m", data=st.Binomial(z, trials, p), null=Eq(p, 0.5), alternative=st.Beta(p, 1, 1)
    )
    d = symcep.derive(model)
    chance = stats.binom.pmf(seen, trials, 0.5)
    assert d.module.log_b01(seen) == pytest.approx(math.log((trials + 1) * chance), rel=1e-9)
    assert float(d.value("m0", at=seen)) == pytest.approx(chance, rel=1e-9)
    assert float(d.m0.evalf(30, subs={z: sp.Float(seen, 30)})) == pytest.approx(chance, rel=1e-9)
    assert "104490000}" in d.document()


def test_both_peaks_of_a_prior_that_vanishes_at_the_null_are_counted():
    n, at = 424_269, 1.4770385410389457

    def weight(d):
        return math.exp(876 + math.sqrt(n) * d * at - n * d**2 / 2 - 1 / d**2) / d**2

    total = sum(abs(integrate.quad(weight, s * 0.03, s * 0.07, epsrel=1e-12)[0]) for s in (1, -1))
    module = load_module(derive_record(ZOO["inverse_moment"].model("m")))
    expected = 876 - math.log(total / math.sqrt(math.pi))
    assert module.log_b01(at, n=n) == pytest.approx(expected, rel=1e-11)


def test_a_number_of_trials_must_be_whole_as_an_effect():
    module = load_module(derive_record(ZOO["unknown_trials"].model("m")))
    assert module.cdf(3, effect=7, c=0.3) == pytest.approx(0.5)
    with pytest.raises(ValueError, match="floor"):
        module.cdf(3, effect=7.5, c=0.3)


@pytest.mark.parametrize("y", [1e-100, 1e-12, 0.4])
def test_the_complement_of_a_power_keeps_its_digits(y):
    x, rate, a, b, c = sp.symbols("x rate a b c", positive=True)
    data, prior = st.Kumaraswamy(x, c, rate), st.Gamma(rate, a, 1 / b)
    record = derive_record(Model("m", data=data, null=Eq(rate, 1), alternative=prior))
    assert not record.laws[1].log_cdf.has(Bound)
    expected = -math.expm1(-2.5 * math.log1p(-math.log1p(-(y**2)) / 1.5))
    found = load_module(record).statistic_cdf1(y, a=2.5, b=1.5, c=2)
    assert found == pytest.approx(expected, rel=1e-12, abs=0)


def test_the_largest_size_is_sufficient_for_a_symmetric_support():
    module = symcep.derive(ZOO["sample_half_width"].model("m")).module
    assert module.statistic([0.2, -0.9, 0.5], n=3) == 0.9


def test_a_degenerate_default_is_refused_only_when_it_is_used():
    module = symcep.derive(z_model(Eq(theta, shift), defaults={shift: 0})).module
    assert module.log_b01(1.0, shift=3) == pytest.approx(1.5)
    with pytest.raises(ValueError, match="shift"):
        module.test(1.0)


@pytest.mark.parametrize(
    ("name", "keyword"),
    [
        ("lambda", "lambda_"),
        ("at", "at_"),
        ("n_{1}", "n_1"),
        ("σ", "σ"),
        (r"\tau", "tau"),
        ("2x", "x2x"),
    ],
)
def test_keywords(name, keyword):
    assert keyword_for(name) == keyword


@pytest.mark.parametrize(
    ("name", "reduce"),
    [
        ("sample_normal_variance", lambda x: np.sum((x - 3) ** 2)),
        ("sample_weibull", lambda x: np.sum(x**1.5)),
        ("sample_pareto", lambda x: np.sum(np.log(x / 2))),
        ("sample_lognormal", lambda x: math.log(np.prod(x))),
        ("sample_gumbel", lambda x: np.sum(np.exp(-x))),
        ("sample_minimum", np.min),
    ],
)
def test_the_module_reduces_raw_data(name, reduce):
    case, sample = ZOO[name], np.random.default_rng(0).uniform(2, 5, 9)
    found = symcep.derive(case.model(name)).module.statistic(sample, **case.design)
    assert found == pytest.approx(reduce(sample), rel=1e-13)
