"""A Poisson rate, against larger values."""

from sympy import Eq, Symbol, symbols
from sympy.stats import Gamma, Poisson

from symcep import Model

x = Symbol("x", nonnegative=True, integer=True)
rate, rate0, exposure, prior_shape, prior_rate = symbols(
    "rate rate0 exposure prior_shape prior_rate", positive=True
)

model = Model(
    "poisson_rate_greater",
    data=Poisson(x, exposure * rate),
    null=Eq(rate, rate0),
    alternative=[Gamma(rate, prior_shape, 1 / prior_rate), rate > rate0],
    example={exposure: 10, rate0: 1, prior_shape: 2, prior_rate: 2},
    title="A Poisson rate, against larger values",
    question="Does a rate of events exceed a given value?",
)
