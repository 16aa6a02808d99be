"""Two-sided z-test with a Cauchy prior."""

from sympy import Eq, sqrt, symbols
from sympy.stats import Cauchy, Normal

from symcep import Model

z, d = symbols("z d", real=True)
n, scale = symbols("n scale", positive=True)

model = Model(
    "z_cauchy",
    data=Normal(z, sqrt(n) * d, 1),
    null=Eq(d, 0),
    alternative=Cauchy(d, 0, scale),
    defaults={scale: 1},
    example={n: 20},
    title="Two-sided z-test with a Cauchy prior",
    question="Does a normal mean differ from a given value, with the variance known?",
)
