"""Planning, sequential tests and the discussants' methods, beside simulation or plain SciPy."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import symcep
from benchmarks import theory_peers as peers
from benchmarks.harness import Case, run_symcep

_SIMULATION = "one probability from 10⁴ studies with pingouin"
_SCIPY = "plain SciPy"
_FORMULAS = "the model's formulas with scipy.stats"
_NUMPY = "the plain NumPy formula"


def cases(rng: np.random.Generator) -> Iterator[Case]:
    """Every call takes a new prior scale or design, so that none profits from a cache."""
    yield from _planning(rng)
    yield from _sequential(rng)
    yield from _t_tests(rng)
    yield from _other_analyses(rng)
    yield from _commands(rng)


def _planning(rng: np.random.Generator) -> Iterator[Case]:
    scale, effect = partial(rng.uniform, 0.7, 1.4), rng.uniform(0.3, 0.7)
    plans: dict[str, Callable[[], Any]] = {
        "t-test": lambda: symcep.plan("t_two_sided", effect=effect, scale=scale()),
        "t-test, to accept": lambda: symcep.plan("t_two_sided", goal="accept", scale=scale()),
        "one-sided t-test": lambda: symcep.plan("t_one_sided", effect=effect, scale=scale()),
    }
    simulate = partial(exec, peers.PINGOUIN_SIMULATION, {})
    for name, work in plans.items():
        yield Case(f"plan, {name}", work, _SIMULATION, simulate, target=50)
    case = partial(Case, target=2)
    yield case(
        "plan, ANOVA",
        lambda: symcep.plan("anova", effect=scale() * effect / 2, p=rng.integers(2, 10)),
        _SCIPY,
        lambda: peers.anova_plan(scale() * effect / 2, int(rng.integers(2, 10))),
    )
    for size, p in (("small", rng.uniform(0.65, 0.75)), ("large", rng.uniform(0.53, 0.54))):
        yield case(
            f"plan, {size} binomial",
            partial(lambda p: symcep.plan("binomial", effect=p, p0=0.5, prior_a=scale()), p),
            "a scan with scipy.stats",
            partial(peers.binomial_plan, p),
        )
    for name, count in (("one z design", None), ("10⁴ z designs", 10_000)):
        draw = partial(rng.uniform, 1, 3, count)
        yield case(
            f"decision_probabilities, {name}",
            partial(lambda k: symcep.decision_probabilities("z_two_sided", n=20, k=k()), draw),
            _FORMULAS,
            lambda: peers.z_chances(20 * rng.uniform(1, 3)),
            count=count or 1,
        )


def _sequential(rng: np.random.Generator) -> Iterator[Case]:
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
        for max_n, high in ((50, 10), (50, 3), (1000, 10)):
            yield Case(
                f"sequential, {model}, {max_n:,} looks, stopping at B ≥ {high}",
                partial(design, model, max_n, high),
                "10⁴ simulated studies under each hypothesis in NumPy",
                partial(peers.stopped_studies, rng, model, max_n, high),
                target=2,
            )
    test = symcep.sequential("z_two_sided", max_n=10**6, every=10**4, stop_above=np.inf)
    x = rng.normal(100, 15, 10**6)
    yield Case("monitor, one observation", lambda: test.monitor(100, 15).update(x[0]))
    yield Case(
        "monitor, 10⁶ observations",
        lambda: test.monitor(100, 15).update(x),
        _NUMPY,
        lambda: peers.z_path(x, 10**4),
        target=1,
    )


def _t_tests(rng: np.random.Generator) -> Iterator[Case]:
    n, t, scale = int(rng.integers(15, 60)), rng.uniform(3, 4), partial(rng.uniform, 0.7, 1.4)
    sizes = np.geomspace(10, 1e4, 11)

    def ours(function: Callable[..., Any], *at: float) -> Any:
        return function("t_two_sided", *at, n=n, scale=scale())

    def peer(n: float = n) -> peers.FTest:
        return peers.FTest(n, 1, n - 1, scale())

    pairs: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "decision_probabilities": (
            lambda: ours(symcep.decision_probabilities),
            lambda: peer().chances(),
        ),
        "compare_rules": (lambda: ours(symcep.compare_rules, t), lambda: peer().rules(t * t)),
        "conditional_errors with Theorem 1": (
            lambda: ours(symcep.conditional_errors, t).average_type2_error,
            lambda: peer().average_type2_error(t * t),
        ),
        "evidence_bounds": (
            lambda: ours(symcep.evidence_bounds, t),
            lambda: peers.t_bounds(t, n - 1),
        ),
        "true_null_share": (lambda: ours(symcep.true_null_share), lambda: peer().least_share()),
        "ancillarity": (lambda: ours(symcep.ancillarity), lambda: peer().pairs()),
        "calibrated_test": (
            lambda: ours(symcep.calibrated_test),
            lambda: peer().b01(peer().isf0(0.05)),
        ),
        "jeffreys_lindley": (
            lambda: symcep.jeffreys_lindley("t_two_sided", statistic=t, sizes=sizes, scale=scale()),
            lambda: [peer(size).b01(t * t) for size in sizes.tolist()],
        ),
    }
    for name, (work, theirs) in pairs.items():
        yield Case(f"{name}, a t-test", work, _SCIPY, theirs, target=2)
    yield Case("evidence_range, a t-test", lambda: ours(symcep.evidence_range))


def _other_analyses(rng: np.random.Generator) -> Iterator[Case]:
    z, many, counts = partial(rng.uniform, 2, 4), rng.normal(size=10**6), rng.integers(1, 50, 6)
    case = partial(Case, target=2)
    yield case(
        "pvalue_bounds",
        lambda: symcep.pvalue_bounds(rng.uniform(0.0001, 0.05)),
        _FORMULAS,
        lambda: peers.z_bounds(z()),
    )
    yield case(
        "spike_and_slab",
        lambda: symcep.spike_and_slab("z_two_sided", z() + 2.5, n=100, k=1),
        _SCIPY,
        lambda: peers.credible_interval(z() + 2.5),
    )
    yield case(
        "compare_rules, 10⁶ z statistics",
        lambda: symcep.compare_rules("z_two_sided", many, n=20, k=z()),
        _FORMULAS,
        lambda: peers.z_rules(many, 40),
    )
    yield case(
        "chernoff_rate",
        lambda: symcep.chernoff_rate("cauchy_pair", location1=z()),
        _SCIPY,
        lambda: peers.chernoff_rate(z()),
    )
    yield case(
        "replication",
        lambda: symcep.replication(counts, 16),
        "scipy.stats",
        lambda: peers.replication(16 * counts),
    )
    yield Case(
        "line_against_plane, 10⁶ pairs",
        lambda: symcep.line_against_plane(many, many[::-1]),
        _NUMPY,
        lambda: peers.line_against_plane(many, many[::-1]),
        target=1,
    )
    yield Case("bayes_rule", lambda: symcep.bayes_rule(loss_ratio=z(), undecided_losses=(0.2, 0.2)))


def _commands(rng: np.random.Generator) -> Iterator[Case]:
    z = f"{rng.uniform(2.5, 4):.3f}"
    yield Case(
        "symcep plan",
        partial(run_symcep, "plan", "t_two_sided", "--effect", rng.uniform(0.3, 0.7)),
        f"{_SIMULATION}, as a script",
        partial(subprocess.run, [sys.executable, "-c", peers.PINGOUIN_SIMULATION], check=True),
        target=2,
    )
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
