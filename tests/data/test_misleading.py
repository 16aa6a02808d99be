"""Input on which a number, a default or a sentence could mislead."""

import mpmath as mp
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from scipy import integrate, stats

import symcep
from tests.data.samples import DRUG_1, DRUG_2, PAIRED_T

SIDES = ["two-sided", "greater", "less"]


def area(log_density, centre, spread, low, high):
    """Integrate a density of one bump, whose logarithm mpmath evaluates to 40 digits."""
    low, high = max(low, centre - 60 * spread), min(high, centre + 60 * spread)
    edges = np.linspace(0, float(high - low), 13)
    nodes, weights = np.polynomial.legendre.leggauss(24)
    points = (edges[:-1, None] + (nodes + 1) * edges[1] / 2).ravel()
    values = [float(mp.exp(log_density(low + x))) for x in points]
    return np.dot(np.tile(weights, 12), values) * edges[1] / 2


def beta_tail(a, b, odds, upper):
    """A tail of Beta(a, b), integrated over the log odds."""
    with mp.workdps(40):
        a, b, at = mp.mpf(a), mp.mpf(b), mp.log(odds)
        scale = mp.loggamma(a + b) - mp.loggamma(a) - mp.loggamma(b)
        return area(
            lambda u: scale + a * u - (a + b) * mp.log1p(mp.exp(u)),
            mp.log(a / b),
            mp.sqrt(1 / a + 1 / b),
            *((at, mp.inf) if upper else (-mp.inf, at)),
        )


def gamma_tail(shape, x, upper):
    with mp.workdps(40):
        shape, at = mp.mpf(shape), mp.log(x)
        scale = mp.loggamma(shape)
        ends = (at, mp.log(x + 50 + 9 * shape**0.5)) if upper else (-mp.inf, at)
        return area(lambda u: shape * u - mp.exp(u) - scale, mp.log(shape), shape**-0.5, *ends)


@pytest.mark.parametrize("level", [0.95, 1 - 2**-30])
@pytest.mark.parametrize(
    ("k", "n"), [(1000, 1e9), (999, 1e9), (3, 1e13), (1e9 - 1000, 1e9), (4e11, 1e12), (1e7, 1e14)]
)
def test_intervals_of_huge_counts(k, n, level):
    tail = (1 - level) / 2
    ratio = symcep.poisson_ratio_test(k, k, n - k, n - k)
    low, high = np.multiply(ratio.confidence_interval(level), k / (n - k))
    assert beta_tail(k, n - k + 1, low, upper=False) == approx(tail, rel=1e-7)
    assert beta_tail(k + 1, n - k, high, upper=True) == approx(tail, rel=1e-7)
    share = symcep.binomtest(k, n, k / n).confidence_interval(level)
    assert share == approx((low / (1 + low), high / (1 + high)), rel=1e-12, abs=0)
    low, high = np.multiply(symcep.poisson_test(k, n, k / n).confidence_interval(level), n)
    assert gamma_tail(k, low, upper=False) == approx(tail, rel=1e-7)
    assert gamma_tail(k + 1, high, upper=True) == approx(tail, rel=1e-7)


def test_the_interval_of_a_rare_event():
    found = symcep.binomtest(1000, 10**9, 1.1e-6).confidence_interval()
    assert found == approx((9.3897e-7, 1.06395e-6), rel=1e-5)
    assert symcep.binomtest(0, 10**12, 1e-12, "less").confidence_interval() == approx(
        (0, -np.expm1(np.log(0.05) / 1e12)), rel=1e-11, abs=0
    )


@pytest.mark.parametrize("level", [0.95, 1 - 2**-30])
@pytest.mark.parametrize(("df1", "df2"), [(2000, 1e9), (1e9, 2000), (1e10, 3e10), (1, 2)])
def test_intervals_of_variances_from_huge_samples(df1, df2, level):
    tail = approx((1 - level) / 2, rel=1e-7)
    low, high = symcep.variance_ratio_test_from_stats(1, df1 + 1, 1, df2 + 1).effect_interval(level)
    assert beta_tail(df1 / 2, df2 / 2, df1 / df2 / low, upper=True) == tail
    assert beta_tail(df1 / 2, df2 / 2, df1 / df2 / high, upper=False) == tail
    low, high = symcep.variance_test_from_stats(1, df2 + 1, 1).effect_interval(level)
    assert gamma_tail(df2 / 2, df2 / 2 / low**2, upper=True) == tail
    assert gamma_tail(df2 / 2, df2 / 2 / high**2, upper=False) == tail


