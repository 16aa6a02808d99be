"""The mean and the variance of a normal sample together."""

from sympy import Eq, Symbol, sqrt, symbols
from sympy.stats import Gamma, GammaInverse, Normal

from symcep import Model

z, d = symbols("z d", real=True)
n = Symbol("n", positive=True, integer=True)
Q, tau, k, prior_shape, prior_scale = symbols("Q tau k prior_shape prior_scale", positive=True)

# In the null's units: d is the mean, tau the variance, and Q the sum of squares about the mean.
model = Model(
    "normal_mean_variance",
    data=[Normal(z, sqrt(n) * d, sqrt(tau)), Gamma(Q, (n - 1) / 2, 2 * tau)],
    null=[Eq(d, 0), Eq(tau, 1)],
    alternative=[Normal(d, 0, sqrt(k * tau)), GammaInverse(tau, prior_shape, prior_scale)],
    example={n: 20, k: 1, prior_shape: 2, prior_scale: 2},
    title="A normal mean and variance",
    question="Do the mean and the variance of a normal sample differ from given values?",
)
