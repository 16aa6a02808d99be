"""Which columns play which part in a test, and whether they can."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields

import numpy as np

from symcep.analysis.data.linear_models.formula import parsed
from symcep.analysis.data.reading import Source, read_wanted
from symcep.analysis.data.studies.procedures import Procedure, option
from symcep.analysis.data.tables.cells import listed, place
from symcep.analysis.data.tables.collector import DataTable
from symcep.analysis.data.tables.header import Wanted
from symcep.runtime import Flags

# The roles that may have several columns. The first word of a role's name tells its kind.
_PLURAL = ("value", "predictor", "by", "count", "sample", "outcome")


@dataclass(frozen=True)
class Columns:
    """Which columns play which part. The fields are the command line's options."""

    value: Sequence[str] = ()
    predictor: Sequence[str] = ()
    by: Sequence[str] = ()
    count: Sequence[str] = ()
    group: str | None = None
    pair: str | None = None
    trials: str | None = None
    exposure: str | None = None
    standard_error: str | None = None
    formula: str | None = None
    subject: str | None = None
    pairwise: str | None = None
    levels: Sequence[str] = ()
    where: Mapping[str, str] = field(default_factory=dict)
    success: str | None = None
    outcomes_in_rows: bool = False
    drop_unpaired: bool = False
    exact_labels: bool = False

    def tabulates(self, procedure: Procedure) -> bool:
        """Whether the file is a table of counts: a cross-table, or a row for each cell."""
        return procedure.is_categorical and not self.trials and bool(self.count or not self.value)


def check_roles(procedure: Procedure, columns: Columns) -> None:
    """Refuse options that the test cannot use, or that lack another."""
    given = {role.name for role in fields(columns) if getattr(columns, role.name)}
    hints = {
        "group": "; --by tests each group, and --where one" * (procedure.form != "formula"),
        "by": "; --where picks the rows of one group",
        **dict.fromkeys(("formula", "subject", "pairwise"), "; use linear_test with --formula"),
    }
    if unused := sorted(given - _usable(procedure, columns)):
        form = " with --outcomes-in-rows" * (
            columns.outcomes_in_rows and "outcomes_in_rows" not in unused
        )
        hint = "" if form else hints.get(unused[0], "")
        raise ValueError(f"{option(unused[0])} does not apply to {procedure.name}{form}{hint}")
    required = {
        "formula": procedure.form == "formula",
        "value": procedure.form != "formula" and not columns.tabulates(procedure),
        "predictor": procedure.name == "regression",
        "standard_error": procedure.form == "rows",
        "group": procedure.name == "contingency_test" and "value" in given,
    }
    for role, needed in required.items():
        if needed and role not in given:
            raise ValueError(f"{procedure.name} needs {option(role)}")
    grouped = "group" in given or procedure.form == "categories" or "value" not in given
    if columns.levels and not grouped:
        raise ValueError("--levels needs --group")
    for role, other in (("pair", "group"), ("subject", "group"), ("drop_unpaired", "group")):
        if role in given and other not in given and procedure.form != "formula":
            raise ValueError(f"{option(role)} needs {option(other)}")
    if procedure.is_paired and columns.group and len(given & {"pair", "subject"}) != 1:
        raise ValueError("with --group, ttest_rel needs one --pair: rows are never paired by order")
    if columns.success and columns.trials:
        raise ValueError("--success is for one trial in each row, so it does not go with --trials")


