"""Screens in which each row is an outcome: its observations side by side, or its estimate."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from symcep.analysis.data.studies.columns import Columns
from symcep.analysis.data.studies.findings import FileAnalysis, Placed
from symcep.analysis.data.studies.procedures import Procedure
from symcep.analysis.data.tables.cells import listed
from symcep.analysis.data.tables.collector import DataTable


def run_on_rows(
    procedure: Procedure, table: DataTable, columns: Columns, keywords: Mapping[str, Any]
) -> FileAnalysis:
    """Test each row. Each `--value` names the columns of one sample."""
    samples = [names for role, names in table.columns.items() if role.startswith("sample")]
    if not all(samples):
        raise ValueError("no column is left for one --value")
    if not procedure.samples[0] <= len(samples) <= procedure.samples[1]:
        raise ValueError(
            f"{procedure.name} needs {procedure.needed} samples; give --value once for each, as in "
            "--value 'treated*' --value 'control*'"
        )
    arrays = [np.stack([table.numbers[name] for name in names], axis=-1) for names in samples]
    data = [procedure.joined([f"({_abridged(names)})" for names in samples])]
    data += ["paired in this order"] * procedure.aligned
    if errors := table.columns["standard_error"]:
        if len(samples[0]) > 1:
            raise ValueError(f"one column is needed, but several fit: {listed(samples[0])}")
        arrays = [arrays[0][:, 0], table.numbers[errors[0]]]
        data = [f"{samples[0][0]} with the standard error {errors[0]}"]
    result = procedure.function(*arrays, **keywords, invalid="flag")
    keys = table.columns["outcome"]
    labels = [[x.names[code] for code in x.codes] for x in map(table.labels.__getitem__, keys)]
    return FileAnalysis(
        data,
        keys or ["row"],
        [*zip(*labels or [[*map(str, table.rows)]], strict=True)],
        [Placed(result, np.arange(table.size))],
        {},
    )


def _abridged(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 8 else [*names[:6], f"... {len(names)} columns"])
