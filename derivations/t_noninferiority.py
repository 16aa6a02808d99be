"""Non-inferiority t-test: the null is that the effect falls short by more than a margin."""

from sympy import Eq, sqrt, symbols
from sympy.stats import Cauchy, ChiSquared, Normal

from symcep import Model

t, d, Z = symbols("t d Z", real=True)
n, df, margin, scale, V = symbols("n df margin scale V", positive=True)

model = Model(
    "t_noninferiority",
    data=Eq(t, (Normal(Z, 0, 1) + sqrt(n) * d) / sqrt(ChiSquared(V, df) / df)),
    null=[Cauchy(d, 0, scale), d < -margin],
    alternative=[Cauchy(d, 0, scale), d > -margin],
    defaults={df: n - 1, scale: 1},
    example={n: 20, margin: 0.1},
    title="Non-inferiority t-test",
    question="Is a normal mean, or a difference of two, at most a margin below a given value?",
)
