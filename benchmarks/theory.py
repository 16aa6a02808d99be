"""Planning and the discussants' methods, some beside simulation."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import symcep
from benchmarks import theory_peers as peers
from benchmarks.harness import Case, run_symcep

_SIMULATION = "one probability from 10⁴ studies with pingouin"


def cases(rng: np.random.Generator) -> Iterator[Case]:
    """Every call takes a new prior scale or design, so that none profits from a cache."""
    yield from _planning(rng)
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
    yield Case("plan, ANOVA", lambda: symcep.plan("anova", effect=scale() * effect / 2, p=4))
    for size, p in (("small", rng.uniform(0.65, 0.75)), ("large", rng.uniform(0.53, 0.54))):
        work = partial(lambda p: symcep.plan("binomial", effect=p, p0=0.5, prior_a=scale()), p)
        yield Case(f"plan, {size} binomial", work)
    yield Case(
        "decision_probabilities, 10⁴ z designs",
        lambda: symcep.decision_probabilities("z_two_sided", n=20, k=rng.uniform(1, 3, 10_000)),
        count=10_000,
    )


def _other_analyses(rng: np.random.Generator) -> Iterator[Case]:
    n, t, scale = int(rng.integers(15, 60)), rng.uniform(3, 4), partial(rng.uniform, 0.7, 1.4)

    def t_test(name: str, *at: float) -> Any:
        return getattr(symcep, name)("t_two_sided", *at, n=n, scale=scale())

    for name in ("decision_probabilities", "true_null_share", "ancillarity", "calibrated_test"):
        yield Case(f"{name}, a t-test", partial(t_test, name))
    for name in ("compare_rules", "evidence_bounds", "spike_and_slab"):
        yield Case(f"{name}, a t-test", partial(t_test, name, t))
    yield Case(
        "conditional_errors with Theorem 1, a t-test",
        lambda: t_test("conditional_errors", t).average_type2_error,
    )
    yield Case("chernoff_rate", lambda: symcep.chernoff_rate("cauchy_pair", location1=scale()))


def _commands(rng: np.random.Generator) -> Iterator[Case]:
    yield Case(
        "symcep plan",
        partial(run_symcep, "plan", "t_two_sided", "--effect", rng.uniform(0.3, 0.7)),
        f"{_SIMULATION}, as a script",
        partial(subprocess.run, [sys.executable, "-c", peers.PINGOUIN_SIMULATION], check=True),
        target=2,
    )
