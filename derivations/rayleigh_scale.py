"""The scale of a Rayleigh law."""

from sympy import Eq, Symbol, sqrt, symbols
from sympy.stats import GammaInverse, Rayleigh

from symcep import Model, Sample

x, variance, variance0, prior_shape, prior_scale = symbols(
    "x variance variance0 prior_shape prior_scale", positive=True
)
n = Symbol("n", positive=True, integer=True)

model = Model(
    "rayleigh_scale",
    data=Sample(Rayleigh(x, sqrt(variance)), size=n),
    null=Eq(variance, variance0),
    alternative=GammaInverse(variance, prior_shape, prior_scale),
    example={n: 10, variance0: 1, prior_shape: 2, prior_scale: 2},
    title="The scale of a Rayleigh law",
    question="Does the scale of Rayleigh amplitudes differ from a given value?",
)
