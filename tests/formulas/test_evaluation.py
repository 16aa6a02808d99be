"""The public SymPy formulas give the right numbers when numbers are put into them."""

import pickle

import pytest
import sympy as sp
import sympy.stats as st

import symcep
from tests.formulas.support import agree, number
from tests.reference import rows

QUICK = {"exponential_pair", "z_two_sided", "z_one_sided"}
INTEGRALS = {
    *(("n=6;p=4", quantity) for quantity in ("m1", "psi_prime", "a")),
    ("n=2;df1=10;df2=1;scale=1", "r"),
}
NO_FORMULA = {"no_decision0", "no_decision1"}
CASES = [
    row
    for row in rows("digits")
    if row["quantity"] not in NO_FORMULA
    and (row["model"] in QUICK or (row["params"], row["quantity"]) in INTEGRALS)
    and row["params"] != "n=1000000;k=1"
]


@pytest.mark.parametrize("row", CASES, ids=lambda r: f"{r['model']}-{r['quantity']}-{r['params']}")
def test_formulas_match_the_reference_digits(row):
    formula = getattr(symcep.derive(row["model"]), row["quantity"])
    assert agree(number(formula, row["design"], row["at"]), row["value"], 28)


def test_the_exponential_pair_is_in_closed_form():
    d = symcep.derive("exponential_pair")
    b = d.b
    assert (d.cdf0, d.cdf1, d.psi_inverse) == (b**2 / 4, b / 2, 2 - b**2 / 2)
    assert sp.simplify(d.psi - 2 * sp.sqrt(1 - b / 2)) == 0
    assert (d.r, d.a, d.c) == (1, sp.sqrt(2), sp.sqrt(5) - 1)


def test_formulas_hold_the_users_own_symbols():
    x, rate, shape = sp.symbols("x lambda alpha")
    model = symcep.Model(
        "mine",
        data=st.Exponential(x, rate),
        null=sp.Eq(rate, 1),
        alternative=st.Gamma(rate, shape, 1),
    )
    d = symcep.derive(model)
    assert sp.simplify(d.m1.subs({shape: 2}) - 2 / (1 + x) ** 3) == 0
    assert d.psi.free_symbols == {shape, d.b}
    found = d.psi.subs({shape: 2, d.b: sp.Rational(1, 2)}).evalf(20)
    assert agree(found, d.value("psi", at="0.5", digits=22, alpha=2), 19)


def test_a_root_carries_the_equation_that_it_solves():
    psi = symcep.derive("z_two_sided").psi
    numbers = {"n": 20, "k": 2, "delta": 0, "b": sp.Rational(1, 2)}
    root = psi.subs({s: numbers[s.name] for s in psi.free_symbols})
    assert float(root) == pytest.approx(3.614673, abs=1e-6)
    left, right = (side.subs(root.variable, root.evalf(20)).evalf() for side in root.equation.args)
    assert float(left) == pytest.approx(1 - 0.7210418, abs=1e-7) == float(right)
    assert pickle.loads(pickle.dumps(root)) == root


def test_differentiating_psi_gives_its_slope():
    d = symcep.derive("z_one_sided")
    slope = number(d.psi.diff(d.b), {"n": 20, "k": 2}, "0.5", 10)
    assert float(slope) == pytest.approx(-1.367909, abs=1e-6)


def test_eulers_integral_becomes_a_hypergeometric_function():
    log_b = symcep.derive("hyper_g").log_b01
    assert log_b.has(sp.hyper) and not log_b.has(sp.Integral)
    found = number(log_b, {"df1": 3, "df2": 26, "prior_a": 3}, "14/3")
    assert float(sp.exp(found)) == pytest.approx(0.1943864, abs=1e-7)


def test_an_integral_with_a_sign_change_is_right():
    m1 = symcep.derive("multisample").m1
    assert m1.has(sp.Integral)
    (y,) = (s for s in m1.free_symbols if s.name == "y")
    design, step = {"n": 6, "p": 4}, sp.Rational(1, 10**8)
    quotient = (number(m1, design, 2 + step) - number(m1, design, 2 - step)) / (2 * step)
    assert agree(number(m1.diff(y), design, 2, 20), quotient, 14)


def test_a_distribution_function_is_1_above_the_greatest_factor():
    assert float(number(symcep.derive("z_two_sided").cdf0, {"n": 20, "k": 2, "delta": 0}, 7)) == 1


def test_a_discrete_model_has_critical_values_but_no_pairing():
    d = symcep.derive("binomial")
    design = {"n": 10, "p0": "0.5", "prior_a": 1, "prior_b": 1}
    assert float(number(d.r, design)) == 495 / 1024
    assert float(number(d.a, design)) == 693 / 256
    assert r"\inf" in sp.latex(d.a)
    with pytest.raises(ValueError, match="continuous statistic"):
        _ = d.psi
