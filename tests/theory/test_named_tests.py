"""A plan by a test's name promises what that test then does."""

import json
import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import symcep
from symcep.cli import main

STUDIES = 20_000
TWO_WAY = {"formula": "y ~ a * b", "levels": {"a": 2, "b": 3}, "term": "a:b"}


def two_groups(rng, n, **options):
    first, second = rng.normal(size=(n, STUDIES)), rng.normal(size=(2 * n, STUDIES))
    return symcep.ttest_ind(first - 0.9, second, **options)


def correlation(rng, n, **options):
    x, noise = rng.normal(size=(2, n, STUDIES))
    return symcep.pearsonr(x, 0.8 * x + 0.6 * noise, **options)


def regression(rng, n, predictors, **options):
    columns, noise = rng.normal(size=(STUDIES, n, predictors)), rng.normal(size=(STUDIES, n))
    return symcep.regression(columns, 2 * columns[..., 0] + noise, axis=1, **options)


def one_way(rng, n, groups, **options):
    # The means have the variance 1/3, which is a quarter of the whole.
    means = np.array([-1, 0, 1])[:, None, None] / np.sqrt(2)
    return symcep.f_oneway(*(means + rng.normal(size=(groups, n, STUDIES))), **options)


def variance(rng, n, **options):
    return symcep.variance_test(rng.normal(0, 4, (n, STUDIES)), **options)


@pytest.mark.parametrize(
    ("name", "effect", "options", "study"),
    [
        ("ttest_ind", -0.9, {"alternative": "less", "prior_scale": "medium"}, two_groups),
        ("pearsonr", 0.8, {}, correlation),
        ("regression", 0.8, {"predictors": 2}, regression),
        ("f_oneway", 0.25, {"groups": 3}, one_way),
        ("variance_test", 4, {"sigma": 2}, variance),
    ],
)
def test_simulated_studies_reject_as_often_as_planned(name, effect, options, study):
    sizes = {"ratio": 2} if name == "ttest_ind" else {}
    found = symcep.plan(name, effect=effect, **sizes, **options)
    result = study(np.random.default_rng(5), found.n, level=0.05, **options)
    assert result.rejected.mean() == approx(found.probability, abs=0.01)
    assert found.at(found.n - 1).at_effect.reject < 0.8 <= found.probability


def test_two_groups_have_the_power_of_the_tests_own_boundary():
    found = symcep.plan("ttest_ind", effect=0.5)
    assert (found.n, found.to_dict()["total"]) == (146, "292 observations (146 + 146)")
    cut = symcep.ttest_from_t(0, 146, 146, level=0.05).regions()["reject"][-1][0]
    law = stats.nct(290, 0.5 * np.sqrt(73))
    assert found.probability == approx(law.sf(cut) + law.cdf(-cut))
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


@pytest.mark.parametrize("rule", [{}, {"prior_odds10": 2, "loss_ratio": 0.5}])
def test_a_count_is_decided_by_the_rule_that_was_planned_for(rule):
    counts, options = np.arange(301), {"p": 0.3, "level": 0.2, **rule}
    result, masses = symcep.binomtest(counts, 300, **options), stats.binom.pmf(counts, 300, 0.36)
    chances = symcep.decision_probabilities("binomtest", n=300, effect=0.36, **options).at_effect
    assert chances.reject == approx(masses @ result.rejected)
    assert chances.accept == approx(masses @ result.accepted)


def test_two_proportions_sum_the_tests_decisions():
    found = symcep.plan("proportions_test", effect=(0.2, 0.8))
    first, second = np.indices((found.n + 1,) * 2)
    masses = stats.binom.pmf(first, found.n, 0.2) * stats.binom.pmf(second, found.n, 0.8)
    result = symcep.proportions_test(first, found.n, second, found.n, level=0.05)
    assert found.probability == approx(np.sum(masses * result.rejected))


@pytest.mark.parametrize("within", [(), ("b",)])
def test_a_term_is_planned_at_the_design_that_its_test_finds(within):
    found = symcep.plan("linear_test", effect=0.2, within=within, **TWO_WAY)
    a, person, b = np.indices((2, found.n, 3)).reshape(3, -1)
    data = {"y": np.random.default_rng(6).normal(size=a.size), "who": 2 * person + a}
    data |= {"a": a == 1, "b": np.array([*"xyz"])[b]}
    result = symcep.linear_test("y ~ a * b", data, "who" if within else None, level=0.05)["a:b"]
    assert found.design == approx(dict(result.design))
    cut = result.regions()["reject"][0][0]
    assert found.probability == approx(stats.ncf.sf(cut, *result.df, result.n * 0.2 / 0.8))


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("fisher_exact", {}, "has no plan.*proportions_test"),
        ("ttest_ind", {"equal_var": False}, "Welch"),
        ("ttest_ind", {"scale": 1}, "no keyword argument 'scale'"),
        ("ttest_ind", {"prior_scale": [1, 2]}, "one value"),
        ("ttest_ind", {"n": 10}, "size n is varied"),
        ("f_oneway", {}, "needs 'groups'"),
        ("pearsonr", {"effect": 1.5}, "correlation, which cannot be 1.5"),
        ("linear_test", TWO_WAY | {"term": "c"}, "no term 'c'"),
        ("linear_test", TWO_WAY | {"formula": "y ~ a * b + x"}, "no count for x"),
    ],
)
def test_refusals(name, options, cause):
    with pytest.raises(ValueError, match=cause):
        symcep.plan(name, **options)


def test_the_command_takes_a_tests_keywords(capsys):
    words = ["formula=y ~ a * b", "levels=a:2,b:3", "term=a:b", "within=b", "sphericity=true"]
    with pytest.raises(SystemExit):
        main(["plan", "linear_test", *words, "prior_scale=wide", "--effect", "0.2", "--json"])
    options = {"within": "b", "sphericity": True, "prior_scale": "wide"}
    expected = symcep.plan("linear_test", effect=0.2, **TWO_WAY, **options)
    assert json.loads(capsys.readouterr().out) == expected.to_dict()
