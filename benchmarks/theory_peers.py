"""The theory's answers as a SciPy user would get them: by simulation, or by `quad` and `brentq`."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import integrate, optimize, special, stats

STUDIES = 10_000
# The quickest way with pingouin: t statistics by NumPy, and only B by pingouin.
PINGOUIN_SIMULATION = f"""
import numpy, pingouin
samples = numpy.random.default_rng().normal(0.5, 1, ({STUDIES}, 74))
t = samples.mean(axis=1) / samples.std(axis=1, ddof=1) * 74**0.5
numpy.mean([pingouin.bayesfactor_ttest(x, 74, r=1) >= 19 for x in t.tolist()])
"""


@dataclass(frozen=True)
class FTest:
    """The F-test under a Cauchy prior. With df1 = 1 it is the two-sided t-test of F = t²."""

    n: float
    df1: float
    df2: float
    scale: float = 1

    def _mean(self, function: Any) -> float:
        """The prior mean of a function of 1 + nξ, where ξ is scale² over a squared normal."""
        u = self.n * self.scale**2
        area = integrate.quad(lambda z: function(1 + u / z**2) * math.exp(-z * z / 2), 0, 10)[0]
        return float(area * math.sqrt(2 / math.pi))

    def b01(self, f: float) -> float:
        p, q = self.df1, self.df2
        return 1 / self._mean(
            lambda h: h ** (-p / 2) * ((q + p * f) / (q + p * f / h)) ** ((p + q) / 2)
        )

    def cut(self, b: float) -> float:
        return float(optimize.brentq(lambda f: math.log(self.b01(f) / b), 0, 100))

    def sf0(self, f: float) -> float:
        return float(special.fdtrc(self.df1, self.df2, f))

    def isf0(self, p: float) -> float:
        return float(special.fdtri(self.df1, self.df2, 1 - p))

    def sf1(self, f: float) -> float:
        return self._mean(lambda h: self.sf0(f / h))

    def isf1(self, p: float) -> float:
        return math.exp(optimize.brentq(lambda y: self.sf1(math.exp(y)) - p, -20, 20))

    def chances(self) -> list[float]:
        """Of rejecting and of accepting, under H0 and under H1."""
        rejects = self.cut(1)
        u_star = self.sf1(rejects)
        return [self.sf0(rejects), u_star, u_star, 1 - self.sf1(self.isf0(1 - u_star))]

    def rules(self, f: float) -> list[float]:
        """T1*, the cuts of T2* and of both statisticians, and what is said of one statistic."""
        c = optimize.brentq(lambda x: self.sf0(x) + self.sf1(x) - 1, 0, 100)
        cuts = [c, self.isf0(0.05), self.isf1(0.95), f, self.isf0(1 - self.sf1(f))]
        return [*self.chances(), *map(self.b01, cuts), *map(self.sf1, cuts), self.sf0(f)]

    def pairs(self) -> list[tuple[float, float]]:
        """Values of B that the test conditions on together."""
        shares = self.sf1(self.cut(1)) * (np.arange(32) + 0.5) / 32
        return [(self.b01(self.isf1(u)), self.b01(self.isf0(1 - u))) for u in shares]

    def average_type2_error(self, f: float) -> float:
        """Theorem 1's integral, for a t-test that rejects."""
        partner = self.isf0(1 - self.sf1(f))
        b, null = self.b01(partner), stats.f.pdf(partner, 1, self.df2)

        def weighted(d: float) -> float:
            density = stats.ncf.pdf(partner, 1, self.df2, self.n * d * d)
            return float(density * 2 * self.scale / math.pi / (self.scale**2 + d * d))

        return float(integrate.quad(weighted, 0, 3)[0] / null / (1 + 1 / b))

    def least_share(self) -> list[float]:
        """The share of true nulls with p from 0.04 to 0.05, under H1 and at its least."""
        ends = [self.isf0(0.05), self.isf0(0.04)]
        best = optimize.minimize_scalar(
            lambda d: -np.diff(special.ncfdtr(self.df1, self.df2, self.n * d * d, ends))[0],
            bounds=(0, 2),
        )
        return [0.01 / (0.01 + x) for x in (self.sf1(ends[0]) - self.sf1(ends[1]), -best.fun)]


def anova_plan(effect: float, p: int) -> int:
    """Bisect for the size of each group."""
    short, enough = 2, 512
    while enough - short > 1:
        n = (short + enough) // 2
        test = FTest(n, p - 1, p * (n - 1))
        chance = 1 - special.ncfdtr(test.df1, test.df2, p * n * effect**2, test.cut(1 / 19))
        short, enough = (short, n) if chance >= 0.8 else (n, enough)
    return enough


def binomial_plan(effect: float) -> int:
    """Try every size."""
    n = 1
    while True:
        x = np.arange((n := n + 1) + 1)
        if stats.binom.pmf(x, n, effect) @ (stats.binom.pmf(x, n, 0.5) * (n + 1) <= 1 / 19) >= 0.8:
            return n


