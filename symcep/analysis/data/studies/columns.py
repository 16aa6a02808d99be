"""Which columns play which part in a test, and whether they can."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from symcep.analysis.data.reading import Source, read_table
from symcep.analysis.data.studies import layouts
from symcep.analysis.data.studies.procedures import Procedure, option
from symcep.analysis.data.tables.cells import listed, place
from symcep.analysis.data.tables.collector import DataTable
from symcep.runtime import Flags, Floats


@dataclass(frozen=True)
class Columns:
    """Which columns play which part. The fields are the command line's options."""

    value: Sequence[str]
    predictor: Sequence[str] = ()
    by: Sequence[str] = ()
    group: str | None = None
    pair: str | None = None
    trials: str | None = None
    exposure: str | None = None
    levels: Sequence[str] = ()
    where: Mapping[str, str] = field(default_factory=dict)
    success: str | None = None
    drop_unpaired: bool = False
    exact_labels: bool = False


def check_roles(procedure: Procedure, columns: Columns) -> None:
    """Refuse options that the test cannot use, or that lack another."""
    pairs = procedure.aligned and not procedure.has_predictors
    applies = {
        "group": procedure.samples[1] > 1 and not procedure.has_predictors,
        "pair": pairs,
        "predictor": procedure.has_predictors,
        "trials": procedure.size == "trials",
        "success": procedure.size == "trials",
        "exposure": procedure.size == "exposure",
    }
    for role, allowed in applies.items():
        if getattr(columns, role) and not allowed:
            hint = "; --by tests each group, and --where one" * (role == "group")
            raise ValueError(f"{option(role)} does not apply to {procedure.name}{hint}")
    for role, needed in (("levels", "group"), ("pair", "group"), ("drop_unpaired", "pair")):
        if getattr(columns, role) and not getattr(columns, needed):
            raise ValueError(f"{option(role)} needs {option(needed)}")
    if pairs and columns.group and not columns.pair:
        raise ValueError("with --group, ttest_rel needs --pair: rows are never paired by order")
    if procedure.name == "regression" and not columns.predictor:
        raise ValueError("regression needs --predictor")
    if columns.success and columns.trials:
        raise ValueError("--success is for one trial in each row, so it does not go with --trials")


def read_columns(source: Source, columns: Columns) -> DataTable:
    """Read the columns, and refuse names and labels that leave doubt."""

    def named(name: str | None) -> list[str]:
        return [name] if name else []

    size = named(columns.trials or columns.exposure)
    numbers = {"predictor": columns.predictor, "size": size}
    labels = {"by": columns.by, "group": named(columns.group), "pair": named(columns.pair)}
    labels |= {f"where {number}": [name] for number, name in enumerate(columns.where)}
    (labels if columns.success else numbers)["value"] = columns.value
    table = read_table(source, numbers, labels)
    for role, names in table.columns.items():
        if len(names) > 1 and role not in ("value", "predictor", "by"):
            raise ValueError(f"one column is needed, but several fit: {listed(names)}")
    for name, column in table.labels.items():
        if not columns.exact_labels and name not in table.columns["pair"]:
            column.require_distinct()
    filled = np.any([~np.isnan(values) for values in table.numbers.values()] or True, axis=0)
    for name, column in table.labels.items():
        if name not in table.columns["value"]:
            column.require_repeated(np.broadcast_to(filled, table.size))
    if not table.columns["value"]:
        raise ValueError("no column is left for --value")
    return table


def numbers_of(table: DataTable, columns: Columns) -> dict[str, Floats]:
    """Return the columns of numbers, with 1 and 0 for the labels of successes and failures."""
    labelled = table.columns["value"] if columns.success else []
    success = columns.success or ""
    return {**table.numbers, **{c: layouts.indicator(table.labels[c], success) for c in labelled}}


def check_cells(
    procedure: Procedure,
    table: DataTable,
    numbers: Mapping[str, Floats],
    used: Flags,
    screening: bool,
) -> None:
    """Refuse, by row and column, the numbers that the test cannot take."""

    def refuse(name: str, wrong: Flags, problem: str) -> None:
        if wrong.any() and np.any(wrong := wrong & used & ~np.isnan(numbers[name])):
            row = wrong.argmax()
            raise ValueError(f"{place(table.rows[row], name, f'{numbers[name][row]:g}')} {problem}")

    sizes = table.columns["size"]
    for name, values in numbers.items():
        if not screening:
            refuse(name, np.isinf(values), "is infinite")
        if procedure.size == "exposure" and name in sizes:
            refuse(name, values <= 0, "is not a positive exposure")
        elif procedure.size == "trials" and not sizes:
            refuse(name, (values != 0) & (values != 1), "is not 0 or 1; give --success or --trials")
        elif procedure.size:
            refuse(name, (values < 0) | (values != np.floor(values)), "is not a count")
            if procedure.size == "trials":
                refuse(name, values > numbers[sizes[0]], "exceeds the row's trials")
