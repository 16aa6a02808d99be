"""Two normal priors for a normal mean."""

from sympy import Rational, Symbol, sqrt, symbols
from sympy.stats import Normal

from symcep import Model

z, theta = symbols("z theta", real=True)
n = Symbol("n", positive=True, integer=True)
g0, g1 = symbols("g0 g1", positive=True)

model = Model(
    "two_normal_priors",
    data=Normal(z, sqrt(n) * theta, 1),
    null=Normal(theta, 0, sqrt(g0)),
    alternative=Normal(theta, 0, sqrt(g1)),
    example={n: 30, g0: Rational(1, 50), g1: 1},
    title="Two normal priors for a normal mean",
    question="Which of two normal priors did a normal mean come from?",
)
