"""F-test with the hyper-g prior."""

from sympy import Eq, Interval, Symbol, oo, symbols
from sympy.stats import ContinuousRV, FDistribution

from symcep import Model

F, X, df1, df2, prior_a = symbols("F X df1 df2 prior_a", positive=True)
g = Symbol("g", nonnegative=True)

model = Model(
    "hyper_g",
    data=Eq(F, (1 + g) * FDistribution(X, df1, df2)),
    null=Eq(g, 0),
    alternative=ContinuousRV(g, (prior_a - 2) / 2 * (1 + g) ** (-prior_a / 2), Interval(0, oo)),
    example={df1: 3, df2: 26, prior_a: 3},
    title="F-test with the hyper-g prior",
    question="Do the predictors of a linear model have any effect?",
)
