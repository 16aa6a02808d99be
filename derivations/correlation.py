"""Pearson's correlation."""

from sympy import Eq, Interval, Rational, Symbol, gamma, hyper, pi, sqrt, symbols
from sympy.stats import Beta, ContinuousRV

from symcep import Model

r, rho, W = symbols("r rho W", real=True)
kappa = Symbol("kappa", positive=True)
n = Symbol("n", positive=True, integer=True)
half = Rational(1, 2)

# Hotelling's form of the law of the correlation of n normal pairs.
constant = (n - 2) * gamma(n - 1) / (sqrt(2 * pi) * gamma(n - half))
powers = (1 - rho**2) ** ((n - 1) / 2) * (1 - r**2) ** (n / 2 - 2) * (1 - rho * r) ** (3 * half - n)
correction = hyper([half, half], [n - half], (1 + rho * r) / 2)

model = Model(
    "correlation",
    data=ContinuousRV(r, constant * powers * correction, Interval(-1, 1)),
    null=Eq(rho, 0),
    alternative=[Eq(rho, 2 * W - 1), Beta(W, 1 / kappa, 1 / kappa)],
    defaults={kappa: 1},
    example={n: 30},
    title="Pearson's correlation",
    question="Are two normal variables correlated?",
    citation="Ly, Verhagen and Wagenmakers (2016), Journal of Mathematical Psychology 72",
)
