"""Tests on data, against scipy.stats and pingouin."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pingouin
from scipy import stats

import symcep
from benchmarks.harness import Case, run_symcep

_PINGOUIN_SCRIPT = """
import sys, pandas, pingouin
table = pandas.read_csv(sys.argv[1])
for _, part in table.groupby("gene") if "gene" in table else [(None, table)]:
    a, b = (rows["value"] for _, rows in part.groupby("group"))
    print(pingouin.ttest(a, b, correction=False).to_json())
"""


def _decided(name: str, *arguments: Any, **options: Any) -> Callable[[], object]:
    function = getattr(symcep, name)

    def work() -> object:
        result = function(*arguments, **options)
        return result.decision, result.error_probability

    return work


def _against_scipy(name: str, size: str, *arguments: Any, **options: Any) -> Case:
    theirs = partial(getattr(stats, name), *arguments, **options)
    ours = _decided(name, *arguments, **options)
    return Case(f"{name}, {size}", ours, f"scipy.stats.{name}", theirs, target=2)


def _functions(rng: np.random.Generator) -> Iterator[Case]:
    for size, shape in (
        ("30 values", (30,)),
        ("10^5 x 20", (10**5, 20)),
        ("10^7 values", (10**7,)),
    ):
        a, b, c = rng.normal(size=(3, *shape))
        yield _against_scipy("ttest_1samp", size, a, 0, axis=-1)
        for name in ("ttest_rel", "ttest_ind", "pearsonr"):
            yield _against_scipy(name, size, a, b, axis=-1)
        yield _against_scipy("f_oneway", size, a, b, c, axis=-1)
        yield Case(f"ztest, {size}", _decided("ztest", a, 0, 1, axis=-1))
        yield Case(f"variance_test, {size}", _decided("variance_test", a, 1, axis=-1))
        yield Case(f"variance_ratio_test, {size}", _decided("variance_ratio_test", a, b, axis=-1))
    yield _against_scipy("ttest_1samp", "10^6 values", rng.normal(size=10**6), 0)
    a, b = rng.normal(size=(2, 30))
    theirs = partial(pingouin.ttest, a, b, correction=False)
    yield Case("ttest_ind, 30 values", _decided("ttest_ind", a, b), "pingouin", theirs, target=10)
    for rows in (30, 10**5):
        design, y = rng.normal(size=(rows, 3)), rng.normal(size=rows)
        theirs = partial(pingouin.linear_regression, design, y)
        ours = _decided("regression", design, y)
        yield Case(f"regression, {rows} rows", ours, "pingouin", theirs, target=2)


def _counts_and_summaries(rng: np.random.Generator) -> Iterator[Case]:
    yield _against_scipy("binomtest", "100 trials", int(rng.integers(30, 48)), 100)
    yield _against_scipy("fisher_exact", "one table", rng.integers(5, 20, (2, 2)))
    for size, shape in (("one test", ()), ("10^5 tests", (10**5,))):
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
            yield Case(f"{name}, {size}", _decided(name, *arguments))


def _write(path: Path, rng: np.random.Generator, rows: int, genes: int) -> None:
    with path.open("w") as file:
        file.write("value,group" + ",gene" * (genes > 1) + "\n")
        file.writelines(
            f"{x:.5f},{'ab'[i % 2]}{f',g{i * genes // rows}' * (genes > 1)}\n"
            for i, x in enumerate(rng.normal(size=rows).tolist())
        )


def _commands(rng: np.random.Generator) -> Iterator[Case]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        script = [sys.executable, "-c", _PINGOUIN_SCRIPT, str(path)]
        theirs = partial(subprocess.run, script, check=True, capture_output=True)
        test = partial(
            run_symcep, "test", "ttest_ind", path, "--value", "value", "--group", "group"
        )
        for name, rows, genes, target in (
            ("60 rows", 60, 1, 3),
            ("10^6 rows", 10**6, 1, 2),
            ("10^7 rows", 10**7, 1, 2),
            ("--by, 5000 outcomes", 10**5, 5000, 2),
        ):
            _write(path, rng, rows, genes)
            ours = partial(test, "--json", *["--by", "gene"] * (genes > 1))
            yield Case(f"symcep test, {name}", ours, "pingouin script", theirs, target=target)
        _write(path, rng, 60, 1)
        yield Case("symcep test --report", partial(test, "--report", path.with_suffix(".html")))


def cases(rng: np.random.Generator) -> Iterator[Case]:
    """Yield every test on small and large inputs, with the decision and its error read."""
    yield from _functions(rng)
    yield from _counts_and_summaries(rng)
    yield from _commands(rng)