@pytest.mark.parametrize(("t", "n"), [(150, 10**6), (3000, 10**8), (400, 30), (2, 10**12)])
def test_the_interval_of_d_for_a_large_t(t, n):
    for limit, tail in zip(
        symcep.ttest_from_t(t, n).effect_interval(), (0.025, 0.975), strict=True
    ):
        # T > t where Z + δ exceeds t times the estimated deviation.
        nodes, weights = np.polynomial.hermite_e.hermegauss(150)
        chi = stats.chi2.isf(stats.norm.sf(nodes[abs(nodes) < 8]), n - 1)
        by_chi = (
            stats.norm.sf(t * np.sqrt(chi / (n - 1)) - limit * n**0.5) @ weights[abs(nodes) < 8]
        )
        by_z = stats.chi2.cdf((n - 1) * ((nodes + limit * n**0.5) / t) ** 2, n - 1) @ weights
        assert (by_z if t * t > n else by_chi) / weights.sum() == approx(tail, rel=1e-6)


def test_the_interval_of_eta_squared_for_a_large_f():
    low, high = symcep.f_oneway_from_f(20_000, [10**5] * 3).effect_interval()
    tails = [stats.ncf.sf(20_000, 2, 3e5 - 3, 3e5 * x / (1 - x)) for x in (low, high)]
    assert tails == approx([0.025, 0.975], rel=1e-8)


@pytest.mark.parametrize(("n", "p"), [(21_000_000, 0.48), (10**9, 0.5), (10**12, 1e-9), (50, 0.2)])
def test_two_sided_pvalues_beside_the_mean(n, p):
    counts = round(n * p) + np.arange(-3, 4)
    expected = [stats.binomtest(k, n, p).pvalue for k in counts.tolist()]
    assert symcep.binomtest(counts, n, p).pvalue == approx(expected, rel=1e-9)
    ratio = symcep.poisson_ratio_test(counts, p, n - counts, 1 - p)
    assert ratio.pvalue == approx(expected, rel=1e-9)


def test_a_count_that_ties_with_the_mode_has_a_pvalue_of_1():
    assert symcep.poisson_test([10**8 - 1, 10**8], 1, 1e8).pvalue == approx(1, rel=1e-12)
    assert symcep.poisson_test([6, 7], 1, 7).pvalue == approx(1, rel=1e-12)


@pytest.mark.parametrize(("mean", "z"), [(1e3, 4), (1e9, 6), (1e12, -7)])
def test_one_sided_pvalues_of_huge_counts(mean, z):
    k, n, side = round(mean + z * mean**0.5), 1e15, "greater" if z > 0 else "less"
    shape, p = k + (z < 0), mean / n
    found = symcep.poisson_test(k, 1, mean, side).pvalue
    assert found == approx(gamma_tail(shape, mean, upper=z < 0), rel=1e-7, abs=0)
    expected = beta_tail(shape, n + 1 - shape, p / (1 - mp.mpf(p)), upper=z < 0)
    assert symcep.binomtest(k, n, p, side).pvalue == approx(expected, rel=1e-7, abs=0)


CONTAINERS = {
    "double": lambda x: x(np.float64),
    "single": lambda x: x(np.float32),
    "half": lambda x: x(np.float16),
    "list of singles": lambda x: list(x(np.float32)),
    "pandas": lambda x: pd.Series(x(np.float32), dtype="Float32"),
    "polars": lambda x: pl.Series(x(np.float32)),
}


