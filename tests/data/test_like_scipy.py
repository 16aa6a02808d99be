"""Changing the import from scipy.stats keeps the classical results, and their shapes."""

import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import symcep
from symcep.analysis import data
from tests.data.samples import DRUG_1, DRUG_2, PAIRED_T

SIDES = ["two-sided", "greater", "less"]
X, Y, Z = np.random.default_rng(5).normal(0.2, 1, (3, 7, 6, 2))


def assert_like(ours, theirs):
    for mine, other in zip(ours, theirs, strict=True):
        assert np.shape(mine) == np.shape(other)
        assert_allclose(mine, other, rtol=1e-9)


def both(name, *arguments, **options):
    return (getattr(library, name)(*arguments, **options) for library in (symcep, stats))


@pytest.mark.parametrize("name", [name for name in data.__all__ if hasattr(stats, name)])
def test_scipy_parameters_keep_their_place_and_default(name):
    ours, theirs = (inspect.signature(getattr(lib, name)).parameters for lib in (symcep, stats))
    for place, parameter in enumerate(theirs.values()):
        assert ours[parameter.name].default == parameter.default
        if parameter.kind != parameter.KEYWORD_ONLY:
            assert list(ours).index(parameter.name) == place


@pytest.mark.parametrize("axis", [0, 1, -2, None])
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("nan_policy", ["omit", "propagate"])
def test_axes_and_missing_values(axis, keepdims, nan_policy):
    holed = X.copy()
    holed[0, 0, 0] = holed[3, 2, 1] = np.nan
    options = {"axis": axis, "keepdims": keepdims, "nan_policy": nan_policy}
    for name, other in (("ttest_1samp", 0.5), ("ttest_rel", Y), ("ttest_ind", Y[..., :1])):
        ours, theirs = both(name, holed, other, **options)
        assert_like([*ours, ours.df], [*theirs, theirs.df])
        assert_like(ours.confidence_interval(0.9), theirs.confidence_interval(0.9))
        assert np.shape(ours.decision) == np.shape(ours.a) == np.shape(theirs.statistic)
    assert_like(*both("f_oneway", holed, Y, Z, **options))


@pytest.mark.parametrize("alternative", SIDES)
def test_alternatives(alternative):
    for name, *arguments in (
        ("ttest_1samp", X, Y[:1]),
        ("ttest_1samp", X, [0.1, 0.2]),
        ("ttest_rel", X, Y),
        ("ttest_ind", X, Y[:4]),
        ("pearsonr", X, Y),
        ("pearsonr", DRUG_1, DRUG_2),
        ("pearsonr", [1, 2, 4], [2, 1, 7]),
    ):
        ours, theirs = both(name, *arguments, alternative=alternative)
        assert_like(ours, theirs)
        assert_like(ours.confidence_interval(), theirs.confidence_interval())
    assert_like(*both("ttest_ind_from_stats", [1, 2], 2, 9, 0.5, 3, 12, True, alternative))


@pytest.mark.parametrize("alternative", SIDES)
def test_counts(alternative):
    for n, p in ((10, 0.5), (17, 0.31), (40, 0.9)):
        ours = symcep.binomtest(np.arange(n + 1), n, p, alternative)
        theirs = [stats.binomtest(k, n, p, alternative) for k in range(n + 1)]
        assert_like(ours, [[r.statistic for r in theirs], [r.pvalue for r in theirs]])
        for method in ("exact", "wilson", "wilsoncc"):
            expected = np.transpose([result.proportion_ci(0.9, method) for result in theirs])
            assert_allclose(ours.proportion_ci(0.9, method), expected, atol=1e-10)
    for table in ([[12, 5], [6, 14]], [[0, 5], [6, 3]], [[4, 0], [2, 9]], [[3, 3], [3, 3]]):
        ours, theirs = both("fisher_exact", table, alternative)
        assert_like(ours, theirs)
        expected = stats.contingency.odds_ratio(table).confidence_interval(0.95, alternative)
        assert_like(ours.confidence_interval(), expected)


def test_two_sided_pvalues_of_large_counts():
    rng = np.random.default_rng(7)
    n, p = np.round(10 ** rng.uniform(2, 7, 12)).astype(int), rng.uniform(0.01, 0.99, 12)
    k = rng.binomial(n, p)
    expected = [stats.binomtest(*case).pvalue for case in zip(k, n, p, strict=True)]
    assert_allclose(symcep.binomtest(k, n, p).pvalue, expected, rtol=1e-8)
    assert symcep.binomtest(k[0], n[0], p[0]).pvalue == approx(expected[0])


def test_poisson_rates():
    counts = np.arange(30)
    masses = stats.poisson.pmf(np.arange(200), 7.5)
    result = symcep.poisson_test(counts, 3, 2.5)
    assert_allclose(result.pvalue, [masses[masses <= masses[k]].sum() for k in counts], rtol=1e-9)
    low, high = result.confidence_interval()
    assert_allclose(stats.poisson.cdf(counts, 3 * high), 0.025)
    assert_allclose(stats.poisson.sf(counts[1:] - 1, 3 * low[1:]), 0.025)
    ratio, share = symcep.poisson_ratio_test(11, 800, 23, 3011), stats.binomtest(11, 34, 800 / 3811)
    assert_like(ratio, (11 / 800 / (23 / 3011), share.pvalue))
    assert_like(ratio.effect_interval(), [p / (1 - p) * 3011 / 800 for p in share.proportion_ci()])


