"""Log tails against quadrature of the densities in mpmath."""

import numpy as np
import pytest
from sympy import Symbol, log, oo, symbols

from symcep.runtime.functions.beta_laws import BetaLaw, StudentLaw
from symcep.symbolic.nodes import BetaMass, GammaMass, LogGamma, LogMass, NormalMass, StudentMass
from tests.numerics.support import (
    assert_logs_close,
    compiled,
    log_gamma_tail,
    log_odds_tail,
    mp,
)

x, y, a, b = symbols("x y a b", positive=True)
t, s = Symbol("t", real=True), Symbol("s", real=True)
SHAPES = [0.01, 0.5, 1, 2.5, 3, 39, 400, 2e4, 1e6, 1e9]
DISTANCES = [0, 1, -2, 4.6, -4.6, 6, -6, 30, -30, 38, -38, 1e3, -1e3]


def away(centre, spread, distance):
    return float(min(max(centre * mp.exp(distance * spread), 1e-300), 1e300))


def check(kernel, points, expected, spreads):
    """To 1e-12, or to what three roundings of the point allow if the law is that narrow."""
    together = kernel(*np.array(points).T)
    for point, found, value, spread in zip(points, together, expected, spreads, strict=True):
        tolerance = max(1e-12, 7e-16 / spread)
        assert_logs_close([found, kernel(*map(float, point))], value, tolerance)


@pytest.mark.parametrize("side", [-1, 1])
def test_gamma_tails(side):
    kernel = compiled(LogMass(GammaMass(a, *((0, x) if side < 0 else (x, oo)))), x, a)
    cases = [(shape, max(shape, 0.1) ** -0.5, z) for shape in SHAPES for z in DISTANCES]
    points = [(away(shape, spread, z), shape) for shape, spread, z in cases]
    check(kernel, points, [log_gamma_tail(side, *p) for p in points], [c[1] for c in cases])


@pytest.mark.parametrize("side", [-1, 1])
def test_beta_tails(side):
    kernel = compiled(LogMass(BetaMass(a, b, *((0, x) if side < 0 else (x, oo)))), x, a, b)
    rng = np.random.default_rng(3)
    shapes = [(3, 1e9), (1e9, 3), *rng.choice(SHAPES, (120, 2))]
    spreads = [(1 / max(p, 0.1) + 1 / max(q, 0.1)) ** 0.5 for p, q in shapes]
    distances = [0.5, -0.5, *rng.choice(DISTANCES, 120)]
    points = [
        (away(p / q, spread, z), p, q)
        for (p, q), spread, z in zip(shapes, spreads, distances, strict=True)
    ]
    check(kernel, points, [log_odds_tail(side, *p) for p in points], spreads)


@pytest.mark.parametrize("side", [-1, 1])
def test_ratios_of_tails_that_are_tiny_and_yet_doubles(side):
    def tail(point):
        return LogMass(BetaMass(a, b, *((0, point) if side < 0 else (point, oo))))

    kernel, rng = compiled(tail(x) - tail(y), x, y, a, b), np.random.default_rng(side + 1)
    for near, far, depth in zip(*10 ** rng.uniform([-2, 3, 2], [1, 5, 2.8], (8, 3)).T, strict=True):
        shapes, point = (near, far)[::side], np.expm1(depth / far) ** side
        first, second = (log_odds_tail(side, v, *shapes) for v in (point, point * 1.0001))
        assert_logs_close(kernel(point, point * 1.0001, *shapes), first - second)


def test_student_tails_out_to_the_largest_double():
    points = [(-v, df) for v in (1e-9, 2, 37, 1e8, 1e120, 1.7e308) for df in (0.1, 1, 5, 1e3, 1e9)]
    expected = [log_odds_tail(-1, df / mp.mpf(v) ** 2, df / 2, 0.5) - mp.log(2) for v, df in points]
    check(compiled(LogMass(StudentMass(a, -oo, t)), t, a), points, expected, [1] * len(points))


def test_a_tail_whose_point_is_beyond_the_range_of_doubles():
    upper = compiled(LogMass(BetaMass(a, b, t**2, oo)), t, a, b)
    lower = compiled(LogMass(GammaMass(a, 0, t**2)), t, a)
    huge, tiny = mp.mpf(1e300) ** 2, mp.mpf(1e-300) ** 2
    assert_logs_close(upper(1e300, 2.0, 0.25), log_odds_tail(1, huge, 2, 0.25))
    assert_logs_close(upper(1e-300, 0.001, 2.0), log_odds_tail(1, tiny, 0.001, 2))
    assert_logs_close(lower(1e-300, 3.0), log_gamma_tail(-1, tiny, 3))
    assert_logs_close(upper([0, np.inf], 2.0, 3.0), [0, -np.inf])
    assert_logs_close(lower([0, 1e300, np.inf], 2.0), [-np.inf, 0, 0])


