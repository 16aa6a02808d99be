"""One-sided t-test."""

from sympy import Eq, sqrt, symbols
from sympy.stats import Cauchy, ChiSquared, Normal

from symcep import Model

t, d, Z = symbols("t d Z", real=True)
n, df, scale, V = symbols("n df scale V", positive=True)

model = Model(
    "t_one_sided",
    data=Eq(t, (Normal(Z, 0, 1) + sqrt(n) * d) / sqrt(ChiSquared(V, df) / df)),
    null=Eq(d, 0),
    alternative=[Cauchy(d, 0, scale), d > 0],
    defaults={df: n - 1, scale: 1},
    example={n: 20},
    title="One-sided t-test",
    question="Is a normal mean, or a difference of two, above a given value?",
)