@pytest.mark.parametrize(("alternative", "side"), list(zip(SIDES, range(3), strict=True)))
def test_variances_and_z(alternative, side):
    first, second = np.var(DRUG_1, ddof=1), np.var(DRUG_2[:7], ddof=1)
    for result, law, statistic in (
        (symcep.variance_test(DRUG_1, 1.5, alternative=alternative), stats.chi2(9), 4 * first),
        (
            symcep.variance_ratio_test(DRUG_1, DRUG_2[:7], alternative=alternative),
            stats.f(9, 6),
            first / second,
        ),
        (symcep.ztest(DRUG_1, 0.25, 2, alternative=alternative), stats.norm, 0.25 * 10**0.5),
    ):
        tails = law.sf(statistic), law.cdf(statistic)
        assert tuple(result) == approx((statistic, (2 * min(tails), *tails)[side]))


def test_intervals_of_variances():
    first, second = np.var(DRUG_1, ddof=1), np.var(DRUG_2[:7], ddof=1)
    tails = [0.975, 0.025]
    assert_like(
        symcep.variance_test(DRUG_1, 3).effect_interval(),
        (9 * first / stats.chi2.ppf(tails, 9)) ** 0.5,
    )
    ratio = symcep.variance_ratio_test(DRUG_1, DRUG_2[:7], alternative="less")
    assert_like(ratio.effect_interval(), first / second / stats.f.ppf(tails, 9, 6))


def test_effect_intervals_invert_the_noncentral_laws():
    t, n = np.array([-4, 0, 0.3, 25, 140]), np.array([10, 2, 50, 8, 2000])
    limits = symcep.ttest_from_t(t, n).effect_interval()
    for limit, tail in zip(limits, (0.025, 0.975), strict=True):
        assert_allclose(stats.nct.sf(t, n - 1, limit * n**0.5), tail, rtol=3e-3)
        assert_allclose(stats.nct.sf(t, n - 1, limit * n**0.5)[:4], tail, rtol=1e-8)
    low, high = symcep.f_oneway_from_f([4.85, 0.1], [10, 10, 10]).effect_interval()
    assert_allclose(stats.ncf.sf([4.85, 0.1], 2, 27, 30 * high / (1 - high)), 0.975)
    assert (stats.ncf.sf(4.85, 2, 27, 30 * low[0] / (1 - low[0])), low[1]) == approx((0.025, 0))
    # For a huge t the numerator's noise is nothing, and the interval is that of 1/σ.
    huge = symcep.ttest_from_t(1e200, 5)
    expected = huge.effect_size * stats.chi.ppf([0.025, 0.975], 4) / 2
    assert_allclose(huge.effect_interval(), expected, rtol=1e-6)


def test_regression_against_least_squares():
    predictors, outcomes = X[:, :3, 0], Y[:, :, 0].copy()
    outcomes[2, 1] = np.nan
    result = symcep.regression(predictors, outcomes, nan_policy="omit")
    for column, y in enumerate(outcomes.T):
        kept = ~np.isnan(y)
        design = np.column_stack([np.ones(7), predictors])[kept]
        share = 1 - np.linalg.lstsq(design, y[kept])[1][0] / (y[kept].var() * kept.sum())
        single = symcep.regression_from_stats(share, kept.sum(), 3)
        assert (result.effect_size[column], result.log_b01[column]) == approx(
            (share, single.log_b01)
        )
    assert symcep.regression(DRUG_1, DRUG_2).log_b01 == approx(
        symcep.pearsonr(DRUG_1, DRUG_2).log_b01
    )


def test_summaries_serve_for_observations():
    groups = [DRUG_1, DRUG_2[:6], DRUG_2[3:]]
    means, stds = [np.mean(g) for g in groups], [np.std(g, ddof=1) for g in groups]
    for raw, summary in (
        (symcep.f_oneway(*groups), symcep.f_oneway_from_stats(means, stds, [10, 6, 7])),
        (symcep.ttest_1samp(DRUG_1, 2), symcep.ttest_1samp_from_stats(means[0], stds[0], 10, 2)),
    ):
        assert raw.to_dict() == approx(summary.to_dict(), nan_ok=True)


@pytest.mark.parametrize(
    "kind", [tuple, pd.Series, pl.Series, np.ma.array, lambda x: pd.Series(x, dtype="Float64")]
)
def test_containers(kind):
    result = symcep.ttest_rel(kind([*DRUG_2, 1.0]), kind([*DRUG_1, None]), nan_policy="omit")
    assert (result.statistic, result.n) == approx((PAIRED_T, 10))


