"""`linear_test`, against BayesFactor's `anovaBF` and statsmodels' `ols` with `anova_lm`.

Our side reads each term's decision and error probability.
"""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle

import numpy as np
import pandas
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

import symcep
from benchmarks.harness import Case, Seconds

# More designs than the generated modules keep.
_NEW_DESIGNS = 300
_ANOVA_BF = """
suppressMessages(library(BayesFactor))
data <- read.csv(text = "{table}", stringsAsFactors = TRUE)
run <- function() anovaBF(y ~ a * b, data, rscaleFixed = 1, progress = FALSE)
invisible(run())
cat(system.time(for (i in 1:5) run())[3] / 5)
"""


def _study(rng: np.random.Generator, rows: int) -> pandas.DataFrame:
    """An unbalanced 2 × 3 design with a covariate."""
    a, b = rng.integers(2, size=rows), rng.integers(3, size=rows)
    a[:6], b[:6] = np.divmod(np.arange(6), 3)
    x, noise = rng.normal(size=(2, rows))
    labels = np.array(["low", "middle", "high"])
    return pandas.DataFrame(
        {"y": 0.4 * a + 0.2 * x + noise, "a": labels[a], "b": labels[b], "x": x}
    )


def _ours(formula: str, data: pandas.DataFrame) -> object:
    return [(x.decision, x.error_probability) for x in symcep.linear_test(formula, data).values()]


def _statsmodels(formula: str, data: pandas.DataFrame) -> object:
    return anova_lm(ols(formula, data).fit(), typ=2)


def _anova_bf(data: pandas.DataFrame) -> Callable[[], Seconds] | None:
    """Time it after R has warmed up."""
    loading = ["Rscript", "-e", "library(BayesFactor)"]
    if not shutil.which("Rscript") or subprocess.run(loading, capture_output=True).returncode:
        return None
    script = _ANOVA_BF.format(table=data.to_csv(index=False))
    run = partial(subprocess.run, input=script, capture_output=True, text=True, check=True)
    return lambda: Seconds(run(["Rscript", "-"]).stdout)


def cases(rng: np.random.Generator) -> Iterator[Case]:
    """Yield a small two-way design, and large ones."""
    studies = [_study(rng, 120) for _ in range(_NEW_DESIGNS)]
    turns = cycle(studies)
    yield Case(
        "linear_test, 2 x 3, 120 rows, each a new design",
        lambda: _ours("y ~ a * b", next(turns)),
        "BayesFactor::anovaBF",
        _anova_bf(studies[0]),
        target=20,
    )
    large = _study(rng, 10**5)
    for formula in ("y ~ a * b", "y ~ x + a * b", "y ~ x"):
        ours, theirs = (partial(work, formula, large) for work in (_ours, _statsmodels))
        yield Case(f"linear_test, {formula}, 10^5 rows", ours, "statsmodels", theirs, target=2)
