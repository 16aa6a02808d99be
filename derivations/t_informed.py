"""Two-sided t-test with an informed normal prior."""

from sympy import Eq, sqrt, symbols
from sympy.stats import ChiSquared, Normal

from symcep import Model

t, d, Z, prior_mean = symbols("t d Z prior_mean", real=True)
n, df, V, prior_sd = symbols("n df V prior_sd", positive=True)

model = Model(
    "t_informed",
    data=Eq(t, (Normal(Z, 0, 1) + sqrt(n) * d) / sqrt(ChiSquared(V, df) / df)),
    null=Eq(d, 0),
    alternative=Normal(d, prior_mean, prior_sd),
    defaults={df: n - 1},
    example={n: 20, prior_mean: 0.5, prior_sd: 0.3},
    title="Two-sided t-test with an informed normal prior",
    question="Does a normal mean, or a difference of two, differ from a given value?",
)
