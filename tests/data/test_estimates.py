"""What every test gives beside its decision: a level, a posterior, descriptives and names."""

import pickle
from functools import partial
from itertools import pairwise

import numpy as np
import pandas
import polars
import pytest
from pytest import approx
from scipy import integrate, stats

import symcep
from symcep.analysis.figures import new_figure
from tests.data.frames import CARS
from tests.data.samples import DRUG_1, DRUG_2, PAIRED_T

TESTS = {
    "ttest_1samp": (DRUG_2, 0),
    "ttest_rel": (DRUG_2, DRUG_1),
    "ttest_ind": (DRUG_2, DRUG_1[:5] + DRUG_1[7:]),
    "ztest": (DRUG_1, 0, 1),
    "f_oneway": (DRUG_1, DRUG_2, DRUG_1[:5]),
    "pearsonr": (DRUG_1, DRUG_2),
    "regression": (CARS[["wt", "drat"]], CARS.qsec),
    "variance_test": (DRUG_1, 1),
    "variance_ratio_test": (DRUG_1, DRUG_2),
    "binomtest": (12, 40),
    "poisson_test": (14, 2, 3),
    "poisson_ratio_test": (14, 1, 10, 2),
    "fisher_exact": ([[12, 5], [6, 14]],),
}
CAUCHY = stats.cauchy.pdf


def run(name, **options):
    return getattr(symcep, name)(*TESTS[name], **options)


def area(function, low, high):
    """Gauss and Legendre's rule, on panels."""
    pairs = pairwise(np.linspace(low, high, 17))
    return sum(integrate.fixed_quad(function, *ends, n=16)[0] for ends in pairs)


def t_likelihood(t, n, df):
    return lambda d: stats.nct.pdf(t, df, np.sqrt(n) * d)


@pytest.mark.parametrize("name", TESTS)
def test_a_level_withholds_only_the_decisions_with_a_larger_error(name):
    free = run(name)
    error = free.error_probability
    assert 0 < error < 0.5
    kept, withheld = run(name, level=1.01 * error), run(name, level=0.99 * error)
    assert (kept.decision, kept.error_probability) == (free.decision, approx(error))
    assert withheld.decision == "no decision" and np.isnan(withheld.error_probability)
    assert withheld.r < free.b01 < withheld.a and withheld.b01 == approx(free.b01)
    observed = withheld.shown(withheld.tested)
    assert any(low <= observed <= high for low, high in withheld.regions()["no decision"])


def test_weak_evidence_is_said_in_words():
    weak, strong = symcep.ttest_from_t([2.2, 4], 20).weak
    assert weak and not strong
    assert "the evidence is weak" in str(symcep.ttest_from_t(2.2, 20))
    assert "weak" not in str(symcep.ttest_from_t(4, 20)) + str(run("ztest", level=0.05))


def test_a_confidence_level_does_not_hide_weak_evidence():
    assert symcep.ttest_from_t(2.1, 20, level=[0.49, 0.95]).weak.tolist() == [False, True]


@pytest.mark.parametrize("level", [0, 1, 5, np.nan, "5%"])
def test_a_level_is_a_probability(level):
    with pytest.raises(ValueError, match="level must"):
        run("ttest_rel", level=level)


@pytest.mark.parametrize("name", TESTS)
def test_a_posterior_is_one_law_and_is_printed_and_drawn(name):
    result = pickle.loads(pickle.dumps(run(name)))
    law = result.posterior
    low, high = law.interval(0.95)
    assert law.cdf([low, law.median(), high]) == approx([0.025, 0.5, 0.975], abs=1e-8)
    assert area(law.pdf, law.median(), high) == approx(0.475, abs=1e-7)
    assert f"credible interval {low:.3g} to {high:.3g}" in str(result)
    first, second = new_figure().subplots(2)
    assert len(result.plot_posterior(first).lines) == 2 and result.plot_data(second).has_data()


def odds_ratio_likelihood(ratios):
    return stats.nchypergeom_fisher.pmf(12, 37, 17, 18, ratios) * stats.lognorm.pdf(ratios, 1)


def correlation_likelihood(rho):
    slope = t_likelihood(-0.5 * np.sqrt(18 / 0.75), 20, 18)
    return slope(rho / np.sqrt(1 - rho**2)) / np.sqrt(1 - rho**2)


