"""Flat stretches, narrow turns and slopes, against values worked out by hand or by enumeration."""

from dataclasses import replace
from fractions import Fraction
from functools import cache

import mpmath
import numpy as np
import pytest
import scipy.stats
from sympy import Eq, Rational, S, Symbol, exp, log, sqrt, stats, symbols

import symcep
from symcep.precise import regions
from symcep.symbolic.engine import derive_record
from tests.precise.support import agrees, settled

x, theta, m = symbols("x theta m", real=True)
w, s = symbols("w s", positive=True)


def _record(data, null, alternative):
    return derive_record(symcep.Model("shape", data=data, null=null, alternative=alternative))


def _either(first, second):
    return symcep.Mixture((S.Half, Eq(theta, first)), (S.Half, Eq(theta, second)))


@cache
def _laplace():
    return _record(stats.Laplace(x, theta, s), Eq(theta, 0), _either(-w, w))


def _number(*arguments, **design):
    return float(settled(*arguments, **design).number)


def test_a_bayes_factor_with_three_values():
    record = _record(stats.Uniform(x, theta - w, theta + w), Eq(theta, m), _either(m - s, m + s))
    design = {"m": "1.3", "w": "2.9", "s": "1.54"}
    shared = (2.9 - 1.54) / 2.9
    assert _number(record, "pvalue", "1.3", **design) == pytest.approx(shared, rel=1e-14)
    assert _number(record, "u_star", **design) == pytest.approx(1 - shared, rel=1e-14)
    reports = [_number(record, "error_probability", at, **design) for at in ("1.3", 4, 5)]
    assert reports == pytest.approx([np.nan, 1 / 3, 0], nan_ok=True)
    assert [_number(record, name, **design) for name in ("r", "a")] == [0, 2]


@pytest.mark.parametrize("at", [1, 2, 3, -6])
def test_two_flat_tails_are_one_atom(at):
    assert _number(_laplace(), "pvalue", at, s=2, w=1) == pytest.approx(np.exp(-0.5), rel=1e-14)


def test_an_atom_decides_whole_or_not_at_all():
    b = 1 / np.cosh(3)
    for at in (3, 4):
        assert _number(_laplace(), "error_probability", at, s=1, w=3) == pytest.approx(b / (1 + b))
    for at in ("0.5", "1.5"):
        assert settled(_laplace(), "error_probability", at, s=1, w="0.5").text == "nan"
    assert regions(_laplace(), 5, {"s": 1, "w": "0.5"})["reject"] == []


def test_slopes_on_a_flat_stretch_and_at_corners():
    assert settled(_laplace(), "log_b01_slope", 2, s=1, w=1).text == "0"
    for at in (0, 1):
        with pytest.raises(ValueError, match="corner"):
            settled(_laplace(), "log_b01_slope", at, s=1, w=1)


def _without_landmarks(record):
    return replace(record, laws=tuple(replace(law, landmarks=()) for law in record.laws))


@pytest.mark.parametrize("change", [lambda record: record, _without_landmarks])
def test_a_narrow_trough_among_counts(change):
    k, n, rate = Symbol("k", integer=True), Symbol("n", positive=True), Symbol("l", positive=True)
    parts = (Rational(9, 10), stats.Gamma(rate, 1, 30)), (Rational(1, 10), Eq(rate, 28))
    prior = symcep.Mixture(*parts)
    record = change(_record(stats.Poisson(k, n * rate), stats.Gamma(rate, 3, 10), prior))
    assert agrees(record, "a", "1.620463", n=100)
    assert agrees(record, "pvalue", "0.017116", 2800, n=100)
    assert agrees(record, "error_probability", "0.2146", 2800, n=100)


