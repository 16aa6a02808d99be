"""The variance of a normal law."""

from sympy import Eq, symbols
from sympy.stats import ChiSquared, GammaInverse

from symcep import Model

Q, V, tau, df, prior_shape, prior_scale = symbols(
    "Q V tau df prior_shape prior_scale", positive=True
)

model = Model(
    "normal_variance",
    data=Eq(Q, tau * ChiSquared(V, df)),
    null=Eq(tau, 1),
    alternative=GammaInverse(tau, prior_shape, prior_scale),
    example={df: 19, prior_shape: 2, prior_scale: 2},
    title="The variance of a normal law",
    question="Does a normal variance differ from a given value?",
)
