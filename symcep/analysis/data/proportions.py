"""Tests of one proportion, of two, and of a 2×2 table given its margins."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.data import checks
from symcep.analysis.data.cells import ProportionsResult
from symcep.analysis.data.checks import Alternative, quietly
from symcep.analysis.data.counts import BinomialResult, TableResult
from symcep.analysis.data.descriptives import Counts, Naming
from symcep.analysis.data.priors import Prior, beta_prior, sided
from symcep.analysis.data.result import Question
from symcep.analysis.data.run import Options, Run
from symcep.runtime import Batch, anywhere, common_shape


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
    null = _probability(run, "p", p)
    prior = beta_prior(run, "the probability", prior_a, prior_b, null / (1 - null))
    run.faults.refuse(trials < 1, "too few observations: n must be at least 1")
    run.faults.refuse(successes > trials, "k, the successes, must not exceed n, the trials")
    question = Question("binomial test", "the probability", null, run.sign, (trials,), "trials")
    run.samples = [Counts(successes, trials)]
    result = BinomialResult(run, prior, question, successes, {"n": trials, "p0": null})
    result.estimate = successes / trials
    return result


@quietly
def proportions_test(
    k1: ArrayLike,
    n1: ArrayLike,
    k2: ArrayLike,
    n2: ArrayLike,
    alternative: Alternative = "two-sided",
    *,
    baseline: ArrayLike | None = None,
    prior_a: ArrayLike | None = None,
    prior_b: ArrayLike | None = None,
    correction: bool = True,
    **options: Unpack[Options],
) -> ProportionsResult:
    """Test whether k1 successes in n1 trials and k2 in n2 have the same probability.

    That probability under H0, and each of the two under H1, is Beta(`prior_a`, `prior_b`). With
    neither given, the prior's mean is `baseline` and its smaller shape is 1.

    Args:
        baseline: The probability that was expected before the data were seen; ½ by default.
        correction: Whether the classical p-value has Yates's continuity correction.
    """
    run = Run(alternative, options)
    if baseline is not None and (prior_a is not None or prior_b is not None):
        raise ValueError(
            "give the prior's mean baseline or its shapes prior_a and prior_b, not both"
        )
    mean = _probability(run, "baseline", 0.5 if baseline is None else baseline)
    subject = "each probability (as on the common one of H0)"
    prior = beta_prior(run, subject, prior_a, prior_b, mean / (1 - mean))
    prior = prior._replace(model=sided("two_binomials", run.sign))
    if np.ndim(mean):
        prior = prior._replace(name=f"beta on {subject}, with each test's baseline as its mean")
    given = {"k1": k1, "n1": n1, "k2": k2, "n2": n2}
    counts = {name: run.count(name, values) for name, values in given.items()}
    common_shape(counts)
    for k, n in (("k1", "n1"), ("k2", "n2")):
        run.faults.refuse(counts[n] < 1, f"too few observations: {n} must be at least 1")
        run.faults.refuse(
            counts[k] > counts[n], f"{k}, the successes, must not exceed {n}, the trials"
        )
    run.samples = [Counts(counts["k1"], counts["n1"]), Counts(counts["k2"], counts["n2"])]
    sizes = {name: run.or_ones(counts[name]) for name in ("n1", "n2")}
    question = Question(
        "test of two proportions", sign=run.sign, sizes=(counts["n1"], counts["n2"]), unit="trials"
    )
    successes = np.stack(np.broadcast_arrays(counts["k1"], counts["k2"]), -1)
    result = ProportionsResult(run, prior, question, successes, sizes)
    result.correction = bool(correction)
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


def _probability(run: Run, name: str, given: ArrayLike) -> Batch:
    found = run.finite(name, given)
    if anywhere((found <= 0) | (found >= 1)):
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {given!r}")
    return found
