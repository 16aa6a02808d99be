"""Integrals and sums that defeat simple rules. The kernels are not told their closed forms."""

import numpy as np
import pytest
from sympy import Abs, Rational, Symbol, cos, exp, log, oo, pi, sin, sqrt, symbols

from symcep.emit.numpy.stable import slope_of
from symcep.runtime import AccuracyError
from symcep.symbolic.nodes import (
    GammaMass,
    LogAddExp,
    LogGamma,
    LogIntegral,
    LogMass,
    LogSum,
    NormalMass,
)
from tests.numerics.support import assert_logs_close, compiled, log_odds_tail, mp

x, a, b, n = symbols("x a b n", positive=True)
t, y = symbols("t y", real=True)
k, m = Symbol("k", integer=True), Symbol("m", nonnegative=True)


def check(kernel, points, reference, tolerance=1e-12):
    """One at a time, in a small batch and in a large one: each takes another rule first."""
    expected = [reference(*map(mp.mpf, point)) for point in points]
    columns = np.array(points, dtype=float).T
    assert_logs_close([kernel(*map(float, point)) for point in points], expected, tolerance)
    assert_logs_close(kernel(*columns), expected, tolerance)
    copies = 256 // len(points) + 1
    assert_logs_close(kernel(*np.tile(columns, copies)), expected * copies, tolerance)


@pytest.mark.parametrize("marks", [(a / b,), ()])
def test_gamma_integral_from_a_long_tail_to_a_needle(marks):
    kernel = compiled(LogIntegral((a - 1) * log(x) - b * x, x, 0, oo, marks), a, b)
    points = [(p, q) for p in (0.01, 0.5, 3, 1e4, 1e9) for q in (1e-200, 1e-9, 1, 1e9, 1e200)]
    check(kernel, points, lambda p, q: mp.loggamma(p) - p * mp.log(q))


@pytest.mark.parametrize("power", [1, -1, -2])
def test_a_likelihood_ratio_of_a_scale_with_a_huge_sample(power):
    weight = n * power * log(x / b) - a * (x**power / b**power - 1) - log(x)
    kernel = compiled(LogIntegral(weight, x, 0, oo, (b,)), a, n, b)
    points = [(size + 2 * size**0.5, size, scale) for size in (9, 1e4, 1e9) for scale in (1, 3)]
    check(
        kernel,
        points,
        lambda v, size, _: v + mp.loggamma(size) - size * mp.log(v) - mp.log(abs(power)),
    )


def test_singularities_at_both_ends():
    weight = (a - 1) * log(x) + (b - 1) * log(1 - x)
    kernel = compiled(LogIntegral(weight, x, 0, 1, (a / (a + b),)), a, b)
    points = [(p, q) for p in (0.01, 0.5, 7, 1e9) for q in (0.01, 1, 30, 1e9)]
    check(kernel, points, lambda p, q: mp.log(mp.beta(p, q)))


def test_singularities_at_ends_that_are_not_zero():
    kernel = compiled(LogIntegral((a - 1) * log(b**2 - y**2), y, -b, b, ()), a, b)
    points = [(p, q) for p in (0.02, 0.5, 40) for q in (0.3, 1e5)]
    check(kernel, points, lambda p, q: (2 * p - 1) * mp.log(q) + mp.log(mp.beta(p, 0.5)))


@pytest.mark.parametrize("share", [x, 1 - x])
def test_a_log_inside_a_log_at_either_end(share):
    weight = (b - 1) * log(share) + (a - 1) * log(-log(share))
    points = [(p, q) for p in (0.1, 3) for q in (0.2, 1, 1e6)]
    kernel = compiled(LogIntegral(weight, x, 0, 1, ()), a, b)
    check(kernel, points, lambda p, q: mp.loggamma(p) - p * mp.log(q))


@pytest.mark.parametrize(
    "wave", [log(1 + cos(pi * y / a)), log(2) + log(cos(pi * y / (2 * a)) ** 2)]
)
def test_a_wave_that_vanishes_at_the_ends(wave):
    kernel = compiled(LogIntegral(t * y + wave, y, -a, a, ()), t, a)

    def exact(t, a):
        return mp.log(2 * mp.sinh(t * a) / t / (1 + (t * a / mp.pi) ** 2))

    check(kernel, [(v, 2) for v in (0.5, -30, 1e4, -1e9, 1e30)], exact)


