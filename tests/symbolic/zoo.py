"""Models that are not in the catalogue, each beside the same laws written with SciPy."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import sympy as sp
import sympy.stats as st
from scipy import integrate, stats
from sympy import Eq, Interval, Rational, S, exp, oo, pi, sqrt

from symcep import Mixture, Model, Sample

x, theta, mu, w = sp.symbols("x theta mu w", real=True)
y, lam, v, a, b, c, s = sp.symbols("y lambda v a b c s", positive=True)
n = sp.Symbol("n", positive=True, integer=True)
k = sp.Symbol("k", nonnegative=True, integer=True)
bare_x, bare_t, bare_a, bare_s = sp.symbols("X T A S")
half = Rational(1, 2)


@dataclass
class Case:
    """`law(theta)` is the statistic's SciPy law; a prior is a number, or (density, *cuts)."""

    declaration: dict
    law: object
    null: object
    alternative: object
    at: float
    design: dict = field(default_factory=dict)
    closed: bool = True
    form: str | None = None

    def model(self, name):
        return Model(name, **self.declaration)

    def expected(self, prior, function):
        def at(parameter):
            law = self.law(parameter)
            name = "pmf" if function == "pdf" and hasattr(law, "pmf") else function
            return getattr(law, name)(self.at)

        if isinstance(prior, list):
            return sum(weight * self.expected(part, function) for weight, part in prior)
        if not isinstance(prior, tuple):
            return at(prior)
        density, *cuts = prior
        spans = list(pairwise(cuts))

        def total(f):
            return sum(integrate.quad(f, *span, epsabs=0, epsrel=1e-10)[0] for span in spans)

        return total(lambda p: at(p) * density(p)) / total(density)


def case(data, null, alternative, *rest, **options):
    extra = {key: options.pop(key) for key in ("where", "nuisance", "defaults") if key in options}
    return Case({"data": data, "null": null, "alternative": alternative, **extra}, *rest, **options)


def on(law, *cuts):
    return (law.pdf, *(cuts or law.support()))


inf = np.inf
Z = st.Normal(x, sqrt(n) * theta, 1)
POINT = Eq(theta, 0)
N9 = {"n": 9}
AB = {"a": 2.5, "b": 1.5}
NAB = {"n": 9, **AB}
GAMMA = on(stats.gamma(2.5, scale=1 / 1.5))
INVERSE_GAMMA = on(stats.invgamma(2.5, scale=1.5))
BETA = on(stats.beta(2.5, 1.5))


class Listed:
    """A law on the whole numbers from `start`, given by its probabilities."""

    def __init__(self, pmf, start=0):
        self.pmf, self.start = pmf, start

    def cdf(self, at):
        return sum(map(self.pmf, range(self.start, at + 1)))

    def sf(self, at):
        return sum(map(self.pmf, range(at + 1, at + 200)))


def z_law(d):
    return stats.norm(3 * d)


def z_case(alternative, prior, design=(), null=(POINT, 0), **options):
    return case(Z, null[0], alternative, z_law, null[1], prior, 1.3, N9 | dict(design), **options)


def normal_density(value, mean, sd):
    return exp(-((value - mean) ** 2) / (2 * sd**2)) / (sd * sqrt(2 * pi))


Zs, V, U = st.Normal(w, 0, 1), st.ChiSquared(v, n), st.ChiSquared(y, a)
sample = Sample(st.Normal(w, mu, s), size=n)
second = Sample(st.Normal(theta, mu + s * x, s), size=k + 2)
T = sp.Symbol("T", real=True)
i, j = sp.symbols("i j", integer=True)

