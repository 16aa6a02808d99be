"""The analyses on models that are not in the catalogue."""

import numpy as np
import pytest
from scipy import optimize, special, stats
from sympy import Eq, Symbol, sqrt, symbols
from sympy.stats import Binomial, Gamma, Normal, Poisson

import symcep
from symcep import Model
from tests.theory.figures import rounded

x, mu = symbols("x mu", real=True)
n = Symbol("n", positive=True, integer=True)


@pytest.fixture(scope="module")
def two_means():
    """Wald's problem, declared on the mean, with a parameter whose name `plan` also uses."""
    level = Symbol("level", positive=True)
    data = Normal(x, mu, 2 / sqrt(n))
    return symcep.derive(Model("two_means", data=data, null=Eq(mu, 0), alternative=Eq(mu, level)))


def test_two_normal_means_are_ancillary(two_means):
    assert symcep.ancillarity(two_means, n=3, level=1)
    assert symcep.ancillarity(two_means, n=1000, level=1)
    assert not symcep.ancillarity(two_means, n=3, level=1, prior_odds10=2)
    test = two_means.module.critical(n=3, level=1)
    assert [test.r, test.a] == pytest.approx([1, 1])


def test_a_plan_from_a_module_or_its_path(two_means, tmp_path):
    sizes = np.arange(1, 200)
    gap = np.sqrt(sizes) / 2
    expected = sizes[special.ndtr(gap / 2 - np.log(9) / gap) >= 0.9][0]
    two_means.write(tmp_path)
    for model in (two_means, two_means.module, tmp_path / "two_means.py"):
        assert symcep.plan(model, level=0.1, power=0.9, level_=1).n == expected


def test_a_file_with_no_model_is_refused(tmp_path):
    (path := tmp_path / "model.py").write_text("x = 1")
    with pytest.raises(ValueError, match="model"):
        symcep.plan(path)


def test_walds_test(two_means):
    test = symcep.sequential(two_means, max_n=400, effect=0.5, level=1)
    assert test.r == test.a == 1
    null, alternative, halfway = vars(test.probabilities).values()
    assert null.reject == pytest.approx(alternative.accept, abs=1e-9)
    assert halfway.reject == pytest.approx(0.5)
    assert test.expected_n["null"] == pytest.approx(test.expected_n["alternative"])
    # Siegmund's correction moves each boundary out by 0.5826 deviations of a step.
    assert null.reject == pytest.approx(special.expit(-np.log(10) - 0.5826 / 2), rel=1e-3)
    assert test.monitor().update([1, 3]).log_b01 == pytest.approx((1 - 4) / 4)


def test_chernoff_rates(two_means):
    for size in (1, 50, 10**6):
        assert symcep.chernoff_rate(two_means, n=size, level=1) == pytest.approx(size / 32)
    rate, count = Symbol("rate", positive=True), Symbol("count", integer=True)
    model = Model(
        "counts", data=Poisson(count, n * rate), null=Eq(rate, 1), alternative=Eq(rate, 3)
    )
    best = optimize.minimize_scalar(lambda t: 3**t - 1 - 2 * t, bounds=(0, 1))
    assert symcep.chernoff_rate(symcep.derive(model), n=7) == pytest.approx(-7 * best.fun)


def test_no_decision_falls_at_the_chernoff_rate():
    scale, total = symbols("scale total", positive=True)
    data = Gamma(total, n, scale)
    model = symcep.derive(Model("totals", data=data, null=Eq(scale, 1), alternative=Eq(scale, 2)))
    assert symcep.chernoff_rate(model, n=100) == rounded(5.966010)
    assert not symcep.ancillarity(model, n=1000)
    undecided = symcep.decision_probabilities(model, n=[2000, 4000]).null.no_decision
    assert -np.diff(np.log(undecided))[0] / 2000 == pytest.approx(0.05966010, rel=0.005)


def test_walds_test_for_lifetimes_that_differ_tenfold():
    scale, total = symbols("scale total", positive=True)
    data = Gamma(total, n, scale)
    model = symcep.derive(Model("tenfold", data=data, null=Eq(scale, 1), alternative=Eq(scale, 10)))
    test = symcep.sequential(model, max_n=200, stop_below=0.001, stop_above=1000)
    # Lifetimes overshoot a boundary by an exponential amount, which makes Wald's bound exact.
    assert test.cdf0(0.001) == pytest.approx(0.001 / 10 * test.cdf1(0.001), rel=1e-7)
    assert test.cdf1(0.001) > 0.999


def test_a_prior_that_shrinks_with_the_size_is_not_sequential():
    data, prior = Normal(x, sqrt(n) * mu, 1), Normal(mu, 0, 1 / sqrt(n))
    model = symcep.derive(Model("shrinking", data=data, null=Eq(mu, 0), alternative=prior))
    with pytest.raises(ValueError, match="one prior at every size"):
        symcep.sequential(model, max_n=20)


def test_a_bound_exceeds_1_if_h1_stays_away_from_h0():
    data, prior = Normal(x, sqrt(n) * mu, 1), [Normal(mu, 0, 1), mu > 1]
    model = symcep.derive(Model("apart", data=data, null=Eq(mu, 0), alternative=prior))
    assert symcep.evidence_bounds(model, 0, n=4).b01["any"] == pytest.approx(np.exp(2))


def test_a_simple_binomial_plan():
    p, count = Symbol("p", positive=True), Symbol("count", integer=True)
    model = Model("coin", data=Binomial(count, n, p), null=Eq(p, 0.5), alternative=Eq(p, 0.75))
    found = symcep.plan(symcep.derive(model))
    sizes, outcomes = np.arange(1, 100)[:, None], np.arange(100)
    m0, m1 = (stats.binom.pmf(outcomes, sizes, p) for p in (0.5, 0.75))
    assert found.n == 1 + np.argmax((m1 * (19 * m0 <= m1)).sum(axis=1) >= 0.8)