def test_a_narrow_prior_far_from_the_likelihood():
    weight = -((t - y) ** 2) / 2 - log(2 * pi) / 2 + log(a / pi) - log(a**2 + y**2)
    kernel = compiled(LogIntegral(weight, y, -oo, oo, (t, 0)), t, a)

    def voigt(t, a):
        if t > 1e20:
            return mp.log(a / mp.pi / t**2)
        z = (t + 1j * a) / mp.sqrt(2)
        with mp.workdps(120):
            return mp.log((mp.exp(-(z**2)) * mp.erfc(-1j * z)).real / mp.sqrt(2 * mp.pi))

    places = (0, 3, 5, 6, 7, 8, 9, 40, 1e4, 1e9, 1e17, 1e100, 1e300)
    check(kernel, [(v, s) for v in places for s in (1e-6, 0.014, 1, 3e6)], voigt)


def test_a_weight_whose_formula_fails_at_a_landmark():
    kernel = compiled(LogIntegral(-a / y**2 - log(y**2), y, -oo, oo, (0,)), a)
    check(kernel, [(0.01,), (1,), (50,)], lambda v: mp.log(mp.pi / v) / 2)


def test_two_distant_needles():
    weight = LogAddExp(-n * (y - t) ** 2, -n * (y + 2 * t) ** 2 - 3)
    kernel = compiled(LogIntegral(weight, y, -oo, oo, (t, -2 * t)), t, n)
    points = [(v, size) for v in (0.1, 5, 1000) for size in (1, 1e4, 1e9)]
    check(kernel, points, lambda v, size: mp.log((1 + mp.exp(-3)) * mp.sqrt(mp.pi / size)))


def test_a_cliff_on_a_broad_prior():
    weight = LogMass(NormalMass(-oo, t - sqrt(n) * y)) - y**2 / 2 - log(2 * pi) / 2
    kernel = compiled(LogIntegral(weight, y, -oo, oo, (0, t / sqrt(n))), t, n)
    points = [(v, size) for v in (-1e6, -40, -2, 0, 3, 1e5) for size in (2, 1e3, 1e9)]
    check(kernel, points, lambda v, size: mp.log(mp.ncdf(v / mp.sqrt(1 + size))))


def test_a_cliff_that_doubles_cannot_resolve():
    weight = LogMass(NormalMass(-oo, y - t)) - log(1 + y**2)
    kernel = compiled(LogIntegral(weight, y, -oo, oo, (0, t)), t)
    check(kernel, [(1e30,), (1e55,), (1e200,)], lambda v: -mp.log(v))


def test_a_gamma_cdf_averaged_over_its_rate():
    weight = LogMass(GammaMass(n, 0, b * x)) + (a - 1) * log(x) - x - LogGamma(a)
    kernel = compiled(LogIntegral(weight, x, 0, oo, (a, n / b)), b, n, a)
    points = [(v * size, size, 1.5) for v in (1e-3, 0.4, 50) for size in (2, 1e3, 1e9)]
    check(kernel, points, lambda v, size, shape: log_odds_tail(-1, v, size, shape))


def test_a_plateau_over_the_whole_range_of_doubles():
    kernel = compiled(LogIntegral(-log(1 + x) - log(1 + x / t**2), x, 0, oo, (1, t**2)), t)
    points = [(v,) for v in (1e-300, 0.1, 7, 1e30, 1e100, 1.7e308)]
    check(kernel, points, lambda v: mp.log(mp.log(v**2) / (1 - v**-2)))
    assert kernel(np.inf) == np.inf


def test_a_cdf_as_an_integral_of_a_density_that_is_one_too():
    mixed = LogIntegral(-(y**2 + 1) / (2 * x) - 2 * log(x) - log(2 * pi), x, 0, oo, (y**2 + 1,))
    below = compiled(LogIntegral(mixed, y, -oo, t, (0,)), t)
    points = np.array([-1e300, -1e9, -3, 0, 0.5, 1e9, 1e300])
    expected = [mp.log(mp.atan2(1, -v) / mp.pi) for v in points]
    assert_logs_close(below(points), expected)
    assert_logs_close([below(v) for v in points[1:-1]], expected[1:-1])
    assert_logs_close(below([-np.inf, np.inf]), [-np.inf, 0])


def test_a_prior_that_only_looks_like_a_distant_likelihood():
    weight = m * y - n * LogAddExp(0, y) - y**2 / (2 * a**2)
    points = [(5e5, 1e6, 1e9), (3, 10, 1e9), (7e8, 1e9, 1e9)]
    kernel = compiled(LogIntegral(weight, y, -oo, oo, (0,)), m, n, a)
    check(kernel, points, lambda count, size, _: mp.log(mp.beta(count, size - count)))


