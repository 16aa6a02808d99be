"""One-way analysis of variance."""

from sympy import Eq, Rational, sqrt, symbols
from sympy.stats import GammaInverse, Normal

from symcep import Model, Sample

x, mu, mu0 = symbols("x mu mu0", real=True)
F, sigma, xi = symbols("F sigma xi", positive=True)
n, p = symbols("n p", positive=True, integer=True)

sample = Sample(Normal(x, mu, sigma), size=n, groups=p)
between = n * sample.sum_over_groups((sample.mean - sample.grand_mean) ** 2)

model = Model(
    "anova",
    data=Eq(F, (between / (p - 1)) / (sample.within_squares / (p * (n - 1)))),
    null=Eq(mu, mu0),
    alternative=[
        Normal(mu, mu0, sqrt(xi) * sigma),
        GammaInverse(xi, Rational(1, 2), Rational(1, 2)),
    ],
    nuisance=[mu0, sigma],
    example={n: 13, p: 3},
    title="One-way analysis of variance",
    question="Are the means of p normal samples of one size all equal?",
    citation="Berger, Boukai and Wang (1997), Statistical Science 12(3), Example 6",
)
