"""Seeded integrands and series of each kind, against mpmath's quadrature and summation."""

# ruff: noqa: E501

import random

import pytest
import sympy as sp
from mpmath import mp
from sympy import exp, log, oo

from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.textbook import closed_form
from symcep.symbolic.nodes import Bound, LogGamma, LogIntegral, LogMass, LogSum, NormalMass
from tests.special.support import value_of

x, w = sp.Symbol("x", real=True), sp.Symbol("w", positive=True)
G = LogGamma

# Each takes five positive numbers, and gives (log weight, variable, lower, upper).
# fmt: off
INTEGRALS = {
    "Euler, between roots": lambda a, b, c, p, q: (a * log(x + p) + b * log(q - x) - c * log(x + 2 * p), x, -p, q),
    "Euler, to the left": lambda a, b, c, p, q: (a * log(-x) - b * log(p - x) - (a + c + 2) * log(p + q - x), x, -oo, 0),
    "Kummer, in a square": lambda a, b, c, p, q: (a * log(w) + b * log(1 - w**2) + (p - q) * w**2, w, 0, 1),
    "Kummer, at a pole": lambda a, b, c, p, q: (a * log(w) - (a + b + 2) * log(w + p) + q / (w + p), w, 0, oo),
    "Tricomi, inverted": lambda a, b, c, p, q: (-(a + 2) * log(w) - b * log(w + p) - q / w, w, 0, oo),
    "Bessel, on the line": lambda a, b, c, p, q: ((a - b) * x - p * exp(x) - q * exp(-x), x, -oo, oo),
    "cylinder, shifted": lambda a, b, c, p, q: (a * log(p - x) - b * x**2 + (c - q) * x, x, -oo, p),
    "gamma, both ends": lambda a, b, c, p, q: (-a * log(x + b) - c * x, x, p, p + q),
    "Owen, both ends": lambda a, b, c, p, q: (-a * x**2 + LogMass(NormalMass(-oo, -b * x)), x, -p, q),
    "Owen, from the mean": lambda a, b, c, p, q: (-a * x**2 + LogMass(NormalMass(-oo, b * x - c)), x, 0, oo),
    "quadrant": lambda a, b, c, p, q: (-a * (x - p) ** 2 + LogMass(NormalMass(-oo, c - b * x)), x, -q, oo),
    "parts": lambda a, b, c, p, q: (a * x + LogMass(NormalMass(-oo, c - b * x)), x, -p, oo),
    "moments": lambda a, b, c, p, q: (2 * log(c + x**2) - a * (x - b) ** 2, x, -p, q),
}
SERIES = {
    "Bessel": lambda a, b, c, p, q: (x * log(p) - G(x + 1) - G(x + a), x, 0, oo),
    "cosh": lambda a, b, c, p, q: (x * log(p) - G(2 * x + 1), x, 0, oo),
    "cosh less 1": lambda a, b, c, p, q: (x * log(p) - G(2 * x + 1), x, 1, oo),
    "sinh": lambda a, b, c, p, q: (x * log(p) - G(2 * x + 2), x, 0, oo),
    "Kummer, late start": lambda a, b, c, p, q: (x * log(p) - G(x + a), x, 3, oo),
    "Kummer as Bessel": lambda a, b, c, p, q: (x * log(p) + G(x + a) - G(x + 2 * a) - G(x + 1), x, 0, oo),
    "Gauss": lambda a, b, c, p, q: (G(x + a) + G(x + b) - G(x + c) - G(x + 1) - x * log(2 + p), x, 0, oo),
    "logarithmic": lambda a, b, c, p, q: (-log(x) - x * log(2 + p), x, 1, oo),
    "exponential": lambda a, b, c, p, q: (x * log(p) - G(x + 1), x, 1, oo),
    "central binomial": lambda a, b, c, p, q: (G(2 * x + 1) - 2 * G(x + 1) - x * log(8 + p), x, 0, oo),
    "Vandermonde": lambda a, b, c, p, q: (-G(x + 1) - G(x - 1) - G(8 - x) - G(6 - x), x, 2, 5),
}
# fmt: on


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", [*INTEGRALS, *SERIES])
def test_a_rule_gives_the_value(kind, seed):
    draw = random.Random(f"{kind}{seed}")
    numbers = [sp.Rational(n, 11) for n in draw.sample([n for n in range(2, 40) if n % 11], 5)]
    weight, variable, lower, upper = (INTEGRALS | SERIES)[kind](*numbers)
    node = (LogSum if kind in SERIES else LogIntegral)(weight, variable, lower, upper, ())
    closed = closed_form(node, Facts()).logarithm
    own = {"LogGamma": mp.loggamma, "LogMass": mp.log, "NormalMass": lambda _, end: mp.ncdf(end)}
    log_weight = sp.lambdify(variable, weight, [own, "mpmath"])
    if kind in SERIES:
        expected = mp.fsum(mp.exp(log_weight(mp.mpf(i))) for i in range(lower, min(upper, 99) + 1))
    else:
        ends = [-30, 30] if weight.has(exp) else [mp.mpf(float(lower)), mp.mpf(float(upper))]
        cuts = [ends[0], *(c for c in (-5, -2, 0.5, 2, 5) if ends[0] < c < ends[1]), ends[1]]
        expected = mp.re(mp.quad(lambda point: mp.exp(log_weight(point)), cuts))
    assert not closed.has(Bound)
    assert value_of(closed, {}) == pytest.approx(float(expected), rel=1e-9)


def test_no_form_is_given_where_a_coefficient_has_no_known_sign():
    c = sp.Symbol("c", real=True)
    node = LogIntegral(log(w) / 3 - w - c / w, w, 0, oo, ())
    assert closed_form(node, Facts().with_symbol(c)) is None
