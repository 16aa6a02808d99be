"""A Poisson signal over a known background."""

from sympy import Eq, Interval, Symbol, oo
from sympy.stats import ContinuousRV, Poisson

from symcep import Model

x = Symbol("x", nonnegative=True, integer=True)
s = Symbol("s", nonnegative=True)
background = Symbol("background", positive=True)

model = Model(
    "poisson_signal",
    data=Poisson(x, s + background),
    null=Eq(s, 0),
    alternative=ContinuousRV(s, background / (s + background) ** 2, Interval(0, oo)),
    example={background: 1.2},
    title="A Poisson signal over a known background",
    question="Does a rate of events exceed a given value?",
    citation="Berger (2008), PHYSTAT-LHC",
)
