"""A Poisson rate."""

from sympy import Eq, Symbol, symbols
from sympy.stats import Gamma, Poisson

from symcep import Model

x = Symbol("x", nonnegative=True, integer=True)
rate, rate0, exposure, prior_shape, prior_rate = symbols(
    "rate rate0 exposure prior_shape prior_rate", positive=True
)

model = Model(
    "poisson_rate",
    data=Poisson(x, exposure * rate),
    null=Eq(rate, rate0),
    alternative=Gamma(rate, prior_shape, 1 / prior_rate),
    example={exposure: 10, rate0: 1, prior_shape: 2, prior_rate: 2},
    title="A Poisson rate",
    question="Does a rate of events differ from a given value?",
)
