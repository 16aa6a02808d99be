"""A proportion, from the failures before the n-th success."""

from sympy import Eq, Rational, Symbol, symbols
from sympy.stats import Beta, NegativeBinomial

from symcep import Model

x = Symbol("x", nonnegative=True, integer=True)
n = Symbol("n", positive=True, integer=True)
p, p0, prior_a, prior_b = symbols("p p0 prior_a prior_b", positive=True)

model = Model(
    "negative_binomial",
    data=NegativeBinomial(x, n, p),
    null=Eq(p, p0),
    alternative=Beta(p, prior_a, prior_b),
    defaults={prior_a: 1, prior_b: 1},
    example={n: 10, p0: Rational(1, 2)},
    title="A proportion, from the failures before the n-th success",
    question="Does a probability of success differ from a given value?",
)