@pytest.mark.parametrize(
    ("lower", "upper"),
    [(-1, 2), (40, 41), (-41, -40), (1, 1 + 1e-9), (-1e-12, 1e-12), (50, 50.0001)],
)
def test_normal_intervals_do_not_cancel(lower, upper):
    near, far = sorted((mp.mpf(lower), mp.mpf(upper)), key=abs)
    side = mp.sign(far)
    expected = mp.log(mp.ncdf(-side * near) - mp.ncdf(-side * far))
    kernel = compiled(LogMass(NormalMass(s, t)), t, s)
    assert_logs_close([kernel(upper, lower), *kernel([upper, upper + 1], lower)[:1]], expected)
    assert kernel(upper, upper) == -np.inf


@pytest.mark.parametrize(
    ("lower", "upper", "shape"), [(1, 3, 2), (900, 901, 2), (2, 2 + 1e-10, 5), (1e-5, 1e-3, 1e-3)]
)
def test_gamma_intervals_do_not_cancel(lower, upper, shape):
    expected = mp.log(mp.gammainc(shape, lower, upper, regularized=True))
    assert_logs_close(compiled(LogMass(GammaMass(a, y, x)), x, y, a)(upper, lower, shape), expected)


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("swapped", [False, True])
def test_beta_tails_at_many_points_for_each_pair_of_shapes(side, swapped):
    rng = np.random.default_rng(5)
    small = np.array([0.1, 0.5, 0.5, 0.5, 1, 1.5, 4, 7.3, 20, 20, 300])
    large = small * np.array([9, 1, 40, 1e9, 1e3, 1e6, 1.2, 1e8, 1, 1e4, 2])
    odds = (small + 2 * small**0.5) / large * np.exp(rng.normal(size=(200, 11)) / small**0.5)
    odds[:3] *= np.array([[1e-100], [1e5], [1e100]])
    arguments = (1 / odds, large, small) if swapped else (odds, small, large)
    with np.errstate(all="ignore"):
        found = BetaLaw().log_tail(side, *arguments)
        # One row alone is left to SciPy.
        by_rows = [BetaLaw().log_tail(side, row, *arguments[1:]) for row in arguments[0]]
    assert_logs_close(found, by_rows, 3e-13)
    exact = [
        log_odds_tail(side, *point) for point in zip(arguments[0][3], *arguments[1:], strict=True)
    ]
    assert_logs_close(found[3], exact, 3e-13)


@pytest.mark.parametrize("size", [1e30, 1e160, 1.7e308])
def test_a_beta_tail_with_one_huge_shape_is_a_gamma_tail(size):
    kernel = compiled(LogMass(BetaMass(a, b, 0, x / b)), x, a, b)
    points = [(v, shape) for shape in (2.5, 1e8) for v in (shape / 1e3, shape - shape**0.5)]
    expected = [log_gamma_tail(-1, *point) for point in points]
    assert_logs_close(kernel(*np.array(points).T, size), expected, 1e-11)


def test_the_inner_student_tail_feels_the_outer_one_beyond_overflow():
    outer = log_odds_tail(-1, 0.02 / mp.mpf(1e170) ** 2, 0.01, 0.5) - mp.log(2)
    found = compiled(LogMass(StudentMass(a, -oo, t)), t, a)(1e170, 0.02)
    assert found == pytest.approx(float(mp.log1p(-mp.exp(outer))), rel=1e-12)


@pytest.mark.parametrize("distance", [-6, -2, 0.3, 2, 6])
def test_mills_ratio_does_not_feel_the_rounding_of_a_huge_point(distance):
    formula = x * y - (a - 1) * log(x * y) + LogGamma(a) + LogMass(GammaMass(a, x * y, oo))
    rate, shape = (1e9 + distance * 1e9**0.5) / 0.7, 1e9
    point = mp.mpf(rate) * mp.mpf(0.7)
    expected = point - (shape - 1) * mp.log(point) + mp.loggamma(shape)
    expected += log_gamma_tail(1, point, shape)
    assert_logs_close(compiled(formula, x, y, a)(rate, 0.7, shape), expected, 1e-14)


def test_a_heavy_tail_beyond_a_power_that_overflows():
    kernel = compiled(LogMass(BetaMass(1, a, 0, x**b)), x, a, b)
    assert kernel(1e4, 0.01, 100.0) == pytest.approx(np.log1p(-1e-4), rel=1e-12)


def test_many_student_tails_with_a_literal_shape():
    points = np.linspace(-40, 40, 2000)
    with np.errstate(all="ignore"):
        found = StudentLaw().log_tail(1, np.append(points, [np.inf, -np.inf]), 1)
    assert_logs_close(found, [*np.log(np.arctan2(1, points) / np.pi), -np.inf, 0], 2e-13)


def test_an_interval_whose_width_is_lost_in_its_ends():
    kernel = compiled(LogMass(NormalMass(s, s + x)), x, s)
    assert_logs_close(kernel(1e-14, 0.7), mp.log(mp.npdf(0.7) / 10**14))


@pytest.mark.parametrize("size", [1e132, 1e300])
def test_a_beta_tail_with_one_huge_shape_far_from_its_mode(size):
    above, below = (compiled(LogMass(BetaMass(a, b, *ends)), x, a, b) for ends in [(x, oo), (0, x)])
    assert_logs_close([above(0.1, 1.5, size), below(10.0, size, 1.5)], -size * np.log(1.1))
    assert_logs_close([below(0.1, 1.5, size), above(10.0, size, 1.5)], 0)
