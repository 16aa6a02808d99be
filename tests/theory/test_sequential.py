from dataclasses import replace
from fractions import Fraction
from math import comb
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, special, stats

import symcep
from symcep.analysis.theory.modules import load
from tests.theory.figures import rounded
from tests.theory.stopped_studies import check_chances, check_reports, stopped

GAMMA_PRIOR = {"rate0": 1, "prior_shape": 2, "prior_rate": 2}


@pytest.mark.parametrize(
    ("stop_above", "expected"),
    [
        (10, [0.8376911, 1, 3.427225, 0.1011871, 48.47182, 17.64407, 28.94463]),
        (3, [0.7107080, 1, 3.174644, 0.2532514, 8.422443, 7.413010, 12.85111]),
    ],
)
def test_normal_mean(stop_above, expected):
    test = symcep.sequential("z_two_sided", max_n=50, stop_above=stop_above, effect=0.5)
    found = [test.u_star, test.r, test.a, test.probabilities.null.no_decision]
    assert [*found, *test.expected_n.values()] == rounded(expected)


def test_bernoulli_trials():
    test = symcep.sequential("binomial", max_n=20, stop_above=3, p0=0.5)
    found = [test.u_star, test.r, test.a, test.probabilities.null.no_decision]
    assert found == rounded([0.6717065, 0.7762527, 3.142090, 0.2602329])
    assert [*test.expected_n.values()] == rounded([17.09038, 14.39267])
    assert [test.boundary_atom, test.gamma] == rounded([2.522821, 0.4434028])


def test_a_path_that_lands_on_a_boundary_stops():
    """Against exact fractions: B is 1/2 after three equal trials, and 3/2 after one of each."""
    paths, atoms, mean = {0: 1}, [], 0
    for n in range(1, 13):
        paths = {x: paths.get(x, 0) + paths.get(x - 1, 0) for x in range(n + 1)}
        for x in list(paths):
            b = Fraction((n + 1) * comb(n, x), 2**n)
            if not Fraction(1, 2) < b < Fraction(3, 2) or n == 12:
                atoms.append((b, Fraction(paths.pop(x), 2**n)))
                mean += n * atoms[-1][1]
    test = symcep.sequential("binomial", max_n=12, stop_below=0.5, stop_above=1.5, p0=0.5)
    assert test.expected_n["null"] == pytest.approx(float(mean), rel=1e-13)
    assert test.cdf1(0.5) == pytest.approx(float(sum(p / b for b, p in atoms if b <= 0.5)))
    assert test.monitor().update([1, 0, 1]).n == 2


