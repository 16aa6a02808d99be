"""Ball arithmetic on boxes and half-lines, against mpmath."""

import random

import mpmath
import pytest
import sympy
from flint import acb, arb, fmpq
from sympy import Rational, Symbol, exp, log, oo, sqrt

from symcep.precise.balls.asymptotics import Asymptotic, Envelope
from symcep.precise.balls.formulas import Evaluator, enclosure, exponential
from symcep.precise.balls.jets import Jet
from symcep.precise.balls.reals import Undecided, ball_precision
from symcep.precise.balls.totals import Integrand
from symcep.precise.balls.varying import Varying, expanded
from symcep.precise.enclosure import UnprovedError
from symcep.symbolic import nodes
from symcep.symbolic.nodes.table import BesselK, Hyp1F1

x = Symbol("x", positive=True)
k = Symbol("k", integer=True, nonnegative=True)


def _random_formula(rng, depth):
    if not depth:
        return rng.choice([x, x, Rational(rng.randint(1, 9), rng.randint(1, 4))])
    u, v = (_random_formula(rng, depth - 1) for _ in range(2))
    forms = [u + v, u - v, u * v, u / (1 + v**2), log(1 + u**2), exp(-(u**2)), sqrt(1 + u**2)]
    return rng.choice(forms)


def _formulas(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        formula = _random_formula(rng, 3)
        if formula.has(x) and not formula.has(sympy.Abs):
            yield rng, formula, sympy.lambdify(x, formula, "mpmath")


def _ball(number):
    return arb(mpmath.nstr(number, 50)) + arb(0, 1e-45) * (1 + abs(arb(mpmath.nstr(number, 5))))


@mpmath.workdps(200)
def test_an_envelope_lies_above_its_function_on_the_whole_half_line():
    bounded = 0
    for rng, formula, plain in _formulas(1, 80):
        start, direction = rng.choice([1, 3, 40]), rng.choice([-1, 1])
        with ball_precision(80):
            try:
                found = Evaluator({}, x).function(formula)(
                    Asymptotic.variable(fmpq(start), direction)
                )
                height, rate = (Asymptotic([]) + found).envelope()
            except Undecided:
                continue
            bounded += 1
            for step in (1, 1.25, 2, 7, 100, 2**20):
                truth = _ball(plain(start * mpmath.mpf(step) ** direction))
                assert not truth > height - rate * arb(step).log(), formula
    assert bounded > 25


@mpmath.workdps(60)
def test_a_jet_holds_its_function_throughout_a_complex_box():
    bounded = 0
    for rng, formula, plain in _formulas(2, 80):
        centre, radius = rng.uniform(0.5, 3), 2.0 ** -rng.randint(1, 6)
        with ball_precision(80):
            box = acb(arb(centre, radius), arb(0, radius))
            try:
                found = expanded(Evaluator({}, x).function(formula)(Jet.variable(box)))
            except Undecided:
                continue
            bounded += isinstance(found, Varying)
            for corner in (1 + 1j, 1 - 1j, -1 + 1j, -1, 0):
                truth = mpmath.mpc(plain(centre + radius * mpmath.mpc(corner)))
                assert found.values.overlaps(acb(_ball(truth.real), _ball(truth.imag))), formula
    assert bounded > 25


def test_a_box_across_a_cut_or_a_pole_has_no_jet():
    box = Jet.variable(acb(arb(0, 0.5), arb(0, 1.5)))
    for formula in (log(1 + x**2), 1 / (1 + x**2), sympy.atan(x), BesselK(1, x)):
        with ball_precision(60), pytest.raises(Undecided):
            Evaluator({}, x).function(formula)(box)


HEAVY_INTEGRAL = nodes.LogIntegral(-log(1 + x) * Rational(3, 2), x, 0, oo, ())
GEOMETRIC_SUM = nodes.LogSum(k * log(Rational(19, 20)), k, 0, oo, ())


@pytest.mark.parametrize(
    ("total", "truth"),
    [
        (HEAVY_INTEGRAL, lambda: 2),
        (GEOMETRIC_SUM, lambda: 20),
        (nodes.LogIntegral(-log(x) / 2 - log(1 - x) / 2, x, 0, 1, ()), arb.pi),
        (nodes.LogIntegral(-((x - 1000) ** 2), x, 0, oo, ()), lambda: arb.pi().sqrt()),
        (
            nodes.LogIntegral(log(Hyp1F1(1, 2, x)), x, 0, 1, ()),
            lambda: arb(1).ei() - arb.const_euler(),
        ),
    ],
)
def test_totals_hold_their_known_values(total, truth):
    with ball_precision(60, 30):
        found = exponential(total, {})
        assert found.overlaps(arb(truth())) and found.rel_accuracy_bits() > 50


def test_a_divergent_integral_has_no_enclosure():
    with ball_precision(20), pytest.raises((Undecided, UnprovedError)):
        exponential(nodes.LogIntegral(-log(1 + x), x, 0, oo, ()), {})


@pytest.mark.parametrize("total", [HEAVY_INTEGRAL, GEOMETRIC_SUM])
@pytest.mark.parametrize(("lowered", "steepened"), [(3, 1), (0, 40)])
def test_a_wrong_tail_bound_is_caught(total, lowered, steepened, monkeypatch):
    honest = Integrand.envelope

    def wrong(*arguments):
        found = honest(*arguments)
        return found and Envelope(found.height - lowered, found.rate * steepened)

    monkeypatch.setattr(Integrand, "envelope", wrong)
    with ball_precision(60, 30), pytest.raises(UnprovedError, match="tail is contradicted"):
        enclosure(total, {})


@pytest.mark.parametrize("point", [Rational(1, 2), Rational(49, 50), Rational(6, 5), Rational(3)])
def test_large_shapes_agree_with_arbs_own_functions(point):
    with ball_precision(4000):
        t = arb(fmpq(int(point.p), int(point.q)))
        gamma = (900 * t).gamma_upper(900, regularized=1)
        beta = (t / (2 + t)).beta_lower(400, 800, regularized=1)
    with ball_precision(400):
        for mass, truth in (
            (nodes.GammaMass(900, 900 * point, oo), gamma),
            (nodes.BetaMass(400, 800, 0, point / 2), beta),
        ):
            found = exponential(nodes.LogMass(mass), {})
            assert found.contains(truth) and found.rad() < 1e-25
