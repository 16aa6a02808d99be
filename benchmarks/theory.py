"""Planning, sequential tests and the discussants' methods, beside simulation or plain SciPy."""

import math
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import integrate, optimize, special, stats

import symcep
from benchmarks.harness import Case, run_symcep

_STUDIES = 10_000
_SCIPY = "plain SciPy"


def cases(rng: np.random.Generator) -> Iterator[Case]:
    """Every call takes a new prior scale or design, so that none profits from a cache."""
    yield from _planning(rng)
    yield from _sequential(rng)
    yield from _analyses(rng)
    yield from _commands(rng)


def _simulate_with_pingouin(rng: np.random.Generator) -> float:
    """The quickest way with pingouin: t statistics by NumPy, and only B by pingouin."""
    import pingouin

    samples = rng.normal(0.5, 1, (_STUDIES, 74))
    t = samples.mean(axis=1) / samples.std(axis=1, ddof=1) * 74**0.5
    return float(np.mean([pingouin.bayesfactor_ttest(x, 74, r=1) >= 19 for x in t.tolist()]))


def _scan_binomial(effect: float) -> int:
    n = 1
    while True:
        x = np.arange((n := n + 1) + 1)
        if stats.binom.pmf(x, n, effect) @ (stats.binom.pmf(x, n, 0.5) * (n + 1) <= 1 / 19) >= 0.8:
            return n


def _z_cuts(u: float, b: float) -> float:
    return math.sqrt(max((1 + u) / u * math.log((1 + u) / b**2), 0))


def _z_chances(u: float) -> tuple[float, float, float]:
    """Under H0, from the paper's formulas for the two-sided z-test."""
    u_star = 2 * stats.norm.sf(_z_cuts(u, 1) / math.sqrt(1 + u))
    reject = 2 * stats.norm.sf(_z_cuts(u, 1))
    a = optimize.brentq(lambda b: 2 * stats.norm.cdf(_z_cuts(u, b)) - 1 - u_star, 1, (1 + u) ** 0.5)
    return reject, u_star, a


def _planning(rng: np.random.Generator) -> Iterator[Case]:
    scale = partial(rng.uniform, 0.7, 1.4)
    simulation = "one probability from 10⁴ studies with pingouin"
    plans: dict[str, Callable[[], Any]] = {
        "t-test": lambda: symcep.plan("t_two_sided", effect=0.5, scale=scale()),
        "t-test, to accept": lambda: symcep.plan("t_two_sided", goal="accept", scale=scale()),
        "one-sided t-test": lambda: symcep.plan("t_one_sided", effect=0.5, scale=scale()),
    }
    for name, work in plans.items():
        yield Case(
            f"plan, {name}", work, simulation, lambda: _simulate_with_pingouin(rng), target=50
        )
    yield Case("plan, ANOVA", lambda: symcep.plan("anova", effect=0.25, p=rng.integers(2, 500)))
    for size, effect in (("small", 0.7), ("large", 0.53)):
        yield Case(
            f"plan, {size} binomial",
            partial(lambda p: symcep.plan("binomial", effect=p, p0=0.5, prior_a=scale()), effect),
            "a scan with scipy.stats",
            partial(_scan_binomial, effect),
            target=2,
        )
    for count in (1, 10_000):
        yield Case(
            f"decision_probabilities, {count:,} designs",
            partial(
                lambda size: symcep.decision_probabilities(
                    "z_two_sided", n=20, k=rng.uniform(1, 3, size)
                ),
                count if count > 1 else None,
            ),
            _SCIPY,
            lambda: _z_chances(20 * rng.uniform(1, 3)),
            count=count,
            target=2,
        )


def _simulate_stopping(rng: np.random.Generator, max_n: int, bernoulli: bool) -> float:
    n, shape = np.arange(1, max_n + 1), (_STUDIES, max_n)
    if bernoulli:
        x = (rng.random(shape) < 0.5).cumsum(axis=1)
        log_b = -n * np.log(2) - special.betaln(1 + x, 1 + n - x)
    else:
        log_b = np.log1p(2 * n) / 2 - rng.normal(size=shape).cumsum(axis=1) ** 2 / (1 + 2 * n)
    stops = (abs(log_b) >= np.log(10)) | (n == max_n)
    return float(stops.argmax(axis=1).mean() + 1)


