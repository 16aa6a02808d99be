"""Marginals in named functions, against SciPy's densities averaged over SciPy's priors."""

# ruff: noqa: E501

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats
from sympy import Eq, Interval, exp, oo, sqrt
from sympy import stats as st

from symcep import Model
from symcep.errors import ModelError
from symcep.symbolic.engine import derive_record
from symcep.symbolic.nodes import Bound, Mass, Special, table
from symcep.verify import verified
from tests.special.support import value_of

x = sp.Symbol("x", nonnegative=True, integer=True)
n = sp.Symbol("n", positive=True, integer=True)
y, a, b, k, u, V = sp.symbols("y a b k u V", positive=True)
z, d, Z = sp.symbols("z d Z", real=True)
g = sp.Symbol("g", nonnegative=True)
A, B, K, N = 2.3, 1.4, 3.5, 9
DESIGN = {"a": A, "b": B, "k": K, "n": N}
HALF = sp.S.Half


class Case(NamedTuple):
    """A declaration, then SciPy's law given the parameter, its prior, and the functions in m1."""

    data: object
    null: object
    alternative: object
    law: object
    prior: object
    functions: set
    closed_tails: bool = False


def on(variable, density, lower=0, upper=oo):
    return st.ContinuousRV(variable, density, Interval(lower, upper))


def noncentral_chi_square(shift):
    bessel = sp.besseli(k / 2 - 1, sqrt(shift * y))
    return on(y, exp(-(y + shift) / 2) * (y / shift) ** (k / 4 - HALF) * bessel / 2)


POISSON, BINOMIAL, NORMAL = st.Poisson(x, u), st.Binomial(x, n, u), st.Normal(z, g, 1)
RICE = on(y, y * exp(-(y**2 + u**2) / 2) * sp.besseli(0, y * u))
T = Eq(z, (st.Normal(Z, 0, 1) + g) / sqrt(st.ChiSquared(V, k) / k))
GAMMA, SCIPY_GAMMA = st.Gamma(u, a, b), stats.gamma(A, scale=B)
ONE, ZERO = Eq(u, 1), Eq(g, 0)

# fmt: off
CASES = {
    "poisson_inverse_gamma": Case(POISSON, ONE, st.GammaInverse(u, a, b),
        stats.poisson, stats.invgamma(A, scale=B), {table.BesselK}),
    "poisson_beta_prime": Case(POISSON, ONE, st.BetaPrime(u, a, b),
        stats.poisson, stats.betaprime(A, B), {table.hyperu}),
    "poisson_lomax": Case(POISSON, ONE, st.Lomax(u, a, b),
        stats.poisson, stats.lomax(A, scale=B), {table.hyperu}, True),
    "poisson_rayleigh": Case(POISSON, ONE, st.Rayleigh(u, b),
        stats.poisson, stats.rayleigh(scale=B), {table.pcfd}),
    "poisson_over_background": Case(st.Poisson(x, g + b), ZERO, st.Lomax(g, a, b),
        lambda p: stats.poisson(p + B), stats.lomax(A, scale=B), {table.UpperGamma}, True),
    "binomial_exponential": Case(BINOMIAL, Eq(u, HALF), [st.Exponential(u, b), u < 1],
        lambda p: stats.binom(N, p), stats.truncexpon(B, scale=1 / B), {table.Hyp1F1}),
    "binomial_kumaraswamy": Case(BINOMIAL, Eq(u, HALF), on(u, 2 * b * u * (1 - u**2) ** (b - 1), 0, 1),
        lambda p: stats.binom(N, p), (lambda p: 2 * B * p * (1 - p * p) ** (B - 1), 0, 1), {table.Hyp2F1}),
    "normal_gamma": Case(NORMAL, ZERO, st.Gamma(g, a, b), stats.norm, SCIPY_GAMMA, {table.pcfd}),
    "normal_maxwell": Case(NORMAL, ZERO, st.Maxwell(g, b), stats.norm, stats.maxwell(scale=B), set()),
    "normal_half_normal": Case(st.Normal(z, d, 1), Eq(d, 0), [st.Normal(d, 0, b), d > 0],
        stats.norm, stats.halfnorm(scale=B), set(), True),
    "normal_truncated": Case(st.Normal(z, d, 1), Eq(d, 0), [st.Normal(d, a, b), d < 0],
        stats.norm, stats.truncnorm(-np.inf, -A / B, A, B), set(), True),
    "normal_laplace": Case(st.Normal(z, d, 1), Eq(d, 0), st.Laplace(d, 0, b),
        stats.norm, stats.laplace(scale=B), set(), True),
    "normal_moment": Case(st.Normal(z, d, 1), Eq(d, 0),
        on(d, abs(d) ** (2 * a) * exp(-(d**2) / 2) / (2 ** (a + HALF) * sp.gamma(a + HALF)), -oo),
        stats.norm, (lambda p: stats.chi.pdf(abs(p), 2 * A + 1) / 2, -np.inf, np.inf), {table.Hyp1F1}),
    "variance_gamma": Case(st.Normal(z, 0, sqrt(u)), ONE, GAMMA,
        lambda p: stats.norm(0, p**0.5), SCIPY_GAMMA, {table.BesselK}),
    "variance_exponential": Case(st.Normal(z, 0, sqrt(u)), ONE, st.Exponential(u, b),
        lambda p: stats.norm(0, p**0.5), stats.expon(scale=1 / B), set()),
    "variance_uniform": Case(st.Normal(z, 0, sqrt(1 + g)), ZERO, st.Uniform(g, 0, b),
        lambda p: stats.norm(0, (1 + p) ** 0.5), stats.uniform(0, B), {table.UpperGamma}, True),
    "ratio_pareto": Case(Eq(y, u * st.FDistribution(V, k, n)), ONE, st.Pareto(u, b, a),
        lambda p: stats.f(K, N, scale=p), stats.pareto(A, scale=B), {table.Hyp2F1}, True),
    "rice_half_normal": Case(RICE, ONE, [st.Normal(u, 0, b), u > 0],
        stats.rice, stats.halfnorm(scale=B), {table.BesselI}),
    "chi_square_gamma": Case(noncentral_chi_square(u), ONE, GAMMA,
        lambda p: stats.ncx2(K, p), SCIPY_GAMMA, {table.Hyp1F1}),
    "chi_square_moment": Case(noncentral_chi_square(u), ONE, st.Gamma(u, k / 2 + 1, b),
        lambda p: stats.ncx2(K, p), stats.gamma(K / 2 + 1, scale=B), set(), True),
    "t_chi": Case(T, ZERO, st.Chi(g, a),
        lambda p: stats.nct(K, p), (stats.chi(A).pdf, 0, 12), {table.Hyp2F1}),
}
# fmt: on


