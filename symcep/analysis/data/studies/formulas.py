"""The tests of a linear model, from the columns that its formula names."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from symcep.analysis.data.linear_models.table import ResultTable, linear_test
from symcep.analysis.data.studies import layouts
from symcep.analysis.data.studies.columns import Columns, refuse_cells
from symcep.analysis.data.studies.findings import FileAnalysis, Placed
from symcep.analysis.data.studies.procedures import Procedure
from symcep.analysis.data.tables.cells import Labels, is_number, place
from symcep.analysis.data.tables.collector import DataTable


def run_formula(
    procedure: Procedure, table: DataTable, columns: Columns, keywords: Mapping[str, Any]
) -> FileAnalysis:
    """Test each term, or each pair of one factor's levels."""
    data, used = {}, []
    for role, names in table.columns.items():
        kind, _, variable = role.partition(" ")
        if kind in ("number", "factor", "variable"):
            data[variable] = _column(table, names[0], kind)
            used += names
    if columns.subject:
        subjects = table.labels[table.columns["subject"][0]]
        data[columns.subject] = _factor(subjects, any_number=False)
    assert columns.formula
    terms = linear_test(columns.formula, data, columns.subject, **keywords)
    model: ResultTable[Any] = terms.pairwise(columns.pairwise) if columns.pairwise else terms
    return FileAnalysis(
        [f"the columns {', '.join(used)}"],
        ["comparison" if columns.pairwise else "term"],
        [(name,) for name in model],
        [Placed(result, np.array(i)) for i, result in enumerate(model.values())],
        {},
        model,
    )


def _column(table: DataTable, name: str, kind: str) -> Any:
    """Return a variable's values. It is a "number", a "factor", or a "variable" of either kind."""
    labels = None if kind == "number" else table.labels.get(name)
    if (np.isnan(table.numbers[name]) if labels is None else labels.missing()).all():
        raise ValueError(f"column {name!r} has no values")
    if labels is None:
        refuse_cells(table, name, np.isinf(table.numbers[name]), "is infinite")
        return table.numbers[name]
    numerals = np.array([*map(is_number, labels.names)])[labels.codes]
    words = ~numerals & ~labels.missing()
    if kind == "variable" and not labels.value_labels and numerals.any() and words.any():
        row = words.argmax()
        cell = place(table.rows[row], name, labels.names[labels.codes[row]])
        raise ValueError(
            f"{cell} stands among numbers; correct it, name it with --missing, or make the column "
            "a factor with C()"
        )
    return _factor(labels, any_number=True)


def _factor(labels: Labels, any_number: bool) -> Any:
    import pandas

    levels = layouts.all_levels(labels, any_number)
    return pandas.Categorical.from_codes(layouts.ranks(labels, levels), levels)
