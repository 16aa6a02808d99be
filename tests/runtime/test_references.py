"""Generated modules against figures that were computed without symcep."""

from collections import defaultdict

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.reference import rows
from tests.runtime import design_of, module

FIGURES = rows("digits") + rows("families")


def label(row):
    return f"{row['model']}-{row['params']}-{row['quantity']}-{row['at']}"


@pytest.mark.parametrize("row", FIGURES, ids=label)
def test_reference_values(row):
    function = getattr(module(row["model"]), row["quantity"])
    at, design = [float(row["at"])] if row["at"] else [], design_of(row)
    tolerance = 1e-10 if row["quantity"] in {"r", "a", "c"} else 1e-9
    found = function(*at, **design)
    assert isinstance(found, float)
    assert_allclose(found, float(row["value"]), rtol=tolerance)


@pytest.mark.parametrize("name", sorted({row["model"] for row in FIGURES if row["params"]}))
def test_a_batch_of_designs_gives_the_values_of_each_alone(name):
    chosen = [row for row in FIGURES if row["model"] == name]
    designs = [design_of(row) for row in chosen]
    batch = {key: np.array([design[key] for design in designs]) for key in designs[0]}
    for quantity in {row["quantity"] for row in chosen}:
        asked = [row["quantity"] == quantity for row in chosen]
        at = [
            float(row["at"] or 1) if wanted else np.nan
            for row, wanted in zip(chosen, asked, strict=True)
        ]
        takes_argument = any(row["at"] for row in chosen if row["quantity"] == quantity)
        found = getattr(module(name), quantity)(*([at] if takes_argument else []), **batch)
        expected = np.array([float(row["value"]) for row in chosen])
        assert_allclose(found[asked], expected[asked], rtol=1e-9)


def last(ends):
    return np.nanmax(ends, axis=-1)


PAPER = {
    "a": lambda m, at, d: m.a(**d),
    "r": lambda m, at, d: m.r(**d),
    "c": lambda m, at, d: m.c(**d),
    "accept_cut": lambda m, at, d: last(m.critical(**d).accept.upper),
    "reject_cut": lambda m, at, d: last(m.critical(**d).reject.lower),
    "sqrt_accept_cut": lambda m, at, d: np.sqrt(last(m.critical(**d).accept.upper)),
    "sqrt_reject_cut": lambda m, at, d: np.sqrt(last(m.critical(**d).reject.lower)),
    "b01": lambda m, at, d: m.test(at, **d).b01,
    "p_value": lambda m, at, d: m.test(at, **d).pvalue,
    "error_probability": lambda m, at, d: m.test(at, **d).error_probability,
    "largest_b01": lambda m, at, d: m.cdf0_inverse(1, **d),
    "cdf0": lambda m, at, d: m.cdf0(at, **d),
    "cdf0_at_c": lambda m, at, d: m.cdf0(m.c(**d), **d),
    "one_minus_cdf1": lambda m, at, d: m.sf1(at, **d),
    "psi": lambda m, at, d: m.psi(at, **d),
    "cdf0_inverse": lambda m, at, d: m.cdf0_inverse(at, **d),
    "one_minus_cdf1_inverse": lambda m, at, d: m.sf1_inverse(at, **d),
    "classical_cut_at_alpha": lambda m, at, d: last(m.region(m.cdf0_inverse(at, **d), **d).lower),
    "t_quantile": lambda m, at, d: np.sqrt(
        last(m.region(m.sf0_inverse(2 * at - 1, **d), **d).lower)
    ),
    "classical_type2_error_at_theta": lambda m, at, d: m.probability(
        m.region(m.cdf0_inverse(0.05, **d), **d).complement(), at, **d
    ),
}
COLUMNS = defaultdict(list)
for row in rows("paper_tables"):
    if row["quantity"] in PAPER:
        COLUMNS[row["model"], row["quantity"]].append(row)


@pytest.mark.parametrize(("name", "quantity"), COLUMNS)
def test_the_papers_tables(name, quantity):
    column = COLUMNS[name, quantity]
    design = {key: [design_of(row)[key] for row in column] for key in column[0]["design"]}
    at = np.array([float(row["at"] or "nan") for row in column])
    found = PAPER[quantity](module(name), at, design)
    assert_allclose(found, [float(row["computed"]) for row in column], rtol=1e-10)


SEVEN_DIGITS = 5e-7


