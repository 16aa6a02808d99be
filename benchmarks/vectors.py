"""Vector statistics: r and a on a lattice, batches of tables, and decisions by bounds."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import special

from benchmarks.bayes_factors import PEER, in_r
from benchmarks.harness import Case
from symcep.generated import contingency, normal_mean_variance, two_binomials
from symcep.runtime import Floats

TABLES = 100_000
# R is given PEER counts, and goes round the tables that they make.
_IN_R = (
    f"contingencyTableBF(matrix(x[9 * (i %% {PEER // 9}) + 1:9], 3, byrow = TRUE), "
    'sampleType = "indepMulti", fixedMargin = "rows")'
)


def cases(rng: np.random.Generator) -> Iterator[Case]:
    # Each call takes a new prior, so that nothing is found in a cache.
    shapes = (1 + step / 1e6 for step in itertools.count(1))
    for peer, enumeration, target in (
        ("NumPy enumeration and sort", plainly, 20),
        ("the same, tuned by hand for uniform priors", by_tables, None),
    ):
        yield Case(
            "two_binomials.critical, 2,000 an arm, a new design",
            lambda: two_binomials.critical(n1=2000, n2=2000, prior_a=next(shapes)).a,
            peer,
            partial(enumeration, 2000),
            target=target,
        )
    tables = rng.integers(5, 60, (TABLES, 3, 3))
    yield Case(
        "contingency.log_b01, 10⁵ tables of 3 × 3, each its own row totals",
        lambda: contingency.log_b01(tables, n=tables.sum(-1)),
        "BayesFactor contingencyTableBF",
        in_r(_IN_R, tables.ravel()),
        count=TABLES,
        peer_count=PEER,
        target=1000,
    )
    yield Case(
        "two_binomials.test, 10⁷ an arm, a new design",
        lambda: two_binomials.test([10**6, 10**6 + 6000], n1=1e7, n2=1e7, prior_a=next(shapes)).a,
    )
    table = rng.multinomial(2000, np.full(6, 1 / 6), 5)
    yield Case(
        "contingency.test, 5 × 6 with 10⁴ counts, a new design",
        lambda: contingency.test(table, n=[2000] * 5, prior_a=next(shapes)).a,
    )
    yield Case(
        "normal_mean_variance.critical, a new design",
        lambda: normal_mean_variance.critical(n=20, k=next(shapes), prior_shape=2, prior_scale=2).a,
    )


def plainly(n: int, a: float = 1, b: float = 1) -> tuple[float, float]:
    """r and a for two binomials, from their formulas at every outcome."""
    x = np.arange(n + 1)
    choices = special.gammaln(n + 1) - special.gammaln(x + 1) - special.gammaln(n - x + 1)
    apart = special.betaln(a + x, b + n - x) - special.betaln(a, b)
    total = x[:, None] + x
    pooled = special.betaln(a + total, b + 2 * n - total) - special.betaln(a, b)
    p1 = np.exp(choices + apart)
    return _sorted((pooled - apart[:, None] - apart).ravel(), np.outer(p1, p1).ravel())


def by_tables(n: int) -> tuple[float, float]:
    """The same with each beta function looked up, and all outcomes equally likely under H1."""
    x, total = np.arange(n + 1), np.arange(2 * n + 1)
    apart, pooled = special.betaln(1 + x, 1 + n - x), special.betaln(1 + total, 1 + 2 * n - total)
    levels = (pooled[x[:, None] + x] - apart[:, None] - apart).ravel()
    return _sorted(levels, np.full(levels.size, (n + 1.0) ** -2))


def _sorted(levels: Floats, p1: Floats) -> tuple[float, float]:
    order = levels.argsort()
    levels, p1 = levels[order], p1[order]
    below, above = p1.cumsum(), (p1 * np.exp(levels))[::-1].cumsum()[::-1]
    cut = levels.searchsorted(0, "right")
    u_star = min(below[cut - 1], above[cut])
    r = levels[min(below.searchsorted(u_star, "right"), cut) - 1]
    return np.exp(r), np.exp(levels[max((-above).searchsorted(-u_star), cut)])
