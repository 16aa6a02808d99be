"""Tests on data, against scipy.stats and pingouin.

Our side reads the decision and its error probability, where SciPy gives a p-value alone.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas
import pingouin
from scipy import stats

import symcep
from benchmarks.harness import Case, run_symcep

_DECIDED = ("decision", "error_probability")
# More sizes than the generated modules keep designs.
_NEW_SIZES = 2000


def _reading(fields: tuple[str, ...], function: Callable[..., object]) -> Callable[..., object]:
    def work(*arguments: Any, **options: Any) -> object:
        result = function(*arguments, **options)
        return [getattr(result, field) for field in fields]

    return work


def _ours(name: str, *arguments: Any, **options: Any) -> Callable[[], object]:
    return partial(_reading(_DECIDED, getattr(symcep, name)), *arguments, **options)


def _against_scipy(name: str, size: str, *arguments: Any, **options: Any) -> Case:
    ours = _ours(name, *arguments, **options)
    if not hasattr(stats, name):
        return Case(f"{name}, {size}", ours)
    theirs = partial(getattr(stats, name), *arguments, **options)
    return Case(f"{name}, {size}", ours, f"scipy.stats.{name}", theirs, target=2)


def _sample_arguments(a: Any, b: Any, c: Any) -> dict[str, tuple[Any, ...]]:
    return {
        "ttest_1samp": (a, 0),
        "ttest_rel": (a, b),
        "ttest_ind": (a, b),
        "pearsonr": (a, b),
        "f_oneway": (a, b, c),
        "ztest": (a, 0, 1),
        "variance_test": (a, 1),
        "variance_ratio_test": (a, b),
    }


def _samples(rng: np.random.Generator) -> Iterator[Case]:
    for size, shape, axis in (
        ("30 values", (30,), 0),
        ("10^5 x 20", (10**5, 20), 1),
        ("5 columns of 2 x 10^5", (2 * 10**5, 5), 0),
        ("10^6 values", (10**6,), 0),
        ("10^7 values", (10**7,), 0),
    ):
        for name, arguments in _sample_arguments(*rng.normal(size=(3, *shape))).items():
            yield _against_scipy(name, size, *arguments, axis=axis)
    for size, shape in (("10^3 x 20", (10**3, 20)), ("10^6 values", (10**6,))):
        a, b = np.where(rng.random((2, *shape)) < 0.02, np.nan, rng.normal(size=(2, *shape)))
        for name in ("ttest_rel", "ttest_ind"):
            yield _against_scipy(name, f"{size}, some missing", a, b, axis=-1, nan_policy="omit")
    a, b = rng.normal(size=(2, 30))
    theirs = partial(pingouin.ttest, a, b, correction=False)
    yield Case("ttest_ind, 30 values", _ours("ttest_ind", a, b), "pingouin", theirs, target=10)
    for rows in (30, 10**5):
        design, y = rng.normal(size=(rows, 3)), rng.normal(size=rows)
        theirs = partial(pingouin.linear_regression, design, y)
        ours = _ours("regression", design, y)
        yield Case(f"regression, {rows} rows", ours, "pingouin", theirs, target=2)


def _in_turn(function: Callable[..., object], calls: list[tuple[Any, ...]]) -> Callable[[], object]:
    turns = cycle(calls)
    return lambda: function(*next(turns))


def _new_sizes(rng: np.random.Generator) -> Iterator[Case]:
    values = rng.normal(size=(3, _NEW_SIZES + 10))

    def arguments(name: str, size: int) -> tuple[Any, ...]:
        if name == "binomtest":
            return int(rng.binomial(size, 0.45)), size
        if name == "fisher_exact":
            return (rng.poisson(size / 40, (2, 2)) + 3,)
        return _sample_arguments(*values[:, :size])[name]

    names = [*_sample_arguments(*values), "binomtest", "fisher_exact"]
    peers = [(x, f"scipy.stats.{x}", getattr(stats, x)) for x in names if hasattr(stats, x)]
    peers.append(("ttest_ind", "pingouin", partial(pingouin.ttest, correction=False)))
    for name, peer, theirs in peers:
        calls = [arguments(name, size) for size in (rng.permutation(_NEW_SIZES) + 10).tolist()]
        ours = _in_turn(_reading(_DECIDED, getattr(symcep, name)), calls)
        yield Case(f"{name}, each a new size", ours, peer, _in_turn(theirs, calls), target=2)


def _counts_and_summaries(rng: np.random.Generator) -> Iterator[Case]:
    successes, table = int(rng.integers(30, 48)), rng.integers(5, 20, (2, 2))
    yield _against_scipy("binomtest", "100 trials", successes, 100)
    yield _against_scipy("fisher_exact", "one table", table)
    for name, *arguments in (
        ("ttest_ind", *rng.normal(size=(2, 30))),
        ("binomtest", successes, 100),
        ("fisher_exact", table),
    ):
        peer, theirs = f"scipy.stats.{name}", getattr(stats, name)
        ours = partial(_reading((*_DECIDED, "pvalue"), getattr(symcep, name)), *arguments)
        yield Case(f"{name}, with its p-value", ours, peer, partial(theirs, *arguments), target=2)
    for size, shape in (("one test", None), ("10^5 tests", 10**5)):
        mean, std, k = rng.normal(size=shape), rng.uniform(1, 2, shape), rng.poisson(30, shape)
        yield _against_scipy("ttest_ind_from_stats", size, mean, std, 30, 0, 1.5, 25)
        calls = {
            "ttest_1samp_from_stats": (mean, std, 30),
            "ttest_from_t": (mean, 30),
            "ztest_from_stats": (mean, 30, 0, 5),
            "f_oneway_from_stats": ([mean, 0 * mean, -mean], 3, 12),
            "f_oneway_from_f": (std, [10, 12, 14]),
            "pearsonr_from_stats": (np.tanh(mean / 4), 30),
            "regression_from_stats": (std / 10, 40, 3),
            "variance_test_from_stats": (std, 30, 1.5),
            "variance_ratio_test_from_stats": (std, 30, 1.5, 25),
            "poisson_test": (k, 10, 3),
            "poisson_ratio_test": (k, 1, 100 - k, 2),
        }
        for name, arguments in calls.items():
            yield Case(f"{name}, {size}", _ours(name, *arguments))


def _presentation(rng: np.random.Generator) -> Iterator[Case]:
    a, b = rng.normal(size=(2, 30, 10**4))
    yield Case("a result as text", lambda: str(symcep.ttest_ind(a[:, 0], b[:, 0])))
    yield Case("to_frame, 10^4 tests", lambda: symcep.ttest_ind(a, b).to_frame())


_READING = "import sys, pandas, pingouin\ntable = pandas.read_csv(sys.argv[1])"
_UNPAIRED = """
for _, part in table.groupby("gene") if "gene" in table else [(None, table)]:
    a, b = (rows["value"] for _, rows in part.groupby("group"))
    print(pingouin.ttest(a, b, correction=False).to_json())
