"""The rate of an exponential law."""

from sympy import Eq, Symbol, symbols
from sympy.stats import Exponential, Gamma

from symcep import Model, Sample

x, rate, rate0, prior_shape, prior_rate = symbols(
    "x rate rate0 prior_shape prior_rate", positive=True
)
n = Symbol("n", positive=True, integer=True)

model = Model(
    "exponential_rate",
    data=Sample(Exponential(x, rate), size=n),
    null=Eq(rate, rate0),
    alternative=Gamma(rate, prior_shape, 1 / prior_rate),
    example={n: 10, rate0: 1, prior_shape: 2, prior_rate: 2},
    title="The rate of an exponential law",
    question="Does the rate of exponential waiting times differ from a given value?",
)
