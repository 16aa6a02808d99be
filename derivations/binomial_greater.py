"""A binomial proportion, against larger values."""

from sympy import Eq, Rational, Symbol, symbols
from sympy.stats import Beta, Binomial

from symcep import Model

x = Symbol("x", nonnegative=True, integer=True)
n = Symbol("n", positive=True, integer=True)
p, p0, prior_a, prior_b = symbols("p p0 prior_a prior_b", positive=True)

model = Model(
    "binomial_greater",
    data=Binomial(x, n, p),
    null=Eq(p, p0),
    alternative=[Beta(p, prior_a, prior_b), p > p0],
    defaults={prior_a: 1, prior_b: 1},
    example={n: 20, p0: Rational(1, 2)},
    title="A binomial proportion, against larger values",
    question="Does a probability of success exceed a given value?",
)
