"""Posteriors, against scipy.stats where they are conjugate and against quadrature elsewhere."""

import pickle
from functools import cache
from importlib import import_module

import numpy as np
import pytest
from scipy import integrate, stats
from sympy import Eq, symbols
from sympy.stats import Uniform

from symcep import Model
from symcep.emit.module import load_module
from symcep.symbolic.engine import derive_record
from tests.numerics.support import mp

TAILS = np.array([1e-40, 1e-12, 0.025, 0.5, 0.9])


@cache
def module(name):
    return load_module(derive_record(import_module(f"symcep.derivations.{name}").model))


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("name", "statistic", "design", "law"),
    [
        ("binomial", 3, {"n": 10, "p0": 0.5, "prior_a": 0.5, "prior_b": 30}, stats.beta(3.5, 37)),
        ("binomial", 400_000, {"n": 10**6, "p0": 0.5}, stats.beta(400_001, 600_001)),
        (
            "poisson_rate",
            0,
            {"exposure": 7, "rate0": 1, "prior_shape": 0.5, "prior_rate": 3},
            stats.gamma(0.5, scale=0.1),
        ),
        (
            "normal_variance",
            12,
            {"df": 5, "prior_shape": 2, "prior_scale": 3},
            stats.invgamma(4.5, scale=9),
        ),
        ("z_two_sided", -3, {"n": 16, "k": 0.5}, stats.norm(-2 / 3, 18**-0.5)),
        (
            "uniform_pareto",
            3,
            {"n": 4, "theta0": 5, "prior_minimum": 2, "prior_shape": 1.5},
            stats.pareto(5.5, scale=3),
        ),
    ],
)
def test_conjugate_laws(name, statistic, design, law):
    found = module(name).posterior(statistic, **design)
    assert found.ppf(TAILS) == close(law.ppf(TAILS))
    assert found.isf(TAILS) == close(law.isf(TAILS))
    points = np.append(law.ppf(TAILS[2:]), law.isf(TAILS[:3]))
    for method in ("pdf", "logpdf", "cdf", "sf"):
        assert getattr(found, method)(points) == close(getattr(law, method)(points))
    assert [found.mean(), found.median()] == close([law.mean(), law.median()])
    assert found.interval(0.95) == close(law.interval(0.95))
    assert found.support() == law.support() == found.interval(1)


def test_a_truncated_law_keeps_its_digits_beside_the_cut():
    for z in (2, -40):
        found, centre, sd = module("z_one_sided").posterior(z, n=16, k=0.5), z / 4.5, 18**-0.5
        law = stats.truncnorm(-centre / sd, np.inf, centre, sd)
        assert found.sf([0.01, 1]) == close(law.sf([0.01, 1]))
        assert found.cdf([1e-200, 1e-30, 1e-15]) == close(
            law.pdf(0) * np.array([1e-200, 1e-30, 1e-15])
        )
        assert found.ppf(1e-60) == close(1e-60 / law.pdf(0))
        assert found.mean() == close(law.mean())
        assert [found.pdf(-1), found.cdf(-1), found.sf(-1), found.sf(np.inf)] == [0, 0, 1, 0]


@pytest.mark.parametrize(("t", "n"), [(2.4, 12), (-5, 400)])
def test_the_t_test_against_quadrature(t, n):
    nodes, weights = np.polynomial.legendre.leggauss(400)
    s = 2 + 2 * nodes
    weights = weights * s * stats.chi.pdf(s, n - 1, scale=(n - 1) ** -0.5)

    def weight(d):
        # The statistic is (Z + d√n)/S, where (n − 1)S² is χ².
        return weights @ np.exp(-((t * s - d * n**0.5) ** 2) / 2) / (1 + d * d)

    def area(function, lower, upper):
        return integrate.quad(function, lower, upper, epsabs=0, epsrel=1e-11)[0]

    found, centre, spread = module("t_two_sided").posterior(t, n=n), t / n**0.5, 14 / n**0.5
    lower, upper = centre - spread, centre + spread
    total, (low, high) = area(weight, lower, upper), found.interval(1 - 2**-30)
    assert found.pdf(centre) == close(weight(centre) / total)
    assert area(weight, lower, low) / total == close(2**-31)
    assert area(weight, high, upper) / total == close(2**-31)
    assert found.mean() == close(area(lambda d: d * weight(d), lower, upper) / total)


