"""Several normal means against zero."""

from sympy import Eq, Rational, sqrt, symbols
from sympy.stats import GammaInverse, Normal

from symcep import Model, Sample

x, mu = symbols("x mu", real=True)
y, sigma, xi = symbols("y sigma xi", positive=True)
n, p = symbols("n p", positive=True, integer=True)

sample = Sample(Normal(x, mu, sigma), size=n, groups=p)

model = Model(
    "multisample",
    data=Eq(y, n * (n - 1) * sample.sum_over_groups(sample.mean**2) / sample.within_squares),
    null=Eq(mu, 0),
    alternative=[Normal(mu, 0, sqrt(xi) * sigma), GammaInverse(xi, Rational(1, 2), Rational(1, 2))],
    nuisance=[sigma],
    defaults={p: 1},
    example={n: 15},
    title="Several normal means against zero",
    question="Are the means of p normal samples all zero, with the variance unknown?",
    citation="Berger, Boukai and Wang (1997), Statistical Science 12(3), Example 5",
)
