"""Two Poisson rates, given the total count."""

from sympy import Eq, Symbol, symbols
from sympy.stats import Beta, Binomial

from symcep import Model

x = Symbol("x", nonnegative=True, integer=True)
total = Symbol("total", positive=True, integer=True)
p, exposure1, exposure2, prior_a, prior_b = symbols(
    "p exposure1 exposure2 prior_a prior_b", positive=True
)

model = Model(
    "two_poisson_rates",
    data=Binomial(x, total, p),
    null=Eq(p, exposure1 / (exposure1 + exposure2)),
    alternative=Beta(p, prior_a, prior_b),
    defaults={prior_a: 1, prior_b: 1},
    example={total: 24, exposure1: 1, exposure2: 2},
    title="Two Poisson rates, given the total count",
    question="Do two rates of events differ?",
)
