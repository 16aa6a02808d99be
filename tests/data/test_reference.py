"""Results that were computed without symcep.

classic_results.csv holds results for R's data sets sleep (Cushny and Peebles 1905), PlantGrowth
(Dobson 1983), chickwts (Anonymous 1948) and mtcars (Henderson and Velleman 1981).
"""

import csv
import math
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

import symcep
from tests.data.samples import DRUG_1, DRUG_2, PAIRED_LOG_B01, UNPAIRED_LOG_B01

CLASSICS = list(
    csv.DictReader(Path(__file__).with_name("classic_results.csv").read_text().splitlines())
)


@pytest.mark.parametrize("row", CLASSICS, ids=lambda row: f"{row['data']}-{row['function']}")
def test_classic_data_sets(row):
    statistic, sizes = float(row["statistic"]), [int(size) for size in row["sizes"].split()]
    options = {"alternative": row["alternative"]} if row["alternative"] else {}
    if row["prior_scale"]:
        options["prior_scale"] = float(row["prior_scale"])
    if row["function"] == "f_oneway":
        result = symcep.f_oneway_from_f(statistic, sizes, **options)
    elif row["function"] == "pearsonr":
        result = symcep.pearsonr_from_stats(statistic, *sizes, **options)
    elif row["function"] == "regression":
        q = int(row["predictors"])
        share = q * statistic / (q * statistic + sizes[0] - q - 1)
        result = symcep.regression_from_stats(share, *sizes, q, **options)
    else:
        result = symcep.ttest_from_t(statistic, *sizes, **options)
    assert result.decision == row["decision"]
    for name in ("statistic", "pvalue", "log_b01", "r", "a", "error_probability"):
        expected = float(row[name] or "nan")
        assert getattr(result, name) == approx(expected, rel=1e-9, abs=0, nan_ok=True), name


def test_raw_observations():
    assert symcep.ttest_rel(DRUG_2, DRUG_1).log_b01 == approx(PAIRED_LOG_B01, abs=1e-12)
    assert symcep.ttest_ind(DRUG_1, DRUG_2).log_b01 == approx(UNPAIRED_LOG_B01, abs=1e-12)
    assert symcep.f_oneway(DRUG_1, DRUG_2).log_b01 == approx(UNPAIRED_LOG_B01, abs=1e-12)


@pytest.mark.parametrize(
    ("function", "arguments", "options", "b01", "a"),
    [
        ("ztest_from_stats", (1.96 / 20**0.5, 20, 0, 1), {}, 0.9829813, 3.259615),
        (
            "ztest_from_stats",
            (-1.645 / 20**0.5, 20, 0, 1),
            {"alternative": "less"},
            0.9022478,
            2.824583,
        ),
        ("ztest_from_stats", (5**-0.5, 5, 0, 1), {"prior_location": -(2**0.5)}, 4.421272, 2.965812),
        ("f_oneway_from_f", (7.793798, [11, 7, 14]), {}, 0.05078478, 3.004337),
        (
            "ttest_from_t",
            (2, 20),
            {"prior_location": 0.5, "prior_scale": 0.3, "prior_df": math.inf},
            0.2541346,
            2.100070,
        ),
        (
            "ttest_from_t",
            (2, 20),
            {"prior_location": 0.35, "prior_scale": 0.102, "prior_df": 3},
            0.1945958,
            1.311558,
        ),
        ("variance_test_from_stats", (3 * (35 / 19) ** 0.5, 20, 3), {}, 0.3611260, 1.954167),
        ("variance_ratio_test_from_stats", (3**0.5, 10, 1, 15), {}, 0.8809017, 2.632085),
        ("binomtest", (2, 10), {}, 0.4833984, 2.707031),
        ("poisson_test", (17, 10, 1), {}, 0.7096676, 2.768678),
        ("poisson_ratio_test", (14, 1, 10, 2), {"prior_a": 1}, 0.1777723, 3.123216),
        ("fisher_exact", ([[12, 5], [6, 14]],), {}, 0.2202897, 1.806649),
    ],
)
def test_other_designs(function, arguments, options, b01, a):
    result = getattr(symcep, function)(*arguments, **options)
    assert (result.b01, result.a) == approx((b01, a), rel=1e-6)