def z_chances(u: float) -> list[float]:
    """`FTest.chances` for the two-sided z-test, from the paper's formulas."""
    rejects, spread = math.sqrt((1 + u) / u * math.log1p(u)), math.sqrt(1 + u)
    u_star = 2 * stats.norm.sf(rejects / spread)
    accepts = stats.norm.isf((1 - u_star) / 2)
    return [2 * stats.norm.sf(rejects), u_star, u_star, 1 - 2 * stats.norm.sf(accepts / spread)]


def z_rules(z: Any, u: float) -> list[Any]:
    """Five rules' decisions and reports for many z statistics, given their cuts."""
    b = math.sqrt(1 + u) * np.exp(-u * z * z / (2 + 2 * u))
    found = [2 * stats.norm.sf(abs(z))]
    for low, high in ((1, 3.26), (2.55, 2.55), (1, 1), (0.98, 0.98), (0.98, np.inf)):
        found.append(np.select([b <= low, b >= high], ["reject", "accept"], "no decision"))
        found.append(np.select([b <= low, b >= high], [b / (1 + b), 1 / (1 + b)], np.nan))
    return found


def stopped_studies(rng: np.random.Generator, model: str, max_n: int, high: float) -> list[Any]:
    """The stopped log B and the mean size under each hypothesis, since r and a need both."""
    n, shape, found = np.arange(1, max_n + 1), (STUDIES, max_n), []
    for null in (True, False):
        if model == "binomial":
            x = (rng.random(shape) < (0.5 if null else rng.random((STUDIES, 1)))).cumsum(axis=1)
            log_b = -n * np.log(2) - special.betaln(1 + x, 1 + n - x)
        elif model == "exponential_rate":
            rate = 1 if null else rng.exponential(size=(STUDIES, 1))
            total = rng.standard_exponential(shape).cumsum(axis=1) / rate
            log_b = (1 + n) * np.log1p(total) - total - special.gammaln(1 + n)
        else:
            total = rng.standard_normal(shape).cumsum(axis=1)
            total += 0 if null else rng.normal(0, 2**0.5, (STUDIES, 1)) * n
            log_b = np.log1p(2 * n) / 2 - total**2 / (1 + 2 * n)
        last = ((log_b <= np.log(0.1)) | (log_b >= np.log(high)) | (n == max_n)).argmax(axis=1)
        found += [log_b[np.arange(STUDIES), last], last.mean() + 1]
    return found


def z_path(observations: Any, every: int) -> Any:
    """log B at each look."""
    n = np.arange(every, observations.size + 1, every)
    return np.log1p(2 * n) / 2 - ((observations - 100) / 15).cumsum()[n - 1] ** 2 / (1 + 2 * n)


def z_bounds(z: float) -> list[float]:
    """The two least values of B that have no closed form."""
    means = (
        lambda x: (stats.norm.pdf(z - x) + stats.norm.pdf(z + x)) / 2,
        lambda k: (stats.norm.cdf(k - z) - stats.norm.cdf(-k - z)) / (2 * k),
    )
    best = [optimize.minimize_scalar(lambda x, f=f: -f(x), bounds=(1e-6, z + 5)) for f in means]
    return [-stats.norm.pdf(z) / found.fun for found in best]


def t_bounds(t: float, df: int) -> list[float]:
    """The same for a t statistic, with any prior too."""

    def density(shift: Any) -> Any:
        return stats.nct.pdf(t, df, shift)

    means = (
        density,
        lambda x: density([x, -x]).mean(),
        lambda k: integrate.fixed_quad(density, -k, k, n=32)[0] / (2 * k),
    )
    best = [optimize.minimize_scalar(lambda x, f=f: -f(x), bounds=(1e-6, t + 3)) for f in means]
    return [-stats.t.pdf(t, df) / found.fun for found in best]


def credible_interval(z: float) -> list[float]:
    """For n = 100 and k = 1, where the spike is negligible."""

    def area(upper: float) -> float:
        joint = lambda d: stats.norm.pdf(z - 10 * d) * stats.norm.pdf(d)  # noqa: E731
        return float(integrate.quad(joint, -1, upper)[0])

    total = area(2)
    return [optimize.brentq(lambda x, p=p: area(x) / total - p, 0, 1) for p in (0.025, 0.975)]


def chernoff_rate(location: float) -> float:
    """For two Cauchy laws."""

    def area(t: float) -> float:
        mixed = lambda x: (1 + x * x) ** -t * (1 + (x - location) ** 2) ** (t - 1)  # noqa: E731
        return float(integrate.quad(mixed, -np.inf, np.inf)[0] / math.pi)

    return -math.log(optimize.minimize_scalar(area, bounds=(0, 1)).fun)


def line_against_plane(y1: Any, y2: Any) -> Any:
    """Clarke's formula at σ = 1."""
    return 2 / math.sqrt(3) * np.exp((2 * y1 * y2 - (y1**2 + y2**2) / 2) / 6)


def replication(counts: Any) -> tuple[float, float]:
    """The p-value and log B."""
    cells, total = counts.size, counts.sum()
    uniform = stats.dirichlet_multinomial.logpmf(counts, np.ones(cells), total)
    equal = stats.multinomial.logpmf(counts, total, np.full(cells, 1 / cells))
    return stats.chisquare(counts).pvalue, equal - uniform
