"""Several normal means against zero, with a Pareto hyperprior."""

from sympy import Eq, Interval, Rational, oo, sqrt, symbols
from sympy.stats import ContinuousRV, Normal

from symcep import Model, Sample

x, mu = symbols("x mu", real=True)
y, sigma, xi = symbols("y sigma xi", positive=True)
n, p = symbols("n p", positive=True, integer=True)

sample = Sample(Normal(x, mu, sigma), size=n, groups=p)
hyperprior = ContinuousRV(xi, (1 + xi) ** Rational(-3, 2) / 2, Interval(0, oo))

model = Model(
    "multisample_pareto",
    data=Eq(y, n * (n - 1) * sample.sum_over_groups(sample.mean**2) / sample.within_squares),
    null=Eq(mu, 0),
    alternative=[Normal(mu, 0, sqrt(xi) * sigma), hyperprior],
    nuisance=[sigma],
    defaults={p: 1},
    example={n: 15},
    title="Several normal means against zero, with a Pareto hyperprior",
    question="Are the means of p normal samples all zero, with the variance unknown?",
    citation="Berger, Boukai and Wang (1997), Statistical Science 12(3), Example 5",
)