def test_masked_values_are_omitted():
    assert symcep.ttest_1samp(np.ma.masked_equal([*DRUG_1, 99], 99), 0).n == 10
    rows = [[*DRUG_2, 5], np.ma.masked_equal([*DRUG_1, 99], 99)]
    assert symcep.ttest_1samp(rows, 0, axis=1).n.tolist() == [11, 10]


def test_a_long_sample_with_a_long_gap():
    values = np.random.default_rng(4).integers(0, 99, 150_000) + np.arange(150_000) // 9000.0
    values[:70_000] = np.nan
    result = symcep.ttest_1samp(values + 1e15, 1e15 + 60, nan_policy="omit")
    assert result.statistic == approx(stats.ttest_1samp(values[70_000:], 60).statistic, rel=1e-11)


def test_large_batches_agree_in_either_memory_order():
    values = np.random.default_rng(1).normal(size=(3000, 20))
    values[1700, :3] = np.nan
    expected = np.nanmean(values, 1) / stats.sem(values, 1, nan_policy="omit")
    for array in (values, np.asfortranarray(values)):
        result = symcep.ttest_1samp(array, 0, axis=1, nan_policy="omit")
        assert_allclose(result.statistic, expected, atol=1e-13)
        assert (result.n[1700], result.n[0]) == (17, 20)


@pytest.mark.parametrize(
    ("offset", "scale"), [(2**52, 1), (-1e15, 1), (0, 2.0**-1000), (0, 2.0**1000)]
)
def test_offset_and_scale_cost_no_accuracy(offset, scale):
    def results(a, b, c, null, unit):
        return [
            symcep.ttest_1samp(a, null),
            symcep.ttest_rel(a, b),
            symcep.ttest_ind(a, b[:5]),
            symcep.ztest(a, null, unit),
            symcep.f_oneway(a, b[:5], c),
            symcep.pearsonr(a, b),
            symcep.regression(np.column_stack([a, b]), c),
            symcep.variance_test(a, unit),
            symcep.variance_ratio_test(a, b),
        ]

    a, b, c = np.random.default_rng(2).integers(0, 9, (3, 11))
    moved = results(*(offset + scale * x for x in (a, b, c, 3.0)), 2 * scale)
    for plain, other in zip(results(a, b, c, 3, 2), moved, strict=True):
        assert (other.statistic, other.log_b01) == approx((plain.statistic, plain.log_b01), 1e-12)


def test_integers_beyond_doubles_are_exact_or_refused():
    ticks = 2**60 + np.array([1, 900, 4000, 7])
    with pytest.raises(ValueError, match="subtract"):
        symcep.variance_test(ticks, 1000)


def test_a_result_survives_pickling():
    result = symcep.ttest_rel(DRUG_2, DRUG_1)
    unread, fields = pickle.dumps(result), result.to_dict()
    assert pickle.loads(pickle.dumps(result)).to_dict() == fields
    # A field that was not yet read is computed afresh, to the stated accuracy.
    for name, value in pickle.loads(unread).to_dict().items():
        assert fields[name] == (value if isinstance(value, str) else approx(value, 1e-12, 0))


def test_nothing_heavy_is_imported():
    script = (
        "import sys, symcep; print(symcep.ttest_ind([1, 2, 4], [3, 5, 9]), file=sys.stderr);"
        "print(*{'sympy', 'mpmath', 'matplotlib', 'scipy.stats', 'pandas'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == ""


@pytest.mark.parametrize("shape", [(700,), (3, 500), (500, 3), (40, 40), (6, 7, 30)])
@pytest.mark.parametrize("order", "CF")
def test_an_offset_and_gaps_in_any_shape_and_memory_order(shape, order):
    rng = np.random.default_rng(6)
    x = np.asarray(rng.integers(0, 999, shape) + np.arange(shape[-1]) * 1.0, order=order)
    y = 3 * x + rng.integers(1, 4, shape) * (-1.0) ** np.arange(shape[-1])
    x[..., : shape[-1] // 4] = np.nan
    complete = x[..., shape[-1] // 4 :], y[..., shape[-1] // 4 :]
    options = {"axis": -1, "nan_policy": "omit"}
    for name in ("ttest_rel", "pearsonr"):
        ours = getattr(symcep, name)(x + 1e14, y + 1e14, **options)
        assert_allclose(ours.statistic, getattr(stats, name)(*complete, axis=-1).statistic, 1e-12)
    ours = symcep.ttest_ind(x + 1e14, y + 1e14, **options)
    assert_allclose(ours.statistic, stats.ttest_ind(complete[0], y, axis=-1).statistic, 1e-12)


def test_a_result_keeps_its_own_copy_of_the_arguments():
    sizes, sigmas = np.array([10.0, 20.0]), np.array([1.0, 2.0])
    result = symcep.variance_test_from_stats(3, sizes, sigmas)
    sizes[:] = sigmas[:] = 7
    assert_like([result.n, result.effect_size], [[10, 20], [3, 3]])


def test_a_column_called_filled_is_no_mask():
    frame = pd.DataFrame({"filled": [1, 2, np.nan, 5], "other": [1, 2, 4, 8]})
    assert np.isnan(symcep.ttest_1samp(frame, 0).statistic).tolist() == [True, False]
