"""Counts in k cells, against given probabilities."""

from sympy import Eq, Rational, Symbol, symbols

from symcep import Dirichlet, Model, Multinomial

x = Symbol("x", nonnegative=True, integer=True)
n, k = symbols("n k", positive=True, integer=True)
p, p0, prior_a = symbols("p p0 prior_a", positive=True)

model = Model(
    "multinomial",
    data=Multinomial(x, n, p),
    null=Eq(p, p0),
    alternative=Dirichlet(p, prior_a),
    shapes={x: k, p: k, p0: k, prior_a: k},
    defaults={prior_a: 1},
    example={n: 30, p0: [Rational(1, 3)] * 3},
    title="Goodness of fit of counts",
    question="Do the probabilities of several categories differ from given values?",
)