@pytest.mark.parametrize("value", [0.3, -700.1])
@pytest.mark.parametrize("kind", CONTAINERS)
def test_data_that_vary_by_rounding_alone_are_constant(kind, value):
    def noisy(dtype):
        return dtype(value) + np.spacing(dtype(value)) * np.array([1, 1, 1, 0, 2, 1, 0], dtype)

    flat = CONTAINERS[kind](noisy)
    level = CONTAINERS[kind](lambda dtype: np.full(7, value, dtype))
    varied = CONTAINERS[kind](lambda dtype: np.array(DRUG_1[:7], dtype))
    shifted = CONTAINERS[kind](lambda dtype: np.array(DRUG_1[:7], dtype) + dtype(value))
    for function, *arguments in (
        (symcep.ttest_1samp, flat, value),
        (symcep.ttest_1samp, flat, 0),
        (symcep.ttest_rel, flat, level),
        (symcep.ttest_rel, shifted, varied),
        (symcep.ttest_rel, varied, shifted),
        (symcep.ttest_ind, flat, level),
        (symcep.f_oneway, level, flat, level),
        (symcep.pearsonr, flat, varied),
        (symcep.pearsonr, varied, flat),
        (symcep.regression, flat, varied),
        (symcep.regression, varied, flat),
        (symcep.variance_test, flat, 1),
        (symcep.variance_ratio_test, varied, flat),
    ):
        with pytest.raises(ValueError, match=r"zero variance|constant"):
            function(*arguments)
    assert symcep.ttest_ind(flat, varied).status == "ok"


def test_rounding_in_summaries_batches_and_columns():
    with pytest.raises(ValueError, match="zero variance"):
        symcep.ttest_ind_from_stats(0.1 + 0.2, 2.7e-17, 7, 0.3, 0, 6)
    with pytest.raises(ValueError, match="zero variance"):
        symcep.f_oneway_from_stats(np.float32([0.3, 0.3000001]), 2e-8, 6)
    close = 1 + 2.0**-23 * np.array([0, 1, 1, 0, 2])
    frame = pd.DataFrame({"single": np.float32(close), "double": close})
    status = symcep.ttest_1samp(frame, 1, invalid="flag").status
    assert "zero variance" in status[0] and status[1] == "ok"
    with pytest.raises(ValueError, match="constant"):
        symcep.regression(frame.assign(double=DRUG_1[:5]), DRUG_2[:5])
    single = np.float32(DRUG_1)
    with pytest.raises(ValueError, match="collinear"):
        symcep.regression(np.column_stack([single, single * np.float32(0.3) + 9]), DRUG_2)


def test_pandas_labels_in_another_order_are_refused():
    first, second = pd.Series(DRUG_1), pd.Series(DRUG_2)
    frame = pd.DataFrame({"u": first, "v": second})
    means = frame.mean()
    for function, *arguments in (
        (symcep.ttest_rel, first, second[::-1]),
        (symcep.ttest_rel, first.drop(2), second.drop(3)),
        (symcep.ttest_rel, frame, frame[::-1] * 2),
        (symcep.ttest_rel, frame, frame[["v", "u"]]),
        (symcep.pearsonr, first, second.sort_values()),
        (symcep.regression, first.to_frame(), second[::-1]),
        (symcep.ttest_ind, frame, frame[["v", "u"]][:5]),
        (symcep.ttest_1samp, frame, means[::-1]),
        (symcep.ttest_1samp_from_stats, means, frame.std()[::-1], 10),
        (symcep.f_oneway_from_stats, means, frame.std()[::-1], 10),
        (symcep.binomtest, pd.Series([1, 2]), pd.Series([8, 9])[::-1]),
        (symcep.poisson_test, pd.Series([1, 2]), 1, pd.Series([8, 9])[::-1]),
    ):
        with pytest.raises(ValueError, match=r"by label.*by position"):
            function(*arguments)
    column = pd.concat([first, second], ignore_index=True)
    for pair in ((second, first), (column[10:], column[:10]), (second[::-1], DRUG_1[::-1])):
        assert symcep.ttest_rel(*pair).statistic == approx(PAIRED_T)
    assert symcep.ttest_ind(first, second[::-1]).status == "ok"


def test_the_default_prior_of_a_count_is_centred_on_the_null():
    assert symcep.binomtest(19, 10000, 0.001).log_b01 == approx(-1.38607484)
    assert symcep.binomtest(9981, 10000, 0.999).log_b01 == approx(-1.38607484)
    assert symcep.poisson_ratio_test(10, 1000, 5000, 1e6).log_b01 == approx(-0.39339376)
    assert symcep.poisson_ratio_test(5000, 1e6, 10, 1000).log_b01 == approx(-0.39339376)
    for given, shapes in (({"prior_a": 1}, (1, 1)), ({"prior_b": 3}, (1, 3))):
        expected = stats.binom.logpmf(19, 10000, 0.001) - stats.betabinom.logpmf(19, 10000, *shapes)
        assert symcep.binomtest(19, 10000, 0.001, **given).log_b01 == approx(expected)
    batch = symcep.poisson_ratio_test(10, [1000, 0], 5000, 1e6, invalid="flag")
    assert batch.log_b01 == approx([-0.39339376, np.nan], nan_ok=True)


