"""The ratio of two normal variances."""

from sympy import Eq, Rational, symbols
from sympy.stats import BetaPrime, FDistribution

from symcep import Model

F, X, tau, df1, df2, prior_shape = symbols("F X tau df1 df2 prior_shape", positive=True)

model = Model(
    "variance_ratio",
    data=Eq(F, tau * FDistribution(X, df1, df2)),
    null=Eq(tau, 1),
    alternative=BetaPrime(tau, prior_shape, prior_shape),
    defaults={prior_shape: Rational(1, 2)},
    example={df1: 9, df2: 14},
    title="The ratio of two normal variances",
    question="Does one normal variance differ from another?",
)
