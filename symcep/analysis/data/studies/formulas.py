"""The tests of a linear model, from the columns that its formula names."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from symcep.analysis.data.linear_models.table import ResultTable, linear_test
from symcep.analysis.data.studies import layouts
from symcep.analysis.data.studies.columns import Columns, refuse_cells
from symcep.analysis.data.studies.findings import FileAnalysis, Placed
from symcep.analysis.data.studies.procedures import Procedure
from symcep.analysis.data.tables.cells import Labels
from symcep.analysis.data.tables.collector import DataTable


def run_formula(
    procedure: Procedure, table: DataTable, columns: Columns, keywords: Mapping[str, Any]
) -> FileAnalysis:
    """Test each term, or each pair of one factor's levels."""
    data, used = {}, []
    for role, names in table.columns.items():
        if role.startswith("variable "):
            (name,) = names
            used.append(name)
            _check(table, name)
            column = (
                _factor(table.labels[name], True) if name in table.labels else table.numbers[name]
            )
            data[role.removeprefix("variable ")] = column
    if columns.subject:
        data[columns.subject] = _factor(table.labels[table.columns["subject"][0]], False)
    assert columns.formula
    terms = linear_test(columns.formula, data, columns.subject, **keywords)
    model: ResultTable[Any] = terms.pairwise(columns.pairwise) if columns.pairwise else terms
    return FileAnalysis(
        [f"the columns {', '.join(used)}"],
        ["comparison" if columns.pairwise else "term"],
        [(name,) for name in model],
        [Placed(result, np.array(place)) for place, result in enumerate(model.values())],
        {},
        model,
    )


def _check(table: DataTable, name: str) -> None:
    if name in table.numbers:
        refuse_cells(table, name, np.isinf(table.numbers[name]), "is infinite")
    lacking = (
        table.labels[name].missing() if name in table.labels else np.isnan(table.numbers[name])
    )
    if lacking.all():
        raise ValueError(f"column {name!r} has no values")


def _factor(labels: Labels, in_formula: bool) -> Any:
    import pandas

    levels = layouts.found_levels(labels, np.ones(len(labels.codes), bool), in_formula)
    ranks = np.full(len(labels.names), -1)
    ranks[levels] = range(len(levels))
    return pandas.Categorical.from_codes(ranks[labels.codes], [labels.names[i] for i in levels])
