"""Models that are not in the catalogue, and numbers from formulas."""

from functools import cache

import sympy as sp
from sympy import Eq, Rational, sqrt, stats

import symcep
from symcep import Mixture, Model
from symcep.derivation import Derivation
from symcep.symbolic.engine import derive_record

x, theta, m = sp.symbols("x theta m", real=True)
y, rate, s, v = sp.symbols("y rate s v", positive=True)
j = sp.Symbol("j", integer=True, nonnegative=True)
HALF = Rational(1, 2)

# The law of the data, H0 and H1.
UNSEEN = {
    "off_centre": (stats.Normal(x, theta, s), Eq(theta, m), stats.Normal(theta, m, v)),
    "two_normals": (
        stats.Normal(x, theta, 1),
        stats.Normal(theta, 0, sqrt(v)),
        stats.Normal(theta, m, 1),
    ),
    "gamma_pair": (stats.Gamma(y, s, rate), Eq(rate, 1), Eq(rate, v)),
    "inverse_gamma_pair": (stats.GammaInverse(y, s, rate), Eq(rate, 1), Eq(rate, 3)),
    "student_scale": (Eq(x, rate * stats.StudentT(theta, s)), Eq(rate, 1), Eq(rate, 3)),
    "log_normal": (stats.LogNormal(y, theta, 1), Eq(theta, 0), stats.Normal(theta, 0, v)),
    "log_normal_pair": (stats.LogNormal(y, theta, s), Eq(theta, 0), Eq(theta, m)),
    "logistic_pair": (stats.Logistic(x, theta, 1), Eq(theta, 0), Eq(theta, m)),
    "beta_pair": (stats.Beta(y, rate, 4 - rate), Eq(rate, 1), Eq(rate, 3)),
    "laplace_pair": (stats.Laplace(x, theta, 1), Eq(theta, 0), Eq(theta, s)),
    "direction": (
        stats.Normal(x, theta, 1),
        [stats.Cauchy(theta, 0, v), theta < 0],
        [stats.Cauchy(theta, 0, v), theta > 0],
    ),
    "two_peaks": (
        stats.Normal(x, theta, 1),
        Mixture((HALF, Eq(theta, -3)), (HALF, Eq(theta, 3))),
        stats.Normal(theta, 1, 4),
    ),
    "two_peaks_of_counts": (
        stats.Poisson(j, rate),
        Mixture((HALF, Eq(rate, 2)), (HALF, Eq(rate, 20))),
        stats.Gamma(rate, 2, 6),
    ),
}


@cache
def derived(name):
    """A derivation whose self-check waits until its steps are wanted."""
    if name not in UNSEEN:
        return symcep.derive(name)
    data, null, alternative = UNSEEN[name]
    return Derivation(derive_record(Model(name, data=data, null=null, alternative=alternative)))


def number(formula, design, at=None, digits=30):
    """`at` is the value of the one symbol that is not in the design."""
    values = {s: Rational(design.get(s.name, at)) for s in formula.free_symbols}
    return formula.subs(values).evalf(digits)


def agree(found, expected, digits):
    expected = sp.Float(expected, 50)
    return found == expected or abs(found - expected) <= 10.0**-digits * abs(expected)
