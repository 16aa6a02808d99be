"""Two normal means."""

from sympy import Eq, Rational, Symbol, sqrt, symbols
from sympy.stats import Normal

from symcep import Model

z, d, d1 = symbols("z d d1", real=True)
n = Symbol("n", positive=True, integer=True)

model = Model(
    "normal_pair",
    data=Normal(z, sqrt(n) * d, 1),
    null=Eq(d, 0),
    alternative=Eq(d, d1),
    example={n: 20, d1: Rational(1, 2)},
    title="Two normal means",
    question="Which of two values does a normal mean have, with the variance known?",
)
