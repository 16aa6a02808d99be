"""Bad input gets an error that names its cause, never a number."""

import numpy as np
import pytest
from pytest import approx

import symcep
from tests.data.samples import DRUG_1, DRUG_2

INFINITE, FINITE = [1, 2, np.inf, 4], [2, 3, 5, 7]
BOTH = np.column_stack([DRUG_1, DRUG_2])


@pytest.mark.parametrize(
    ("function", "arguments", "options", "cause"),
    [
        ("ttest_1samp", ([3, 3, 3, 3], 0), {}, "zero variance"),
        ("ttest_1samp", ([0.1] * 7, 0.1), {}, "zero variance"),
        ("ttest_1samp", ([0.3, 0.1 + 0.2, 0.3], 0), {}, "zero variance"),
        ("ttest_1samp", ([1], 0), {}, "too few"),
        ("ttest_1samp", ([], 0), {}, "too few"),
        ("ttest_1samp", ([1, np.nan], 0), {"nan_policy": "omit"}, "too few"),
        ("ttest_1samp", ([1, 2, np.nan], 0), {"nan_policy": "raise"}, "missing"),
        ("ttest_1samp", (INFINITE, 0), {}, "an observation is infinite"),
        ("ttest_rel", (INFINITE, FINITE), {}, "an observation is infinite"),
        ("ttest_ind", (FINITE, INFINITE), {"nan_policy": "omit"}, "an observation is infinite"),
        ("ttest_1samp", (["1", "2"], 0), {}, "real numbers"),
        ("ttest_1samp", ([1j, 2], 0), {}, "real numbers"),
        ("ttest_1samp", (FINITE, FINITE), {}, "one number per test"),
        ("ttest_1samp", (FINITE, 0, 0.707), {}, "axis"),
        ("ttest_1samp", (FINITE, 0, 1), {}, "axis"),
        ("ttest_1samp", (FINITE, 0), {"prior_scale": 0}, "prior_scale must be positive"),
        ("ttest_1samp", (FINITE, 0), {"prior_odds10": -1}, "prior_odds10"),
        ("ttest_1samp", (FINITE, 0), {"alternative": "up"}, "alternative"),
        ("ttest_from_t", (2, 9), {"margin": 0.2, "prior_df": 3}, "margin takes the Cauchy"),
        ("ttest_from_t", (2, 9), {"margin": 0}, "margin must be positive"),
        ("ttest_from_t", (2, 9), {"level": 5}, "level must lie"),
        ("ttest_from_t", (2, 9), {"prior_scale": "narrow"}, "'medium', 'wide'"),
        ("ztest", (FINITE, 0, 1), {"prior_scale": "wide"}, "no meaning"),
        ("ztest_from_estimate", (1, 0, 1), {}, "standard_error must be positive"),
        ("ttest_ind", (FINITE, DRUG_1), {"names": ["a"]}, "2 names"),
        ("ttest_rel", (FINITE, [1]), {}, "equal lengths"),
        ("ttest_rel", (np.add(DRUG_1, 0.1), DRUG_1), {}, "zero variance"),
        ("ttest_ind", ([1], DRUG_1), {"equal_var": False}, "2 per group"),
        ("f_oneway", (FINITE, DRUG_1), {"equal_var": False}, "Welch"),
        ("ttest_ind", (FINITE, DRUG_1), {"trim": 0.2}, "trim"),
        ("ttest_ind", (BOTH[:, :1], DRUG_2), {}, "mix columns and vectors"),
        ("pearsonr", (DRUG_1, BOTH[:, 1:]), {}, "mix columns and vectors"),
        ("f_oneway", ([FINITE, FINITE],), {}, "an argument of its own"),
        ("ttest_1samp", ([1.7e308, -1.7e308, 1], 0), {}, "too large"),
        ("regression", ([1.7e308, -1.7e308, 1, 4], FINITE), {}, "too large"),
        ("regression", (2**60 + np.array([1, 900, 4000, 7]), FINITE), {}, "subtract"),
        ("ttest_ind", ([1], [2]), {}, "too few"),
        ("ttest_ind", ([1, 1], [2, 2]), {}, "zero variance"),
        ("ttest_ind_from_stats", (1, -1, 5, 2, 1, 5), {}, "std1"),
        ("ttest_ind_from_stats", (1, 1, 5, 2, 1, 5.5), {}, "nobs2"),
        ("ztest", (FINITE, 0, 0), {}, "sigma"),
        ("ztest", (FINITE, 0, 1, 2), {"prior_scale": 1}, "not both"),
        ("f_oneway", ([1], [4], [6]), {}, "residual degrees of freedom"),
        ("f_oneway", (FINITE,), {}, "2 groups"),
        ("f_oneway", (FINITE, [], FINITE), {}, "empty"),
        ("f_oneway", ([1, 1], [2, 2]), {}, "zero variance"),
        ("pearsonr", ([1, 2], [2, 1]), {}, "too few"),
        ("pearsonr", (FINITE, [1] * 4), {}, "constant"),
        ("pearsonr", (DRUG_1, np.multiply(DRUG_1, 0.3) + 100), {}, "exact"),
        ("pearsonr_from_stats", (1.2, 9), {}, "between"),
        ("regression", (BOTH @ [[1, 0, 0.1], [0, 1, 0.7]], range(10)), {}, "collinear"),
        ("regression", (BOTH * [1, 0], range(10)), {}, "constant"),
        ("regression", (BOTH[:3], range(3)), {}, "too few"),
        ("regression", (BOTH.T, range(10)), {}, "a row for each"),
        ("regression", (BOTH, BOTH @ [0.3, 2]), {}, "exact"),
        ("variance_ratio_test", (FINITE, [2, 2]), {}, "zero variance"),
        ("binomtest", (11, 10), {}, "exceed"),
        ("binomtest", (1.5, 10), {}, "whole"),
        ("binomtest", (8, 8, 1), {}, "strictly between"),
        ("binomtest", (1, 1), {}, "cannot tell"),
        ("poisson_test", (3, 0), {}, "exposure"),
        ("poisson_ratio_test", (0, 1, 0, 2), {}, "event"),
        ("poisson_ratio_test", (2e12, 1e12, 5, 1), {}, "exchange the samples"),
        ("fisher_exact", ([[1, 2, 3], [4, 5, 6]],), {}, "2 by 2"),
        ("fisher_exact", ([[0, 2], [0, 5]],), {}, "all zeros"),
    ],
)
def test_refusal(function, arguments, options, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(symcep, function)(*arguments, **options)


def test_a_batch_names_the_bad_test_or_flags_it():
    rows = [[1, 2, np.nan, 5], FINITE, [3, 3, 3, 3], INFINITE]
    with pytest.raises(ValueError, match=r"zero variance.*index 2"):
        symcep.ttest_1samp(rows[:3], 0, axis=1)
    result = symcep.ttest_1samp(rows, 0, axis=1, invalid="flag")
    for status, cause in zip(
        result.status, ("NaN", "ok", "zero variance", "infinite"), strict=True
    ):
        assert cause in status
    single = symcep.ttest_1samp(FINITE, 0).to_dict()
    assert {name: values[1] for name, values in result.to_dict().items()} == approx(single)
    for name in ("statistic", "pvalue", "log_b01", "a", "effect_size", "error_probability"):
        assert np.isnan(getattr(result, name)).tolist() == [True, False, True, True]


def test_nan_propagates_and_says_so():
    result = symcep.ttest_ind([1, np.nan, 3], FINITE)
    assert np.isnan([*result, result.log_b01]).all()
    assert result.to_dict()["decision"] is None
    assert str(result).startswith("No result: an observation is missing")
