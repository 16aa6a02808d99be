"""An F statistic, with a gamma prior on its noncentrality."""

from sympy import Eq, Symbol, symbols
from sympy.stats import Gamma

from symcep import Model, NoncentralF

F, df1, df2, prior_shape, prior_scale = symbols("F df1 df2 prior_shape prior_scale", positive=True)
noncentrality = Symbol("lambda", nonnegative=True)

model = Model(
    "f_gamma",
    data=NoncentralF(F, df1, df2, noncentrality),
    null=Eq(noncentrality, 0),
    alternative=Gamma(noncentrality, prior_shape, prior_scale),
    defaults={prior_shape: df1 / 2 + 1},
    example={df1: 3, df2: 26, prior_shape: 1.5, prior_scale: 5},
    title="An F statistic, with a gamma prior on its noncentrality",
    question="Is a chi-squared or F statistic central?",
    citation="Johnson, Pramanik and Shudde (2023), PNAS 120(8)",
)
