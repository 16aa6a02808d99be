"""The replication t-test."""

from sympy import Eq, sqrt, symbols

from symcep import Model, NoncentralT, Posterior

t, d, t0 = symbols("t d t0", real=True)
n, df, n0, df0 = symbols("n df n0 df0", positive=True)

# t0, n0 and df0 are those of the original study.
model = Model(
    "t_replication",
    data=NoncentralT(t, df, sqrt(n) * d),
    null=Eq(d, 0),
    alternative=Posterior(d, NoncentralT(t0, df0, sqrt(n0) * d)),
    defaults={df: n - 1, df0: n0 - 1},
    example={n: 40, t0: 2.5, n0: 20},
    title="The replication t-test",
    question="Does a replication find the effect of the original study, or none?",
    citation="Verhagen and Wagenmakers (2014), Journal of Experimental Psychology: General 143(4)",
)
