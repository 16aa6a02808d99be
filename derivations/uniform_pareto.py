"""The upper end of a uniform law."""

from sympy import Eq, Rational, Symbol, symbols
from sympy.stats import Pareto, Uniform

from symcep import Model, Sample

x, theta, theta0, prior_minimum, prior_shape = symbols(
    "x theta theta0 prior_minimum prior_shape", positive=True
)
n = Symbol("n", positive=True, integer=True)

model = Model(
    "uniform_pareto",
    data=Sample(Uniform(x, 0, theta), size=n),
    null=Eq(theta, theta0),
    alternative=Pareto(theta, prior_minimum, prior_shape),
    where=[prior_minimum < theta0],
    example={n: 5, theta0: 1, prior_minimum: Rational(1, 2), prior_shape: 1},
    title="The upper end of a uniform law",
    question="Does the upper end of a uniform law differ from a given value?",
)
