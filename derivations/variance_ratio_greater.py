"""The ratio of two normal variances, against larger values."""

from sympy import Eq, Rational, symbols
from sympy.stats import BetaPrime, FDistribution

from symcep import Model

F, X, tau, df1, df2, prior_shape = symbols("F X tau df1 df2 prior_shape", positive=True)

model = Model(
    "variance_ratio_greater",
    data=Eq(F, tau * FDistribution(X, df1, df2)),
    null=Eq(tau, 1),
    alternative=[BetaPrime(tau, prior_shape, prior_shape), tau > 1],
    defaults={prior_shape: Rational(1, 2)},
    example={df1: 9, df2: 14},
    title="The ratio of two normal variances, against larger values",
    question="Does one normal variance exceed another?",
)
