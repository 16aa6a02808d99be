"""Outcomes that are labels, such as "died" and "lived", as successes and failures."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from symcep.analysis.data.studies import layouts
from symcep.analysis.data.studies.procedures import Procedure
from symcep.analysis.data.tables.cells import Labels, listed, order
from symcep.analysis.data.tables.collector import DataTable

# Pairs of outcomes, as `order` sorts them, of which the second is plainly the success.
_PLAIN = [
    set(map(order, pair))
    for pair in (("0", "1"), ("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t"))
]
# With one of these a test of two samples changes when success and failure trade places.
_ASYMMETRIC = {"baseline", "prior_a", "prior_b"}


def with_indicators(
    procedure: Procedure, table: DataTable, success: str | None, keywords: Mapping[str, Any]
) -> tuple[DataTable, str | None]:
    """Return the table with 1 and 0 for the labels of its outcomes, and the label that is 1."""
    columns = [
        table.labels[name]
        for name in table.columns["value"]
        if name in table.labels and (success or not _is_binary(table, name))
    ]
    if procedure.size != "trials" or not columns:
        return table, None
    outcomes = [*map(_outcomes, columns)]
    success = success or _default(procedure, {x for names in outcomes for x in names}, keywords)
    codes = {}
    for labels in columns:
        with suppress(ValueError):
            codes[labels.column] = labels.find(success)
    # A column may have no success, if its one label is a failure in another.
    failures = {x for labels in columns if labels.column in codes for x in labels.names}
    numbers = dict(table.numbers)
    for labels, names in zip(columns, outcomes, strict=True):
        code = -1 if labels.column not in codes and {*names} < failures else labels.find(success)
        numbers[labels.column] = np.where(labels.missing(), np.nan, labels.codes == code)
    return replace(table, numbers=numbers), success


def _is_binary(table: DataTable, name: str) -> bool:
    return name in table.numbers and bool(np.isin(np.nan_to_num(table.numbers[name]), (0, 1)).all())


def _outcomes(labels: Labels) -> list[str]:
    names = layouts.all_levels(labels, any_number=False)
    if len(names) > 2:
        raise ValueError(
            f"column {labels.column!r} must have two outcomes, but has {listed(names)}; --missing "
            "leaves one out, and contingency_test and multinomial_test take any number"
        )
    return names


def _default(procedure: Procedure, outcomes: set[str], keywords: Mapping[str, Any]) -> str:
    names = sorted(outcomes, key=order)
    if {*map(order, names)} in _PLAIN:
        return names[-1]
    two_sided = keywords.get("alternative", "two-sided") == "two-sided"
    symmetric = procedure.samples[0] == 2 and two_sided and _ASYMMETRIC.isdisjoint(keywords)
    if symmetric and len(names) == 2:
        return names[0]
    raise ValueError(f"say with --success which outcome counts as 1: {listed(names)}")
