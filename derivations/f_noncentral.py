"""The test of `f_test`, with the noncentrality as its tested parameter."""

from sympy import Eq, Rational, Symbol, sqrt, symbols
from sympy.stats import ChiNoncentral, ChiSquared, Gamma, GammaInverse

from symcep import Model

F, U, V, n, df1, df2, scale, xi = symbols("F U V n df1 df2 scale xi", positive=True)
lam = Symbol("lambda", nonnegative=True)

model = Model(
    "f_noncentral",
    data=Eq(F, (ChiNoncentral(U, df1, sqrt(lam)) ** 2 / df1) / (ChiSquared(V, df2) / df2)),
    null=Eq(lam, 0),
    alternative=[Gamma(lam, df1 / 2, 2 * n * xi), GammaInverse(xi, Rational(1, 2), scale**2 / 2)],
    defaults={scale: 1},
    example={n: 10, df1: 2, df2: 27},
    title="F-test with a Zellner-Siow prior, by its noncentrality",
    question="How large are the effects of the groups or the predictors of a linear model?",
    citation="Berger, Boukai and Wang (1997), Statistical Science 12(3), Examples 5 and 6",
)
