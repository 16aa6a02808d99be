"""Proven enclosures."""

from decimal import Decimal
from fractions import Fraction
from itertools import product
from math import comb

import pytest
from flint import arb, fmpq
from sympy import Eq, Rational, exp, symbols
from sympy.stats import Binomial, Normal, Uniform

import symcep
from symcep.precise import problem_of
from symcep.precise.balls.asymptotics import Envelope
from symcep.precise.balls.reals import Undecided, ball_precision
from symcep.precise.balls.totals import Integrand
from symcep.precise.certify import enclose, prove
from symcep.precise.certify.decimals import decimal_bounds
from symcep.precise.enclosure import UnprovedError
from symcep.precise.law.level_sets import ScalarLaw
from symcep.precise.results import exact_value
from symcep.symbolic.engine import derive_record
from tests.precise.handbook_proof import prove_rows
from tests.reference import rows

x, theta = symbols("x theta", real=True)
HALF = Rational(1, 2)
UNIFORM = {"n": 2, "prior_shape": 1, "theta0": 1}


def _problem(model, quantity, design, at=None):
    record = symcep.derive(model).record if isinstance(model, str) else derive_record(model)
    return problem_of(record, [(quantity, at)], design)


def _holds(enclosure, value):
    return enclosure.lower <= value <= enclosure.upper


def test_enclosures_hold_the_reference_values():
    by_design = {}
    for row in rows("digits"):
        by_design.setdefault((row["model"], row["params"]), []).append(row)
    for (model, _), group in by_design.items():
        requests = [(row["quantity"], row["at"] or None) for row in group]
        problem = problem_of(symcep.derive(model).record, requests, group[0]["design"])
        for row, found in zip(group, enclose(problem, 12), strict=True):
            truth = Decimal(row["value"])
            assert _holds(found, truth) and not found.unproved, row
            assert Decimal(found.text) == Decimal(f"{truth:.11e}"), row


def test_a_sample_of_the_handbook_is_proved_to_every_printed_digit():
    assert prove_rows(slice(2, 3)) == 20


@pytest.mark.parametrize(
    ("model", "quantity", "design", "expected"),
    [
        ("z_two_sided", "r", {"n": 20}, "[1, 1]"),
        ("z_two_sided", "r", {"n": 20, "prior_odds10": 4}, "[2.161910e-16, 2.161912e-16]"),
        ("normal_pair", "a", {"n": 20, "d1": "0.5"}, "[1, 1]"),
        ("uniform_pareto", "a", UNIFORM | {"n": 5, "prior_minimum": "0.5"}, "[1.884324, 1.884326]"),
        ("uniform_pareto", "r", UNIFORM | {"prior_minimum": "0.55"}, "[0, 0]"),
        ("binomial", "r", {"n": 10, "p0": "0.5"}, "[0.4833983, 0.4833985]"),
        ("binomial", "a", {"n": 2, "p0": "0.5"}, "[1.5, 1.5]"),
        ("binomial", "r", {"n": 2, "p0": "0.5"}, "[-inf, -inf]"),
        # The counts 10 and 11 tie, and there is no end to the outcomes.
        (
            "poisson_rate",
            "a",
            {"exposure": 10, "rate0": 1, "prior_shape": 1, "prior_rate": 1},
            "[2.768677, 2.768679]",
        ),
    ],
)
def test_thresholds_odds_ties_and_atoms(model, quantity, design, expected):
    found = symcep.derive(model).certify(quantity, digits=7, **design)
    assert (str(found), found.unproved) == (expected, ())


def test_a_tie_between_two_integrals_is_proved_by_reflection():
    k = symbols("k", integer=True, nonnegative=True)
    data = Binomial(k, 4, 1 / (1 + exp(-theta)))
    model = symcep.Model("logit", data=data, null=Eq(theta, 0), alternative=Normal(theta, 0, 1))
    (found,) = enclose(_problem(model, "pvalue", {}, at=0), 5)
    assert found.exact == Fraction(2, 16)


def test_a_tie_without_a_proof_is_reported(monkeypatch):
    monkeypatch.setattr("symcep.precise.certify.rule.are_mirror_images", lambda model: False)
    found = symcep.derive("normal_pair").certify("a", digits=7, n=20, d1="0.5")
    assert str(found) == "[0.999999, 1.000001]" and "r = a" in found.unproved[0]
    monkeypatch.setattr("symcep.precise.certify.ties.are_equal", lambda left, right: False)
    with pytest.raises(UnprovedError, match="may be tied"):
        symcep.derive("binomial").certify("a", n=10, p0="0.5")