def test_a_cdf_far_beyond_its_mass_and_far_into_its_tail():
    kernel = compiled(LogIntegral(-(y**2) / 2 - log(2 * pi) / 2, y, -oo, t, (0,)), t)
    points = [(v,) for v in (-1e100, -1e30, -1e6, -3, 2, 1e6, 1e200)]
    check(kernel, points, lambda v: mp.log(mp.ncdf(v)) if abs(v) < 1e9 else -(min(v, 0) ** 2) / 2)


def test_slopes_are_averages():
    integral = LogIntegral(t * y - n * y**2 / 2 - Abs(t) / 1000, y, -oo, oo, (t / n,))
    kernel = compiled(slope_of(integral, t), t, n, logarithm=False)
    points = [(v, size) for v in (-30, 0.1, 2) for size in (0.01, 1, 1e4)]
    check(kernel, points, lambda v, size: v / size - mp.sign(v) / 1000)


def test_a_slope_that_is_a_small_difference_of_large_scores():
    integral = LogIntegral(n * log(1 + n * a) - n * log(x + n * a) - x, x, 0, oo, (1,))
    slope = compiled(slope_of(integral, a), a, n, logarithm=False)
    # The integral tends to 1/a − log(1 + 1/a) as n grows.
    assert slope(2.0, 1e15) == pytest.approx(-1 / 12, rel=1e-12)


def test_sums_from_one_term_to_a_thousand_million():
    # The hockey-stick identity.
    weight = LogGamma(k + a) - LogGamma(k + 1) - LogGamma(a)
    points = [(last, p) for last in (0, 1, 32, 33, 34, 500, 1e9) for p in (0.01, 1, 7.5, 1e6)]
    check(
        compiled(LogSum(weight, k, 0, m, ()), m, a),
        points,
        lambda last, p: mp.log(mp.binomial(last + p, last)),
    )


def test_infinite_sums_with_a_distant_peak_or_a_power_tail():
    poisson = compiled(LogSum(k * log(a) - LogGamma(k + 1) - a, k, 0, oo, (a,)), a)
    check(poisson, [(v,) for v in (1e-9, 1, 30, 700, 1e5, 1e9)], lambda v: 0)
    zeta = compiled(LogSum(-a * log(k), k, m + 1, oo, ()), m, a)
    points = [(first, power) for first in (0, 40, 1e12, 1e100) for power in (1.2, 2, 30)]
    with mp.workdps(400):
        check(zeta, points, lambda first, power: mp.log(mp.zeta(power, first + 1)))


def test_a_sum_over_all_integers():
    kernel = compiled(LogSum(-a * k**2, k, -oo, oo, (0,)), a)
    check(kernel, [(0.01,), (3,)], lambda v: mp.log(mp.jtheta(3, 0, mp.exp(-v))))


@pytest.mark.parametrize(
    "integral",
    [
        LogIntegral(-a * log(1 + x) / 2, x, 0, oo, ()),
        LogIntegral(log(Rational(3, 2) + sin(10**7 * a * x)) - x, x, 0, oo, ()),
        LogIntegral(log(exp(-x) - a / 2), x, 0, 1, ()),
    ],
)
def test_what_cannot_be_computed_is_refused(integral):
    with pytest.raises(AccuracyError, match=r"full accuracy at \(1\.0\)"):
        compiled(integral, a)(1.0)


def test_an_average_under_a_huge_log_weight():
    weight = a * log(x) - n * log(1 + x)
    mean = compiled(LogIntegral(weight, x, 0, oo, (a / n,)).average(log(x)), a, n, logarithm=False)
    points = [(size, 3 * size) for size in (3, 1e4, 2e8, 1e11)]
    check(mean, points, lambda p, q: mp.digamma(p + 1) - mp.digamma(q - p - 1), 1e-10)


def test_a_cliff_in_a_poisson_mixture_with_a_huge_mean():
    # Two Poisson counts with one mean tie with probability exp(−2a)·I0(2a).
    weight = k * log(a) - a - LogGamma(k + 1) + LogMass(GammaMass(k + 1, 0, a))
    check(
        compiled(LogSum(weight, k, 0, oo, (a,)), a),
        [(v,) for v in (0.01, 30, 3e3, 1e6, 1e11, 1e17)],
        lambda v: mp.log((1 - mp.exp(-2 * v) * mp.besseli(0, 2 * v)) / 2),
        1e-11,
    )


def log_ways(count):
    return -LogGamma(count + 1) - LogGamma(n - count + 1)


# A binomial law in its log odds y, with the normaliser left as a sum.
NORMALISER = LogSum(y * k + log_ways(k), k, 0, n, ())


