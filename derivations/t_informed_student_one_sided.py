"""One-sided t-test with an informed Student prior."""

from sympy import Eq, sqrt, symbols
from sympy.stats import ChiSquared, Normal, StudentT

from symcep import Model

t, d, Z, W, prior_location = symbols("t d Z W prior_location", real=True)
n, df, V, prior_scale, prior_df = symbols("n df V prior_scale prior_df", positive=True)

model = Model(
    "t_informed_student_one_sided",
    data=Eq(t, (Normal(Z, 0, 1) + sqrt(n) * d) / sqrt(ChiSquared(V, df) / df)),
    null=Eq(d, 0),
    alternative=[Eq(d, prior_location + prior_scale * W), StudentT(W, prior_df), d > 0],
    defaults={df: n - 1, prior_df: 3},
    example={n: 20, prior_location: 0.35, prior_scale: 0.102},
    title="One-sided t-test with an informed Student prior",
    question="Does a normal mean, or a difference of two, exceed a given value?",
    citation="Gronau, Ly and Wagenmakers (2020), The American Statistician 74(2)",
)