@pytest.mark.parametrize(
    ("share", "width", "change"),
    [("1/10", "1/50", _without_landmarks), ("1e-6", "1e-5", lambda record: record)],
)
def test_a_narrow_part_of_a_continuous_mixture(share, width, change):
    share, width, centre = Rational(share), Rational(width), Rational(7, 10)
    parts = (1 - share, stats.Normal(theta, 0, 3)), (share, Eq(theta, centre))
    null = stats.Normal(theta, 0, 1)
    record = change(_record(stats.Normal(x, theta, width), null, symcep.Mixture(*parts)))
    share, width, norm = float(share), float(width), scipy.stats.norm
    near = 0.7 + width * np.linspace(-9, 9, 40001)
    edges = np.union1d(np.linspace(-7, 7, 400001), near)
    middles = (edges[1:] + edges[:-1]) / 2

    def densities(t):
        wide = (1 - share) * norm.pdf(t, 0, np.hypot(3, width))
        return norm.pdf(t, 0, np.hypot(1, width)), wide + share * norm.pdf(t, 0.7, width)

    (m0, m1), at = densities(middles), 0.7 + width
    # Only the narrow part has this value of B nearby, so the cells must find both its sides.
    below = m0 / m1 <= np.divide(*densities(at))
    expected = (m0 * np.diff(edges))[below].sum()
    assert _number(record, "pvalue", Fraction(at), 8) == pytest.approx(expected, abs=2e-5)
    b = np.divide(*densities(at))
    pieces = settled(record, "cdf0", Fraction(b), 8).number
    assert float(pieces) == pytest.approx(expected, abs=2e-5)


def test_a_tail_where_b_is_constant_to_thousands_of_digits():
    y, least = symbols("y least", positive=True)
    prior = stats.LogNormal(least, 0, Rational(1, 40))
    record = _record(stats.Pareto(y, least, Rational(3, 2)), Eq(least, Rational(1, 2)), prior)
    # B is a constant over Φ(40·log y − 3/80), so it falls all the way.
    assert _number(record, "pvalue", 200) == pytest.approx(400**-1.5, rel=1e-14)
    # At even odds r has P1(B ≤ r) = P0(B > 1), and that is all but the chance of y < 1.
    assert _number(record, "r", None, 6) == pytest.approx(0.5**1.5, rel=1e-3)
    reports = [_number(record, "error_probability", at, 6) for at in ("1.1", 200)]
    assert np.isnan(reports).tolist() == [True, False]


@pytest.mark.parametrize("digits", range(4, 16, 2))
def test_a_break_that_is_written_twice_and_one_that_is_not_real(digits):
    record = _laplace()
    twins = [log(exp(w / 3) + s - 1) * 3, -sqrt(2 * w**2 + s - 1) / sqrt(2), sqrt(s - 5)]
    shape = replace(record.shape, breaks=(*twins, *record.shape.breaks), turning_points=None)
    design = {"s": 1, "w": 3}
    found = settled(replace(record, shape=shape), "r", None, digits, **design)
    assert found.text == settled(record, "r", None, digits, **design).text


def test_two_laws_that_share_no_outcome():
    record = _record(stats.Uniform(x, theta - 1, theta + 1), Eq(theta, 0), _either(-s, s))
    for gap in (2, 5):
        reports = [settled(record, "error_probability", at, s=gap).text for at in (0, gap)]
        assert (reports, settled(record, "no_decision1", s=gap).text) == (["0", "0"], "0")


def test_a_heavy_tail_whose_slope_is_noise_far_out():
    scale, prior = Rational(1, 2), stats.Uniform(theta, -1, 1)
    record = _record(stats.Cauchy(x, theta, scale), Eq(theta, Rational(1, 4)), prior)
    # Cells of equal probability under H0, so that the tails are covered too.
    edges = 0.25 + np.tan(np.linspace(-np.pi / 2, np.pi / 2, 400001)) / 2
    t = (edges[1:] + edges[:-1]) / 2
    m1 = np.arctan2(4, 4 * t * t - 3) / (2 * np.pi)
    b = scipy.stats.cauchy.pdf(t, 0.25, 0.5) / m1
    assert _number(record, "cdf0", "0.9", 6) == pytest.approx(np.mean(b <= 0.9), abs=2e-5)


def test_the_slope_of_a_series_at_its_origin():
    y, j, size = Symbol("y", positive=True), Symbol("j", integer=True), Symbol("l", positive=True)
    prior = [stats.Poisson(j, size / 2), stats.Gamma(size, Rational(3, 2), 5)]
    record = _record(stats.ChiSquared(y, 4 + 2 * j), Eq(j, 0), prior)
    found = settled(record, "log_b01_slope", 0, 20).number
    with mpmath.workdps(30):
        assert abs(found * 56 / 15 + 1) < 1e-19
    # This b is paired with a statistic near the origin.
    b, step = Fraction(1, 10**20), Fraction(1, 10**26)
    low, high = (Fraction(settled(record, "psi", b + d, 30).text) for d in (-step, step))
    assert _number(record, "psi_prime", b, 10) == pytest.approx((high - low) / (2 * step), 1e-9)
