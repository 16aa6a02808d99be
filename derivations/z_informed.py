"""Two-sided z-test with an informed normal prior."""

from sympy import Eq, sqrt, symbols
from sympy.stats import Normal

from symcep import Model

z, d, prior_mean = symbols("z d prior_mean", real=True)
n, prior_sd = symbols("n prior_sd", positive=True)

model = Model(
    "z_informed",
    data=Normal(z, sqrt(n) * d, 1),
    null=Eq(d, 0),
    alternative=Normal(d, prior_mean, prior_sd),
    example={n: 20, prior_mean: 0.5, prior_sd: 0.3},
    title="Two-sided z-test with an informed normal prior",
    question="Does a normal mean differ from a given value, with the variance known?",
)
