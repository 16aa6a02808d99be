"""Shapes, limits, fits, caches and memory."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import special
from sympy import Piecewise, Rational, S, Symbol, log, oo, pi, sqrt, symbols

from symcep.emit.numpy.stable import slope_of
from symcep.runtime import Kernel, Work
from symcep.symbolic.nodes import LogAddExp, LogGamma, LogIntegral, LogSum
from tests.numerics.support import assert_logs_close, compiled, mp

x, y, n, p = symbols("x y n p", positive=True)
t, k = Symbol("t", real=True), Symbol("k", nonnegative=True)
# A normal scale mixture whose value is Student's density, up to a constant.
MIXTURE = LogIntegral((n - 1) * log(y) - y * (1 + t**2), y, 0, oo, (n / (1 + t**2),))
BINOMIAL = (
    LogGamma(n + 1) - LogGamma(k + 1) - LogGamma(n - k + 1) + k * log(p) + (n - k) * log(1 - p)
)


def mixture(t, n):
    return special.gammaln(n) - n * np.log1p(np.square(t))


def test_everything_broadcasts_and_scalars_give_scalars():
    kernel = compiled(MIXTURE, t, n)
    column, row = np.array([[0.5], [-2]]), np.array([1, 2, 3], dtype=np.int32)
    for arguments in [(column, row), (column, 2), (1, row), (column, [2, 2, 2]), ([[1]], 2)]:
        assert kernel(*arguments).shape == np.broadcast(*arguments).shape
        assert_logs_close(kernel(*arguments), mixture(*map(np.array, arguments)))
    assert type(kernel(1, 2)) is type(kernel(1.0, 2.0)) is np.float64
    assert kernel(np.empty((0, 3)), row).shape == (0, 3)
    strided = np.linspace(-3, 3, 9000)[::-3]
    assert_logs_close(kernel(strided, 2.0), mixture(strided, 2))


def test_a_formula_that_ignores_an_argument_still_has_its_shape():
    np.testing.assert_array_equal(compiled(S.Zero, t, n)([1, 2], [[1], [2]]), np.zeros((2, 2)))
    np.testing.assert_array_equal(compiled(log(n), t, n)([1, np.nan], 1), [0, np.nan])
    assert compiled(pi / 3, logarithm=False)() == np.pi / 3


def test_the_result_is_not_the_argument():
    given = np.array([1.0, 2.0])
    assert not np.shares_memory(compiled(t, t, logarithm=False)(given), given)


def test_nan_gives_nan_and_what_is_not_real_does_too():
    kernel = compiled(MIXTURE, t, n)
    assert np.isnan(
        [kernel(np.nan, 2.0), kernel(1.0, np.nan), *kernel([np.nan, 1], [2, np.nan])]
    ).all()
    root = compiled(sqrt(t), t, logarithm=False)
    np.testing.assert_array_equal(root([-1, 4]), [np.nan, 2])
    np.testing.assert_array_equal(
        compiled((t > 0) & (t < n), t, n, logarithm=False)([0, 1], 2), [0, 1]
    )


def test_limits_at_infinity_and_at_the_ends():
    bounded = compiled(t / sqrt(n + t**2), t, n)
    np.testing.assert_array_equal(bounded([-np.inf, -1e200, 1e308, np.inf], 3), [-1, -1, 1, 1])
    assert compiled(log(1 + t**2) - t, t)([np.inf, -np.inf]).tolist() == [-np.inf, np.inf]
    assert_logs_close(compiled(log(1 + 3 * x) / x, x)(0.0), 3)
    assert_logs_close(
        compiled(log(x) / (1 - x) + log(1 - x) - log(1 - x**2), x)(1.0), -1 - np.log(2)
    )
    assert_logs_close(compiled(BINOMIAL, k, n, p)([8, 7], 8, 1), [0, -np.inf])


def test_sums_that_cancel_are_redone_with_exact_constants():
    free, fixed = compiled(BINOMIAL, k, n, p), compiled(BINOMIAL.subs(p, Rational(1, 3)), k, n)
    for size in (30, 1e3, 1e5, 1e9, 1e12):
        counts = np.floor(size / 3 + np.sqrt(size) * np.array([-1, 0, 0.5, 3]))
        for found, chance in (
            (free(counts, size, 1 / 3), 1 / 3),
            (fixed(counts, size), mp.mpf(1) / 3),
        ):
            chance = mp.mpf(chance)
            expected = [
                mp.log(mp.binomial(size, c) * chance**c * (1 - chance) ** (size - c))
                for c in counts
            ]
            assert_logs_close(found, expected)


@pytest.mark.parametrize("size", [0.6, 20.0, 1e6])
def test_values_do_not_depend_on_the_batch_or_the_cache(size):
    kernel = compiled(MIXTURE - LogGamma(n), t, n)
    values = np.random.default_rng(1).standard_cauchy(50_000) / np.sqrt(size)
    values[:6] = 0, -0.0, 1e-200, 1, -2, np.nextafter(4, 0)
    expected = -size * np.log1p(values**2)
    few = slice(0, 150)
    assert_logs_close([kernel(v, size) for v in values[few]], expected[few])
    assert_logs_close(kernel(values, size), expected)
    assert_logs_close([kernel(v, size) for v in values[few]], expected[few])
    assert_logs_close(kernel(values[few] * 1e6, size), -size * np.log1p((values[few] * 1e6) ** 2))


def test_a_fit_does_not_smooth_over_a_kink_or_a_jump():
    kinked = Piecewise((0, t < 1.3), (t - Rational(13, 10), t < 2.001), (-oo, True))
    values = np.random.default_rng(2).uniform(1, 2.01, 100_000)
    expected = np.where(values < 2.001, np.maximum(values - 1.3, 0), -np.inf) + mixture(values, 2)
    assert_logs_close(compiled(kinked + MIXTURE, t, n)(values, 2.0), expected)


def test_a_slope_keeps_its_relative_precision_far_out():
    slope = compiled(slope_of(log(1 + x) - log(1 + n + x), x), x, n, logarithm=False)
    points = np.array([0.5, 1e4, 1e11, 1e30, 1e100])
    np.testing.assert_allclose(slope(points, 0.03), 0.03 / (1 + points) / (1.03 + points), 1e-12)


def test_a_cancelling_sum_inside_a_log_is_redone():
    kernel = compiled(log(4 * k * (k - n) + n**2 + n), k, n)
    assert_logs_close(kernel(499955279.0, 1e9), mp.log((2 * 499955279 - 10**9) ** 2 + 10**9))


def test_the_squares_in_a_mixture_cancel_far_out():
    kernel = compiled(-(t**2) / 2 - LogAddExp(-((t - 1) ** 2) / 2, -((t + 2) ** 2) / 2), t)
    assert_logs_close(kernel([-1e200, 1e30, np.inf]), [-2e200, -1e30, -np.inf])


def test_close_numbers_are_subtracted_first():
    kernel = compiled(LogGamma(n + p - k), k, n, p)
    assert_logs_close(kernel(1e9, 1e9, 0.0118), mp.loggamma(0.0118))


def test_many_counts_with_one_design():
    rng = np.random.default_rng(3)
    kernel = compiled(BINOMIAL, k, n, p)
    for size in (50.0, 1e9):
        counts = rng.binomial(int(size), 0.25, 60_000).astype(float)
        counts[-1] += 0.5
        found = kernel(counts, size, 0.25)[-40:]
        expected = [
            mp.log(mp.binomial(size, c) * mp.mpf(3) ** (size - c) / mp.mpf(4) ** size)
            for c in counts[-40:]
        ]
        assert_logs_close(found, expected)
    j = Symbol("j", integer=True)
    counts = rng.integers(0, 40, 5000)
    assert_logs_close(
        compiled(LogSum(log(2 * j + 1), j, 0, k, ()), k)(counts), 2 * np.log1p(counts)
    )


def test_threads_share_a_kernel():
    kernel = compiled(MIXTURE, t, n)

    def work(seed):
        rng = np.random.default_rng(seed)
        size, values = float(rng.integers(1, 4)), rng.normal(0, 10 ** rng.uniform(-1, 2), 8000)
        assert_logs_close(kernel(values, size), mixture(values, size))
        assert_logs_close(
            [kernel(v, size) for v in values[:30] * 50], mixture(values[:30] * 50, size)
        )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(24)))


def traced(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


def test_memory_is_a_small_multiple_of_the_output():
    kernel, values = compiled(MIXTURE, t, n), np.linspace(-5, 5, 1_000_000)
    assert traced(lambda: kernel(values, 3.0))[1] < 2 * values.nbytes
    assert traced(lambda: kernel(values[::1000, None], values[-500:]))[1] < 2 * values.nbytes


def test_caches_are_bounded():
    kernel, values = compiled(MIXTURE, t, n), np.linspace(1, 8, 10_000)
    kept = traced(lambda: [kernel(values, 1 + size / 100).sum() for size in range(150)])[0]
    assert kept < 5e6


def test_a_costly_inner_formula_is_seldom_asked_as_its_argument_nears_a_limit():
    asked = []

    def at(z):
        asked.append(np.size(z))
        return np.log1p(z)

    kernel = Kernel(lambda xp: at, work=Work.NESTED_INTEGRALS, inner=True)
    kernel(np.linspace(0.5, 0.6, 5000))
    asked.clear()
    for z in (np.linspace(0.6, 0.99, 5000), np.repeat([0.0, 1e-300], 2500)):
        assert_logs_close(kernel(z), np.log1p(z))
    assert sum(asked) < 10
