"""Two-sided z-test."""

from sympy import Eq, Symbol, sqrt, symbols
from sympy.stats import Normal

from symcep import Model

z, d, delta = symbols("z d delta", real=True)
n = Symbol("n", positive=True, integer=True)
k = Symbol("k", positive=True)

model = Model(
    "z_two_sided",
    data=Normal(z, sqrt(n) * d, 1),
    null=Eq(d, 0),
    alternative=Normal(d, -sqrt(k) * delta, sqrt(k)),
    defaults={k: 2, delta: 0},
    example={n: 20},
    title="Two-sided z-test",
    question="Does a normal mean differ from a given value, with the variance known?",
    citation="Berger, Boukai and Wang (1997), Statistical Science 12(3), Examples 1 and 3",
)