"""
_PAIRED = """
wide = table.pivot(index="id", columns="group", values="value")
print(pingouin.ttest(wide["a"], wide["b"], paired=True).to_json())
"""


def _commands(rng: np.random.Generator) -> Iterator[Case]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        common = [path, "--value", "value", "--group", "group", "--json"]
        for name, rows, labels, options, target in (
            ("10^6 rows", 10**6, {}, ["ttest_ind"], None),
            ("--pair, 10^6 rows", 10**6, {"id": 2}, ["ttest_rel", "--pair", "id"], None),
            ("--by, 5000 outcomes", 10**5, {"gene": 20}, ["ttest_ind", "--by", "gene"], 2),
            ("60 rows", 60, {}, ["ttest_ind"], 3),
        ):
            order = rng.permutation(rows)
            table = {
                "value": rng.normal(size=rows).round(5),
                "group": np.where(order % 2, "a", "b"),
            }
            table |= {column: order // rows_each for column, rows_each in labels.items()}
            pandas.DataFrame(table).to_csv(path, index=False)
            script = _READING + (_PAIRED if "id" in table else _UNPAIRED)
            command = [sys.executable, "-c", script, str(path)]
            theirs = partial(subprocess.run, command, check=True, capture_output=True)
            ours = partial(run_symcep, "test", *options, *common)
            yield Case(f"symcep test, {name}", ours, "pingouin script", theirs, target=target)
        yield Case("symcep test --report", partial(ours, "--report", path.with_suffix(".html")))


def cases(rng: np.random.Generator) -> Iterator[Case]:
    """Yield every test on small and large inputs."""
    for area in (_samples, _new_sizes, _counts_and_summaries, _presentation, _commands):
        yield from area(rng)