@pytest.mark.parametrize("alternative", ["greater", "less"])
@pytest.mark.parametrize(
    ("function", "arguments", "options", "likelihood", "prior", "null"),
    [
        (
            "ttest_from_t",
            (1.5, 12),
            {"prior_location": 0.4, "prior_scale": 0.5, "prior_df": math.inf},
            lambda d: stats.nct.pdf(1.5, 11, d * 12**0.5),
            stats.norm(0.4, 0.5),
            0,
        ),
        (
            "ztest_from_stats",
            (0.3, 9, 0, 1),
            {"prior_location": -0.2, "prior_scale": 0.5},
            lambda d: stats.norm.pdf(0.9, 3 * d),
            stats.norm(-0.2, 0.5),
            0,
        ),
        (
            "variance_test_from_stats",
            (1.3, 11, 1),
            {},
            lambda v: stats.chi2.pdf(16.9, 10, scale=v),
            stats.invgamma(2, scale=2),
            1,
        ),
        (
            "variance_ratio_test_from_stats",
            (1.5, 7, 1, 12),
            {"prior_shape": 2},
            lambda v: stats.f.pdf(2.25, 6, 11, scale=v),
            stats.betaprime(2, 2),
            1,
        ),
        (
            "binomtest",
            (7, 20, 0.25),
            {"prior_a": 2},
            lambda p: stats.binom.pmf(7, 20, p),
            stats.beta(2, 1),
            0.25,
        ),
        (
            "poisson_test",
            (9, 3, 2),
            {},
            lambda rate: stats.poisson.pmf(9, 3 * rate),
            stats.expon(scale=2),
            2,
        ),
        (
            "fisher_exact",
            ([[6, 3], [2, 7]],),
            {},
            lambda w: stats.nchypergeom_fisher.pmf(6, 18, 9, 8, math.exp(w)),
            stats.norm(),
            0,
        ),
    ],
)
def test_one_sided_priors_by_quadrature(
    function, arguments, options, likelihood, prior, null, alternative
):
    end = prior.ppf(1 - 1e-9 if alternative == "greater" else 1e-9)
    mass = prior.sf(null) if alternative == "greater" else prior.cdf(null)
    edges = null + (end - null) * np.append(0, np.geomspace(1e-6, 1, 13))
    marginal = sum(
        integrate.fixed_quad(np.vectorize(lambda x: likelihood(x) * prior.pdf(x)), *span, n=12)[0]
        for span in pairwise(edges)
    )
    result = getattr(symcep, function)(*arguments, alternative=alternative, **options)
    assert result.b01 == approx(likelihood(null) * mass / abs(marginal), rel=1e-6)


def test_evidence_beyond_the_range_of_doubles():
    rejected = symcep.f_oneway_from_f(2600, [300] * 3)
    assert rejected.log_b01 == approx(-851.399527582244, rel=1e-12)
    assert (rejected.decision, rejected.error_probability) == ("reject", 0)
    assert "wrong is 1.75e-370" in str(rejected)
    accepted = symcep.regression_from_stats(400 / 3599, 4000, 800)
    assert accepted.log_b01 == approx(910.740511936957, rel=1e-12)
    assert (accepted.decision, accepted.error_probability) == ("accept", 0)
    assert "B01 = 3.39e395" in str(accepted)
    assert symcep.pearsonr_from_stats(0.98, 400).log_b01 == approx(-637.727639023077, rel=1e-12)


def test_sizes_whose_product_overflows_32_bits():
    result = symcep.ttest_from_t(2.5, np.int32(60000), np.int32(60000), prior_scale=1.414)
    assert result.log_b01 == approx(2.60186644365558, rel=1e-12)
