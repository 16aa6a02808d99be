"""F-test with the robust prior."""

from sympy import Eq, Interval, Rational, Symbol, oo, sqrt, symbols
from sympy.stats import ContinuousRV, FDistribution

from symcep import Model

F, X, n, df1, df2 = symbols("F X n df1 df2", positive=True)
g = Symbol("g", nonnegative=True)
least = (n + 1) / (df1 + 1)

model = Model(
    "robust_prior",
    data=Eq(F, (1 + g) * FDistribution(X, df1, df2)),
    null=Eq(g, 0),
    alternative=ContinuousRV(
        g, sqrt(least) / 2 * (1 + g) ** Rational(-3, 2), Interval(least - 1, oo)
    ),
    where=[n > df1],
    defaults={n: df1 + df2 + 1},
    example={df1: 3, df2: 36},
    title="F-test with the robust prior",
    question="Do the predictors of a linear model have any effect?",
    citation="Bayarri, Berger, Forte and García-Donato (2012), The Annals of Statistics 40(3)",
)