@pytest.mark.parametrize(
    ("name", "design", "expected"),
    [
        ("exponential_pair", {}, (0.0625, 0.25, 1.732051, -0.5773503, 1.414214, 1.236068)),
        (
            "z_two_sided",
            {"n": 20},
            (0.02223422, 0.7210418, 3.614673, -0.9013726, 3.259615, 2.553114),
        ),
        (
            "z_one_sided",
            {"n": 20},
            (0.02471457, 0.7577758, 3.340450, -1.367909, 2.824583, 2.139005),
        ),
    ],
)
def test_the_law_of_b_at_one_half(name, design, expected):
    m = module(name)
    found = [f(0.5, **design) for f in (m.cdf0, m.cdf1, m.psi, m.psi_prime)]
    assert_allclose([*found, m.a(**design), m.c(**design)], expected, rtol=SEVEN_DIGITS)


@pytest.mark.parametrize(
    ("name", "design", "statistic", "b01", "a", "cuts"),
    [
        (
            "z_two_sided",
            {"n": 20},
            1.96,
            0.9829813,
            3.259615,
            (-1.951003, -1.176483, 1.176483, 1.951003),
        ),
        (
            "z_two_sided",
            {"n": 5, "delta": 1},
            1,
            4.421272,
            2.965812,
            (-1.617082, -0.8439245, 1.476380, 2.249537),
        ),
        (
            "z_two_sided",
            {"n": 15},
            0.485,
            4.968784,
            3.051150,
            (-1.883734, -1.114921, 1.114921, 1.883734),
        ),
        ("z_one_sided", {"n": 20}, 1.645, 0.9022478, 2.824583, (0.8471924, 1.584212)),
        ("multisample", {"n": 15}, 0.343, 4.371416, 2.885156, (1.258123, 3.874244)),
        ("multisample", {"n": 10, "p": 3}, 3, 1.062599, 2.983559, (1.994223, 3.061714)),
        ("multisample_pareto", {"n": 10, "p": 3}, 3, 1.166540, 3.350420, (1.839914, 3.171921)),
        ("anova", {"n": 13, "p": 2}, 25.55, 0.001481702, 2.865152, (1.157642, 3.662856)),
    ],
)
def test_the_papers_models(name, design, statistic, b01, a, cuts):
    result = module(name).test(statistic, **design)
    undecided = result.critical.no_decision
    assert result.r == 1
    assert_allclose([result.b01, result.a], [b01, a], rtol=SEVEN_DIGITS)
    assert_allclose(
        np.column_stack([undecided.lower, undecided.upper]).ravel(), cuts, rtol=SEVEN_DIGITS
    )


def test_prior_odds_and_losses():
    table = np.array([
        (0.25, 1, 0.25, 6.257713, 0.1717953, 0.8182798, 0.2857835),
        (0.5, 1, 0.5, 5.753164, 0.3605209, 0.6172449, 0.2206401),
        (1, 1, 1, 3.259615, 0.7605981, 0.1883451, 0.09362259),
        (2, 1, 3.973069e-5, 2, 0.8775311, 0.1224682, 0.3706273),
        (4, 1, 2.161911e-16, 4, 0.6739463, 0.3260537, 0.7096142),
        (1, 0.25, 0.25, 3.895576, 0.6871811, 0.3028940, 0.1875673),
        (1, 4, 0.1856994, 4, 0.6739463, 0.3189945, 0.2041545),
    ])  # fmt: skip
    for odds, loss, *expected in [*table, table.T]:
        found = module("z_two_sided").critical(prior_odds10=odds, loss_ratio=loss, n=20)
        fields = [found.r, found.a, found.u_star, found.no_decision0, found.no_decision1]
        assert_allclose(fields, expected, rtol=SEVEN_DIGITS)


NONE = np.nan


def uniform(n, w):
    return {"n": n, "theta0": 1, "prior_minimum": w, "prior_shape": 1}


@pytest.mark.parametrize(
    ("name", "design", "expected"),
    [
        ("binomial", {"n": 10, "p0": 0.5}, (6 / 11, 0.4833984, 2.707031, 2.255859, 281 / 385)),
        (
            "binomial",
            {"n": 10, "p0": 0.5, "prior_odds10": 2},
            (21 / 32, 0.01074219, 2.255859, 0.1074219, 103 / 128),
        ),
        ("binomial", {"n": 2, "p0": 0.5}, (0.5, -np.inf, 1.5, 0.75, 0.75)),
        (
            "poisson_rate",
            {"exposure": 10, "rate0": 1, "prior_shape": 1, "prior_rate": 1},
            (0.6333707, 0.7096676, 2.768678, 2.655026, 0.9034358),
        ),
        ("uniform_pareto", uniform(5, 0.5), (0.7862143, 1, 1.884325, NONE, NONE)),
        ("uniform_pareto", uniform(2, 0.55), (0.6772787, 0, 1, 0.9075, 0.9318361)),
        ("uniform_pareto", uniform(2, 0.9), (0.6, 0, 2.43, 2.43, 0.5061728)),
    ],
)
def test_atoms(name, design, expected):
    found = module(name).critical(**design)
    fields = [found.u_star, found.r, found.a, found.boundary_atom, found.gamma]
    assert_allclose(fields, expected, rtol=SEVEN_DIGITS)


