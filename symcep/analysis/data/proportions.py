"""Tests of a proportion, and of a 2×2 table given its margins."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.data import checks
from symcep.analysis.data.checks import Alternative, quietly
from symcep.analysis.data.counts import BinomialResult, TableResult
from symcep.analysis.data.descriptives import Counts, Naming
from symcep.analysis.data.priors import Prior, beta_prior, sided
from symcep.analysis.data.result import Question
from symcep.analysis.data.run import Options, Run
from symcep.runtime import anywhere


@quietly
def binomtest(
    k: ArrayLike,
    n: ArrayLike,
    p: ArrayLike = 0.5,
    alternative: Alternative = "two-sided",
    *,
    prior_a: ArrayLike | None = None,
    prior_b: ArrayLike | None = None,
    **options: Unpack[Options],
) -> BinomialResult:
    """Test whether k successes in n trials have the probability p.

    Under H1 it is Beta(`prior_a`, `prior_b`). With neither given, the prior's mean is p and its
    smaller shape is 1. With one given, the other is 1.
    """
    run = Run(alternative, options)
    successes, trials = run.count("k", k), run.count("n", n)
    null = run.finite("p", p)
    if anywhere((null <= 0) | (null >= 1)):
        raise ValueError(f"p must lie strictly between 0 and 1, not {p!r}")
    prior = beta_prior(run, "the probability", prior_a, prior_b, null / (1 - null))
    run.faults.refuse(trials < 1, "too few observations: n must be at least 1")
    run.faults.refuse(successes > trials, "k, the successes, must not exceed n, the trials")
    question = Question("binomial test", "the probability", null, run.sign, (trials,), "trials")
    run.samples = [Counts(successes, trials)]
    result = BinomialResult(run, prior, question, successes, {"n": trials, "p0": null})
    result.estimate = successes / trials
    return result


@quietly
def fisher_exact(
    table: ArrayLike,
    alternative: Alternative | None = None,
    *,
    method: None = None,
    prior_scale: ArrayLike = 1,
    **options: Unpack[Options],
) -> TableResult:
    """Test whether a 2×2 table has the odds ratio 1, given its margins.

    Under H1 the log odds ratio is normal about 0 with standard deviation `prior_scale`. Axes before
    the last two run over tables.
    """
    checks.require_exact_method(method)
    run = Run(alternative or "two-sided", options)
    prior = Prior(
        sided("two_by_two", run.sign),
        {"prior_sd": run.positive("prior_scale", prior_scale)},
        "normal on the log odds ratio, centre 0, scale {prior_sd}",
        {"prior_sd": 1},
    )
    cells = checks.numbers("table", table)
    if cells.shape[-2:] != (2, 2):
        raise ValueError(f"the table must be 2 by 2, but its shape is {cells.shape}")
    a, b, c, d = (run.count("each cell", cells[..., i, j]) for i, j in np.ndindex(2, 2))
    empty = (a + b == 0) | (c + d == 0) | (a + c == 0) | (b + d == 0)
    # With rare events a batch is bound to hold such tables.
    refuse = run.faults.flag if cells.ndim > 2 else run.faults.refuse
    refuse(empty, "too few observations: a row or a column of the table is all zeros")
    question = Question("test of a 2 by 2 table", "the odds ratio", 1, run.sign, (a + b, c + d))
    run.samples = [Counts(a, a + b), Counts(c, c + d)]
    run.naming = Naming.of_table(table)
    result = TableResult(run, prior, question, a, {"n1": a + b, "n2": c + d, "m": a + c})
    result.estimate = (a * d) / (b * c)
    return result
