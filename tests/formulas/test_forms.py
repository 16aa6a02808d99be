"""Each model gets the best form of ψ that it allows, and a long formula names its parts."""

import pickle
import random

import mpmath as mp
import pytest
import sympy as sp

import symcep
from symcep.formulas.functions import Root
from symcep.symbolic.record import Status, Topic
from tests.catalogue import SCALARS
from tests.formulas.support import agree, derived, number

OF_B = ("cdf0", "cdf1", "psi", "psi_inverse", "psi_prime", "conditioning_statistic", "r", "a", "c")


def rules(name):
    return [step.rule for step in derived(name).record.steps]


@pytest.mark.parametrize(
    "name",
    ["normal_pair", "cauchy_pair", "log_normal_pair", "logistic_pair", "beta_pair", "direction"],
)
def test_a_map_that_swaps_the_laws_gives_the_reciprocal(name):
    d = derived(name)
    assert (d.psi, d.psi_inverse, d.psi_prime) == (1 / d.b, 1 / d.b, -1 / d.b**2)
    assert (d.r, d.a, d.c) == (1, 1, 1)


@pytest.mark.parametrize("name", ["exponential_pair", "gamma_pair", "student_scale", "two_peaks"])
def test_no_symmetry_is_made_up(name):
    assert "symmetry" not in rules(name)


def test_the_centred_z_test_is_explicit():
    d = symcep.derive("z_two_sided", fixed={"delta": 0})
    assert {s.name for s in d.psi_prime.free_symbols} == {"n", "k", "b"}
    assert not d.psi_prime.has(Root)
    assert "delta" not in d.document("latex")
    with mp.workdps(40):
        u, b = mp.mpf(40), mp.mpf("0.5")
        h = 1 + u
        w = mp.sqrt(mp.log(h / b**2) / u)
        z = mp.sqrt(2) * mp.erfinv(2 * mp.ncdf(-w))
        psi = mp.sqrt(h) * mp.exp(-u * z**2 / (2 * h))
        slope = -psi * z * mp.npdf(w) / (h * b * w * mp.npdf(z))
        assert agree(number(d.psi, {"n": 20, "k": 2}, "0.5"), psi, 29)
        assert agree(number(d.psi_prime, {"n": 20, "k": 2}, "0.5"), slope, 29)
        n, k = sorted(d.psi.free_symbols - {d.b}, key=str)[::-1]
        assert agree(sp.S(sp.lambdify((n, k, d.b), d.psi, "mpmath")(20, 2, b)), psi, 12)


def test_zellners_pairing_is_explicit_in_the_beta_quantile():
    d = derived("zellner_g")
    assert not d.psi.has(Root) and "betaincinv" in str(d.psi)
    with mp.workdps(40):
        g, h, m, b = 30, mp.mpf(31), mp.mpf(29) / 2, mp.mpf("0.5")

        def cdf(x):
            return mp.betainc(1.5, 13, 0, x, regularized=True)

        x = (h - (b * h**13) ** (1 / m)) / g
        partner = mp.findroot(lambda y: cdf(y) - 1 + cdf(x / (h - g * x)), 0.2).real
        expected = h**-13 * (h - g * partner) ** m
        assert agree(number(d.psi, {"df1": 3, "df2": 26, "g": 30}, "0.5"), expected, 29)


@pytest.mark.parametrize(
    "name",
    ["off_centre", "gamma_pair", "inverse_gamma_pair", "student_scale", "log_normal", "z_moment"],
)
def test_an_invertible_factor_needs_no_root(name):
    d = derived(name)
    assert "explicit pairing" in rules(name)
    assert not any(formula.has(Root) for formula in (d.psi, d.psi_prime, d.a))


@pytest.mark.parametrize("name", ["z_one_sided", "hyper_g", "z_cauchy"])
def test_a_monotone_factor_needs_one_root(name):
    assert "parametric pairing" in rules(name)
    assert len(derived(name).psi_prime.atoms(Root)) == 1


def test_each_shape_is_a_case_with_its_condition():
    d = derived("two_normals")
    conditions = {str(condition) for _, condition in d.cdf0.body.args}
    assert conditions == {"v < 1", "v > 1", "Eq(v, 1) & (m > 0)", "Eq(v, 1) & (m < 0)"}
    # With equal variances the formulas of the other cases would divide by zero.
    assert float(number(d.psi, {"v": 1, "m": 2}, "0.25")) == 4
    assert agree(number(d.cdf0, {"v": 1, "m": 2}, 1), sp.erfc(sp.S.Half).evalf(30) / 2, 28)


def test_the_wider_of_two_normal_laws_settles_which_critical_value_is_1():
    assert derived("z_two_sided").r == 1
    rng, module = random.Random(3), derived("two_normals").module
    for _ in range(15):
        v, m = rng.lognormvariate(0, 2), rng.gauss(0, 3)
        critical = module.critical(v=v, m=m)
        assert (critical.r if v < 1 else critical.a) == 1
    assert derived("f_test").r != 1


@pytest.mark.parametrize("name", SCALARS)
def test_no_formula_of_the_catalogue_is_a_bare_definition(name):
    d = symcep.derive(name)
    design = {dict(d.record.declared)[p.symbol] for p in d.record.parameters}
    for quantity in ("cdf0", "cdf1", "r", "a") if d.record.statistic.discrete else OF_B:
        formula = getattr(d, quantity)
        assert not formula.has(sp.Heaviside, sp.Derivative, sp.Subs)
        assert formula.free_symbols <= {*design, d.b}


@pytest.mark.parametrize(
    ("name", "most"), [("z_two_sided", 7), ("zellner_g", 5), ("off_centre", 5)]
)
def test_a_conjugate_models_slope_displays_in_a_few_lines(name, most):
    slope = derived(name).psi_prime
    assert slope._repr_latex_().count(r"\\") < most
    assert len(str(slope)) < 1000 and str(slope).isascii()


def test_a_repeated_part_is_named_once():
    tex = derived("z_two_sided").psi_prime._repr_latex_()
    assert tex.count("k n") == tex.count("u = k n") == tex.count("h = 1 + u") == 1


def test_named_parts_behave_as_one_expression():
    d = derived("off_centre")
    design = {"m": 1, "s": 2, "v": 3}
    slope = number(d.psi_prime, design, "0.5", 15)
    assert agree(number(d.psi_prime.doit(), design, "0.5", 15), slope, 13)
    assert agree(number(2 * d.psi_prime + 1, design, "0.5", 15), 2 * slope + 1, 13)
    assert agree(number(pickle.loads(pickle.dumps(d.psi_prime)), design, "0.5", 15), slope, 13)
    values = {s: float(design.get(s.name, 0.5)) for s in d.psi_prime.free_symbols}
    assert agree(d.psi_prime.evalf(subs=values), slope, 13)
    assert "0.5" in sp.latex(d.psi_prime.subs(values))


def test_steps_that_rest_on_an_unproved_shape_are_not_proved():
    later = (Topic.SHAPE, Topic.LAW_OF_B, Topic.PAIRING, Topic.CRITICAL)
    for name, status in (("two_peaks", Status.UNDECIDED), ("zellner_g", Status.PROVED)):
        assert {s.status for s in derived(name).record.steps if s.topic in later} == {status}
