"""Tests of counts in several categories: against given probabilities, or between samples."""

from collections.abc import Hashable, Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.data import checks
from symcep.analysis.data.cells import ContingencyResult, MultinomialResult, listed
from symcep.analysis.data.checks import all_true, quietly
from symcep.analysis.data.descriptives import Counts, Naming
from symcep.analysis.data.priors import Prior, conjugate_prior
from symcep.analysis.data.result import Question
from symcep.analysis.data.run import Options, Run
from symcep.runtime import Floats

# Probabilities may miss a total of 1 by this much, or by their own rounding.
_NEARLY_ONE = 1e-8


@quietly
def multinomial_test(
    counts: ArrayLike,
    p: ArrayLike | None = None,
    *,
    prior_a: ArrayLike | None = None,
    **options: Unpack[Options],
) -> MultinomialResult:
    """Test whether counts in categories have the probabilities p, which by default are equal.

    Under H1 they are Dirichlet(`prior_a`), with one shape for all or one for each category. By
    default the prior's mean is p and its smallest shape is 1. Axes before the last run over tests.
    """
    run = Run("two-sided", options)
    cells = _by_category(run, "counts", counts)
    if cells.ndim < 1 or cells.shape[-1] < 2:
        raise ValueError(f"counts must have two or more categories, but its shape is {cells.shape}")
    _refuse_totals(cells.T, _labels(counts, -1), "category")
    null = _probabilities(run, p, cells.shape[-1])
    shapes = null / null.min(-1, keepdims=True)
    if prior_a is not None:
        given = checks.positive("prior_a", _by_category(run, "prior_a", prior_a, cells.shape[-1]))
        shapes = given * np.ones(cells.shape[-1])
    words = f"shapes {listed(shapes)}" if np.ptp(shapes) else "shape {prior_a}"
    words = f"Dirichlet on the probabilities, {words}"
    if prior_a is None and np.ptp(shapes):
        words = "Dirichlet on the probabilities, with H0's as its mean and a least shape of 1"
    prior = Prior("multinomial", {"prior_a": shapes}, words, {"prior_a": -1})
    cells = run.cells("a count", cells, 1)
    run.faults.refuse(cells.sum(-1) < 2, "too few observations: the counts must total 2 or more")
    cells = run.or_ones(cells, 1)
    total = cells.sum(-1)
    run.samples = [Counts(count, total) for count in np.moveaxis(cells, -1, 0)]
    run.naming = Naming(_labels(counts, -1), _axis_name(counts, -1))
    question = Question("multinomial test", sizes=(total,))
    result = MultinomialResult(run, prior, question, cells, {"n": total, "p0": null})
    result.categories = result.naming.groups
    result.naming = result.naming._replace(groups=())
    return result


@quietly
def contingency_test(
    table: ArrayLike,
    correction: bool = True,
    *,
    prior_a: ArrayLike = 1,
    categories: Sequence[str] | None = None,
    **options: Unpack[Options],
) -> ContingencyResult:
    """Test whether the rows of a table of counts have the same probabilities for its columns.

    The row totals are taken as fixed. The probabilities are Dirichlet with every shape `prior_a`:
    one set under H0, and a set for each row under H1. Axes before the last two run over tables.

    Args:
        correction: Whether the classical p-value of a 2×2 table has Yates's correction.
        categories: What the columns are called. `names` is for the rows.
    """
    run = Run("two-sided", options)
    words = (
        "Dirichlet with shape {prior_a} on each row's probabilities (as on the common ones of H0)"
    )
    prior = conjugate_prior(run, "contingency", words, prior_a=prior_a)
    cells = checks.numbers("table", table)
    if cells.ndim < 2 or min(cells.shape[-2:]) < 2:
        raise ValueError(f"the table must be at least 2 by 2, but its shape is {cells.shape}")
    columns = _labels(table, -1) if categories is None else tuple(map(str, categories))
    if categories is not None and len(columns) != cells.shape[-1]:
        raise ValueError(f"categories must hold {cells.shape[-1]} names, one for each column")
    run.naming = Naming(_labels(table, 0), _axis_name(table, -1), _axis_name(table, 0))
    _refuse_totals(cells, run.naming.groups, "row")
    _refuse_totals(cells.T, _labels(table, -1), "column")
    cells = run.cells("a count", cells, 2)
    if (empty := cells.sum(-1) == 0).any():
        for row in np.unique(np.nonzero(empty)[-1]):
            name = f" ({run.naming.groups[row]})" if run.naming.groups else ""
            run.faults.refuse(empty[..., row], f"row {row + 1}{name} of the table is all zeros")
    cells = run.or_ones(cells, 2)
    totals = tuple(np.moveaxis(cells.sum(-1), -1, 0))
    run.samples = [Counts(total, total) for total in totals]
    question = Question("test of a contingency table", sizes=totals)
    result = ContingencyResult(run, prior, question, cells, {"n": cells.sum(-1)})
    result.categories, result.correction = columns, bool(correction)
    return result


def _by_category(run: Run, name: str, values: ArrayLike, count: int | None = None) -> Floats:
    """Return numbers whose last axis runs over the categories, of which there may be a `count`."""
    array = checks.numbers(name, values)
    axes: list[Hashable] = [*range(1 - array.ndim, 0), "category"]
    run.align(name, values, axes)
    if count and array.ndim and array.shape[-1] != count:
        raise ValueError(f"{name} has {array.shape[-1]} values, but there are {count} categories")
    return array


def _probabilities(run: Run, p: ArrayLike | None, count: int) -> Floats:
    if p is None:
        return np.full(count, 1 / count)
    null = _by_category(run, "p", p, count) * np.ones(count)
    if not all_true(null > 0):
        raise ValueError(f"each probability in p must be above 0, but one is {null.min():g}")
    total = null.sum(-1, keepdims=True)
    wrong = abs(total - 1) > _NEARLY_ONE + np.max(checks.precision(p))
    if wrong.any():
        raise ValueError(f"the probabilities p must add up to 1, not {total[wrong][0]:.10g}")
    found: Floats = null / total
    return found


def _refuse_totals(cells: Floats, labels: Sequence[str], part: str) -> None:
    """Refuse the margin that `pandas.crosstab` or a spreadsheet adds to a table."""
    named = labels and labels[-1].casefold() in ("all", "sum", "total")
    if named and np.array_equal(cells[-1], cells[:-1].sum(0)):
        raise ValueError(f"the {part} {labels[-1]!r} holds the totals of the others: leave it out")


def _labels(counts: Any, axis: int) -> tuple[str, ...]:
    """Return the labels on an axis of a data frame or series, unless they only number it."""
    if not hasattr(counts, "iloc"):
        return tuple(map(str, getattr(counts, "columns", ()))) if axis else ()
    labels = counts.axes[axis]
    return () if type(labels).__name__ == "RangeIndex" else tuple(map(str, labels))


def _axis_name(counts: Any, axis: int) -> str:
    return str(counts.axes[axis].name or "") if hasattr(counts, "iloc") else ""
