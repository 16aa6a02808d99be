"""Generated modules as callers meet them: shapes, results, bad input and threads."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from tests.runtime import module

z_test, t_test, binomial = map(module, ["z_two_sided", "t_two_sided", "binomial"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: z_test.a(n=0), r"needs n >= 1, but n = 0$"),
        (lambda: z_test.log_b01(1, n=5, k=[1, -2]), r"needs k > 0, but k = -2$"),
        (lambda: z_test.a(n=2.5), "n must be a whole number, but n = 2.5"),
        (lambda: z_test.a(n=[2, 2.5]), "n must be a whole number, but n = 2.5"),
        (lambda: z_test.a(n=np.nan), "n must be finite, but n = nan"),
        (lambda: z_test.a(n=5, k=[1, np.inf]), "k must be finite"),
        (lambda: z_test.a(n=10**400), "n is too large"),
        (lambda: z_test.a(n="20"), "n must be a real number"),
        (lambda: z_test.a(n=None), "n must be a real number"),
        (lambda: z_test.test(1j, n=5), "the statistic must be a real number"),
        (lambda: z_test.test([[1], [1, 2]], n=5), "the statistic must be a real number"),
        (lambda: z_test.test(1), "needs the design parameter n"),
        (lambda: z_test.test(1, N=5), "no design parameter 'N'; did you mean 'n'"),
        (lambda: z_test.test(1, n=5, detla=1), "did you mean 'delta'"),
        (lambda: z_test.test(1, n=5, prior_odds=2), "did you mean 'prior_odds10'"),
        (lambda: z_test.a(n=5, z=1), "it has n, "),
        (lambda: z_test.test([1, 2], n=[5, 6, 7]), r"statistic has shape \(2,\), n has shape \(3,"),
        (lambda: z_test.test(np.inf, n=5), "statistic must be finite"),
        (lambda: z_test.test(1, n=5, prior_odds10=0), "prior_odds10 must be positive"),
        (lambda: z_test.critical(n=5, loss_ratio=[1, np.nan]), "loss_ratio must be positive"),
        (lambda: z_test.psi(-1, n=5), "b must be at least 0"),
        (lambda: z_test.cdf0_inverse(1.5, n=5), "between 0 and 1"),
        (lambda: z_test.probability0((0, 1), n=5), "must come from"),
        (lambda: t_test.a(n=1), r"needs df > 0, but df = 0 \(by default df = n - 1\)"),
        (lambda: module("f_test").test([1, -2], n=5, df1=1, df2=4), "below its range: value = -2"),
        (lambda: binomial.test(11, n=10, p0=0.5), "above its range.*greatest possible = 10"),
        (lambda: binomial.test([5, 9], n=[10, 8], p0=0.5), "value = 9, the greatest possible = 8"),
        (lambda: binomial.test(2.5, n=10, p0=0.5), "must be a whole number"),
        (lambda: binomial.test(2, n=10, p0=1), "needs p0 < 1"),
        (lambda: binomial.density(2, 1.5, n=10, p0=0.5), "needs .* = 1.5"),
        (lambda: binomial.c(n=10, p0=0.5), "c does not exist"),
        (lambda: binomial.test(1, n=1, p0=0.5), "same law at n = 1, p0 = 0.5"),
        (lambda: module("two_normal_priors").a(n=5, g0=[1, 2], g1=2), "g0 = 2, g1 = 2"),
        (lambda: module("normal_pair").test(1, n=5, d1=0), "d1 = 0"),
        (lambda: binomial.a(n=[2, 1], p0=0.25, prior_b=3), "n = 1.*B is always 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_degenerate_design_still_has_its_laws():
    assert_array_equal(binomial.degenerate(n=[1, 2], p0=0.5), [True, False])
    assert binomial.log_b01(0, n=1, p0=0.5) == pytest.approx(0, abs=1e-15)
    assert str(binomial.region(1, n=1, p0=0.5)) == "{0, ..., 1}"


def test_any_kind_of_number_gives_the_same_answer():
    expected = z_test.a(n=60_000, k=60_000.0)
    for kind in (np.int32, np.uint16, np.float32, Fraction, np.array, lambda x: np.int32([x])):
        assert z_test.a(n=kind(60_000), k=kind(60_000)) == expected
    assert np.isnan(z_test.log_b01(np.ma.masked_equal([1, 2], 2), n=5)[1])


ONE_ARGUMENT = """m0 m1 log_m0 log_m1 log_b01 log_b01_slope statistic_cdf0 statistic_sf1 cdf0 sf1
    psi psi_inverse psi_prime conditioning_statistic cdf0_inverse sf1_inverse prior_density"""


@pytest.mark.parametrize("name", ONE_ARGUMENT.split())
def test_every_argument_broadcasts(name):
    function, at, sizes = getattr(z_test, name), [0.2, np.nan, 0.9], [3, 40]
    found = function(at, n=np.c_[sizes], delta=0.5)
    alone = [[function(x, n=n, delta=0.5) for x in at] for n in sizes]
    assert isinstance(alone[0][0], float)
    assert_allclose(found, alone, rtol=1e-11)
    assert_array_equal(np.isnan(found), [[False, True, False]] * 2)
    assert function(0.2, n=[5, 5]).shape == (2,)
    assert function([], n=5).shape == function(0.2, n=[]).shape == (0,)


@pytest.mark.parametrize("m", [z_test, binomial, module("uniform_pareto")])
def test_empty_arrays_give_empty_results(m):
    result = m.test([], **{**m.INFO.example, "n": []})
    assert result.decision.shape == result.pvalue.shape == result.a.shape == (0,)
    assert result.critical.reject.lower.shape == (0, 1)


def test_a_result():
    result = z_test.test([0, 1.5, 3, np.nan, 50], n=20)
    b = np.sqrt(41) * np.exp(-20 / 41 * result.statistic**2)
    assert list(result.decision) == ["accept", "no decision", "reject", "no decision", "reject"]
    assert_array_equal(result.decision == "reject", result.rejected)
    assert_allclose(
        result.error_probability, [1 / (1 + b[0]), np.nan, b[2] / (1 + b[2]), np.nan, 0]
    )
    assert_allclose(result.log_error_probability[-1], result.log_b01[-1])
    assert_allclose([result.b01[:4], 1 / result.bf10[:4]], [b[:4], b[:4]])
    assert_allclose(result.pvalue, 2 * stats.norm.sf(result.statistic))
    assert_allclose(result.posterior_null(3), b / (b + 3))
    assert result.r.shape == (5,)


def test_a_scalar_result():
    result = z_test.test(3, n=20, prior_odds10=0.5)
    assert result.decision == "reject"
    assert result.error_probability == pytest.approx(result.b01 / (result.b01 + 0.5))
    assert repr(z_test.test(3, n=20)) == (
        "Result(statistic=3, log_b01=-2.53346, r=1, a=3.25962, decision='reject',"
        " error_probability=0.0735457)"
    )
    missing = z_test.test(np.nan, n=20)
    assert missing.decision == "no decision"
    assert np.isnan([missing.log_b01, missing.pvalue, missing.error_probability]).all()


def test_a_bayes_factor_beyond_the_doubles_still_decides():
    result = module("f_test").test(0.5, n=4000, df1=800, df2=3199)
    assert (result.decision, result.b01, result.error_probability) == ("accept", np.inf, 0)
    assert result.log_error_probability == pytest.approx(-910.740511936957)


def test_an_averaged_type_one_error_is_labelled():
    result = module("two_normal_priors").test(3, n=20, g0=0.01, g1=1)
    assert result.null_averaged
    assert "averaged" in repr(result)
    assert not z_test.test(3, n=20).null_averaged


def test_a_result_keeps_its_own_arguments():
    z, n = np.array([3.0, 0.1]), np.array([20.0, 30.0])
    result, expected = z_test.test(z, n=n), z_test.test(z.copy(), n=n.copy())
    z[:], n[:] = 0, 1
    result = pickle.loads(pickle.dumps(result))
    assert_array_equal([result.pvalue, result.a], [expected.pvalue, expected.a])
    assert_array_equal(pickle.loads(pickle.dumps(result)).critical.c, expected.critical.c)


def test_regions():
    found = z_test.critical(n=20)
    assert str(found.reject) == "(-inf, -1.951] or [1.951, inf)"
    assert repr(found.reject.complement()) == "Region([-1.951, 1.951])"
    assert str(found.reject.complement().complement()) == str(found.reject)
    assert_array_equal(found.accept.contains([0, 1.5, np.nan]), [True, False, False])
    several = t_test.region([0, 1, 100], n=20)
    assert_array_equal(np.isnan(several.lower), [[True, True], [False, False], [False, True]])
    assert_allclose(t_test.probability0(several, n=20), t_test.cdf0([0, 1, 100], n=20))


def test_the_law_at_an_effect():
    t, effect = np.array([-1.0, 0.5, 4.0]), np.array([[0.0], [0.6]])
    law = stats.nct(11, np.sqrt(12) * effect)
    for name, expected in (("density", law.pdf), ("cdf", law.cdf), ("sf", law.sf)):
        assert_allclose(getattr(t_test, name)(t, effect, n=12), expected(t), rtol=1e-9)
    accept = t_test.critical(n=12).accept
    expected = law.cdf(accept.upper) - law.cdf(accept.lower)
    assert_allclose(t_test.probability(accept, effect=effect, n=12), expected, rtol=1e-9)
    assert_allclose(t_test.prior_density(t, n=12, scale=2), stats.cauchy.pdf(t, scale=2))
    assert module("z_one_sided").prior_density(-1, n=5) == 0


def test_laws_beyond_the_range_of_the_statistic():
    x, law = np.array([-np.inf, -1, 0, 2.5, 3, 10, 11, np.inf]), stats.binom(10, 0.3)
    assert_allclose(binomial.m0(x, n=10, p0=0.3), law.pmf(np.nan_to_num(x)))
    assert_allclose(binomial.statistic_cdf0(x, n=10, p0=0.3), law.cdf(x))
    assert_allclose(binomial.sf(x, 0.3, n=10, p0=0.5), law.sf(x))


def test_the_statistic_of_raw_data():
    rayleigh, design = (
        module("rayleigh_scale"),
        {"variance0": 1, "prior_shape": 2, "prior_scale": 2},
    )
    data = np.random.default_rng(1).rayleigh(size=(4, 3))
    assert_allclose(rayleigh.statistic(data, **design), (data**2).sum(axis=1))
    assert_allclose(rayleigh.statistic(data, axis=0, n=4, **design), (data**2).sum(axis=0))
    uniform = module("uniform_pareto")
    assert uniform.statistic([0.1, 0.7, 0.2, 0.3, 0.4], **uniform.INFO.example) == 0.7
    with pytest.raises(ValueError, match="there are 3 observations, but the design has size = 4"):
        rayleigh.statistic(data, n=4, **design)
    with pytest.raises(ValueError, match="observation is below its range"):
        rayleigh.statistic(-data, **design)


def test_threads_get_the_same_values():
    sizes = list(range(700, 716)) * 3
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda n: t_test.test(1.0, n=n).critical.c, sizes))
    assert_allclose(found, t_test.c(n=sizes), rtol=1e-11)


def test_memory_is_a_small_multiple_of_the_output():
    z = np.random.default_rng(2).normal(size=500_000)
    result = z_test.test(z, n=20, delta=1)
    tracemalloc.start()
    try:
        assert result.pvalue.shape == z.shape
        assert tracemalloc.get_traced_memory()[1] < 4 * z.nbytes
    finally:
        tracemalloc.stop()
