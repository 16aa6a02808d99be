"""A 2 by 2 table, given its margins, against larger values."""

from sympy import Eq, Range, Sum, Symbol, binomial, exp, symbols
from sympy.stats import DiscreteRV, Normal

from symcep import Model

x, j = symbols("x j", nonnegative=True, integer=True)
n1, n2, m = symbols("n1 n2 m", positive=True, integer=True)
theta = Symbol("theta", real=True)
prior_sd = Symbol("prior_sd", positive=True)

# theta is the log odds ratio, and x the top-left count.
ways = binomial(n1, x) * binomial(n2, m - x) * exp(theta * x)
all_ways = Sum(ways.subs(x, j), (j, 0, m))

model = Model(
    "two_by_two_greater",
    data=DiscreteRV(x, ways / all_ways, Range(0, m + 1)),
    null=Eq(theta, 0),
    alternative=[Normal(theta, 0, prior_sd), theta > 0],
    where=[m < n1 + n2],
    defaults={prior_sd: 1},
    example={n1: 17, n2: 20, m: 18},
    title="A 2 by 2 table, given its margins, against larger values",
    question="Does the odds ratio of a 2 by 2 table exceed 1?",
)