def test_an_integral_of_a_tilted_sum():
    kernel = compiled(LogIntegral(m * y + log_ways(m) - NORMALISER, y, -oo, oo, (0,)), m, n)
    for count, size in [(3, 10), (1490, 3000), (500_700, 1e6), (2e5, 1e6), (5e8 + 2e4, 1e9)]:
        assert_logs_close(kernel(float(count), float(size)), mp.log(size / count / (size - count)))


def test_a_sum_of_integrals_of_a_tilted_sum():
    # Under a uniform prior every count is equally likely.
    j = Symbol("j", integer=True)
    weight = j * y + log_ways(j) - NORMALISER + y - 2 * LogAddExp(0, y)
    kernel = compiled(LogSum(LogIntegral(weight, y, -oo, oo, (0,)), j, 0, m, ()), m, n)
    for count, size in [(3.0, 10.0), (7e4, 1e5)]:
        assert_logs_close(kernel(count, size), mp.log((count + 1) / (size + 1)))


def test_two_needles_with_no_landmark_on_either_side_of_a_zero():
    def exact(t, n):
        peak = (2 / n) ** 0.25
        cuts = [peak * (1 + i / 200) for i in range(-20, 21, 2)]
        return mp.log(mp.quad(lambda v: 2 * mp.cosh(t * v) * mp.exp(-n * v**2 / 2 - v**-2), cuts))

    kernel = compiled(
        LogIntegral(t * y - n * y**2 / 2 - 1 / y**2, y, -oo, oo, (-1, 1, t / n)), t, n
    )
    check(kernel, [(v, 4e7) for v in (0, 20, 960, -960)], exact)


def test_a_sum_with_its_mass_at_the_near_end_of_an_immense_range():
    check(compiled(LogSum(k * log(2), k, -m, -1, ()), m), [(60,), (1e200,)], lambda _: 0)


def test_a_needle_between_two_doubles_on_a_steep_prior():
    weight = -((t - 3 * y) ** 2) / 2 + y - 2 * LogAddExp(0, y)
    kernel = compiled(LogIntegral(weight, y, -oo, oo, (0, t / 3)), t)
    check(kernel, [(v,) for v in np.geomspace(1e17, 1e57, 20)], lambda v: -v / 3)


def test_a_peak_far_beyond_a_huge_plateau():
    kernel = compiled(LogIntegral(-((t * x / (1 + x)) ** 2) - 2 * log(1 + x), x, 0, oo, (t,)), t)
    points = [(v,) for v in np.geomspace(1e20, 1e50, 9)]
    check(kernel, points, lambda v: mp.log(mp.sqrt(mp.pi) / (2 * v)))


def test_a_needle_in_the_middle_of_a_wide_range():
    kernel = compiled(LogIntegral(-((t - sqrt(n) * y) ** 2) / 2, y, -a, a, (t / sqrt(n),)), t, n, a)
    check(
        kernel,
        [(v, 1e9, 92.4) for v in (0, 1, -3)],
        lambda _, size, __: mp.log(2 * mp.pi / size) / 2,
        1e-13,
    )


def test_a_huge_weight_that_is_flat_only_by_rounding():
    kernel = compiled(LogIntegral(t**2 * x / (2 + 2 * x) - x / 2, x, 0, oo, (2, t**2)), t)
    check(kernel, [(v,) for v in np.geomspace(1e17, 1e20, 40)], lambda v: v**2 / 2 - v)


def test_a_wide_sum_that_is_cut_off_in_its_tail():
    # The huge constant is there to be cancelled, as a normaliser would.
    weight = k * log(a) - LogGamma(k + 1) - LogGamma(n - k + 1)
    kernel = compiled(
        LogSum(weight, k, 0, m, (n * a / (1 + a),)) + LogGamma(n + 1) - n * log(1 + a), m, n, a
    )
    for last in (505_500.0, 506_100.0, 506_500.0):
        above = log_odds_tail(-1, 0.01, last + 1, 50_700_000 - last)
        assert_logs_close(kernel(last, 5.07e7, 0.01), mp.log1p(-mp.exp(above)))


def test_a_power_tail_that_outlasts_the_doubles():
    zeta = compiled(LogSum(-a * log(k), k, m + 1, oo, ()), m, a)
    check(zeta, [(1, 1.01), (40, 1.04)], lambda first, p: mp.log(mp.zeta(p, first + 1)), 1e-11)


def test_a_needle_at_one_on_the_half_line():
    kernel = compiled(LogIntegral(-n * log(1 + (x - 1) ** 2), x, 0, oo, (1,)), n)
    check(kernel, [(1e9,), (1e13,)], lambda size: mp.log(mp.beta(size - 0.5, 0.5)), 1e-14)