@pytest.mark.parametrize(
    ("model", "design"),
    [
        ("z_two_sided", {"delta": 1}),
        ("z_two_sided", {"prior_odds10": 2}),
        ("z_one_sided", {"loss_ratio": 4}),
        ("exponential_rate", GAMMA_PRIOR),
        ("exponential_rate", GAMMA_PRIOR | {"rate0": 20, "prior_shape": 1, "prior_rate": 1}),
        ("binomial", {"p0": 0.3, "prior_odds10": 0.8}),
    ],
)
@pytest.mark.parametrize("every", [1, 7, 20])
def test_never_stopping_early_is_the_fixed_test(model, design, every):
    test = symcep.sequential(
        model, max_n=20, stop_below=0, stop_above=np.inf, every=every, **design
    )
    fixed = load(model).critical(n=20, **design)
    assert [test.r, test.a] == pytest.approx([fixed.r, fixed.a], rel=1e-7)
    undecided = [chances.no_decision for chances in list(vars(test.probabilities).values())[:2]]
    assert undecided == pytest.approx([fixed.no_decision0, fixed.no_decision1], abs=1e-9)
    assert list(test.expected_n.values()) == pytest.approx([20, 20], rel=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_two_looks_against_quadrature(seed):
    """Odd seeds end with so small a batch that equal panels will not do."""
    rng = np.random.default_rng(seed)
    k, low, high = rng.uniform([0.5, 0.01, 1.5], [4, 0.5, 3])
    first, second = (60, 61) if seed % 2 else (20, 20 + rng.integers(5, 20))
    options = {"max_n": second, "every": first, "stop_below": low, "stop_above": high, "k": k}
    test = symcep.sequential("z_two_sided", **options)

    def cut(b, n):
        return np.sqrt(max((1 + k * n) / k * np.log((1 + k * n) / b**2), 0))

    def cdf(b, variance):
        growth = (1 + variance * second) / (1 + variance * first)
        start = stats.norm(0, np.sqrt(first * (1 + variance * first)))
        deviation, end = np.sqrt((second - first) * growth), cut(b, second)

        def ends_below(s):
            beyond = special.ndtr((np.array([1, -1]) * growth * s - end) / deviation).sum()
            return start.pdf(s) * beyond

        late = integrate.quad(ends_below, cut(high, first), cut(low, first), epsabs=1e-13)[0]
        early = start.sf(cut(min(b, low), first))
        early += max(start.sf(cut(b, first)) - start.sf(cut(high, first)), 0)
        return 2 * (early + late)

    for b in (low / 100, 1, high * 1.2):
        assert [test.cdf0(b), test.cdf1(b)] == pytest.approx([cdf(b, 0), cdf(b, k)], abs=1e-10)


def normal_paths(rng, null, shape):
    sums = (rng.normal(size=shape) + (0 if null else rng.normal(0, 2**0.5, (shape[0], 1)))).cumsum(
        1
    )
    h = 1 + 2 * np.arange(1, shape[1] + 1)
    return np.log(h) / 2 - sums**2 / h


def bernoulli_paths(rng, null, shape):
    x = (rng.random(shape) < (0.5 if null else rng.random((shape[0], 1)))).cumsum(1)
    n = np.arange(1, shape[1] + 1)
    return -n * np.log(2) - special.betaln(1 + x, 1 + n - x)


def lifetime_paths(rng, null, shape):
    t = (rng.exponential(size=shape) / (1 if null else rng.gamma(2, 0.5, (shape[0], 1)))).cumsum(1)
    n = np.arange(1, shape[1] + 1)
    return -t + (2 + n) * np.log(2 + t) - np.log(4) - special.gammaln(2 + n)


def count_paths(rng, null, shape):
    x = rng.poisson(1 if null else rng.gamma(2, 0.5, (shape[0], 1)), shape).cumsum(1)
    n = np.arange(1, shape[1] + 1)
    return -n + (2 + x) * np.log(2 + n) - np.log(4) - special.gammaln(2 + x)


@pytest.mark.parametrize(
    ("model", "design", "paths"),
    [
        ("z_two_sided", {}, normal_paths),
        ("binomial", {"p0": 0.5}, bernoulli_paths),
        ("exponential_rate", GAMMA_PRIOR, lifetime_paths),
        ("poisson_rate", GAMMA_PRIOR | {"size": "exposure"}, count_paths),
    ],
)
def test_the_reports_hold_under_optional_stopping(model, design, paths):
    rng, studies, max_n = np.random.default_rng(1997), 60_000, 25
    test = symcep.sequential(model, max_n=max_n, stop_below=0.15, stop_above=3.1, **design)
    found = []
    for truth in ("null", "alternative"):
        log_b, sizes = stopped(test, paths(rng, truth == "null", (studies, max_n)))
        check_chances(test, truth, log_b, sizes)
        found.append(log_b)
    check_reports(test, *found, rng)


def test_a_module_of_release_0_2_0_has_no_backward_law_and_still_runs():
    stored = Path(__file__).parents[1] / "runtime" / "version2"
    options = {"max_n": 12, "size": "exposure"} | GAMMA_PRIOR
    old, new = (
        symcep.sequential(x, **options) for x in (stored / "poisson_rate.py", "poisson_rate")
    )
    assert [old.r, old.a, old.u_star] == pytest.approx([new.r, new.a, new.u_star], rel=1e-10)
    with pytest.raises(ValueError, match="derive the module again"):
        symcep.sequential(stored / "t_one_sided.py", max_n=12)


@pytest.mark.parametrize(
    ("model", "design"), [("z_two_sided", {}), ("exponential_rate", GAMMA_PRIOR | {"rate0": 3})]
)
def test_a_continuous_law_can_be_read_from_a_module_that_lacks_it(monkeypatch, model, design):
    derived, module = symcep.sequential(model, max_n=9, **design), load(model)
    assert module.INFO.backward
    monkeypatch.setattr(module, "INFO", replace(module.INFO, backward=()))
    read = symcep.sequential(model, max_n=9, **design)
    assert [read.a, read.u_star] == pytest.approx([derived.a, derived.u_star], rel=1e-9)


@pytest.mark.parametrize(
    ("name", "options", "model", "design"),
    [
        ("ztest", {"alternative": "greater", "k": 3}, "z_one_sided", {"k": 3}),
        ("binomtest", {"p": 0.25}, "binomial", {"p0": 0.25, "prior_a": 1, "prior_b": 3}),
    ],
)
def test_a_test_by_name_has_its_own_prior(name, options, model, design):
    named = symcep.sequential(name, max_n=15, effect=0.5, **options)
    plain = symcep.sequential(model, max_n=15, effect=0.5, **design)
    assert named.a == pytest.approx(plain.a, rel=1e-10)
    assert named.expected_n == pytest.approx(plain.expected_n, rel=1e-10)
    assert named.monitor().update(x := [1, 0, 1]).b01 == pytest.approx(
        plain.monitor().update(x).b01
    )


def test_the_search_finds_the_first_tooth_of_a_saw():
    options = {"effect": 0.75, "p0": 0.5, "level": 0.2}
    found = symcep.sequential("binomial", power=0.7, **options)
    tests = (symcep.sequential("binomial", max_n=n, **options) for n in range(2, found.max_n + 1))
    powers = [test.probabilities.at_effect.reject for test in tests]
    assert max(powers[:-1]) < 0.7 <= powers[-1] == found.power
    assert found.fixed_n == symcep.plan("binomial", power=0.7, **options).n


def test_a_monitor_takes_observations_in_any_portions():
    test = symcep.sequential("z_two_sided", max_n=50, every=2)
    x = 100 + 15 * np.random.default_rng(3).normal(0.6, 1, 60)
    whole, single = test.monitor(100, 15).update(x), test.monitor(popmean=100, sigma=15)
    for value in x:
        single.update(value)
    assert whole.to_dict() == single.to_dict()

    n = np.arange(2, 51, 2)
    log_b = np.log(1 + 2 * n) / 2 - ((x - 100) / 15).cumsum()[n - 1] ** 2 / (1 + 2 * n)
    looks = np.argmax(log_b <= np.log(0.1)) + 1
    assert whole.path == pytest.approx(log_b[:looks])
    assert (whole.n, whole.unused, whole.decision) == (2 * looks, 60 - 2 * looks, "reject")
    assert whole.error_probability == pytest.approx(special.expit(log_b[looks - 1]))


def test_hypotheses_that_are_far_apart():
    test = symcep.sequential("normal_pair", d1=14, max_n=5)
    assert (test.r, test.a) == (1, 1)
    assert test.probabilities.alternative.accept == pytest.approx(
        special.ndtr(-7 - np.log(10) / 14), rel=1e-6, abs=0
    )


def test_stopping_above_is_not_accepting():
    run = symcep.sequential("z_two_sided", max_n=50, stop_above=3).monitor()
    assert run.update([0.5, 0, 0, 0]).decision == "continue"
    run.update(0.5)
    assert 3 < run.b01 < run.test.a
    assert run.decision == "no decision"
    assert np.isnan(run.error_probability)


@pytest.mark.parametrize("bad", [[1, 2], [1, 0.5], [0, np.nan], [-1], ["yes"], [[0, 1]]])
def test_a_bad_observation_changes_nothing(bad):
    run = symcep.sequential("binomial", max_n=20, p0=0.5).monitor().update([True])
    before = run.to_dict()
    with pytest.raises(ValueError, match="observation"):
        run.update(bad)
    assert run.to_dict() == before


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        ("z_two_sided", {"stop_below": 10, "stop_above": 0.1}, "boundaries"),
        ("z_two_sided", {"stop_below": -1}, "boundaries"),
        ("z_two_sided", {"stop_above": 1}, "boundaries"),
        ("z_two_sided", {"max_n": 10**9}, "looks"),
        ("z_two_sided", {"max_n": 2.5}, "whole number"),
        ("binomial", {"p0": 0.5, "max_n": 20_000, "every": 20_000, "prior_odds10": 2}, "to place"),
        ("z_two_sided", {"every": 30}, "every"),
        ("z_two_sided", {"kk": 1}, "no design parameter"),
        ("uniform_pareto", {"theta0": 1, "prior_minimum": 0.5, "prior_shape": 1}, "running sum"),
        ("t_two_sided", {"first": 1}, "size 1 is too early"),
        ("binomial", {"p0": 0.5, "size": "m", "n": lambda m: (3 * m + 1) // 2}, "proportional"),
        ("multisample", {}, "running sum"),
        ("z_two_sided", {"max_n": None}, "give max_n"),
        ("t_two_sided", {"df": 1000}, "a degree of freedom"),
        ("two_normal_priors", {"g0": 1, "g1": 2}, "simple H0"),
    ],
)
def test_refusals(model, options, cause):
    with pytest.raises(ValueError, match=cause):
        symcep.sequential(model, **{"max_n": 20} | options)


@pytest.mark.parametrize("deviation", [15, 0.01])
def test_measurements_on_another_scale_need_sigma(deviation):
    test = symcep.sequential("z_two_sided", max_n=50)
    x = np.random.default_rng(1).normal(0, deviation, 20)
    with pytest.raises(ValueError, match=f"standard deviation {x.std(ddof=1):.3g}.* sigma"):
        test.monitor().update(x)
    with pytest.raises(ValueError, match="sigma"):
        run = test.monitor()
        for value in x:
            run.update(value)
    with pytest.raises(ValueError, match="sigma"):
        test.monitor(popmean=100)
    assert test.monitor(sigma=deviation).update(x).decision == "continue"
    assert test.monitor().update(x / deviation + 30).decision == "reject"
