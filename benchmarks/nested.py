"""Models whose Bayes factor is an integral of an integral or of a sum."""

import itertools
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType

import numpy as np
from scipy import stats

import symcep
from benchmarks.bayes_factors import PEER, in_r
from benchmarks.harness import Case, run_symcep
from symcep.generated import t_interval, t_noninferiority

_VALUES, _TABLES = 5000, 2000
_BAYES_FACTOR = "BayesFactor::ttest.tstat"


def cases(rng: np.random.Generator) -> Iterator[Case]:
    yield from _interval_nulls(rng)
    yield from _tables(rng)
    with tempfile.TemporaryDirectory() as folder:
        anova = partial(run_symcep, "derive", "anova", "--out", folder)
        for name in ("t_interval", "t_noninferiority"):
            work = partial(run_symcep, "derive", name, "--out", folder)
            yield Case(f"symcep derive {name}", work, "symcep derive anova", anova, target=1 / 3)


def _interval_nulls(rng: np.random.Generator) -> Iterator[Case]:
    t, n = rng.normal(0, 2, _VALUES), rng.integers(5, 1000, _VALUES)
    unseen = itertools.cycle(rng.uniform(5, 1000, _VALUES).tolist())
    for module, interval in ((t_interval, "-0.1, 0.1"), (t_noninferiority, "-0.1, Inf")):
        # Such a call sets one interval against a point, so a user of the peer would need two.
        theirs = in_r(f"ttest.tstat(x[i], y[i], nullInterval = c({interval}), rscale = 1)", t, n)
        case = partial(Case, peer=_BAYES_FACTOR, theirs=theirs, peer_count=PEER)
        yield case(
            f"{module.INFO.name}.log_b01, {_VALUES:,} values, each its own n",
            partial(module.log_b01, t, n=n, margin=0.1),
            count=_VALUES,
            target=20,
        )
        yield case(
            f"{module.INFO.name}.test, a decision at a new design",
            partial(_decision, module, unseen),
            target=1 / 20,
        )


def _decision(module: ModuleType, sizes: Iterator[float]) -> object:
    return module.test(2.0, n=next(sizes), margin=0.1).decision


def _tables(rng: np.random.Generator) -> Iterator[Case]:
    for most in (10, 25):
        tables = partial(rng.integers, 1, most + 1, (_TABLES, 2, 2))
        yield Case(
            f"fisher_exact decisions, {_TABLES:,} new tables with cells up to {most}",
            partial(_in_one_call, tables),
            "a loop of scipy.stats.fisher_exact",
            partial(_in_a_loop, tables),
            _TABLES,
            PEER,
            target=2,
        )


def _in_one_call(tables: Callable[[], np.ndarray]) -> object:
    return symcep.fisher_exact(tables()).decision


def _in_a_loop(tables: Callable[[], np.ndarray]) -> object:
    return [stats.fisher_exact(table) for table in tables()[:PEER]]