# fmt: off
ZOO = {
    # Conjugate pairs, in several parameterisations.
    "gamma_rate": case(st.Gamma(y, n, 1 / lam), Eq(lam, 1), st.Gamma(lam, a, 1 / b),
        lambda r: stats.gamma(9, scale=1 / r), 1, GAMMA, 7.0, NAB, form="PEAK"),
    "gamma_scale": case(st.Gamma(y, n, s), Eq(s, c), st.GammaInverse(s, a, b),
        lambda p: stats.gamma(9, scale=p), 2, INVERSE_GAMMA, 7.0, NAB | {"c": 2}, form="PEAK"),
    "normal_precision": case(st.Normal(x, 1, 1 / sqrt(lam)), Eq(lam, 2), st.Gamma(lam, a, 1 / b),
        lambda p: stats.norm(1, p**-0.5), 2, GAMMA, -0.4, AB),
    "normal_variance_mean": case(st.Normal(x, mu, sqrt(v)), Eq(v, 1), st.GammaInverse(v, a, b),
        lambda p: stats.norm(0.5, p**0.5), 1, INVERSE_GAMMA, 2.2, AB | {"mu": 0.5}),
    "normal_sd": case(st.Normal(x, 0, s), Eq(s, 1),
        st.ContinuousRV(s, 2 * b**a / sp.gamma(a) * s ** (-2 * a - 1) * exp(-b / s**2), Interval(0, oo)),
        lambda p: stats.norm(0, p), 1, (lambda p: p**-6 * np.exp(-1.5 / p**2), 0, inf), 2.2, AB),
    "unassumed_symbols": case(st.Normal(bare_x, bare_t, bare_s), Eq(bare_t, 1), st.Normal(bare_t, 1, bare_a),
        lambda p: stats.norm(p, 2), 1, on(stats.norm(1, 3)), 2.2, {"S": 2, "A": 3}, form="PEAK"),
    "lognormal_mean": case(st.LogNormal(y, theta, s), POINT, st.Normal(theta, mu, a),
        lambda p: stats.lognorm(0.5, scale=np.exp(p)), 0, on(stats.norm(1, 2), -30, 0, 30), 2.2,
        {"s": 0.5, "mu": 1, "a": 2}, form="PEAK"),
    "pareto_shape": case(st.Pareto(y, c, lam), Eq(lam, 2), st.Gamma(lam, a, 1 / b),
        lambda p: stats.pareto(p, scale=2), 2, GAMMA, 3.5, AB | {"c": 2}, form="PEAK"),
    "weibull_scale": case(st.Weibull(y, v ** (1 / c), c), Eq(v, 1), st.GammaInverse(v, a, b),
        lambda p: stats.weibull_min(1.5, scale=p ** (1 / 1.5)), 1, INVERSE_GAMMA, 0.8, AB | {"c": 1.5}, form="PEAK"),
    "power_law": case(st.ContinuousRV(y, lam * y ** (lam - 1), Interval(0, 1)), Eq(lam, 1), st.Gamma(lam, a, 1 / b),
        lambda p: stats.beta(p, 1), 1, GAMMA, 0.3, AB, form="PEAK"),
    "laplace_scale": case(st.Laplace(x, 0, s), Eq(s, 1), st.GammaInverse(s, a, b),
        lambda p: stats.laplace(0, p), 1, INVERSE_GAMMA, -0.8, AB),
    "inverse_gamma_scale": case(st.GammaInverse(y, c, lam), Eq(lam, 1), st.Gamma(lam, a, 1 / b),
        lambda p: stats.invgamma(3, scale=p), 1, GAMMA, 0.8, AB | {"c": 3}, form="PEAK"),
    "maxwell": case(st.Maxwell(y, sqrt(v)), Eq(v, 1), st.GammaInverse(v, a, b),
        lambda p: stats.maxwell(scale=p**0.5), 1, INVERSE_GAMMA, 1.8, AB, form="PEAK"),
    "levy": case(st.Levy(y, 0, lam), Eq(lam, 1), st.Gamma(lam, a, 1 / b),
        lambda p: stats.levy(scale=p), 1, GAMMA, 1.8, AB, form="PEAK"),
    "lomax_shape": case(st.Lomax(y, lam, c), Eq(lam, 1), st.Exponential(lam, b),
        lambda p: stats.lomax(p, scale=2), 1, on(stats.expon(scale=1 / 1.5)), 1.8, {"b": 1.5, "c": 2}, form="PEAK"),
    "gumbel_location": case(st.Gumbel(x, 1, sp.log(lam)), Eq(lam, 1), st.Gamma(lam, a, 1 / b),
        lambda p: stats.gumbel_r(np.log(p)), 1, GAMMA, 0.4, AB, form="PEAK"),
    "wald_shape": case(st.Wald(y, 2, lam), Eq(lam, 1), st.Gamma(lam, a, 1 / b),
        lambda p: stats.invgauss(2 / p, scale=p), 1, GAMMA, 0.9, AB),
    "geometric": case(st.Geometric(k, y), Eq(y, c), st.Beta(y, a, b),
        stats.geom, 0.3, BETA, 4, AB | {"c": 0.3}, form="PEAK"),
    "bernoulli": case(st.Bernoulli(k, y), Eq(y, c), st.Beta(y, a, b),
        stats.bernoulli, 0.3, BETA, 0, AB | {"c": 0.3}),
    "binomial_odds": case(st.Binomial(k, n, y / (1 + y)), Eq(y, 1), st.BetaPrime(y, a, b),
        lambda o: stats.binom(9, o / (1 + o)), 1, on(stats.betaprime(2.5, 1.5)), 3, NAB, form="PEAK"),
    "binomial_of_ten": case(st.Binomial(k, 10, y), Eq(y, half), st.Uniform(y, 0, 1),
        lambda p: stats.binom(10, p), 0.5, on(stats.uniform()), 3, form="PEAK"),
    "poisson_log_rate": case(st.Poisson(k, n * exp(theta)), POINT,
        st.ContinuousRV(theta, b**a / sp.gamma(a) * exp(a * theta - b * exp(theta))),
        lambda p: stats.poisson(9 * np.exp(p)), 0, (lambda p: np.exp(2.5 * p - 1.5 * np.exp(p)), -40, 0, 5), 7, NAB, form="PEAK"),
    "handmade_count": case(st.DiscreteRV(k, (k + 1) * y**2 * (1 - y) ** k, S.Naturals0), Eq(y, half), st.Beta(y, a, b),
        lambda p: stats.nbinom(2, p), 0.5, BETA, 3, AB, form="PEAK"),
    "handmade_poisson": case(st.DiscreteRV(k, exp(-1 / s) / (s**k * sp.factorial(k)), S.Naturals0), Eq(s, 1), st.GammaInverse(s, a, b),
        lambda p: stats.poisson(1 / p), 1, INVERSE_GAMMA, 3, AB, form="PEAK"),
    # Supports that move.
    "uniform_end": case(st.Uniform(y, 0, s), Eq(s, c), st.Pareto(s, b, a),
        lambda p: stats.uniform(0, p), 2, on(stats.pareto(2.5, scale=1.5), 1.5, 1.8, inf), 1.8, AB | {"c": 2}),
    "handmade_maximum": case(st.ContinuousRV(y, n * y ** (n - 1) / s**n, Interval(0, s)), Eq(s, 1), st.Pareto(s, b, a),
        lambda p: stats.powerlaw(9, scale=p), 1, on(stats.pareto(2.5, scale=0.5), 0.5, 0.8, inf), 0.8, NAB | {"b": 0.5}),
    "shifted_exponential": case(st.ContinuousRV(x, n * exp(-n * (x - theta)), Interval(theta, oo)), POINT, st.Normal(theta, 0, 1),
        lambda p: stats.expon(p, 1 / 9), 0, on(stats.norm(), -inf, 0.2, inf), 0.2, N9),
    "pareto_minimum": case(st.Pareto(y, s, a), Eq(s, 1), st.Uniform(s, 0, 2),
        lambda p: stats.pareto(2.5, scale=p), 1, on(stats.uniform(0, 2), 0, 1.4, 2), 1.4, {"a": 2.5}),
    # Truncated, mixed, non-local and hierarchical priors.
    "negative_half": z_case([st.Normal(theta, 0, 1.6**0.5), theta < 0], on(stats.norm(0, 1.6**0.5), -inf, 0), form="INCREASING"),
    "interval_prior": z_case([st.Normal(theta, mu, s), theta > -1, theta < c], on(stats.norm(0.5, 2), -1, 2), {"mu": 0.5, "s": 2, "c": 2}, form="PEAK"),
    "uniform_prior": z_case(st.Uniform(theta, -c, c), on(stats.uniform(-2, 4)), {"c": 2}, form="PEAK"),
    "exponential_prior": z_case(st.Exponential(theta, b), on(stats.expon(scale=1 / 1.5)), {"b": 1.5}, form="DECREASING"),
    "two_normals": z_case(st.ContinuousRV(theta, y * normal_density(theta, -1, s) + (1 - y) * normal_density(theta, 2, 1)),
        [(0.3, on(stats.norm(-1, 0.5))), (0.7, on(stats.norm(2)))], {"y": 0.3, "s": 0.5}, form="PEAK"),
    "spike_and_slab": z_case(Mixture((y, POINT), (1 - y, st.Normal(theta, 0, s))), [(0.3, 0), (0.7, on(stats.norm(0, 2)))], {"y": 0.3, "s": 2}, form="PEAK"),
    "two_points": z_case(st.FiniteRV(theta, {-half: half, 1: half}), [(0.5, -0.5), (0.5, 1)], form="PEAK"),
    "coin_chooses_mean": z_case([st.Normal(theta, 2 * k - 1, 1), st.Bernoulli(k, y)], [(0.7, on(stats.norm(-1))), (0.3, on(stats.norm(1)))], {"y": 0.3}, form="PEAK"),
    "beta_mixture": case(st.Binomial(k, n, y), Eq(y, half), st.ContinuousRV(y, 3 * y**5 + 2 * (1 - y) ** 3, Interval(0, 1)),
        lambda p: stats.binom(9, p), 0.5, (lambda p: 3 * p**5 + 2 * (1 - p) ** 3, 0, 1), 3, N9, form="PEAK"),
    "gamma_mixture": case(st.Poisson(k, lam), Eq(lam, 2), st.ContinuousRV(lam, exp(-lam) / 2 + 2 * lam * exp(-2 * lam), Interval(0, oo)),
        stats.poisson, 2, (lambda p: np.exp(-p) + 4 * p * np.exp(-2 * p), 0, inf), 3, form="PEAK"),
    "fourth_moment": z_case(st.ContinuousRV(theta, theta**4 / (3 * s**4) * normal_density(theta, 0, s)),
        (lambda p: p**4 * np.exp(-2 * p**2), -inf, 0, inf), {"s": 0.5}, form="PEAK"),
    "one_sided_moment": z_case([st.ContinuousRV(theta, theta**2 * normal_density(theta, 0, 1)), theta > 0],
        (lambda p: p**2 * np.exp(-(p**2) / 2), 0, inf), closed=False, form="DECREASING"),
    "non_local_beta": case(st.Binomial(k, n, y), Eq(y, half), st.ContinuousRV(y, 12 * (y - half) ** 2, Interval(0, 1)),
        lambda p: stats.binom(9, p), 0.5, (lambda p: (p - 0.5) ** 2, 0, 1), 3, N9, form="PEAK"),
    "non_local_gamma": case(st.Gamma(y, n, 1 / lam), Eq(lam, 1), st.ContinuousRV(lam, (lam - 1) ** 2 * exp(-lam), Interval(0, oo)),
        lambda p: stats.gamma(9, scale=1 / p), 1, (lambda p: (p - 1) ** 2 * np.exp(-p), 0, inf), 7.0, N9, form="PEAK"),
    "normal_of_normal": z_case([st.Normal(theta, mu, s), st.Normal(mu, 1, b)], on(stats.norm(1, 2.5)), {"s": 2, "b": 1.5}, form="PEAK"),
    "exponential_variance": z_case([st.Normal(theta, 0, sqrt(v)), st.Exponential(v, half)], on(stats.laplace(), -inf, 0, inf), closed=False, form="PEAK"),
    "gamma_of_gamma": case(st.Poisson(k, lam), Eq(lam, 2), [st.Gamma(lam, a, 1 / v), st.Gamma(v, b, 1)],
        stats.poisson, 2, on(stats.betaprime(2.5, 1.5)), 3, AB, closed=False, form="PEAK"),
    "truncated_given_mean": z_case([st.Normal(theta, mu, 1), theta > 0, st.FiniteRV(mu, {0: half, 2: half})],
        [(0.5, on(stats.norm(), 0, inf)), (0.5, on(stats.norm(2), 0, inf))], form="DECREASING"),
    "truncated_to_be_a_rate": case(st.Poisson(k, n * theta), Eq(theta, 1), [st.Normal(theta, 1, s), theta > 0],
        lambda p: stats.poisson(9 * p), 1, on(stats.norm(1, 2), 0, 1, inf), 7, N9 | {"s": 2}, closed=False, form="PEAK"),
    # Composite nulls.
    "below_or_above": z_case([st.Normal(theta, 0, s), theta > 0], on(stats.norm(0, 2), 0, inf), {"s": 2},
        null=([st.Normal(theta, 0, s), theta < 0], on(stats.norm(0, 2), -inf, 0)), form="DECREASING"),
    "interval_null": z_case([st.Normal(theta, 0, 1), sp.Abs(theta) > c], (lambda p: stats.norm.pdf(p) * (abs(p) > 0.2), -inf, -0.2, 0.2, inf), {"c": 0.2},
        null=([st.Normal(theta, 0, 1), sp.Abs(theta) < c], on(stats.norm(), -0.2, 0.2)), form="PEAK"),
    "two_betas": case(st.Binomial(k, n, y), st.Beta(y, 20, 20), st.Beta(y, a, b),
        lambda p: stats.binom(9, p), on(stats.beta(20, 20)), BETA, 3, NAB, form="ONE_TURN"),
    "narrow_or_wide": case(st.Binomial(k, n, y), st.Uniform(y, 0, 1), st.Uniform(y, 0.45, 0.55),
        lambda p: stats.binom(9, p), on(stats.uniform()), on(stats.uniform(0.45, 0.1)), 3, N9, closed=None, form="TROUGH"),
    "two_gamma_rates": case(st.Exponential(y, lam), st.Gamma(lam, 2, 1), st.Gamma(lam, 2 + a, 1),
        lambda p: stats.expon(scale=1 / p), on(stats.gamma(2)), on(stats.gamma(4.5)), 0.7, {"a": 2.5}, form="INCREASING"),
    "point_alternative": z_case(Eq(theta, half), 0.5, null=(st.Normal(theta, 0, 1), on(stats.norm())), form="TROUGH"),
    # Priors that are not conjugate.
    "student_prior": z_case(st.StudentT(theta, a), on(stats.t(2.5)), {"a": 2.5}, closed=False, form="PEAK"),
    "shifted_cauchy": z_case(st.Cauchy(theta, mu, s), on(stats.cauchy(1, 0.5)), {"mu": 1, "s": 0.5}, closed=False, form="PEAK"),
    "logistic_prior": z_case(st.Logistic(theta, 0, s), on(stats.logistic(0, 0.5)), {"s": 0.5}, closed=False, form="PEAK"),
    "lognormal_rate": case(st.Gamma(y, n, 1 / lam), Eq(lam, 1), st.LogNormal(lam, 0, s),
        lambda p: stats.gamma(9, scale=1 / p), 1, on(stats.lognorm(0.7)), 7.0, N9 | {"s": 0.7}, closed=False, form="PEAK"),
    "lognormal_poisson": case(st.Poisson(k, n * lam), Eq(lam, 1), st.LogNormal(lam, 0, s),
        lambda p: stats.poisson(9 * p), 1, on(stats.lognorm(0.7)), 7, N9 | {"s": 0.7}, closed=False, form="PEAK"),
    "logit_normal": case(st.Binomial(k, n, 1 / (1 + exp(-theta))), POINT, st.Normal(theta, 0, s),
        lambda p: stats.binom(9, 1 / (1 + np.exp(-p))), 0, on(stats.norm(0, 1.5), -30, 30), 3, N9 | {"s": 1.5}, closed=False, form="PEAK"),
    "half_cauchy_sd": case(st.Gamma(y, n / 2, 2 * theta**2), Eq(theta, 1), [st.Cauchy(theta, 0, 1), theta > 0],
        lambda p: stats.gamma(4.5, scale=2 * p**2), 1, on(stats.halfcauchy()), 7.0, N9, closed=False, form="PEAK"),
    "half_normal_sd": case(st.Gamma(y, n / 2, 2 * s**2), Eq(s, 1), [st.Normal(s, 0, b), s > 0],
        lambda p: stats.gamma(4.5, scale=2 * p**2), 1, on(stats.halfnorm(0, 1.5)), 7.0, N9 | {"b": 1.5}, closed=False, form="PEAK"),
    "uniform_rate": case(st.Exponential(y, lam), Eq(lam, 1), st.Uniform(lam, half, 3),
        lambda p: stats.expon(scale=1 / p), 1, on(stats.uniform(0.5, 2.5)), 0.7, closed=False, form="PEAK"),
    "inverse_moment": z_case(st.ContinuousRV(theta, exp(-1 / theta**2) / (sqrt(pi) * theta**2)),
        (lambda p: np.exp(-1 / p**2) / p**2, -inf, 0, inf), closed=False, form="PEAK"),
    "u_shaped": z_case(st.QuadraticU(theta, -1, 1), (lambda p: p**2, -1, 0, 1), closed=False, form="PEAK"),
    "raised_cosine": z_case(st.RaisedCosine(theta, 0, s), (lambda p: 1 + np.cos(np.pi * p / 2), -2, 2), {"s": 2}, closed=False, form="PEAK"),
    # Other laws of the data.
    "laplace_pair": case(st.Laplace(x, theta, 1), POINT, Eq(theta, c), stats.laplace, 0, 2, 0.7, {"c": 2}),
    "logistic_pair": case(st.Logistic(x, theta, 1), POINT, Eq(theta, c), stats.logistic, 0, 2, 0.7, {"c": 2}, form="DECREASING"),
    "student_pair": case(st.StudentT(x, v), Eq(v, 3), Eq(v, 10), stats.t, 3, 10, 0.7),
    "cauchy_location": case(st.Cauchy(x, theta, 1), POINT, st.Normal(theta, 0, s), stats.cauchy, 0, on(stats.norm(0, 2)), 0.7, {"s": 2}, closed=False),
    "p_value": case(st.Beta(y, v, 1), Eq(v, 1), st.Uniform(v, 0, 1), lambda p: stats.beta(p, 1), 1, on(stats.uniform()), 0.2, closed=False, form="INCREASING"),
    "linear_tilt": case(st.ContinuousRV(x, (1 + theta * x) / 2, Interval(-1, 1)), POINT, st.Uniform(theta, 0, 1),
        lambda p: type("Tilt", (), {"pdf": lambda _, t: (1 + p * t) / 2, "cdf": lambda _, t: (t + 1) / 2 + p * (t * t - 1) / 4, "sf": lambda _, t: (1 - t) / 2 - p * (t * t - 1) / 4})(),
        0, on(stats.uniform()), 0.3, closed=None),
    "hypergeometric": case(st.Hypergeometric(k, 30, sp.Symbol("m", positive=True, integer=True), n), Eq(sp.Symbol("m", positive=True, integer=True), 12), Eq(sp.Symbol("m", positive=True, integer=True), 15),
        lambda m: stats.hypergeom(30, m, 9), 12, 15, 4, N9),
    # Statistics that are built from other laws.
    "noncentral_t_point": case(Eq(x, (Zs + theta) / sqrt(V / n)), POINT, Eq(theta, c), lambda p: stats.nct(9, p), 0, 2, 1.3, N9 | {"c": 2}, closed=False, form="DECREASING"),
    "noncentral_t_normal": case(Eq(x, (Zs + theta) / sqrt(V / n)), POINT, st.Normal(theta, 0, s), lambda p: stats.nct(9, p), 0, on(stats.norm(0, 2), -14, 14), 1.3, N9 | {"s": 2}, form="PEAK"),
    "noncentral_t_moment": case(Eq(x, (Zs + theta) / sqrt(V / n)), POINT, st.ContinuousRV(theta, theta**2 * normal_density(theta, 0, 1)),
        lambda p: stats.nct(9, p), 0, (lambda p: p**2 * np.exp(-(p**2) / 2), -9, 9), 1.3, N9, closed=None, form="PEAK"),
    "squared_normal": case(Eq(y, (Zs + theta) ** 2), POINT, st.Normal(theta, 0, s), lambda p: stats.ncx2(1, p**2) if p else stats.chi2(1), 0, on(stats.norm(0, 2), -20, 0, 20), 1.3, {"s": 2}, form="DECREASING"),
    "reciprocal": case(Eq(x, 1 / (Zs + theta)), POINT, Eq(theta, 1),
        lambda p: type("Inverse", (), {"pdf": lambda _, t: stats.norm.pdf(1 / t, p) / t**2, "cdf": lambda _, t: stats.norm.cdf(0, p) + stats.norm.sf(1 / t, p), "sf": lambda _, t: stats.norm.cdf(1 / t, p) - stats.norm.cdf(0, p)})(),
        0, 1, 0.7, form="GENERAL"),
    "ratio_of_chi_squares": case(Eq(x, lam * (U / a) / (V / n)), Eq(lam, 1), Eq(lam, c), lambda p: stats.f(2.5, 9, scale=p), 1, 3, 1.3, N9 | {"a": 2.5, "c": 3}),
    "r_squared": case(Eq(x, lam * U / (lam * U + V)), Eq(lam, 1), Eq(lam, 1 + c),
        lambda p: type("R2", (), {name: (lambda _, t, name=name: getattr(stats.betaprime(1.25, 4.5, scale=p), name)(t / (1 - t)) / ((1 - t) ** 2 if name == "pdf" else 1)) for name in ("pdf", "cdf", "sf")})(),
        1, 4, 0.3, N9 | {"a": 2.5, "c": 3}, form="DECREASING"),
    "noncentral_chi": case(st.ChiNoncentral(y, n, lam), Eq(lam, 1), Eq(lam, 3),
        lambda p: type("Chi", (), {name: (lambda _, t, name=name: getattr(stats.ncx2(9, p**2), name)(t * t) * (2 * t if name == "pdf" else 1)) for name in ("pdf", "cdf", "sf")})(),
        1, 3, 3.3, N9, closed=False),
    "t_from_a_sample": case(Eq(T, sqrt(n) * sample.mean / sqrt(sample.within_squares / (n - 1))), Eq(mu, 0), st.Normal(mu, 0, s * b),
        lambda p: stats.nct(8, 3 * p), 0, on(stats.norm(0, 0.5), -4, 4), 1.3, N9 | {"b": 0.5}, nuisance=[s], form="PEAK"),
    "t_from_two_samples": case(Eq(T, (second.mean - sample.mean) / sqrt((sample.within_squares + second.within_squares) / (n + k) * (1 / n + 1 / (k + 2)))), Eq(x, 0), st.Normal(x, 0, b),
        lambda p: stats.nct(13, p * (54 / 15) ** 0.5), 0, on(stats.norm(0, 0.5), -4, 4), 1.3, N9 | {"k": 4, "b": 0.5}, nuisance=[s, mu], form="PEAK"),
    # Cases that need one particular rule each.
    "bare_binomial": case(st.Binomial(bare_x, bare_s, bare_t), Eq(bare_t, bare_a), st.Beta(bare_t, 0.5, 0.5),
        lambda p: stats.binom(9, p), 0.3, on(stats.beta(0.5, 0.5)), 3, {"S": 9, "A": 0.3}, form="PEAK"),
    "gompertz": case(st.Gompertz(y, c, lam), Eq(lam, 1), st.Gamma(lam, a, 1 / b),
        lambda p: stats.gompertz(p, scale=0.5), 1, GAMMA, 0.9, AB | {"c": 2}, form="PEAK"),
    "kumaraswamy": case(st.Kumaraswamy(y, 1, lam), Eq(lam, 1), st.Gamma(lam, a, 1 / b), lambda p: stats.beta(1, p), 1, GAMMA, 0.6, AB, form="PEAK"),
    "unknown_trials": case(st.Binomial(k, n, half), Eq(n, 10), st.Geometric(n, c),
        lambda p: stats.binom(p, 0.5), 10, [(0.3 * 0.7 ** (j - 1), j) for j in range(1, 200)], 3, {"c": 0.3}, closed=None),
    "listed_outcomes": case(st.FiniteRV(k, {0: (1 - y) ** 2, 1: 2 * y * (1 - y), 2: y**2}), Eq(y, c), st.Beta(y, a, b),
        lambda p: stats.binom(2, p), 0.3, BETA, 1, AB | {"c": 0.3}, closed=None),
    "skew_normal_prior": z_case(st.ContinuousRV(theta, normal_density(theta, 0, 1) * (1 + sp.erf(c * theta / sqrt(2)))), on(stats.skewnorm(2)), {"c": 2}, closed=False, form="PEAK"),
    "ex_gaussian_pair": case(st.ExGaussian(x, theta, 3, 5), POINT, Eq(theta, 1), lambda p: stats.exponnorm(1 / 15, p, 3), 0, 1, 0.7),
    "frechet": case(st.Frechet(y, c, lam ** (1 / c), 0), Eq(lam, 1), st.Gamma(lam, a, 1 / b),
        lambda p: stats.invweibull(2, scale=p**0.5), 1, GAMMA, 0.9, AB | {"c": 2}, form="PEAK"),
    "die": case(st.Die(k, n), Eq(n, 6), Eq(n, 10), lambda p: stats.randint(1, p + 1), 6, 10, 3),
    "two_parameters": case(st.Normal(x, theta, sqrt(v)), [POINT, st.GammaInverse(v, a, b)], [st.Normal(theta, 0, sqrt(c * v)), st.GammaInverse(v, a, b)],
        lambda p: stats.t(5, 0, (p * 1.5 / 2.5) ** 0.5), 1, 3, 0.6, AB | {"c": 2}, form="PEAK"),
    "fishers_z": case(st.Normal(x, sp.atanh(theta), half), POINT, st.Uniform(theta, -half, half),
        lambda p: stats.norm(np.arctanh(p), 0.5), 0, on(stats.uniform(-0.5, 1)), 0.4, closed=False, form="PEAK"),
    "hyperbolic_secant": case(st.ContinuousRV(x, sp.sech(x - theta) / pi), POINT, Eq(theta, 1), stats.hypsecant, 0, 1, 0.7),
    "probit": case(st.Binomial(k, n, (1 + sp.erf(theta / sqrt(2))) / 2), POINT, st.Normal(theta, 0, s),
        lambda p: stats.binom(9, stats.norm.cdf(p)), 0, on(stats.norm(0, 1.5), -12, 12), 3, N9 | {"s": 1.5}, closed=False, form="PEAK"),
    "dilution": case(st.Binomial(k, n, 1 - exp(-lam)), Eq(lam, 1), st.Gamma(lam, a, 1 / b),
        lambda p: stats.binom(9, -np.expm1(-p)), 1, GAMMA, 3, NAB, closed=False, form="PEAK"),
    "selected_z": case(st.ContinuousRV(x, 2 * normal_density(x, theta, 1) / sp.erfc((c - theta) / sqrt(2)), Interval(c, oo)), POINT, Eq(theta, 1),
        lambda p: stats.truncnorm(2 - p, inf, p), 0, 1, 2.7, {"c": 2}, form="DECREASING"),
    "dagum": case(st.Dagum(y, lam, 2, 1), Eq(lam, 1), st.Gamma(lam, a, 1 / b), lambda p: stats.burr(2, p), 1, GAMMA, 0.7, AB, form="PEAK"),
    "zero_inflated": case(st.DiscreteRV(k, y * sp.KroneckerDelta(k, 0) + (1 - y) * exp(-c) * c**k / sp.factorial(k), S.Naturals0), Eq(y, half), st.Beta(y, a, b),
        lambda p: Listed(lambda t: p * (t == 0) + (1 - p) * 2**t * np.exp(-2 - math.lgamma(t + 1))), 0.5, BETA, 0, AB | {"c": 2}),
    "discrete_laplace": case(st.DiscreteRV(j, (1 - y) / (1 + y) * y ** sp.Abs(j), S.Integers), Eq(y, half), Eq(y, c),
        lambda p: stats.dlaplace(-np.log(p)), 0.5, 0.3, -2, {"c": 0.3}),
    "skellam": case(st.Skellam(j, lam, 2), Eq(lam, 2), Eq(lam, 4), lambda p: stats.skellam(p, 2), 2, 4, -1, closed=None),
    "sum_of_counts": case(Eq(j, st.Poisson(k, lam) + st.Poisson(i, c)), Eq(lam, 1), Eq(lam, 3), lambda p: stats.poisson(p + 2), 1, 3, 4, {"c": 2}, form="DECREASING"),
    "non_inferiority": case(st.Binomial(k, n, y), [st.Beta(y, a, b), y <= c], [st.Beta(y, a, b), y > c], lambda p: stats.binom(9, p),
        on(stats.beta(2.5, 1.5), 0, 0.4), on(stats.beta(2.5, 1.5), 0.4, 1), 3, NAB | {"c": 0.4}, closed=None, form="DECREASING"),
    # Large numbers, of which SymPy would work out factorials and powers.
    "thousand_trials": case(st.Binomial(k, 1000, y), Eq(y, 0.3), st.Beta(y, 300, 700),
        lambda p: stats.binom(1000, p), 0.3, on(stats.beta(300, 700), 0, 0.3, 1), 311, form="PEAK"),
    "large_shapes": case(st.Gamma(y, 500, 1 / lam), Eq(lam, 2), st.Gamma(lam, 200, 0.01),
        lambda p: stats.gamma(500, scale=1 / p), 2, on(stats.gamma(200, scale=0.01), 0, 2, 9), 260.0, form="PEAK"),
    "large_lot": case(st.Hypergeometric(k, 5000, n, 200), Eq(n, 100), Eq(n, 250), lambda p: stats.hypergeom(5000, p, 200), 100, 250, 6),
    # Raw samples, of which the statistic is a sum or an extreme.
    "sample_normal_mean": case(Sample(st.Normal(x, theta, s), n), POINT, st.Normal(theta, 0, b), lambda p: stats.norm(9 * p, 6), 0, on(stats.norm(0, 1.5)), 5.0, N9 | {"s": 2, "b": 1.5}),
    "sample_normal_variance": case(Sample(st.Normal(x, mu, sqrt(v)), n), Eq(v, 1), st.GammaInverse(v, a, b), lambda p: stats.chi2(9, scale=p), 1, INVERSE_GAMMA, 5.0, NAB | {"mu": 3}),
    "sample_gamma": case(Sample(st.Gamma(y, c, s), n), Eq(s, 1), st.GammaInverse(s, a, b), lambda p: stats.gamma(18, scale=p), 1, INVERSE_GAMMA, 15.0, NAB | {"c": 2}),
    "sample_poisson": case(Sample(st.Poisson(k, lam), n), Eq(lam, 1), st.Gamma(lam, a, 1 / b), lambda p: stats.poisson(9 * p), 1, GAMMA, 7, NAB),
    "sample_bernoulli": case(Sample(st.Bernoulli(k, y), n), Eq(y, half), st.Beta(y, a, b), lambda p: stats.binom(9, p), 0.5, BETA, 3, NAB),
    "sample_geometric": case(Sample(st.Geometric(k, y), n), Eq(y, half), st.Beta(y, a, b), lambda p: stats.nbinom(9, p, loc=9), 0.5, BETA, 16, NAB),
    "sample_weibull": case(Sample(st.Weibull(y, s, c), n), Eq(s, 1), Eq(s, 2), lambda p: stats.gamma(9, scale=p**1.5), 1, 2, 12.0, N9 | {"c": 1.5}),
    "sample_pareto": case(Sample(st.Pareto(y, c, lam), n), Eq(lam, 1), st.Gamma(lam, a, 1 / b), lambda p: stats.gamma(9, scale=1 / p), 1, GAMMA, 7.0, NAB | {"c": 2}),
    "sample_lognormal": case(Sample(st.LogNormal(y, theta, s), n), POINT, st.Normal(theta, 0, b), lambda p: stats.norm(9 * p, 6), 0, on(stats.norm(0, 1.5)), 5.0, N9 | {"s": 2, "b": 1.5}),
    "sample_lognormal_variance": case(Sample(st.LogNormal(y, mu, sqrt(v)), n), Eq(v, 1), st.GammaInverse(v, a, b), lambda p: stats.chi2(9, scale=p), 1, INVERSE_GAMMA, 5.0, NAB | {"mu": 3}),
    "sample_laplace": case(Sample(st.Laplace(x, mu, s), n), Eq(s, 1), st.GammaInverse(s, a, b), lambda p: stats.gamma(9, scale=p), 1, INVERSE_GAMMA, 7.0, NAB | {"mu": 3}),
    "sample_power_law": case(Sample(st.Beta(y, lam, 1), n), Eq(lam, 1), st.Gamma(lam, a, 1 / b), lambda p: stats.gamma(9, scale=1 / p), 1, GAMMA, 7.0, NAB),
    "sample_gumbel": case(Sample(st.Gumbel(x, 1, theta), n), POINT, Eq(theta, 1), lambda p: stats.gamma(9, scale=np.exp(-p)), 0, 1, 7.0, N9),
    "sample_kumaraswamy": case(Sample(st.Kumaraswamy(y, c, lam), n), Eq(lam, 1), st.Gamma(lam, a, 1 / b), lambda p: stats.gamma(9, scale=1 / p), 1, GAMMA, 7.0, NAB | {"c": 2}),
    "sample_half_width": case(Sample(st.Uniform(x, -s, s), n), Eq(s, 1), Eq(s, 2), lambda p: stats.powerlaw(9, scale=p), 1, 2, 0.8, N9),
    "sample_minimum": case(Sample(st.Pareto(y, s, a), n), Eq(s, 1), st.Uniform(s, 0, 2), lambda p: stats.pareto(22.5, scale=p), 1, on(stats.uniform(0, 2), 0, 1.1, 2), 1.1, N9 | {"a": 2.5}),
}
# fmt: on
