"""Formulas print as a person would write them, and keep their value."""

import random

import pytest
import sympy as sp
from sympy import Integral, Rational, Symbol, exp, gamma, log, oo, pi, sqrt, symbols

from symcep.emit.documents import layout
from symcep.emit.documents.characters import plain_math
from symcep.emit.documents.notation import Notation
from symcep.emit.documents.printer import Printer
from symcep.emit.documents.roles import Roles
from symcep.emit.documents.tidy import tidy
from symcep.symbolic.nodes import BetaMass, GammaMass, NormalMass, StudentMass
from tests.documents.reader import normal_cdf, read

z = Symbol("z", real=True)
n, k, b, x, alpha, beta, xi = symbols("n k b x alpha beta xi", positive=True)
LETTERS = {"z": z, "n": n, "k": k, "b": b, "x": x, "α": alpha, "β": beta, "ξ": xi}
ROLES = Roles(frozenset({n, k, alpha, beta}), frozenset({n, x}), z)


def printed(formula, flat=True, room=28):
    notation = Notation([z, n, k, x, alpha, beta, xi], b, [])
    return Printer(notation, ROLES, flat, room)(tidy(formula, ROLES))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (exp(-(z**2) / 2) / sqrt(2 * pi), "φ(z)"),
        (exp(-(z**2) / (2 * k * n + 2)) / sqrt(2 * pi), "φ(z/√(1 + k n))"),
        (exp(-(z**2) / 2 + z * k - k**2 / 2) / sqrt(2 * pi), "φ(z − k)"),
        (NormalMass(z, oo), "Φ(−z)"),
        (StudentMass(n - 1, -oo, z), "Tₙ₋₁(z)"),
        (GammaMass(alpha, b, oo), "Q(α, b)"),
        (BetaMass(alpha, beta, b, oo), "I_(1/(1 + b))(β, α)"),
        (gamma(alpha) * gamma(beta) / gamma(alpha + beta), "Beta(α, β)"),
        (gamma(n + 1) / gamma(x + 1) / gamma(n - x + 1), "C(n, x)"),
        (k**x / gamma(x + 1), "k^x/x!"),
        (log(k * n + 1) - 2 * log(b), "log((1 + k n)/b²)"),
        (z**2 / (2 * k * n + 2) - z**2 / 2, "−k n z²/[2 (1 + k n)]"),
        (z * sqrt(k) * sqrt(n) / sqrt(k * n + 1), "z √(k n/(1 + k n))"),
        (log(b) / 2, "(log b)/2"),
        (sqrt(2) / 2, "1/√2"),
        (Integral(exp(-xi) / k, (xi, 0, oo)), "∫₀^∞ e^(−ξ)/k dξ"),
    ],
)
def test_familiar_forms(formula, expected):
    text = plain_math(printed(formula).tex)
    assert text.replace("T_(n − 1)", "Tₙ₋₁") == expected


def random_formula(rng, depth):
    """A formula that is positive wherever its letters are."""
    if depth == 0:
        return rng.choice([n, k, b, x, alpha, beta, xi, z**2, Rational(rng.randint(1, 6), 2)])
    u, v = (random_formula(rng, rng.randrange(depth)) for _ in range(2))
    power = rng.choice([Rational(1, 2), Rational(-1, 2), -1, 2, alpha, -alpha, 1 - n, (n + k) / 2])
    forms = (
        lambda: u + v,
        lambda: u * v,
        lambda: u / v,
        lambda: u**power * v ** (rng.choice([1, -1]) * power),
        lambda: exp(-u / v) / sqrt(pi),
        lambda: exp(-sp.expand((z - u) ** 2) / (2 * v)) / sqrt(pi),
        lambda: (u - v) ** 2 + 1,
        lambda: (log(u) - 2 * log(v) - z) ** 2,
        lambda: gamma(u + 1) * gamma(v) / gamma(u + v + rng.randint(0, 1)),
        lambda: NormalMass(u - v, oo),
    )
    return rng.choice(forms)()


@pytest.mark.parametrize("seed", range(6))
def test_printing_keeps_the_value(seed):
    rng = random.Random(seed)
    for _ in range(12):
        formula = random_formula(rng, 3) - random_formula(rng, 2) * random_formula(rng, 1)
        at = {letter: Rational(rng.randint(8, 30), 17) for letter in LETTERS.values()}
        at[z] *= -1
        exact = formula.replace(NormalMass, lambda low, _: normal_cdf(-low)).evalf(20, at)
        for flat, room in ((True, 28), (False, 28), (False, 6)):
            tex = printed(formula, flat, room).tex
            assert abs(read(tex, LETTERS).evalf(20, at) - exact) <= 1e-15 * abs(exact), tex


def test_a_long_formula_breaks_between_its_terms():
    formula = sum(exp(-((z - j * k) ** 2) / (1 + j * n)) * b**j for j in range(1, 7))
    math = printed(formula, flat=False)
    lines = layout.lines(math, 25)
    assert len(lines) > 1
    assert all(line.width <= 25 for line in lines)
    assert all(line.tex.startswith(r"\quad {}  + ") for line in lines[1:])
    assert "".join(line.tex.removeprefix(r"\quad {} ") for line in lines) == math.tex


@pytest.mark.parametrize(
    ("names", "letters"),
    [
        (["lambda", "σ", "n_{1}", "p0", "xbar", "np"], r"λ σ n_{1} p_{0} \bar{x} \mathrm{np}"),
        (["prior_shape", "prior_rate", "rate0", "df1"], r"α β \mathrm{rate}_{0} ν_{1}"),
        (["alpha", "prior_shape"], r"α \mathrm{prior}_{\mathrm{shape}}"),
        (["a", "B", "sigma", "σ"], r"a \tilde{B} σ \tilde{σ}"),
        (["%", r"\input", "<b>", "é", "中"], r"x \mathrm{input} y v w"),
    ],
)
def test_each_name_gets_its_own_letter(names, letters):
    declared = [Symbol(name, real=True) for name in names]
    notation = Notation(declared, Symbol("level"), [])
    found = [notation.glyph(symbol).tex for symbol in declared]
    assert len(set(found)) == len(names)
    assert " ".join(found) == letters


def test_a_sign_never_leaves_the_base_of_a_power():
    text = plain_math(printed((k * x - k * x * b + b * k) ** alpha * (1 - k * x + k) ** -beta).tex)
    assert "(−" not in text
    assert "[−" not in text