def f_of(r_squared, df1, df2):
    return df2 * r_squared / (df1 * (1 - r_squared))


@pytest.mark.parametrize(
    ("name", "design", "statistic", "b01", "r", "a"),
    [
        ("t_two_sided", {"n": 10}, 4.0621277, 0.05430294, 1, 2.602253),
        ("t_two_sided", {"n": 5, "df": 18, "scale": 2**0.5}, 1.8608135, 1.020288, 1, 2.695547),
        ("anova", {"n": 10, "p": 3}, 4.8460879, 0.3267028, 1, 2.976387),
        ("f_test", {"n": 10.28125, "df1": 2, "df2": 29}, 7.793798, 0.05078478, 1, 3.004337),
        ("f_test", {"n": 30, "df1": 3, "df2": 26}, f_of(0.35, 3, 26), 0.4742844, 1, 3.462311),
        ("zellner_g", {"g": 30, "df1": 3, "df2": 26}, f_of(0.35, 3, 26), 0.4292684, 1, 3.171640),
        ("hyper_g", {"prior_a": 3, "df1": 3, "df2": 26}, f_of(0.35, 3, 26), 0.1943864, 1, 2.159768),
        ("f_test", {"n": 25, "df1": 1, "df2": 23}, f_of(0.16, 1, 23), 0.9264991, 1, 3.248322),
        ("t_one_sided", {"n": 20}, 2, 0.5255717, 1, 2.704129),
        ("t_one_sided", {"n": 20}, -3, 19.74312, 1, 2.704129),
        ("t_informed", {"n": 20, "prior_mean": 0.5, "prior_sd": 0.3}, 2, 0.2541346, 1, 2.100070),
        (
            "t_informed_student",
            {"n": 20, "prior_location": 0.35, "prior_scale": 0.102},
            2,
            0.1945958,
            1,
            1.311558,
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
            18,
            0.4889066,
            1,
            2.425729,
        ),
        ("variance_ratio", {"df1": 9, "df2": 14}, 3, 0.8809017, 1, 2.632085),
        (
            "two_poisson_rates",
            {"total": 24, "exposure1": 1, "exposure2": 2},
            14,
            0.1777723,
            0.9862786,
            3.123216,
        ),
        ("two_by_two", {"n1": 17, "n2": 20, "m": 18}, 12, 0.2202897, 0.8366015, 1.806649),
        ("two_normal_priors", {"n": 30, "g0": 0.02, "g1": 1}, 1.645, 1.973887, 1, 2.711116),
    ],
)
def test_the_models_of_data_analysis(name, design, statistic, b01, r, a):
    result = module(name).test(statistic, **design)
    assert_allclose([result.b01, result.r, result.a], [b01, r, a], rtol=1e-6)


@pytest.mark.parametrize("shape", [20, 97.4])
def test_r_below_one_in_the_continuum_beside_an_atom(shape):
    n, least, top = 2, 10.4, 100
    atom = (least / top) ** n * (n + shape) / shape
    accepted = 1 - (least * atom ** (-1 / (n + shape)) / top) ** n
    # P1(M > m) = (least/m)**shape * n/(n + shape), and B = atom * (m/least)**(n + shape).
    beyond = 1 - accepted + (least / top) ** shape * n / (n + shape)
    expected = atom * (beyond * (n + shape) / n) ** (-(n + shape) / shape)
    found = module("uniform_pareto").critical(
        n=n, prior_minimum=least, prior_shape=shape, theta0=top
    )
    assert (found.r, found.a) == pytest.approx((expected, 1), rel=1e-10)
    assert found.r < found.c < 1


def test_an_atom_at_zero_that_outweighs_the_null_does_not_decide():
    design = {"n": 3, "prior_minimum": 0.28, "prior_shape": 0.03, "theta0": 1}
    found = module("uniform_pareto").critical(prior_odds10=2, loss_ratio=0.25, **design)
    assert (found.r, found.boundary_atom) == (-np.inf, 0)
    assert found.gamma == pytest.approx(1 / (2 * 0.28**0.03 * 3 / 3.03), rel=1e-12)


def test_a_never_exceeds_the_greatest_bayes_factor():
    found = module("uniform_pareto").critical(
        n=1, prior_minimum=0.49, prior_shape=85.62, theta0=1, loss_ratio=0.25
    )
    assert found.a == pytest.approx(86.62 / 85.62 * 0.49**-85.62, rel=1e-12)
