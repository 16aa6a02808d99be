"""Two binomial proportions."""

from sympy import Eq, symbols
from sympy.stats import Beta, Binomial

from symcep import Model

x1, x2 = symbols("x1 x2", nonnegative=True, integer=True)
n1, n2 = symbols("n1 n2", positive=True, integer=True)
p1, p2, prior_a, prior_b = symbols("p1 p2 prior_a prior_b", positive=True)

model = Model(
    "two_binomials",
    data=[Binomial(x1, n1, p1), Binomial(x2, n2, p2)],
    null=[Eq(p2, p1), Beta(p1, prior_a, prior_b)],
    alternative=[Beta(p1, prior_a, prior_b), Beta(p2, prior_a, prior_b)],
    defaults={prior_a: 1, prior_b: 1},
    example={n1: 17, n2: 20},
    title="Two binomial proportions",
    question="Do two probabilities of success differ?",
)
