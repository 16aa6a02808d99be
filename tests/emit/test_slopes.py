"""Slopes keep their relative precision where a log levels off, and have their limit at an end."""

import numpy as np
import pytest
from sympy import Eq, Rational, Symbol, cosh, exp, log, oo, sqrt, symbols
from sympy.stats import ChiSquared, Gamma, Normal, Poisson

from symcep import Model, derive
from symcep.derivations import t_informed
from symcep.emit.module import load_module
from symcep.emit.numpy.stable import slope_of
from symcep.symbolic.engine import derive_record
from symcep.symbolic.nodes import (
    BetaMass,
    GammaMass,
    LogAddExp,
    LogDiffExp,
    LogGamma,
    LogIntegral,
    LogMass,
    LogSum,
    NormalMass,
    StudentMass,
)
from tests.numerics.support import compiled, mp

t, v = symbols("t v", real=True)
x, y, c = symbols("x y c", positive=True)
j = Symbol("j", integer=True, nonnegative=True)


def slope(formula, *limits):
    variable = t if formula.has(t) else x
    return compiled(slope_of(formula, variable, *limits), variable, c, logarithm=False)


# Each expected slope is the leading part of an expansion, at c = 2.
@pytest.mark.parametrize(
    ("formula", "points", "expected"),
    [
        (t**2 / 2 + LogMass(NormalMass(-c - t, c - t)), [1e9, 1e17, 1e162], lambda t: 2 - 1 / t),
        (t**2 / 2 + LogMass(NormalMass(-oo, t)), [-1e8, -1e35, -1e300], lambda t: -1 / t),
        (
            LogMass(NormalMass(-oo, t)) - LogMass(NormalMass(-oo, t - c)) + c * t,
            [-1e12, -1e15],
            lambda t: 2 / t**2,
        ),
        (x - log(x) + LogMass(GammaMass(c, x, oo)), [1e12, 1e100], lambda x: -1 / x**2),
        (LogMass(GammaMass(c, 0, x)) - c * log(x), [1e-12, 1e-200], lambda x: 0 * x - 2 / 3),
        (c * log(x) + LogMass(StudentMass(c, x, oo)), [1e7, 1e90], lambda x: 3 / x**3),
        (3 * log(x) + LogMass(BetaMass(c, 3, x, oo)), [1e12, 1e90], lambda x: 15 / 4 / x**2),
        (
            LogIntegral(t**2 * y / (2 + 2 * y) - c / y - 2 * log(1 + y), y, 0, oo, (t**2,)),
            [1e6, -1e100],
            lambda t: t - 2 / t,
        ),
        (
            LogIntegral(c * y * t / sqrt(1 + t**2) - 3 * y, y, 0, oo, (1,)),
            [1e7, 1e90],
            lambda t: 2 / t**3,
        ),
        (
            log(1 + t**2) - LogIntegral(log(1 + (v - t) ** 2) - v**2 / c, v, -oo, oo, (0,)),
            [1e3, 1e4],
            lambda t: 2 * t / (1 + t**2) / (2 + t**2),
        ),
        (log(c + exp(t)) - exp(t), [1e9, 1e300], lambda t: t - np.inf),
        (log(c + exp(t)) - log(1 + exp(t)), [50, 600], lambda t: -np.exp(-t)),
        (
            LogAddExp(-(t**2), -(t**2) / c) - LogAddExp(-3 * t**2, -(t**2) / c),
            [10, 30],
            lambda t: -t * np.exp(-(t**2) / 2),
        ),
        (LogDiffExp(c * x, x) - c * x, [40, 600], lambda x: np.exp(-x)),
        (log(1 + (t - c) ** 2) - log(1 + t**2), [1e13, 1e100], lambda t: 4 / t**2),
    ],
)
def test_far_out(formula, points, expected):
    kernel, wanted = slope(formula), pytest.approx(expected(np.array(points)), rel=1e-9, abs=0)
    assert kernel(np.array(points), 2.0) == wanted
    assert [kernel(float(point), 2.0) for point in points] == wanted


