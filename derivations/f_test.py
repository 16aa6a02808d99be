"""F-test with a Zellner-Siow prior."""

from sympy import Eq, Rational, Symbol, symbols
from sympy.stats import FDistribution, GammaInverse

from symcep import Model

F, X, n, df1, df2, scale = symbols("F X n df1 df2 scale", positive=True)
xi = Symbol("xi", nonnegative=True)

model = Model(
    "f_test",
    data=Eq(F, (1 + n * xi) * FDistribution(X, df1, df2)),
    null=Eq(xi, 0),
    alternative=GammaInverse(xi, Rational(1, 2), scale**2 / 2),
    defaults={scale: 1},
    example={n: 10, df1: 2, df2: 27},
    title="F-test with a Zellner-Siow prior",
    question="Do the groups or the predictors of a linear model have any effect?",
    citation="Berger, Boukai and Wang (1997), Statistical Science 12(3), Examples 5 and 6",
)