def _sequential(rng: np.random.Generator) -> Iterator[Case]:
    designs: dict[str, Callable[[], dict[str, float]]] = {
        "z_two_sided": lambda: {"k": rng.uniform(1, 3)},
        "binomial": lambda: {"p0": rng.uniform(0.3, 0.7)},
    }
    for model, design in designs.items():
        for max_n in (50, 1000):
            yield Case(
                f"sequential, {model}, {max_n:,} looks",
                partial(lambda m, n, d: symcep.sequential(m, max_n=n, **d()), model, max_n, design),
                "10⁴ simulated studies under H0 in NumPy",
                partial(_simulate_stopping, rng, max_n, model == "binomial"),
            )
    test = symcep.sequential("z_two_sided", max_n=10**6, every=10**4, stop_above=np.inf)
    for count in (1, 10**6):
        observations = rng.normal(size=count)
        work = partial(lambda x: test.monitor().update(x), observations)
        yield Case(f"monitor, {count:,} observations", work, count=count)


def _scipy_bounds(z: float) -> list[float]:
    means = (
        lambda x: (stats.norm.pdf(z - x) + stats.norm.pdf(z + x)) / 2,
        lambda k: (stats.norm.cdf(k - z) - stats.norm.cdf(-k - z)) / (2 * k),
    )
    best = [optimize.minimize_scalar(lambda x, f=f: -f(x), bounds=(1e-6, z + 5)) for f in means]
    return [-stats.norm.pdf(z) / found.fun for found in best]


def _scipy_interval(z: float) -> list[float]:
    def area(upper: float) -> float:
        joint = lambda d: stats.norm.pdf(z - 10 * d) * stats.norm.pdf(d)  # noqa: E731
        return float(integrate.quad(joint, -1, upper)[0])

    total = area(2)
    return [optimize.brentq(lambda x, p=p: area(x) / total - p, 0, 1) for p in (0.025, 0.975)]


def _analyses(rng: np.random.Generator) -> Iterator[Case]:
    z = partial(rng.uniform, 2.5, 4)
    yield Case(
        "pvalue_bounds",
        lambda: symcep.pvalue_bounds(rng.uniform(0.001, 0.05)),
        _SCIPY,
        lambda: _scipy_bounds(z()),
        target=2,
    )
    yield Case(
        "spike_and_slab",
        lambda: symcep.spike_and_slab("z_two_sided", z() + 2, n=100, k=1),
        "quad and brentq",
        lambda: _scipy_interval(z() + 2),
        target=2,
    )

    def t_test(function: Callable[..., Any], *at: Any) -> Any:
        return function("t_two_sided", *at, n=20, scale=rng.uniform(0.7, 1.4))

    many = rng.normal(size=10**6)
    others: dict[str, Callable[[], object]] = {
        "compare_rules, one statistic": lambda: t_test(symcep.compare_rules, z()),
        "compare_rules, 10⁶ statistics": lambda: symcep.compare_rules("z_two_sided", many, n=20),
        "conditional_errors, with Theorem 1": lambda: (
            t_test(symcep.conditional_errors, z()).average_type2_error
        ),
        "evidence_bounds": lambda: t_test(symcep.evidence_bounds, z()),
        "evidence_range": lambda: t_test(symcep.evidence_range),
        "true_null_share": lambda: t_test(symcep.true_null_share),
        "ancillarity": lambda: t_test(symcep.ancillarity),
        "calibrated_test": lambda: t_test(symcep.calibrated_test),
        "jeffreys_lindley": lambda: symcep.jeffreys_lindley("t_two_sided", statistic=z()),
        "chernoff_rate": lambda: symcep.chernoff_rate("exponential_pair"),
        "bayes_rule": lambda: symcep.bayes_rule(loss_ratio=z(), undecided_losses=(0.2, 0.2)),
        "line_against_plane, 10⁶ pairs": lambda: symcep.line_against_plane(many, many[::-1]),
        "replication": lambda: symcep.replication(rng.integers(1, 50, 6), 16),
    }
    for name, work in others.items():
        yield Case(name, work)


def _commands(rng: np.random.Generator) -> Iterator[Case]:
    z = f"{rng.uniform(2.5, 4):.3f}"
    yield Case("symcep plan", partial(run_symcep, "plan", "t_two_sided", "--effect", 0.5))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "observations.csv"
        np.savetxt(path, rng.normal(size=50), header="x", comments="")
        lines: list[list[object]] = [
            ["monitor", "z_two_sided", path, "--value", "x", "--max-n", 50],
            ["sequential", "z_two_sided", "--max-n", 50],
            ["jeffreys-lindley", "t_two_sided"],
            ["chernoff", "exponential_pair"],
            ["line-against-plane", 1, z],
            ["replication", 14, 8, 8],
        ]
        for job in ("rules", "losses", "conditional", "bounds", "spike-and-slab"):
            lines.append([job, "t_two_sided", "n=20", "--at", z])
        for job in ("true-nulls", "range", "ancillary", "calibrate"):
            lines.append([job, "t_two_sided", "n=20"])
        for line in lines:
            yield Case(f"symcep theory {line[0]}", partial(run_symcep, "theory", *line))
