"""Values of the basic test that the analyses rest on, through the catalogue's modules."""

import numpy as np
import pytest

from symcep.analysis.theory.modules import load
from tests.theory.figures import rounded


@pytest.mark.parametrize(
    ("model", "design", "expected"),
    [
        ("exponential_pair", {}, [0.0625, 0.25, 1.732051, -0.5773503, 1.414214, 1.236068]),
        (
            "z_two_sided",
            {"n": 20},
            [0.02223422, 0.7210418, 3.614673, -0.9013726, 3.259615, 2.553114],
        ),
        (
            "z_one_sided",
            {"n": 20},
            [0.02471457, 0.7577758, 3.340450, -1.367909, 2.824583, 2.139005],
        ),
    ],
)
def test_the_law_of_b(model, design, expected):
    module = load(model)
    found = [f(0.5, **design) for f in (module.cdf0, module.cdf1, module.psi, module.psi_prime)]
    assert [*found, module.a(**design), module.c(**design)] == rounded(expected)


def uniform(n, w):
    return "uniform_pareto", {"n": n, "theta0": 1, "prior_minimum": w, "prior_shape": 1}


@pytest.mark.parametrize(
    ("model", "design", "expected"),
    [
        ("binomial", {"n": 10, "p0": 0.5}, [6 / 11, 0.4833984, 2.707031, 2.255859, 281 / 385]),
        (
            "binomial",
            {"n": 10, "p0": 0.5, "prior_odds10": 2},
            [21 / 32, 0.01074219, 2.255859, 0.1074219, 103 / 128],
        ),
        ("binomial", {"n": 2, "p0": 0.5}, [0.5, -np.inf, 1.5, 0.75, 0.75]),
        (
            "poisson_rate",
            {"exposure": 10, "rate0": 1, "prior_shape": 1, "prior_rate": 1},
            [0.6333707, 0.7096676, 2.768678, 2.655026, 0.9034358],
        ),
        (*uniform(5, 0.5), [0.7862143, 1, 1.884325]),
        (*uniform(2, 0.55), [0.6772787, 0, 1, 0.9075, 0.9318361]),
        (*uniform(2, 0.9), [0.6, 0, 2.43, 2.43, 0.5061728]),
    ],
)
def test_atoms(model, design, expected):
    test = load(model).critical(**design)
    found = [test.u_star, test.r, test.a, test.boundary_atom, test.gamma]
    assert [value for value in found if not np.isnan(value)] == rounded(expected)


FIT = 26 * 0.35 / (3 * 0.65)  # F at N = 30, q = 3 and R² = 0.35.


@pytest.mark.parametrize(
    ("model", "design", "statistic", "b01", "r", "a"),
    [
        ("t_two_sided", {"n": 10}, 4.0621277, 0.05430294, 1, 2.602253),
        ("t_two_sided", {"n": 5, "df": 18, "scale": 2**0.5}, 1.8608135, 1.020288, 1, 2.695547),
        ("f_test", {"n": 10, "df1": 2, "df2": 27}, 4.8460879, 0.3267028, 1, 2.976387),
        ("f_test", {"n": 10.28125, "df1": 2, "df2": 29}, 7.793798, 0.05078478, 1, 3.004337),
        ("f_test", {"n": 30, "df1": 3, "df2": 26}, FIT, 0.4742844, 1, 3.462311),
        ("zellner_g", {"g": 30, "df1": 3, "df2": 26}, FIT, 0.4292684, 1, 3.171640),
        ("hyper_g", {"prior_a": 3, "df1": 3, "df2": 26}, FIT, 0.1943864, 1, 2.159768),
        ("f_test", {"n": 25, "df1": 1, "df2": 23}, 23 * 0.16 / 0.84, 0.9264991, 1, 3.248322),
        ("t_one_sided", {"n": 20}, 2, 0.5255717, 1, 2.704129),
        ("t_one_sided", {"n": 20}, -3, 19.74312, 1, 2.704129),
        ("t_informed", {"n": 20, "prior_mean": 0.5, "prior_sd": 0.3}, 2, 0.2541346, 1, 2.100070),
        (
            "t_informed_student",
            {"n": 20, "prior_location": 0.35, "prior_scale": 0.102},
            *(2, 0.1945958, 1, 1.311558),
        ),
        (
            "normal_variance",
            {"df": 19, "prior_shape": 2, "prior_scale": 2},
            35,
            0.3611260,
            1,
            1.954167,
        ),
        (
            "exponential_rate",
            {"n": 10, "rate0": 1, "prior_shape": 1, "prior_rate": 1},
            *(18, 0.4889066, 1, 2.425729),
        ),
        ("variance_ratio", {"df1": 9, "df2": 14}, 3, 0.8809017, 1, 2.632085),
        (
            "two_poisson_rates",
            {"total": 24, "exposure1": 1, "exposure2": 2},
            *(14, 0.1777723, 0.9862786, 3.123216),
        ),
        ("two_by_two", {"n1": 17, "n2": 20, "m": 18}, 12, 0.2202897, 0.8366015, 1.806649),
    ],
)
def test_the_models_for_data(model, design, statistic, b01, r, a):
    result = load(model).test(statistic, **design)
    assert result.b01 == pytest.approx(b01, rel=5e-7)  # Some statistics are rounded too.
    assert [result.r, result.a] == rounded([r, a])


def test_r_can_be_below_1():
    module, design = load("f_test"), {"n": 2, "df1": 10, "df2": 1}
    found = [module.psi(1, **design), module.r(**design), module.a(**design)]
    assert found == rounded([0.8472887, 0.8580038, 1])
