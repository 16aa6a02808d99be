"""One-sided z-test."""

from sympy import Eq, Symbol, sqrt, symbols
from sympy.stats import Normal

from symcep import Model

z, d = symbols("z d", real=True)
n = Symbol("n", positive=True, integer=True)
k = Symbol("k", positive=True)

model = Model(
    "z_one_sided",
    data=Normal(z, sqrt(n) * d, 1),
    null=Eq(d, 0),
    alternative=[Normal(d, 0, sqrt(k)), d > 0],
    defaults={k: 2},
    example={n: 20},
    title="One-sided z-test",
    question="Is a normal mean above a given value, with the variance known?",
    citation="Berger, Boukai and Wang (1997), Statistical Science 12(3), Example 4",
)
