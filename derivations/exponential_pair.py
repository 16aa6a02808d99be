"""Two exponential laws."""

from sympy import Eq, Rational, symbols
from sympy.stats import Exponential

from symcep import Model

x, rate = symbols("x rate", positive=True)

model = Model(
    "exponential_pair",
    data=Exponential(x, rate),
    null=Eq(rate, 1),
    alternative=Eq(rate, Rational(1, 2)),
    title="Two exponential laws",
    question="Is an exponential rate 1 or 1/2?",
    citation="Berger, Boukai and Wang (1997), Statistical Science 12(3), Example 2",
)
