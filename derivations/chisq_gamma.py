"""A chi-squared statistic, with a gamma prior on its noncentrality."""

from sympy import Eq, Symbol, symbols
from sympy.stats import Gamma

from symcep import Model, NoncentralChiSquared

x, df, prior_shape, prior_scale = symbols("x df prior_shape prior_scale", positive=True)
noncentrality = Symbol("lambda", nonnegative=True)

model = Model(
    "chisq_gamma",
    data=NoncentralChiSquared(x, df, noncentrality),
    null=Eq(noncentrality, 0),
    alternative=Gamma(noncentrality, prior_shape, prior_scale),
    defaults={prior_shape: df / 2 + 1},
    example={df: 4, prior_shape: 1.5, prior_scale: 5},
    title="A chi-squared statistic, with a gamma prior on its noncentrality",
    question="Is a chi-squared or F statistic central?",
    citation="Johnson, Pramanik and Shudde (2023), PNAS 120(8)",
)
