"""The posterior agrees with SciPy's quadrature of the likelihood times the prior."""

import math
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
import sympy as sp
import sympy.stats as st
from scipy import integrate, stats
from sympy import Eq, Rational

from symcep import Mixture, Model
from symcep.precise import evaluate
from symcep.symbolic import budget
from symcep.symbolic.engine import derive_record
from symcep.symbolic.record import Topic
from tests.symbolic.zoo import N9, ZOO, a, b, case, k, lam, n, on, theta, x, y


def values_at(record, design, statistic):
    at = {p.symbol: Rational(str(design[p.symbol.name])) for p in record.parameters}
    return at | {record.statistic.symbol: Rational(str(statistic))}


def check_against_quadrature(case, record):
    posterior, at = record.effect.posterior, values_at(record, case.design, case.at)
    parts = case.alternative if isinstance(case.alternative, list) else [(1, case.alternative)]

    def quad(f, cuts):
        return sum(integrate.quad(f, *ends, epsabs=0, epsrel=1e-10)[0] for ends in pairwise(cuts))

    def likelihood(p):
        law = case.law(p)
        return np.nan_to_num((law.pmf if hasattr(law, "pmf") else law.pdf)(case.at))

    weighted = [(w / quad(prior, cuts), prior, cuts) for w, (prior, *cuts) in parts]

    def total(f, low=-np.inf, high=np.inf):
        return sum(
            w
            * quad(lambda p, g=g: f(p) * likelihood(p) * g(p), np.unique(np.clip(cuts, low, high)))
            for w, g, cuts in weighted
        )

    m1 = total(lambda p: 1)
    mean = total(lambda p: p) / m1
    assert float(evaluate(posterior.mean.xreplace(at), 10)) == pytest.approx(mean, rel=1e-7)
    point = round(mean, 2) + 0.003
    prior = sum(w * g(point) for w, g, cuts in weighted if cuts[0] < point < cuts[-1])
    expected = [
        prior * likelihood(point),
        total(lambda p: 1, high=point),
        total(lambda p: 1, point),
    ]
    at[posterior.variable.symbol] = Rational(str(point))
    formulas = (posterior.law.log_density, posterior.law.log_cdf, posterior.law.log_sf)
    found = [math.exp(evaluate(formula.xreplace(at), 10)) for formula in formulas]
    assert found == pytest.approx(np.divide(expected, m1), rel=1e-7)


@pytest.mark.parametrize(
    ("name", "laws"),
    [
        ("gamma_rate", ["Gamma"]),
        ("gamma_scale", ["GammaInverse"]),
        ("binomial_odds", ["BetaPrime"]),
        ("geometric", ["Beta"]),
        ("handmade_maximum", ["Pareto"]),
        ("normal_of_normal", ["Normal"]),
        ("interval_prior", ["Normal", None, None]),
        ("shifted_exponential", ["Normal", None]),
        ("two_normals", ["Mixture"]),
        ("exponential_variance", []),
        ("gamma_of_gamma", []),
        ("shifted_cauchy", []),
        ("interval_null", []),
        ("noncentral_t_normal", []),
    ],
)
def test_the_posterior_matches_quadrature(name, laws):
    record = derive_record(ZOO[name].model(name))
    check_against_quadrature(ZOO[name], record)
    statements = record.effect.posterior.statements
    assert [statement.law for statement in statements] == laws
    assert record.steps[-1].topic is Topic.POSTERIOR
    if len(laws) == 1 and laws != ["Mixture"]:
        # The named law has the derived density.
        at = values_at(record, ZOO[name].design, ZOO[name].at)
        law = getattr(st, laws[0])("p", *(v.xreplace(at) for v in statements[0].arguments))
        at[record.effect.variable.symbol] = point = Rational(9, 10)
        density = math.exp(evaluate(record.effect.posterior.law.log_density.xreplace(at), 12))
        assert float(st.density(law)(point)) == pytest.approx(density, rel=1e-10)


def test_a_parameter_declared_as_a_function_of_another():
    logit = [Eq(y, 1 / (1 + sp.exp(-theta))), st.Normal(theta, 0, 1)]

    def prior(p):
        return stats.norm.pdf(math.log(p / (1 - p))) / (p * (1 - p))

    model = case(
        st.Binomial(k, n, y), Eq(y, 0.5), logit, partial(stats.binom, 9), 0.5, (prior, 0, 1), 3, N9
    )
    check_against_quadrature(model, derive_record(model.model("m")))


def test_parts_whose_ends_may_come_in_any_order():
    c, d, e = sp.symbols("c d e", real=True)
    parts = Mixture((0.25, st.Uniform(theta, c, c + a)), (0.75, st.Uniform(theta, d, e)))
    priors = [
        (0.25, on(stats.uniform(-1, 2), -1, 0.5, 1)),
        (0.75, on(stats.uniform(0, 3), 0, 0.5, 3)),
    ]
    design = {"a": 2, "c": -1, "d": 0, "e": 3}
    model = case(
        st.Laplace(x, theta, 1), Eq(theta, 0), parts, stats.laplace, 0, priors, 0.5, design
    )
    check_against_quadrature(model, derive_record(model.model("m")))


def test_a_mean_exists_only_where_the_tails_allow():
    data, prior = st.Gamma(y, a, lam), st.GammaInverse(lam, b, 1)
    record = derive_record(Model("m", data=data, null=Eq(lam, 1), alternative=prior))
    means = [
        record.effect.posterior.mean.xreplace(values_at(record, {"a": 0.5, "b": s}, 2))
        for s in (0.5, 3)
    ]
    assert means == [sp.oo, pytest.approx(stats.invgamma(3.5, scale=3).mean())]

    # The likelihood tends to a constant, so both tails are the Cauchy prior's.
    data = st.Normal(x, theta / sp.sqrt(1 + theta**2), 1)
    flat = Model("m", data=data, null=Eq(theta, 0), alternative=st.Cauchy(theta, 0, 1))
    assert derive_record(flat).effect.posterior.mean is sp.nan


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("spike_and_slab", "single values"),
        ("die", "single values"),
        ("two_parameters", "single tested"),
    ],
)
def test_why_there_is_no_posterior(name, words):
    assert words in derive_record(ZOO[name].model(name)).why_no_posterior


def test_a_posterior_that_runs_out_of_time_leaves_the_test(monkeypatch):
    monkeypatch.setattr(budget, "POSTERIOR_SECONDS", 1e-6)
    fresh = sp.Symbol("never_seen", positive=True)
    data = st.Poisson(k, fresh * lam)
    record = derive_record(Model("m", data=data, null=Eq(lam, 1), alternative=st.Gamma(lam, a, b)))
    assert "beyond symcep's rules" in record.why_no_posterior
