"""Vector models that are not in the catalogue, each with its Bayes factor by SciPy's quadrature."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import integrate, stats
from sympy import Eq, Interval, Rational, sqrt, symbols
from sympy.stats import (
    Bernoulli,
    Beta,
    Binomial,
    ChiSquared,
    ContinuousRV,
    Exponential,
    Gamma,
    GammaInverse,
    Kumaraswamy,
    Normal,
    Pareto,
    Poisson,
    Uniform,
)

from symcep import Derivation, Dirichlet, Model, Multinomial, Sample
from symcep.symbolic.engine import derive_record

x, x1, x2, x3 = symbols("x x1 x2 x3", nonnegative=True, integer=True)
n, k = symbols("n k", positive=True, integer=True)
p, q, p1, p2, p3, rate1, rate2, t, v, w = symbols("p q p1 p2 p3 rate1 rate2 t v w", positive=True)
y, mu, nu = symbols("y mu nu", real=True)
HALF = Rational(1, 2)
binomial, poisson, normal = stats.binom.pmf, stats.poisson.pmf, stats.norm.pdf


class Case(NamedTuple):
    declaration: dict
    at: list
    b01: object


def mean(function, law=stats.uniform):
    """The mean of a function under a frozen law."""
    weighted = lambda x: function(x) * law.pdf(x)  # noqa: E731
    return integrate.quad(weighted, *law.support(), epsabs=0, epsrel=1e-10)[0]


def tied(first, second, law=stats.uniform):
    """B for one parameter in two likelihoods, against two parameters."""
    return mean(lambda x: first(x) * second(x), law) / mean(first, law) / mean(second, law)


def case(at, b01, **declaration):
    return Case(declaration, at, b01)


_RATES = {
    "null": [Eq(rate1, rate2), Gamma(rate1, 2, HALF)],
    "alternative": [Gamma(rate1, 2, HALF), Gamma(rate2, 2, HALF)],
}
_RATE = stats.gamma(2, scale=0.5)
_CHANCES = {"null": [Eq(p - q, 0), Beta(p, 1, 1)], "alternative": [Beta(p, 1, 1), Beta(q, 1, 1)]}

CASES = {
    "two_rates": case(
        [3, 1],
        lambda: tied(lambda r: poisson(3, r), lambda r: poisson(1, 2 * r), _RATE),
        data=[Poisson(x1, rate1), Poisson(x2, 2 * rate2)],
        **_RATES,
    ),
    "larger_rate": case(
        [3, 1],
        lambda: (
            tied(lambda r: poisson(3, r), lambda r: poisson(1, r), _RATE)
            / (2 * mean(stats.gamma(3, scale=1 / 3).cdf, stats.gamma(5, scale=1 / 3)))
        ),
        data=[Poisson(x1, rate1), Poisson(x2, rate2)],
        null=_RATES["null"],
        alternative=[*_RATES["alternative"], rate1 > rate2],
    ),
    "count_and_total": case(
        [3, 5.0],
        lambda: tied(lambda r: poisson(3, r), lambda r: stats.gamma.pdf(5, 4, 0, 1 / r), _RATE),
        data=[Poisson(x, rate1), Sample(Exponential(t, rate2), 4)],
        **_RATES,
    ),
    "two_stages": case(
        [9, 2],
        lambda: tied(lambda p: binomial(9, 12, p), lambda p: binomial(2, 9, p)),
        data=[Binomial(x1, n, p), Binomial(x2, x1, q)],
        example={n: 12},
        **_CHANCES,
    ),
    "two_samples": case(
        [2, 7],
        lambda: tied(lambda p: binomial(2, 8, p), lambda p: binomial(7, 8, p)),
        data=[Sample(Bernoulli(x1, p), n), Sample(Bernoulli(x2, q), n)],
        example={n: 8},
        **_CHANCES,
    ),
    "k_binomials": case(
        [2, 5, 7],
        lambda: 990 * mean(lambda p: binomial([2, 5, 7], [8, 9, 10], p).prod()),
        data=Binomial(x, n, p),
        null=[Eq(p, q), Beta(q, 1, 1)],
        alternative=Beta(p, 1, 1),
        shapes={x: k, n: k, p: k},
        example={n: [8, 9, 10]},
    ),
    "hardy_weinberg": case(
        [8, 4, 8],
        lambda: (
            231 * mean(lambda q: stats.multinomial.pmf([8, 4, 8], 20, binomial([2, 1, 0], 2, q)))
        ),
        data=Multinomial([x1, x2, x3], n, [p1, p2, p3]),
        null=[Eq(p1, q**2), Eq(p2, 2 * q * (1 - q)), Eq(p3, (1 - q) ** 2), Beta(q, 1, 1)],
        alternative=Dirichlet([p1, p2, p3], 1),
        example={n: 20},
    ),
    "own_densities": case(
        [2, 7],
        lambda: (
            mean(lambda p: binomial([2, 7], 8, p).prod() * 2 * p)
            / mean(lambda p: binomial(2, 8, p) * 2 * p)
            / mean(lambda p: binomial(7, 8, p) * 3 * (1 - p) ** 2)
        ),
        data=[Binomial(x1, 8, p), Binomial(x2, 8, q)],
        null=[Eq(q, p), ContinuousRV(p, 2 * p, Interval(0, 1))],
        alternative=[ContinuousRV(p, 2 * p, Interval(0, 1)), Kumaraswamy(q, 1, 3)],
    ),
    "normal_sample": case(
        [0.5, 9.0],
        lambda: (
            normal(0.5, 0, 6**-0.5)
            * stats.chi2.pdf(9, 5)
            / mean(
                lambda v: normal(0.5, 0, (7 * v / 6) ** 0.5) * stats.chi2.pdf(9, 5, scale=v),
                stats.invgamma(2, scale=2),
            )
        ),
        data=Sample(Normal(y, mu, sqrt(v)), n),
        null=[Eq(mu, 0), Eq(v, 1)],
        alternative=[Normal(mu, 0, sqrt(v)), GammaInverse(v, 2, 2)],
        example={n: 6},
    ),
    "pareto_sample": case(
        [1.3, 4.0],
        lambda: (
            (stats.pareto.pdf(1.3, 4) * stats.gamma.pdf(4, 3))
            / mean(
                lambda w: stats.pareto.pdf(1.3, 4 * w, scale=0.5) * stats.gamma.pdf(4, 3, 0, 1 / w),
                _RATE,
            )
        ),
        data=Sample(Pareto(t, v, w), 4),
        null=[Eq(v, 1), Eq(w, 1)],
        alternative=[Eq(v, HALF), Gamma(w, 2, HALF)],
    ),
    "uniform_sample": case(
        [-0.5, 0.8],
        lambda: 2.0**-4 / mean(lambda w: (2 + w) ** -4 * (w > 0.8), stats.uniform(1, 1)),
        data=Sample(Uniform(y, -v, w), 4),
        null=[Eq(v, 1), Eq(w, 1)],
        alternative=[Eq(v, 2), Uniform(w, 1, 2)],
    ),
    "scaled_chi_squared": case(
        [3, 9.0],
        lambda: (
            binomial(3, 10, 0.5)
            * stats.chi2.pdf(9, 4)
            * 11
            / mean(lambda v: stats.chi2.pdf(9, 4, scale=v), stats.invgamma(2, scale=2))
        ),
        data=[Binomial(x, 10, p), Eq(t, v * ChiSquared(w, 4))],
        null=[Eq(p, HALF), Eq(v, 1)],
        alternative=[Beta(p, 1, 1), GammaInverse(v, 2, 2)],
    ),
    "regression_on_the_first": case(
        [0.9, 1.4],
        lambda: normal(1.4) / normal(1.4, 0, np.hypot(1, 0.9)),
        data=[Normal(nu, 0, 1), Normal(y, mu * nu, 1)],
        null=Eq(mu, 0),
        alternative=Normal(mu, 0, 1),
    ),
}


@cache
def derived(name):
    """A case's derivation, whose self-check waits until it is asked for."""
    return Derivation(derive_record(Model(name, **CASES[name].declaration)))