def test_without_a_theorem_the_shape_is_proved_and_a_missed_crossing_is_caught(monkeypatch):
    null, alternative = Uniform(theta, -HALF, HALF), Normal(theta, 0, 3)
    model = symcep.Model("interval", data=Normal(x, theta, 1), null=null, alternative=alternative)
    problem = _problem(model, "cdf1", {}, at=1)
    values = problem.values(6)
    (found,) = prove(problem, values, 6)
    # By SciPy: B = 1 at |x| = 1.6446, and m1 is N(0, 10).
    assert _holds(found, Decimal("0.6030220789")) and "proved here" in found.given[1]
    monkeypatch.setattr(ScalarLaw, "outcomes", lambda *_: [])
    assert isinstance(prove(problem, values, 6)[0], UnprovedError)


def _listed_test(n1, n2, odds):
    """r and a of two binomials with uniform priors, in fractions."""
    atoms = {}
    for x1, x2 in product(range(n1 + 1), range(n2 + 1)):
        m0 = Fraction(comb(n1, x1) * comb(n2, x2), (n1 + n2 + 1) * comb(n1 + n2, x1 + x2))
        b = m0 * (n1 + 1) * (n2 + 1)
        atoms[b] = atoms.get(b, 0) + m0
    low = {b: odds * sum(p / s for s, p in atoms.items() if s <= b) for b in atoms if b <= odds}
    high = {b: sum(p for s, p in atoms.items() if s >= b) for b in atoms if b > odds}
    room = min(max(side.values(), default=0) for side in (low, high))
    r = max((b for b, share in low.items() if share <= room), default=-float("inf"))
    return r, min((b for b, share in high.items() if share <= room), default=float("inf"))


@pytest.mark.parametrize("design", [(1, 1, 1), (2, 3, 1), (6, 6, 1), (9, 7, 2), (17, 20, 1)])
def test_a_lattice_agrees_with_a_list_of_fractions(design):
    derivation, names = symcep.derive("two_binomials"), ("n1", "n2", "prior_odds10")
    for name, truth in zip("ra", _listed_test(*design), strict=True):
        assert _holds(derivation.certify(name, **dict(zip(names, design, strict=True))), truth)


@pytest.mark.parametrize("shift", [-1, 1])
@pytest.mark.parametrize("quantity", ["r", "a", "c"])
def test_a_wrong_last_digit_is_not_certified(quantity, shift):
    problem = _problem("two_normal_priors", quantity, {"n": 100, "g0": "0.5", "g1": "0.02"})
    right = Decimal(problem.values(10)[0].text)
    wrong = Fraction(right + shift * Decimal(10) ** (right.adjusted() - 9))
    assert "contradicts" in str(prove(problem, [exact_value(wrong, 10)], 10)[0])


def test_a_tail_that_is_wrongly_dropped_is_caught(monkeypatch):
    problem = _problem("anova", "log_b01", {"n": 13, "p": 3}, at=4)
    monkeypatch.setattr(Integrand, "envelope", lambda *_: Envelope(arb(-1000), arb(1)))
    with pytest.raises(UnprovedError, match="bound on a tail is contradicted"):
        enclose(problem, 15)
    monkeypatch.setattr(Integrand, "tail", lambda *_: arb(0))
    with pytest.raises(UnprovedError, match="contradicts the computed value"):
        enclose(problem, 15)


def test_decimals_are_given_only_for_a_ball_that_they_hold():
    with ball_precision(100):
        assert str(decimal_bounds(fmpq(1, 8), "0.13", 2)) == "[0.12, 0.14]"
        assert "midway" in decimal_bounds(arb(0.125, 1e-20), "0.13", 2).unproved[0]
        assert "exactly 0" in decimal_bounds(arb(0, 1e-20), "0", 5).unproved[0]
        with pytest.raises(Undecided):
            decimal_bounds(arb(0.13, 0.02), "0.13", 2)
        with pytest.raises(UnprovedError, match="contradicts"):
            decimal_bounds(arb(0.9993), "1.00", 3)


@pytest.mark.parametrize(
    ("model", "quantity", "design", "at", "message"),
    [
        ("t_one_sided", "a", {"n": 5}, None, "F1 has an integral inside an integral"),
        ("z_two_sided", "posterior_mean", {"n": 5}, 1, "do not cover the posterior"),
        ("line_against_plane", "a", {"sigma": 1}, None, "only B and the marginals"),
        ("two_binomials", "a", {"n1": 900, "n2": 900}, None, "more than 20,000"),
    ],
)
def test_it_refuses_before_it_computes(model, quantity, design, at, message, monkeypatch):
    problem = _problem(model, quantity, design, at)
    monkeypatch.delattr(type(problem), "values")
    with pytest.raises(UnprovedError, match=message):
        enclose(problem, 10)


def test_the_work_is_limited(monkeypatch):
    monkeypatch.setattr("symcep.precise.certify._WORK", 1000)
    with pytest.raises(UnprovedError, match="limit on work"):
        symcep.derive("anova").certify("log_b01", at=4, n=13, p=3)