def eta_squared_likelihood(share):
    # Two effects with a bivariate Cauchy law have a mean square with the law F(2, 1).
    noncentrality = 30 * share / (1 - share)
    prior = stats.f.pdf(noncentrality / 20, 2, 1) / (1 - share) ** 2
    return stats.ncf.pdf(4.8, 2, 27, noncentrality) * prior


def paired_likelihood(d):
    return t_likelihood(PAIRED_T, 10, 9)(d) * CAUCHY(d)


@pytest.mark.parametrize(
    ("test", "joint", "limits"),
    [
        (partial(run, "ttest_rel"), paired_likelihood, (-2, 5)),
        (partial(run, "ttest_rel", alternative="less"), paired_likelihood, (-2, 0)),
        (partial(run, "binomtest"), stats.beta(13, 29).pdf, (0, 1)),
        (partial(run, "poisson_test"), stats.gamma(15, scale=3 / 7).pdf, (0, 30)),
        (partial(run, "poisson_ratio_test"), stats.betaprime(15, 12, scale=2).pdf, (0, 60)),
        (partial(run, "fisher_exact"), odds_ratio_likelihood, (0, 100)),
        (partial(symcep.pearsonr_from_stats, -0.5, 20), correlation_likelihood, (-0.95, 0.85)),
        (partial(symcep.f_oneway_from_f, 4.8, [10] * 3), eta_squared_likelihood, (0, 0.9)),
        (partial(symcep.ztest_from_estimate, 30, 10, 20), stats.norm(24, 80**0.5).pdf, (-40, 90)),
        (
            partial(symcep.variance_test_from_stats, 3, 21, 2),
            lambda sd: sd * stats.invgamma.pdf(sd**2 / 4, 12, scale=24.5),
            (1, 15),
        ),
        (
            partial(symcep.variance_ratio_test_from_stats, 1, 20, 2, 30, alternative="less"),
            lambda x: stats.f.pdf(0.25 / x, 19, 29) / x * stats.betaprime.pdf(x, 0.5, 0.5),
            (0, 1),
        ),
    ],
)
def test_a_posterior_is_the_likelihood_times_the_prior(test, joint, limits):
    law, total = test().posterior, area(joint, *limits)
    assert area(joint, limits[0], law.ppf(0.1)) / total == approx(0.1, rel=1e-6)
    assert law.pdf(law.median()) == approx(joint(law.median()) / total, rel=1e-6)
    assert law.mean() == approx(area(lambda x: x * joint(x), *limits) / total, rel=1e-6)


def test_a_batch_has_a_posterior_for_each_test():
    low, high = symcep.ttest_from_t([1, np.nan, -3], 20).posterior.interval(0.9)
    assert (low[2], high[2]) == approx(symcep.ttest_from_t(-3, 20).posterior.interval(0.9))
    assert np.isnan(low[1])


def test_descriptives_are_of_the_data_that_were_used():
    first, second = np.array([DRUG_1, DRUG_2]) + 1e6
    first[0] = np.nan
    for name, other in (("ttest_ind", second), ("ttest_rel", second[1:])):
        result = getattr(symcep, name)(first, second, nan_policy="omit")
        for found, values in zip(result.descriptives, (first[1:], other), strict=True):
            assert found[1:] == approx((len(values), values.mean(), values.std(ddof=1)), rel=1e-10)
        assert result.difference == approx(first[1:].mean() - other.mean())
    table = run("fisher_exact")
    assert [x[1:] for x in table.descriptives] == [(17, 12, 12 / 17), (20, 6, 0.3)]
    assert table.difference == approx(12 / 17 - 0.3)
    assert symcep.ttest_1samp(DRUG_1, 2).difference == approx(-1.25)


@pytest.mark.parametrize("library", [pandas, polars])
def test_results_use_the_names_of_the_columns(library):
    frame = library.DataFrame({"before": DRUG_1, "after": DRUG_2})
    result = symcep.ttest_rel(frame["after"], frame["before"])
    for text in (str(result), result.methods(), result._repr_html_()):
        assert "after minus before" in text and "sample 1" not in text


def test_groups_can_be_named():
    result = symcep.ttest_ind(CARS.mpg[:9], CARS.mpg[9:], names=["early", "late"])
    assert "mpg: early minus late" in result.methods()
    table = symcep.fisher_exact(pandas.crosstab(CARS.am, CARS.wt > 3))
    assert "The levels of am were 0.0 (n = 19" in table.methods()
    with pytest.raises(ValueError, match="names must hold 2"):
        run("ttest_ind", names=["early"])