@cache
def record_of(name):
    data, null, alternative, *_ = CASES[name]
    return derive_record(Model(name, data=data, null=null, alternative=alternative))


def averaged(case, method, point):
    prior = case.prior
    density, lower, upper = prior if isinstance(prior, tuple) else (prior.pdf, *prior.support())
    cuts = np.unique(np.clip([lower, 0, 1, upper], lower, upper))

    def integrand(p):
        p = np.where(abs(p) < 1e-100, 1e-100, p)
        weight = density(p)
        return np.where(weight > 1e-200, weight * getattr(case.law(p), method)(point), 0)

    return integrate.tanhsinh(integrand, cuts[:-1], cuts[1:], minlevel=5, rtol=1e-11).integral.sum()


@pytest.mark.parametrize("name", CASES)
def test_the_closed_forms_are_the_averages(name):
    case, record = CASES[name], record_of(name)
    statistic, law = record.statistic, record.laws[1]
    m0, m1, log_b = map(
        record.closed_form, (record.laws[0].log_density, law.log_density, record.log_b01)
    )
    assert not any(formula.has(Bound) for formula in (m0, m1, log_b))
    named = {type(f) for f in m1.atoms(Special) if not isinstance(f, Mass | table.LogGamma)}
    assert named == case.functions
    points = (0, 4) if statistic.discrete else (-1.3, 0, 2.1) if statistic.lower < 0 else (0.4, 5.2)
    for point in points:
        at = DESIGN | {statistic.symbol.name: point}
        density = averaged(case, "pmf" if statistic.discrete else "pdf", point)
        assert value_of(m1, at) == pytest.approx(density, rel=1e-9)
        assert value_of(log_b, at) == pytest.approx(value_of(m0, at) / density, rel=1e-9)
        for method, tail in (("cdf", law.log_cdf), ("sf", law.log_sf)) * case.closed_tails:
            assert not record.closed_form(tail).has(Bound)
            expected = averaged(case, method, point)
            assert value_of(record.closed_form(tail), at) == pytest.approx(expected, rel=1e-9)


def test_the_back_ends_and_the_theorems_keep_the_mixture():
    record = record_of("poisson_inverse_gamma")
    assert record.log_b01.has(Bound) and not record.log_b01.has(table.BesselK)
    assert "log-convexity" in [step.rule for step in record.steps]


def test_the_self_check_catches_a_wrong_closed_form():
    record = record_of("binomial_exponential")
    (step,) = (step for step in record.steps if step.rule == "Kummer’s integral")
    (identity,) = step.identities
    wrong = identity.right.replace(table.Hyp1F1, lambda p, q, w: table.Hyp1F1(p, q, -w))
    mutant = replace(step, identities=(replace(identity, right=wrong),))
    with pytest.raises(ModelError, match="Kummer’s integral"):
        verified(replace(record, steps=tuple(mutant if s is step else s for s in record.steps)))


def test_a_gamma_integral_is_done_even_if_its_shape_has_no_proved_sign():
    p = sp.Symbol("p", positive=True)
    fitted, residual = (1 + g) * st.ChiSquared(u, p), st.ChiSquared(V, k - p - 1)
    model = Model(
        "share", data=Eq(y, fitted / (fitted + residual)), null=ZERO, alternative=Eq(g, b)
    )
    for law, scale in zip(derive_record(model).laws, (1, 1 + B), strict=True):
        assert not any(f.has(Bound) for f in (law.log_density, law.log_cdf, law.log_sf))
        expected = stats.betaprime(0.75, 0.5, scale=scale).cdf(0.3 / 0.7)
        assert value_of(law.log_cdf, DESIGN | {"p": 1.5, "y": 0.3}) == pytest.approx(expected)