@pytest.mark.parametrize(
    ("formula", "limit"),
    [
        (LogSum(j * log(x) + j * log(c) - 2 * LogGamma(j + 1), j, 0, oo, ()), 2),
        (LogSum((j + c) * log(x) - LogGamma(j + 1), j, 0, oo, ()) - c * log(x), 1),
        (LogSum((3 - j) * log(x) + j * log(c), j, 0, 3, ()), Rational(1, 2)),
        (LogAddExp(-x, log(x) + c - x**2), np.exp(2) - 1),
        (log(cosh(c * sqrt(x))), 2),
        (LogIntegral(-c * y - y**3, y, 0, x, ()) - log(x), -1),
        (LogMass(GammaMass(c, 0, x)) - c * log(x), Rational(-2, 3)),
        (x * log(x), -np.inf),
    ],
)
def test_at_an_end_of_the_range(formula, limit):
    points = [0.0, 1e-310, 1e-100, 1e-14] if np.isfinite(float(limit)) else [0.0]
    found = slope(formula, Rational(0))(np.array(points), 2.0)
    assert found == pytest.approx([float(limit)] * len(points), rel=1e-9)


def test_at_an_upper_end():
    kernel = slope(LogAddExp(x, log(1 - x) + c), Rational(0), Rational(1))
    assert kernel(1.0, 2.0) == pytest.approx(1 - np.e, rel=1e-9)


def test_near_a_distant_centre():
    points = 1e9 + np.array([-3, 0.5, 40])
    expected = 2 * (points - 1e9) / (1 + (points - 1e9) ** 2) - 2 / points
    assert slope(log(1 + (t - c) ** 2) - log(1 + t**2))(points, 1e9) == pytest.approx(expected)


def test_either_side_of_a_change_of_form():
    kernel = slope(t**2 / 2 + LogMass(NormalMass(-oo, t)))
    for point in (-29.9, -30.1, -3.0, -1e-9, 1e-9):
        expected = point + mp.npdf(point) / mp.ncdf(point)
        assert kernel(point, 2.0) == pytest.approx(float(expected), rel=1e-11)


def test_a_poisson_mixture_of_chi_squares_at_zero():
    h, k, shape, scale, rate = symbols("h k shape scale rate", positive=True)
    model = Model(
        "mixed_chi_square",
        data=ChiSquared(h, k + 2 * j),
        null=Eq(j, 0),
        alternative=[Gamma(rate, shape, scale), Poisson(j, rate / 2)],
    )
    module, design = load_module(derive_record(model)), {"k": 4, "scale": 5, "shape": 1.5}
    assert module.log_b01_slope([0, 1e-200], **design) == pytest.approx([-15 / 56] * 2, rel=1e-12)
    top = np.exp(module.log_b01(0, **design))
    assert np.isfinite(module.psi_prime([top / 2, 1e-30], **design)).all()


def test_an_informed_t_test_levels_off_as_a_cube():
    module = load_module(derive_record(t_informed.model))
    design = {"n": 2, "prior_mean": 3, "prior_sd": 0.05, "df": 8.78}
    points = np.array([1e8, 1e30, 1e90])
    limit = module.log_b01(1e90, **design)
    # log B = limit + K/t², so K is read off at a moderate t.
    expected = -2 * (module.log_b01(3e3, **design) - limit) * 9e6
    assert module.log_b01_slope(points, **design) * points**3 == pytest.approx(expected, rel=1e-4)


def test_a_moving_limit_of_an_integrand_that_has_cases():
    weight = LogMass(StudentMass(1, y, y + c))
    found = slope(LogIntegral(weight, y, x, oo, (1,)) + LogMass(StudentMass(1, 1, 2)) * x)

    def mass(y):
        return mp.atan(2 / (1 + y * (y + 2))) / mp.pi

    expected = mp.log(mp.atan(mp.one / 3) / mp.pi) - mass(3) / mp.quad(mass, [3, 10, mp.inf])
    assert found(3.0, 2.0) == pytest.approx(float(expected), rel=1e-9)


def test_the_slope_of_psi_where_both_tails_are_vanishingly_small():
    # A prior cut far out in its tail all but repeats H0, so this b lies 10⁵ deviations out.
    z, mu = symbols("z mu", real=True)
    prior = [Normal(mu, -10, Rational(1, 100)), mu > 0]
    found = derive(Model("near", data=Normal(z, mu, 1), null=Eq(mu, 0), alternative=prior))
    expected = float(found.value("psi_prime", at=Rational(1, 10)))
    assert found.module.psi_prime(0.1) == pytest.approx(expected, rel=1e-9)