@pytest.mark.parametrize(
    ("name", "medium"),
    [("ttest_rel", 0.5**0.5), ("ttest_ind", 0.5**0.5), ("f_oneway", 0.5), ("regression", 8**-0.5)],
)
def test_named_scales_are_those_of_bayesfactor(name, medium):
    for word, factor in (("medium", 1), ("wide", 2**0.5), ("ultrawide", 2)):
        assert run(name, prior_scale=word).b01 == approx(run(name, prior_scale=medium * factor).b01)


@pytest.mark.parametrize("name", ["ztest", "fisher_exact", "variance_test"])
def test_a_named_scale_is_refused_where_it_has_no_meaning(name):
    with pytest.raises(ValueError, match="'wide' has no meaning"):
        run(name, prior_scale="wide")


@pytest.mark.parametrize(
    ("alternative", "null"),
    [("two-sided", (-0.3, 0.3)), ("greater", (-np.inf, -0.3)), ("less", (0.3, np.inf))],
)
def test_a_margin_compares_the_two_parts_of_the_prior(alternative, null):
    result = run("ttest_ind", margin=0.3, alternative=alternative, prior_scale=1)
    likelihood = t_likelihood(result.statistic, 80 / 18, 16)
    inside, whole = (
        area(lambda d: likelihood(d) * CAUCHY(d), *np.clip(ends, -3, 6))
        for ends in (null, (-np.inf, np.inf))
    )
    share = np.diff(stats.cauchy.cdf(null)).item()
    assert result.b01 == approx(inside / share / ((whole - inside) / (1 - share)), rel=1e-8)
    edge = stats.nct(16, np.sqrt(80 / 18) * 0.3)
    t = result.statistic
    pvalues = {"two-sided": edge.sf(t) + edge.cdf(-t), "greater": edge.cdf(-t), "less": edge.cdf(t)}
    assert result.pvalue == approx(pvalues[alternative])
    assert "average over H0's prior" in str(result)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_one_sided_informed_student_prior(sign):
    prior = {"prior_location": sign * 0.35, "prior_scale": 0.102, "prior_df": 3}
    side = "greater" if sign > 0 else "less"
    result = symcep.ttest_from_t(sign * 2.4, 35, alternative=side, **prior)
    assert result.log_b01 == approx(-2.45387906978, abs=1e-10)


def test_welchs_form_has_scipys_statistic_and_says_that_it_is_approximate():
    result = run("ttest_ind", equal_var=False)
    expected = stats.ttest_ind(*TESTS["ttest_ind"], equal_var=False)
    assert (*result, result.df) == approx((*expected, expected.df))
    assert result.confidence_interval() == approx(expected.confidence_interval())
    assert all(
        "approximate" in x for x in (str(result), result.methods(), result.to_dict()["test"])
    )


def test_welchs_form_keeps_its_rates_where_pooling_fails():
    rng = np.random.default_rng(1)
    small, large = 3 * rng.normal(size=(10, 20_000)), rng.normal(size=(50, 20_000))
    welch, pooled = (symcep.ttest_ind(small, large, equal_var=x) for x in (False, True))
    assert np.mean(welch.b01 <= 1) == approx(0.072, abs=0.006)
    assert np.mean(welch.b01 <= 1 / 19) == approx(0.0028, abs=0.0012)
    assert np.mean(pooled.b01 <= 1) > 0.29 and np.mean(pooled.unequal_variances) > 0.9


def test_unequal_variances_stand_beside_the_decision():
    wide = 5 * np.array(DRUG_1)
    assert "unequal variances" in str(symcep.ttest_ind(wide, DRUG_2)).splitlines()[1]
    assert "Caution" not in str(symcep.ttest_ind(wide, DRUG_2, equal_var=False))


def test_totals_that_leave_b_always_1_decide_nothing_and_stop_no_batch():
    flat, other = [[0, 6], [1, 5]], [[4, 36], [15, 20]]
    result = symcep.fisher_exact(flat)
    assert (result.b01, result.decision) == (1, "no decision") and "whatever" in str(result)
    assert result.pvalue == approx(stats.fisher_exact(flat).pvalue)
    batch = symcep.fisher_exact([flat, other])
    assert batch.log_b01 == approx([0, -3.47701858042], abs=1e-10)
    assert batch.decision.tolist() == ["no decision", "reject"]


@pytest.mark.filterwarnings("error")
def test_an_infinite_estimate_prints_without_a_warning():
    assert "rate ratio = inf" in str(symcep.poisson_ratio_test(5, 1, 0, 1))