@pytest.mark.parametrize("p", [1e-3, 1e-9])
@pytest.mark.parametrize(("side", "ends"), [("greater", (1, 40)), ("less", (0, 1))])
def test_a_one_sided_default_prior_by_quadrature(p, side, ends):
    n, prior = round(10 / p), stats.beta(1, (1 - p) / p)
    joint = integrate.fixed_quad(
        lambda x: stats.binom.pmf(19, n, x) * prior.pdf(x), *np.multiply(ends, p), n=300
    )[0]
    mass = prior.sf(p) if side == "greater" else prior.cdf(p)
    expected = stats.binom.pmf(19, n, p) * mass / joint
    assert symcep.binomtest(19, n, p, side).b01 == approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("function", "arguments", "side", "words"),
    [
        ("ttest_from_t", (-10, 50, 50), "greater", "the standardised effect is not above 0"),
        ("ttest_1samp_from_stats", (9, 1, 40, 8), "less", "the mean is not below 8"),
        ("ztest_from_stats", (7, 40, 8, 1), "greater", "the mean is not above 8"),
        ("pearsonr_from_stats", (0.7, 50), "less", "the correlation is not below 0"),
        ("variance_test_from_stats", (1, 40, 2), "greater", "deviation is not above 2"),
        ("variance_ratio_test_from_stats", (3, 40, 1, 40), "less", "variances is not below 1"),
        ("binomtest", (5, 100), "greater", "the probability is not above 0.5"),
        ("poisson_test", (90, 10, 3), "less", "the rate is not below 3"),
        ("poisson_ratio_test", (5, 1, 60, 1), "greater", "rates is not above 1"),
        ("fisher_exact", ([[20, 3], [4, 20]],), "less", "the odds ratio is not below 1"),
    ],
)
def test_a_one_sided_acceptance_claims_no_more_than_it_shows(function, arguments, side, words):
    result = getattr(symcep, function)(*arguments, alternative=side)
    assert str(result).splitlines()[0].endswith(words + ".")
    for text in (str(result), result._repr_html_(), result.methods()):
        assert words in text and "the data point the other way" in text
    facing = {"greater": "less", "less": "greater"}[side]
    assert "Caution" not in str(getattr(symcep, function)(*arguments, alternative=facing))


def test_a_batch_says_what_its_error_probabilities_assume():
    text = " ".join(str(symcep.ttest_from_t([-10, 0.1, 5], 50, alternative="greater")).split())
    assert "starting from even odds" in text and "If most nulls are true" in text
    assert "is not above 0" in text and text.count("the data point the other way") == 1
    assert "odds of 0.5 to 1" in " ".join(
        str(symcep.ttest_from_t([1], 9, prior_odds10=0.5)).split()
    )


def test_an_acceptance_that_the_prior_makes_says_so():
    informed = {"prior_location": 1, "prior_scale": 0.1, "prior_df": np.inf}
    for result in (symcep.binomtest(50_400, 100_000), symcep.ttest_from_t(-4, 50, **informed)):
        assert result.decision == "accept" and "p < 0.05 against H0" in str(result)
    assert "Caution" not in str(symcep.binomtest(50_040, 100_000))


def test_many_omitted_values_stand_beside_the_decision():
    result = symcep.ttest_rel([*DRUG_2, 1, np.nan], [*DRUG_1, np.nan, 1], nan_policy="omit")
    assert "2 of 12 pairs dropped" in str(result).splitlines()[1]
    assert "dropped" not in str(symcep.ttest_1samp([[1, 2, np.nan], [1, 2, 4]], 0, axis=1))


def test_pooling_unequal_variances_says_so():
    for result in (
        symcep.ttest_ind_from_stats(2, 5, 10, 0, 1, 100),
        symcep.ttest_ind_from_stats(1, 1, 10, 0, 5, 100),
        symcep.f_oneway_from_stats([2, 0, 0], [5, 1, 1], [10, 50, 50]),
    ):
        assert "unequal variances" in str(result).splitlines()[1]
    batch = symcep.ttest_ind_from_stats(2, [5, 5, 1.5, 1], [10, 100, 4, 1], 0, 1, 100)
    assert batch.unequal_variances.tolist() == [True, False, False, False]
