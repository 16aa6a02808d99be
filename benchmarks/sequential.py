"""Sequential designs beside vectorised simulations of the same studies."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import special

import symcep
from benchmarks.harness import Case
from symcep.generated import t_two_sided

STUDIES, T_STUDIES = 10_000, 100_000
_FIRST, _AT_ONCE = 5, 2_000


def cases(rng: np.random.Generator) -> Iterator[Case]:
    """Every call takes a new prior, so that none profits from a cache."""
    yield from _t_tests(rng)
    yield from _sums(rng)


def _t_tests(rng: np.random.Generator) -> Iterator[Case]:
    def design(test: str, looks: int, high: float) -> object:
        options: dict[str, Any] = {"first": _FIRST, "max_n": _FIRST + looks - 1, "stop_above": high}
        return symcep.sequential(test, prior_scale=rng.uniform(0.95, 1.05), **options)

    for groups, test in enumerate(("ttest_1samp", "ttest_ind"), 1):
        for high in (10, 3):
            yield Case(
                f"sequential, {test}, 70 looks, stopping at B ≥ {high}",
                partial(design, test, 70, high),
                "10⁵ simulated studies under each hypothesis in NumPy",
                partial(_stopped_t, rng, groups, 70, high),
                target=2,
            )
    yield Case("sequential, ttest_1samp, 700 looks", partial(design, "ttest_1samp", 700, 10))
    yield Case(
        "sequential, ttest_ind, the max_n for power 0.8",
        lambda: symcep.sequential("ttest_ind", first=10, effect=rng.uniform(0.45, 0.55), power=0.8),
    )
    yield Case(
        "sequential, proportions_test, 100 looks",
        lambda: symcep.sequential("proportions_test", max_n=100, prior_a=rng.uniform(1, 1.1)),
    )


def _stopped_t(rng: np.random.Generator, groups: int, looks: int, high: float) -> list[Any]:
    """The look and the t² at stopping. B is only turned into boundaries, and never evaluated."""
    n = np.arange(1.0, _FIRST + looks)
    sizes, found = n[_FIRST - 1 :], []
    df = groups * (sizes - 1)
    regions = (t_two_sided.region(b, n=sizes / groups, df=df) for b in (0.1, high))
    outer, inner = (np.nan_to_num(region.complement().upper[:, 0] ** 2) for region in regions)
    for null in (True, False) * (T_STUDIES // _AT_ONCE):
        x = rng.standard_normal((groups, _AT_ONCE, n.size))
        sums, squares = (y.cumsum(axis=2)[..., _FIRST - 1 :] for y in (x, x * x))
        within = (squares - sums * sums / sizes).sum(axis=0)
        total = sums[0] - sums[1] if groups == 2 else sums[0]
        total = total if null else total + rng.standard_cauchy((_AT_ONCE, 1)) * sizes
        square = total * total * (df / (groups * sizes)) / within
        last = ((square >= outer) | (square <= inner) | (sizes == n[-1])).argmax(axis=1)
        found.append((last, square[np.arange(_AT_ONCE), last]))
    return found


def _sums(rng: np.random.Generator) -> Iterator[Case]:
    near = partial(rng.uniform, 0.9, 1.1)
    designs: dict[str, Callable[[], dict[str, float]]] = {
        "z_two_sided": lambda: {"k": 2 * near()},
        "binomial": lambda: {"p0": near() / 2},
        "exponential_rate": lambda: {"rate0": 1, "prior_shape": 1, "prior_rate": near()},
    }

    def design(model: str, max_n: int, high: float) -> object:
        options: dict[str, Any] = designs[model]()
        return symcep.sequential(model, max_n=max_n, stop_above=high, **options)

    for model in designs:
        for max_n, high in ((50, 10), (1000, 10)):
            yield Case(
                f"sequential, {model}, {max_n:,} looks, stopping at B ≥ {high}",
                partial(design, model, max_n, high),
                "10⁴ simulated studies under each hypothesis in NumPy",
                partial(_stopped_sums, rng, model, max_n, high),
            )
    test = symcep.sequential("z_two_sided", max_n=10**6, every=10**4, stop_above=np.inf)
    x = rng.normal(100, 15, 10**6)
    yield Case("monitor, one observation", lambda: test.monitor(100, 15).update(x[0]))
    yield Case("monitor, 10⁶ observations", lambda: test.monitor(100, 15).update(x))


def _stopped_sums(rng: np.random.Generator, model: str, max_n: int, high: float) -> list[Any]:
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
