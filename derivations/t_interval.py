"""Equivalence t-test: the null is an interval of small effects."""

from sympy import Abs, Eq, sqrt, symbols
from sympy.stats import Cauchy, ChiSquared, Normal

from symcep import Model

t, d, Z = symbols("t d Z", real=True)
n, df, margin, scale, V = symbols("n df margin scale V", positive=True)

model = Model(
    "t_interval",
    data=Eq(t, (Normal(Z, 0, 1) + sqrt(n) * d) / sqrt(ChiSquared(V, df) / df)),
    null=[Cauchy(d, 0, scale), Abs(d) < margin],
    alternative=[Cauchy(d, 0, scale), Abs(d) > margin],
    defaults={df: n - 1, scale: 1},
    example={n: 20, margin: 0.1},
    title="Equivalence t-test",
    question="Is a normal mean, or a difference of two, within a margin of a given value?",
    citation="Morey and Rouder (2011), Psychological Methods 16(4)",
)
