"""Every digit of figures that were computed independently."""

from collections import defaultdict
from decimal import Decimal
from pathlib import Path

import pytest

import symcep
from symcep.precise import Problem
from tests.precise.support import agrees, decimal, rounded
from tests.reference import rows


def _name(row):
    return "-".join((row["model"], row["params"], row.get("quantity", ""), row["at"]))


@pytest.mark.parametrize("row", rows("digits"), ids=_name)
def test_forty_digits(row):
    found = decimal(row["model"], row["quantity"], row["at"] or None, 40, **row["design"])
    assert found == Decimal(row["value"])


@pytest.mark.parametrize("row", rows("families"), ids=_name)
def test_families(row):
    found = decimal(row["model"], row["quantity"], row["at"] or None, 25, **row["design"])
    assert found == Decimal(row["value"])


@pytest.mark.parametrize("row", rows("stress"), ids=_name)
def test_stress(row):
    assert decimal(row["model"], "log_b01", row["at"], 20, **row["design"]) == Decimal(
        row["log_b01"]
    )


def _as_ours(row):
    """The model, quantity, point and design that give a row of the paper; None for arithmetic."""
    model, name, at, design = row["model"], row["quantity"], row["at"] or None, row["design"]
    if name.startswith("sqrt_"):
        return "t_two_sided", name.removeprefix("sqrt_"), at, {"n": design["n"]}
    if name == "t_quantile":
        return "t_two_sided", "classical_cut", "0.05", {"n": design["n"]}
    if name == "classical_type2_error_at_theta":
        return model, "classical_beta", "0.05", {**design, "effect": at}
    if name == "largest_b01":
        return model, "sf0_inverse", "0", design
    name = (
        name.replace("one_minus_cdf", "sf").replace("p_value", "pvalue").removesuffix("_at_alpha")
    )
    return (model, name, at, design) if name in symcep.precise.QUANTITIES else None


@pytest.mark.parametrize(
    "source", sorted({row["source"] for row in rows("paper_tables")} - {"Rejoinder"})
)
def test_the_papers_numbers(source):
    groups = defaultdict(list)
    for row in rows("paper_tables"):
        if row["source"] == source and (ours := _as_ours(row)):
            model, name, at, design = ours
            groups[model, tuple(design.items())].append((name, at, row["computed"]))
    assert groups
    for (model, design), cells in groups.items():
        problem = Problem(symcep.derive(model).record, [cell[:2] for cell in cells], dict(design))
        found = [Decimal(value.text) for value in problem.values(12)]
        assert found == [rounded(cell[2], 12) for cell in cells], (model, design)


@pytest.mark.parametrize(
    ("model", "design", "at", "expected"),
    [
        ("t_two_sided", "n=400 df=1598 scale=0.707", 60, "-937.208852641472"),
        ("f_test", "n=300 df1=2 df2=897", 2600, "-851.399527582244"),
        ("f_test", "n=4000 df1=800 df2=3199", "0.5", "910.740511936957"),
        ("t_two_sided", "n=30000 df=119998 scale=1.414", "2.5", "2.60186644365558"),
        ("t_one_sided", "n=25 scale=0.707", "0.6", "1.0357215327166"),
        ("t_one_sided", "n=25 scale=0.707", "-0.6", "1.95259897077882"),
        ("t_one_sided", "n=6", "-4.99", "2.25675686692459"),
        ("t_one_sided", "n=6", "-5.01", "2.25721644939517"),
        ("t_interval", "n=30 margin=0.1 scale=0.707", 3, "-1.81964973351"),
        ("t_two_sided", "n=25 scale=0.01", 14, "-19.2555029901778"),
        ("binomial", "n=12 p0=0.5 prior_a=0.05", 0, "-8.1645135296217"),
        ("f_test", "n=10000 df1=200 df2=2009799", 1500, "-138985.372146796"),
        ("f_test", "n=400 df1=1 df2=398", "955598/99", "-637.727639023077"),
        ("z_one_sided", "n=1 k=1.6", "1.5", "-0.780254032315323"),
        ("z_two_sided", "n=1 k=7/3", 2, "-0.798013597837032003688626891119"),
    ],
)
def test_inputs_that_break_other_software(model, design, at, expected):
    assert agrees(
        model, "log_b01", expected, at, **dict(pair.split("=") for pair in design.split())
    )


def test_a_beta_tail_whose_series_diverges_elsewhere():
    design = {"n": 10000, "df1": 200, "df2": 2009799}
    assert decimal("f_test", "statistic_cdf0", 1500, **design) == 1
    assert 0 < decimal("f_test", "statistic_sf0", 1500, **design) < Decimal("1e-60000")


UNIFORM = "theta0=1 prior_shape=1 "


@pytest.mark.parametrize(
    ("model", "design", "expected"),
    [
        ("z_two_sided", "n=20 prior_odds10=1/4", "r=0.25 a=6.257713 no_decision0=0.8182798"),
        ("z_two_sided", "n=20 prior_odds10=4", "r=2.161911e-16 a=4 u_star=0.6739463"),
        ("z_two_sided", "n=20 loss_ratio=1/4", "r=0.25 a=3.895576 no_decision1=0.1875673"),
        ("z_two_sided", "n=20 loss_ratio=4", "r=0.1856994 a=4 no_decision0=0.3189945"),
        ("z_two_sided", "n=5 delta=1", "reject_lower_cut=-1.617082 accept_cut=1.476380"),
        ("binomial", "n=10 p0=1/2 prior_odds10=2", "r=0.01074219 a=2.255859 u_star=0.65625"),
        (
            "poisson_rate",
            "exposure=10 rate0=1 prior_shape=1 prior_rate=1",
            "r=0.7096676 a=2.768678 u_star=0.6333707 reject_cut=17 accept_cut=13",
        ),
        ("uniform_pareto", UNIFORM + "n=5 prior_minimum=0.5", "r=1 a=1.884325 u_star=0.7862143"),
        ("uniform_pareto", UNIFORM + "n=2 prior_minimum=0.55", "r=0 a=1.000000 u_star=0.6772787"),
        ("uniform_pareto", UNIFORM + "n=2 prior_minimum=0.9", "r=0 a=2.430000 u_star=0.6000000"),
        ("variance_ratio", "df1=9 df2=14", "a=2.632085"),
        ("two_poisson_rates", "total=24 exposure1=1 exposure2=2", "r=0.9862786 a=3.123216"),
        ("two_by_two", "n1=17 n2=20 m=18", "r=0.8366015 a=1.806649"),
        ("t_informed", "n=20 prior_mean=0.5 prior_sd=0.3", "a=2.100070"),
        ("t_one_sided", "n=20", "a=2.704129"),
        ("t_informed_student", "n=20 prior_location=0.35 prior_scale=0.102", "a=1.312"),
    ],
)
def test_worked_critical_values(model, design, expected):
    design = dict(pair.split("=") for pair in design.split())
    for quantity, figure in (pair.split("=") for pair in expected.split()):
        assert agrees(model, quantity, figure, **design), quantity


def test_the_page_of_misprints_has_every_wrong_cell():
    page = (Path(__file__).parents[2] / "docs" / "misprints.md").read_text(encoding="utf-8")
    wrong = [row for row in rows("paper_tables") if row["agrees"] == "no"]
    for row in (row for row in wrong if row["source"].startswith("Table")):
        section = page.split(f"### {row['source']}")[1].split("##")[0]
        assert f"| {row['printed']} | {Decimal(row['computed']):.3f} |" in section