def test_a_posterior_that_is_cut_far_out_in_its_tail():
    module = import_module("symcep.generated.binomial_greater")
    found = module.posterior(4, n=2307, p0=0.206, prior_a=0.0489, prior_b=0.752)
    assert found.mean() == pytest.approx(0.20634626372508616, rel=1e-12)
    assert found.sf(0.20600000027653276) == pytest.approx(0.9999992017382561, rel=1e-12)


def test_a_huge_sample_costs_no_digits():
    m, design = module("t_informed_student"), {"n": 2e7, "prior_location": 0.35}
    design |= {"prior_scale": 0.1, "prior_df": 3}
    joint = m.log_density(3, 7e-4, **design) + m.log_prior_density(7e-4, **design)
    found = m.posterior(3, **design).logpdf(7e-4)
    assert found == pytest.approx(joint - m.log_m1(3, **design), abs=1e-11)


@pytest.mark.parametrize(
    ("name", "statistic", "design"),
    [("multisample", 20, {"n": 1e7, "p": 5}), ("z_moment", 1e4, {"n": 1e9, "scale": 1})],
)
def test_the_mean_of_a_huge_sample_is_that_of_the_density(name, statistic, design):
    found = module(name).posterior(statistic, **design)
    edges = np.linspace(found.ppf(1e-13), found.isf(1e-13), 9)[:, None]
    nodes, weights = np.polynomial.legendre.leggauss(24)
    points = edges[:-1] + np.diff(edges, axis=0) * (nodes + 1) / 2
    masses = np.diff(edges, axis=0) * weights / 2 * found.pdf(points)
    assert [masses.sum(), (masses * points).sum()] == close([1, found.mean()])


def test_a_mean_under_a_heavy_tailed_prior():
    found = module("z_cauchy").posterior(1, n=1, scale=2)

    def weight(variance):
        return mp.npdf(1, 0, mp.sqrt(1 + variance)) * mp.exp(-2 / variance) * variance**-1.5

    cuts = [0, 1, 10, mp.inf]
    mean = mp.quad(lambda v: weight(v) * v / (1 + v), cuts) / mp.quad(weight, cuts)
    assert found.mean() == close(float(mean))


def test_a_mean_that_diverges():
    design = {"df": 1, "prior_scale": 1, "prior_shape": [0.25, 1.5]}
    assert module("normal_variance").posterior(2, **design).mean().tolist() == [np.inf, close(2)]


def test_arguments_broadcast_and_are_not_kept_by_reference():
    counts, sizes = np.array([[2.0], [np.nan], [7]]), np.array([10.0, 50])
    found = module("binomial").posterior(counts, n=sizes, p0=0.5)
    law = stats.beta(1 + counts, 1 + sizes - counts)
    counts[:], sizes[:] = 0, 1
    levels = np.array([0, 0.1, np.nan, 0.7, 1])[:, None, None]
    np.testing.assert_allclose(found.ppf(levels), law.ppf(levels), rtol=1e-9)
    np.testing.assert_allclose(found.cdf(levels), law.cdf(levels), rtol=1e-9)
    np.testing.assert_allclose(found.mean(), law.mean(), rtol=1e-9)
    assert isinstance(module("binomial").posterior(2, n=10, p0=0.5).cdf(0.3), float)


def test_many_values_at_once():
    points = np.random.default_rng(4).normal(0.5, 0.4, 50_000)
    found = module("z_cauchy").posterior(2, n=9)
    assert found.sf(points)[:5] == close(
        [module("z_cauchy").posterior(2.0 + 4e-16, n=9).sf(x) for x in points[:5]]
    )


def test_it_pickles():
    found = pickle.loads(pickle.dumps(module("binomial").posterior([3, 4], n=10, p0=0.5)))
    assert found.mean() == close([4 / 12, 5 / 12])


def test_refusals_name_their_cause():
    found = module("binomial").posterior([3, 4], n=10, p0=0.5)
    x, centre = symbols("x centre", real=True)
    bounded = Model(
        "bounded",
        data=Uniform(x, centre - 1, centre + 1),
        null=Eq(centre, 0),
        alternative=Uniform(centre, 1, 2),
    )
    for call, cause in [
        (lambda: found.ppf(1.5), "between 0 and 1"),
        (lambda: found.interval(95), "between 0 and 1"),
        (lambda: found.cdf([0.1, 0.2, 0.3]), "do not broadcast"),
        (lambda: module("binomial").posterior(11, n=10, p0=0.5), "above its range"),
        (lambda: module("normal_pair").posterior(1, n=4, d1=1), "needs a density"),
        (lambda: load_module(derive_record(bounded)).posterior(-0.5), "possible under H1"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
