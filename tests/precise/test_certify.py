"""Proven enclosures."""

from decimal import Decimal
from fractions import Fraction

import pytest
from flint import arb, fmpq
from sympy import Rational, oo

import symcep
from symcep.precise import Problem
from symcep.precise.balls import ball_precision, exponential
from symcep.precise.certify import enclose
from symcep.precise.results import exact_value
from symcep.symbolic.nodes import BetaMass, Bound, GammaMass, LogMass
from tests.reference import rows


def _problem(model, quantity, design):
    return Problem(symcep.derive(model).record, [(quantity, None)], design)


def _closed(row):
    law = symcep.derive(row["model"]).record.laws[1]
    return not law.log_cdf.has(Bound) and row["model"] not in ("binomial", "poisson_rate")


def test_enclosures_hold_the_reference_values():
    critical = [
        row for row in rows("digits") + rows("families") if row["quantity"] in ["r", "a", "c"]
    ]
    closed = list(filter(_closed, critical))
    assert len(closed) > 15
    for row in closed:
        problem = _problem(row["model"], row["quantity"], row["design"])
        lower, upper = map(Decimal, enclose(problem, row["quantity"], 20))
        assert lower <= Decimal(row["value"]) <= upper <= lower + upper / 10**18


@pytest.mark.parametrize(
    ("model", "quantity", "design", "expected"),
    [
        ("z_two_sided", "r", {"n": 20}, ("1", "1")),
        ("z_two_sided", "r", {"n": 20, "prior_odds10": 4}, ("2.161910e-16", "2.161912e-16")),
        ("normal_pair", "a", None, ("0.999999", "1.000001")),
        ("uniform_pareto", "a", None, ("1.884324", "1.884326")),
    ],
)
def test_thresholds_odds_ties_and_atoms(model, quantity, design, expected):
    record = symcep.derive(model).record
    design = design or {
        p.keyword: x for p, x in zip(record.parameters, record.examples[0], strict=True)
    }
    assert enclose(_problem(model, quantity, design), quantity, 7) == expected


@pytest.mark.parametrize("shift", [-3, 3])
@pytest.mark.parametrize("quantity", ["r", "a", "c"])
def test_a_wrong_value_is_not_certified(quantity, shift, monkeypatch):
    design = {"n": 100, "g0": "0.5", "g1": "0.02"}
    problem = _problem("two_normal_priors", quantity, design)
    wrong = Fraction(problem.values(10)[0].text) + Fraction(shift * 7 + 1, 7 * 10**9)
    monkeypatch.setattr(problem, "values", lambda digits: [exact_value(wrong, digits)])
    with pytest.raises(ValueError, match="no change of sign"):
        enclose(problem, quantity, 10)


@pytest.mark.parametrize("point", [Rational(1, 2), Rational(49, 50), Rational(6, 5), Rational(3)])
def test_large_shapes_agree_with_arbs_own_functions(point):
    with ball_precision(4000):
        x = arb(fmpq(int(point.p), int(point.q)))
        gamma = (900 * x).gamma_upper(900, regularized=1)
        beta = (x / (2 + x)).beta_lower(400, 800, regularized=1)
    with ball_precision(400):
        for mass, truth in (
            (GammaMass(900, 900 * point, oo), gamma),
            (BetaMass(400, 800, 0, point / 2), beta),
        ):
            found = exponential(LogMass(mass), {})
            assert found.contains(truth) and found.rad() < 1e-25


@pytest.mark.parametrize(
    ("model", "quantity", "design", "message"),
    [
        ("anova", "a", {"n": 5, "p": 2}, "not closed forms"),
        ("binomial", "a", {"n": 5, "p0": "0.5"}, "discrete"),
        ("z_two_sided", "no_decision0", {"n": 5}, "only r, a and c"),
    ],
)
def test_it_says_what_it_cannot_prove(model, quantity, design, message):
    with pytest.raises(ValueError, match=message):
        enclose(_problem(model, quantity, design), quantity, 10)
