"""Slopes far out, where their own formulas cancel or overflow."""

from functools import partial

import numpy as np
import pytest
from sympy import Symbol, exp, log, oo

from symcep.runtime.formulas.differences import CheckedSlope
from symcep.symbolic.nodes import LogIntegral, LogMass, NormalMass
from tests.numerics.support import compiled

t, y = Symbol("t", real=True), Symbol("y", positive=True)
c = Symbol("c", positive=True)


def slope_of(formula):
    kernels = compiled(formula, t, c), compiled(formula.diff(t), t, c, logarithm=False)
    return partial(CheckedSlope(*kernels), -np.inf, np.inf)


@pytest.mark.parametrize(
    ("formula", "points", "slope"),
    [
        (t**2 / 2 + LogMass(NormalMass(-c - t, c - t)), [1e9, 1e17, 1e162], lambda v: 2 - 1 / v),
        (t**2 / 2 + LogMass(NormalMass(-oo, t)), [-1e8, -1e35, -1e300], lambda v: -1 / v),
        (
            LogIntegral(t**2 * y / (2 + 2 * y) - c / y - 2 * log(1 + y), y, 0, oo, (t**2,)),
            [1e6, -1e100, 1e200, -1.7e308],
            lambda v: v - 2 / v,
        ),
        (log(c + exp(t)) - exp(t), [1e9, 1e300], lambda v: v - np.inf),
    ],
)
def test_far_slopes(formula, points, slope):
    expected = pytest.approx(slope(np.array(points)), rel=1e-9, abs=1e-14)
    assert slope_of(formula)(np.array(points), 2.0) == expected
    assert [slope_of(formula)(point, 2.0) for point in points] == expected


def test_a_kink_nearby_does_not_overrule_the_formula():
    points = 1e9 + np.geomspace(1, 1e8, 200) * [[-1], [1]]
    assert (slope_of(abs(t - c))(points, 1e9) == [[-1], [1]]).all()


def test_a_narrow_bump_does_not_overrule_the_formula():
    points = 1e9 + np.linspace(-1e5, 1e5, 101)
    bump = np.exp(-((points - 1e9) ** 2) / 1e9)
    found = slope_of(log(t**2) + exp(-((t - c) ** 2) / c))(points, 1e9)
    assert found == pytest.approx(2 / points - 2 * (points - 1e9) / 1e9 * bump, rel=1e-9)
