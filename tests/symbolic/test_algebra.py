"""Seeded properties of the small algebra under the rules."""

import random

import pytest
from sympy import Mul, Rational, S, exp, expand, factor, oo, symbols

from symcep.symbolic.algebra import factored
from symcep.symbolic.facts import Facts
from symcep.symbolic.record import Variable

SYMBOLS = symbols("a b c d", real=True)


def random_polynomial(rng, terms):
    picks = (rng.sample(SYMBOLS, rng.randint(0, 2)) for _ in range(terms))
    return sum(Rational(rng.randint(-4, 4), rng.choice([1, 1, 2])) * Mul(*pick) for pick in picks)


@pytest.mark.parametrize("seed", range(40))
def test_factors_are_those_of_sympy(seed):
    rng = random.Random(seed)
    product = expand(
        random_polynomial(rng, 3) ** (1 + seed % 2) * random_polynomial(rng, 3 - seed % 2)
    )
    assert expand(factored(product)) == product
    assert set(Mul.make_args(factored(product))) - {-1} >= {
        part for part in Mul.make_args(factor(product)) if not part.is_number
    }


@pytest.mark.parametrize("name", "abcdefgh")
def test_a_difference_has_one_orientation(name):
    p, p0 = symbols(f"{name} {name}0", real=True)
    assert factored(p - p0) == p - p0
    assert factored(p0 - p).args == (-1, p - p0)


def test_a_steep_exponential_is_not_taken_for_a_polynomial():
    steep = exp(10_000 * SYMBOLS[0]) + exp(20_000 * SYMBOLS[0])
    assert expand(factored(steep)) == steep


def test_a_proved_sign_holds_at_random_points():
    a, b, c, d = SYMBOLS
    ranges = (Variable(a, S.Zero, oo), Variable(b, S.Zero, S.One), Variable(c, b, 1 + a))
    facts = Facts().with_variables(*ranges, Variable(d, -oo, -c))
    rng, proved = random.Random(1), 0
    for _ in range(150):
        formula = S(random_polynomial(rng, rng.randint(2, 3)))
        sign = facts.sign(formula)
        proved += sign is not None
        for _ in range(20 if sign is not None else 0):
            at = {a: 10 ** rng.uniform(-2, 2), b: rng.random()}
            at[c] = rng.uniform(at[b], 1 + at[a])
            at[d] = -at[c] - 10 ** rng.uniform(-2, 2)
            value = formula.xreplace(at)
            assert value == 0 if sign == 0 else sign * value > 0
    assert proved > 40
