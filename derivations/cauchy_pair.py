"""Two Cauchy locations."""

from sympy import Eq, symbols
from sympy.stats import Cauchy

from symcep import Model

x, theta, location0, location1 = symbols("x theta location0 location1", real=True)

model = Model(
    "cauchy_pair",
    data=Cauchy(x, theta, 1),
    null=Eq(theta, location0),
    alternative=Eq(theta, location1),
    defaults={location0: 0},
    example={location1: 2},
    title="Two Cauchy locations",
    question="Which of two locations does a Cauchy law have?",
)