def _usable(procedure: Procedure, columns: Columns) -> set[str]:
    """Return the options that a test takes."""
    usable = {"where", "exact_labels"}
    if procedure.form == "formula":
        return usable | {"formula", "subject", "pairwise", "count"}
    usable |= {"value", "by"}
    if procedure.form == "rows":
        return usable | {"standard_error"}
    measured = procedure.form == "samples" and not procedure.size
    if columns.outcomes_in_rows and measured and procedure.name != "regression":
        return usable | {"outcomes_in_rows"}
    applies = {
        ("count", "levels"): True,
        ("group",): procedure.samples[1] > 1 and not procedure.has_predictors,
        ("pair", "subject", "drop_unpaired"): procedure.is_paired,
        ("predictor",): procedure.has_predictors,
        ("trials", "success"): procedure.size == "trials",
        ("exposure",): procedure.size == "exposure",
    }
    return usable.union(*(roles for roles, allowed in applies.items() if allowed))


def read_columns(procedure: Procedure, source: Source, columns: Columns) -> DataTable:
    """Read the columns, and refuse names and labels that leave doubt."""
    table = read_wanted(source, _wanted(procedure, columns))
    for role, names in table.columns.items():
        one_count = role == "count" and (columns.value or columns.formula)
        if len(names) > 1 and (role.split()[0] not in _PLURAL or one_count):
            raise ValueError(f"one column is needed, but several fit: {listed(names)}")
    if columns.value and table.columns.get("value") == []:
        raise ValueError("no column is left for --value")
    filled = np.any([~np.isnan(values) for values in table.numbers.values()] or True, axis=0)
    identifiers = {name for role in ("pair", "subject") for name in table.columns.get(role, ())}
    for name, column in table.labels.items():
        if name in table.columns.get("outcome", ()):
            continue
        if not columns.exact_labels and name not in identifiers:
            column.require_distinct()
        if name not in table.columns.get("value", ()):
            column.require_repeated(np.broadcast_to(filled, table.size))
    return table


def _wanted(procedure: Procedure, columns: Columns) -> Wanted:
    def named(name: str | None) -> list[str]:
        return [name] if name else []

    labels: dict[str, Sequence[str]]
    labels = {f"where {number}": [name] for number, name in enumerate(columns.where)}
    if procedure.form == "rows":
        samples = (
            [[name] for name in columns.value] if procedure.samples[1] > 1 else [columns.value]
        )
        numbers = {f"sample {number}": names for number, names in enumerate(samples)}
        numbers["standard_error"] = named(columns.standard_error)
        return Wanted(numbers, labels | {"outcome": columns.by}, first="outcome", totals=True)
    numbers, either = {"count": columns.count}, dict[str, Sequence[str]]()
    if columns.formula:
        labels["subject"] = named(columns.subject)
        model = parsed(columns.formula)
        variables = (model.response, *model.predictors)
        for name in dict.fromkeys(name for variable in variables for name in variable.columns):
            uses = [variable for variable in variables if name in variable.columns]
            if any(x is model.response or x.arithmetic for x in uses):
                numbers[f"number {name}"] = [name]
            elif all(x.is_factor for x in uses):
                labels[f"factor {name}"] = [name]
            else:
                either[f"variable {name}"] = [name]
        return Wanted(numbers, labels, either)
    labels |= {"by": columns.by, "group": named(columns.group)}
    labels["pair"] = named(columns.pair or columns.subject)
    numbers |= {"predictor": columns.predictor, "size": named(columns.trials or columns.exposure)}
    tabulates = columns.tabulates(procedure)
    if not columns.value:
        return Wanted(numbers, labels, first="group", rest="count", totals=True)
    if tabulates or columns.success or procedure.form == "categories":
        labels["value"] = columns.value
    elif procedure.is_categorical and not columns.trials:
        either["value"] = columns.value
    else:
        numbers["value"] = columns.value
    return Wanted(numbers, labels, either, totals=tabulates)


def refuse_cells(table: DataTable, name: str, wrong: Flags, problem: str) -> None:
    """Refuse the first of a column's marked numbers, by row and column."""
    if wrong.any() and np.any(wrong := wrong & ~np.isnan(table.numbers[name])):
        row = wrong.argmax()
        cell = f"{table.numbers[name][row]:g}"
        raise ValueError(f"{place(table.rows[row], name, cell)} {problem}")
