"""F-test with Zellner's g-prior."""

from sympy import Eq, Symbol, symbols
from sympy.stats import FDistribution

from symcep import Model

F, X, df1, df2, g = symbols("F X df1 df2 g", positive=True)
xi = Symbol("xi", nonnegative=True)

model = Model(
    "zellner_g",
    data=Eq(F, (1 + xi) * FDistribution(X, df1, df2)),
    null=Eq(xi, 0),
    alternative=Eq(xi, g),
    example={df1: 3, df2: 26, g: 30},
    title="F-test with Zellner's g-prior",
    question="Do the predictors of a linear model have any effect?",
)
