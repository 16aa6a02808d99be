"""Each row's definition, derivatives and names describe one function."""

import pytest
import sympy as sp
from flint import arb
from mpmath import mp
from scipy import special
from sympy import Rational as R
from sympy import oo

from symcep.symbolic.nodes import TABLE, Mass, Special, by_definition, table
from symcep.symbolic.nodes.totals import LogIntegral
from tests.special.support import SYMPY

CALLS = [
    table.LogGamma(R(7, 3)),
    table.NormalMass(R(-1, 2), R(5, 4)),
    table.StudentMass(R(7, 2), -oo, R(-5, 4)),
    table.StudentMass(R(7, 2), R(-5, 4), oo),
    table.GammaMass(R(5, 2), R(3, 2), oo),
    table.GammaMass(R(5, 2), R(1, 2), R(3, 2)),
    table.BetaMass(R(5, 2), 4, 0, R(3, 2)),
    table.BetaMass(R(5, 2), 4, R(3, 2), oo),
    table.UpperGamma(R(-3, 2), R(6, 5)),
    table.Hyp1F1(R(3, 2), R(7, 2), R(-9, 2)),
    table.Hyp1F1(R(7, 3), R(3, 2), R(9, 2)),
    table.hyperu(R(3, 2), R(-4, 3), R(5, 2)),
    table.Hyp2F1(R(-4, 3), R(3, 2), R(7, 2), R(-5, 2)),
    table.Hyp2F1(R(13, 3), R(7, 2), R(3, 2), R(2, 5)),
    table.BesselK(R(-7, 3), R(3, 2)),
    table.BesselI(R(-2, 3), R(7, 2)),
    table.Zeta(R(7, 2), R(3, 2)),
    table.pcfd(R(-7, 3), R(-3, 2)),
    table.owens_t(R(3, 2), R(-7, 3)),
    table.bivariate_normal(R(3, 2), R(-1, 3), R(-3, 5)),
    table.bivariate_normal(R(-3, 2), R(-1, 3), R(3, 5)),
    table.bivariate_normal(R(1, 2), 0, R(3, 5)),
]


def number(formula):
    """A formula by mpmath's names and its own quadrature."""
    if isinstance(formula, Special):
        values = [number(argument) for argument in formula.args]
        if not isinstance(formula, Mass):
            return formula.row.mpmath(mp, *values)
        return formula.in_terms_of(lambda *tail: sp.Float(named(formula, "mpmath", mp, tail)))
    if isinstance(formula, LogIntegral):
        own = {"LogGamma": mp.loggamma, "LogMass": mp.log, "NormalMass": lambda _, x: mp.ncdf(x)}
        own["LogDiffExp"] = lambda a, b: a + mp.log(-mp.expm1(b - a))
        weight = sp.lambdify(formula.variable, formula.log_weight, [own, "mpmath"])
        total = mp.nsum if formula.discrete else mp.quad
        ends = [number(formula.lower), number(formula.upper)]
        return mp.log(total(lambda x: mp.exp(weight(x)), ends))
    if isinstance(formula, table.LogMass):
        return mp.log(number(formula.args[0]))
    if formula.args:
        formula = formula.func(*(sp.sympify(number(argument)) for argument in formula.args))
    return mp.mpf(float(formula))


def named(call, back_end, library, arguments):
    values = [x if isinstance(x, bool) else float(x) for x in arguments]
    return float(getattr(call.row, back_end)(library, *values))


def test_every_row_is_tested():
    assert {type(call) for call in CALLS} | {sp.polygamma} == set(TABLE)


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_the_names_agree_with_the_definition(call):
    row = call.row
    expected = pytest.approx(float(number(call.definition(call.spare()))), rel=1e-9)
    assert float(number(call)) == expected
    assert float(call.in_terms_of(row.sympy, SYMPY).evalf(20)) == expected
    if row.scipy:
        assert call.in_terms_of(lambda *x: named(call, "scipy", special, x)) == expected
    if row.arb and not isinstance(call, Mass):
        *others, last = (arb(float(argument)) for argument in call.args)
        assert float(getattr(last, row.arb)(*others)) == expected
    assert sp.latex(call.in_terms_of(row.latex)).count("(") >= 1


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_the_derivatives_are_slopes(call):
    x, step = sp.Symbol("x", real=True), R(1, 10**4)
    places = [i for i, argument in enumerate(call.args) if argument.is_finite and argument]
    both = isinstance(call, table.owens_t | table.bivariate_normal)
    for place in (0, 1) if both else places[-1:]:
        moving = call.func(*(a + x * int(i == place) for i, a in enumerate(call.args)))
        rise = number(moving.subs(x, step)) - number(moving.subs(x, -step))
        slope = moving.diff(x).subs(x, 0).replace(sp.polygamma, lambda k, y: mp.psi(k, float(y)))
        assert float(number(slope)) == pytest.approx(float(rise / (2 * step)), rel=1e-6)


def test_a_function_without_a_name_is_replaced_by_its_definition():
    z = sp.Symbol("z", positive=True)
    formula = table.LogGamma(z) + sp.log(table.BesselK(2, z)) + table.hyperu(1, 3, z)
    plain = by_definition(formula, "runtime")
    assert plain.atoms(Special) == {table.LogGamma(z), table.LogGamma(1)}
    assert number(plain.subs(z, 3)) == pytest.approx(number(formula.subs(z, 3)), rel=1e-9)
    assert by_definition(formula, "mpmath") == formula


@pytest.mark.parametrize(("h", "a"), [(0, 10**6), (30, 2), (R(1, 10**5), 10**9), (2, R(1, 10**30))])
def test_owens_t_keeps_its_relative_precision(h, a):
    assert table.owens_t(h, a).evalf(20) / special.owens_t(float(h), float(a)) == pytest.approx(1)
    with mp.workdps(50):
        tail = mp.ncdf(-mp.mpf(sp.S(h).evalf(50)))
        assert abs(table.owens_t(h, 1).evalf(40) / (tail * (1 - tail) / 2) - 1) < 1e-38
