"""Two-sided z-test with a non-local moment prior."""

from sympy import Eq, exp, pi, sqrt, symbols
from sympy.stats import ContinuousRV, Normal

from symcep import Model

z, d = symbols("z d", real=True)
n, scale = symbols("n scale", positive=True)

model = Model(
    "z_moment",
    data=Normal(z, sqrt(n) * d, 1),
    null=Eq(d, 0),
    alternative=ContinuousRV(d, d**2 * exp(-(d**2) / (2 * scale**2)) / (sqrt(2 * pi) * scale**3)),
    defaults={scale: 1},
    example={n: 20},
    title="Two-sided z-test with a non-local moment prior",
    question="Does a normal mean differ from a given value, with the variance known?",
)
