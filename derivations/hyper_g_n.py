"""F-test with the hyper-g/n prior."""

from sympy import Eq, Interval, Symbol, oo, symbols
from sympy.stats import ContinuousRV, FDistribution

from symcep import Model

F, X, n, df1, df2, prior_a = symbols("F X n df1 df2 prior_a", positive=True)
g = Symbol("g", nonnegative=True)

model = Model(
    "hyper_g_n",
    data=Eq(F, (1 + g) * FDistribution(X, df1, df2)),
    null=Eq(g, 0),
    alternative=ContinuousRV(
        g, (prior_a - 2) / (2 * n) * (1 + g / n) ** (-prior_a / 2), Interval(0, oo)
    ),
    defaults={n: df1 + df2 + 1, prior_a: 3},
    example={df1: 3, df2: 36},
    title="F-test with the hyper-g/n prior",
    question="Do the predictors of a linear model have any effect?",
    citation="Liang, Paulo, Molina, Clyde and Berger (2008), JASA 103(481)",
)
