"""Deriving: the conjugate marginals beside `sympy.integrate`, and the commands around them."""

import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import sympy

import symcep
from benchmarks.harness import Case, Seconds, run_symcep
from benchmarks.plain import scalar_models
from symcep.symbolic.display import exponential
from symcep.symbolic.nodes import Bound

_CAP_SECONDS = 30
_DECLARED = """
from sympy import Eq, symbols
from sympy.stats import Beta, Binomial
from symcep import Model

x, p = symbols("x p", nonnegative=True)
model = Model("new", data=Binomial(x, {trials}, p), null=Eq(p, 0.5), alternative=Beta(p, {a}, {b}))
"""


def _conjugate() -> list[str]:
    """The catalogue's models whose m1 is an integral over the effect with a closed form."""
    records = (symcep.derive(name).record for name in scalar_models())
    return [
        record.name
        for record in records
        if record.effect
        and record.effect.log_prior is not None
        and not record.laws[1].log_density.has(Bound)
    ]


def _derive(name: str) -> float:
    """The whole symbolic stage, of which the marginal is only a part."""
    start = time.perf_counter()
    symcep.derive(name)
    return time.perf_counter() - start


def _integrate(name: str) -> float:
    effect = symcep.derive(name).record.effect
    over = effect.variable
    integrand = exponential(effect.law.log_density) * exponential(effect.log_prior)
    start = time.perf_counter()
    sympy.integrate(integrand, (over.symbol, over.lower, over.upper))
    return time.perf_counter() - start


def _total(way: Callable[[str], float], names: list[str]) -> Seconds:
    """Each in a new process, so that no cache helps and a hang can be cut short."""
    total = 0.0
    for name in names:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            try:
                total += pool.apply_async(way, (name,)).get(_CAP_SECONDS + 2)
            except multiprocessing.TimeoutError:
                total += _CAP_SECONDS
    return Seconds(total)


def cases(rng: np.random.Generator) -> Iterator[Case]:
    names = _conjugate()
    yield Case(
        f"{len(names)} conjugate marginals",
        partial(_total, _derive, names),
        f"sympy.integrate, {_CAP_SECONDS} s at most for each",
        partial(_total, _integrate, names),
        target=10,
        cold_target=True,
    )
    with tempfile.TemporaryDirectory() as folder:
        for name in (*map(str, rng.choice(names, 2, replace=False)), "anova"):
            work = partial(run_symcep, "derive", name, "--out", folder)
            yield Case(f"symcep derive {name}", work)
        file = Path(folder, "declared.py")
        trials, a, b = rng.integers([50, 1, 1], [10**6, 40, 40])
        file.write_text(_DECLARED.format(trials=trials, a=a, b=b), encoding="utf-8")
        work = partial(run_symcep, "derive", file, "--out", folder)
        yield Case("symcep derive, a new binomial model", work)
    yield Case("symcep list", partial(run_symcep, "list"))
