"""Tables in which a row stands for many observations: a frequency column, or a cross-table."""

import re
from dataclasses import replace
from typing import NoReturn

import numpy as np

from symcep.analysis.data.studies.columns import Columns, refuse_cells
from symcep.analysis.data.studies.procedures import Procedure
from symcep.analysis.data.tables.cells import Labels, is_missing, is_number, listed
from symcep.analysis.data.tables.collector import DataTable
from symcep.runtime import Flags, Floats, Indices

_MOST_REPEATED, _MOST_CELLS = 2 * 10**7, 10**7
_TOTAL = re.compile(r"((grand|row|column) )?(totals?|sum):?", re.IGNORECASE)


def weighted(procedure: Procedure, table: DataTable) -> DataTable:
    """Return the table with each row repeated by its count, unless the test adds up counts."""
    table = _counted_rows(table)
    if procedure.size:
        return table
    counts = table.numbers[table.columns["count"][0]]
    if counts.sum() > _MOST_REPEATED:
        raise ValueError(f"--count repeats rows up to {_MOST_REPEATED:,} in all, and has more")
    return table.at(np.repeat(np.arange(table.size), counts.astype(int)))


def cells(
    procedure: Procedure, table: DataTable, columns: Columns, all_rows: bool
) -> tuple[DataTable, Columns, list[str]]:
    """Return a table of counts with a row for each cell, its options, and the margins left out."""
    is_cross_table = not columns.value
    if is_cross_table:
        table = _unfolded(procedure, _checked_cross_table(table, columns))
    else:
        table = _counted_rows(table)
    margins: list[str] = []
    if not all_rows and len(table.columns["value"]) == 1:
        table, margins = _without_margins(table)
    value = table.labels[table.columns["value"][0]]
    # The rows and columns of a cross-table stay in the file's order, as they would in Python.
    if table.columns["group"] and is_cross_table:
        groups = _in_order(table.labels[table.columns["group"][0]])
        columns = replace(columns, levels=columns.levels or groups)
        if procedure.size:
            columns = replace(columns, success=columns.success or _in_order(value)[0])
    elif procedure.name == "multinomial_test" and len(table.columns["value"]) == 1:
        columns = replace(columns, levels=columns.levels or _in_order(value))
    return table, columns, margins


def cross_tabulated(codes: list[Indices], shape: list[int], counts: Floats | None) -> Floats:
    """Add up the rows' counts in an array with an axis for each column of codes."""
    if np.prod(shape, dtype=float) > _MOST_CELLS:
        raise ValueError(f"the table of counts would have over {_MOST_CELLS:,} cells")
    places = np.ravel_multi_index(codes, shape)
    return np.bincount(places, counts, int(np.prod(shape))).reshape(shape).astype(float)


def refuse_uncounted(outcome: str) -> NoReturn:
    """Refuse rows that are the cells of a table, but were given no column of counts."""
    raise ValueError(
        f"each row is taken as one observation of {outcome!r}, but the file seems to hold "
        "counts; name their columns with --count, and use --value for the categories only"
    )


def _in_order(labels: Labels) -> list[str]:
    names = (labels.names[code] for code in np.unique(labels.codes))
    return [name for name in names if not is_missing(name)]


def _counted_rows(table: DataTable) -> DataTable:
    """Leave out the rows that are mere notes, and refuse counts that are missing or not whole."""
    counts = np.array([table.numbers[name] for name in table.columns["count"]])
    lacking = [labels.missing() for labels in table.labels.values()]
    lacking += [
        np.isnan(x) for name, x in table.numbers.items() if name not in table.columns["count"]
    ]
    is_note = np.isnan(counts).all(axis=0) & (len(counts) > 1 or np.any(lacking, axis=0))
    if is_note.all():
        raise ValueError(f"there are no counts in {listed(table.columns['count'])}")
    table = table.at(~is_note)
    for name in table.columns["count"]:
        values = table.numbers[name]
        if np.isnan(values).any():
            row = table.rows[np.isnan(values).argmax()]
            raise ValueError(f"row {row} has no count in column {name!r}; write 0 for none")
        wrong = (values < 0) | (values != np.floor(values)) | (values > 2**53)
        refuse_cells(table, name, wrong, "is not a count")
    return table


def _checked_cross_table(table: DataTable, columns: Columns) -> DataTable:
    """Refuse a table whose first row or column may hold counts as well as labels."""
    names = table.columns["count"]
    if not names:
        raise ValueError("no column is left for the counts")
    table = _counted_rows(table)
    if columns.group or not table.columns["group"]:
        return table
    labels = table.labels[table.columns["group"][0]]
    # A blank corner, which has been given the role's name, leaves no doubt.
    doubtful = not columns.count and labels.column != "group"
    numbered_rows, numbered_columns = (all(map(is_number, x)) for x in (_in_order(labels), names))
    if doubtful and numbered_columns and is_number(labels.column) == numbered_rows:
        raise ValueError(
            f"the first row ({listed([labels.column, *names])}) may be names or counts; add a "
            "header, or name the column of labels with --group or --value"
        )
    if doubtful and numbered_rows and not numbered_columns:
        raise ValueError(
            f"column {labels.column!r} may hold labels or counts; name the labels' column with "
            "--group, or the counts' with --count"
        )
    if not columns.by and np.bincount(labels.codes[~labels.missing()], minlength=1).max() > 1:
        raise ValueError(
            f"column {labels.column!r} repeats its labels, unlike a cross-table's first; name the "
            "columns, as in --value outcome --group arm --count n"
        )
    return table


def _unfolded(procedure: Procedure, table: DataTable) -> DataTable:
    """Return a cross-table with a row for each cell. Its columns' names become the outcomes."""
    names, group = table.columns["count"], table.columns["group"]
    if len(names) == 1:
        if procedure.samples[0] > 1 or not group:
            raise ValueError(
                f"{procedure.name} needs a column of counts for each outcome, or else --value"
            )
        return replace(table, columns={**table.columns, "value": group, "group": []})
    if procedure.samples[1] == 1:
        if table.size > 1 and not table.columns["by"]:
            raise ValueError(f"{procedure.name} takes one row of counts; --by tests each row")
        group = []
    elif not group:
        group = ["row"]
        numbered = Labels("row", [*map(str, table.rows)], np.arange(table.size))
        table = replace(table, labels={**table.labels, "row": numbered})
    long = table.at(np.repeat(np.arange(table.size), len(names)))
    value = "category" if "outcome" in table.labels else "outcome"
    outcomes = Labels(value, names, np.tile(np.arange(len(names)), table.size))
    return DataTable(
        {**table.columns, "value": [value], "group": group, "count": ["count"]},
        {"count": np.ravel([table.numbers[name] for name in names], order="F")},
        {**long.labels, value: outcomes},
        long.rows,
    )


def _without_margins(table: DataTable) -> tuple[DataTable, list[str]]:
    """Leave out the totals of a table's rows and columns, and refuse what only may be one."""
    sides = [table.labels[name] for name in table.columns["group"] + table.columns["value"]]
    counts = table.numbers[table.columns["count"][0]]
    complete = ~np.any([side.missing() for side in sides], axis=0)
    shape = [len(side.names) for side in sides]
    whole = cross_tabulated([side.codes[complete] for side in sides], shape, counts[complete])
    totals = [np.array([bool(_TOTAL.fullmatch(name)) for name in side.names]) for side in sides]
    unnamed = []
    for axis, side in enumerate(sides):
        lines = np.moveaxis(whole, axis, 0).reshape(len(side.names), -1)
        lines = lines[:, ~totals[1 - axis]] if sides[1:] else lines
        for code in np.flatnonzero(totals[axis]):
            if lines[code].any() and np.any(lines[code] != lines[~totals[axis]].sum(axis=0)):
                raise ValueError(
                    f"{side.names[code]!r} does not hold the totals of the other counts; correct "
                    "or remove it, or give --all-rows if it is a category"
                )
        others: Flags = ~totals[axis] & lines.any(axis=1)
        if not totals[axis].any() and _ends_in_sum(lines[others], side.names[-1]):
            unnamed.append((axis, np.flatnonzero(others)[-1]))
    # Under any name, the last row and the last column do not both add up by chance.
    for axis, code in unnamed:
        if len(unnamed) + sum(map(np.any, totals)) < 2:
            raise ValueError(
                f"{sides[axis].names[code]!r} holds the totals of the other counts; remove it or "
                "call it Total, or give --all-rows if it is a category"
            )
        totals[axis][code] = True
    margins = [
        side.names[i] for side, x in zip(sides, totals, strict=True) for i in np.flatnonzero(x)
    ]
    dropped = np.any([x[side.codes] for side, x in zip(sides, totals, strict=True)], axis=0)
    if dropped.all():
        raise ValueError("the table has totals only")
    return table.at(~dropped), [*dict.fromkeys(margins)]


def _ends_in_sum(lines: Floats, label: str) -> bool:
    """Whether the last line adds up the others. One list of small or round counts may by chance."""
    if len(lines) < 3 or np.any(lines[-1] != lines[:-1].sum(axis=0)):
        return False
    by_chance = lines.shape[1] == 1 and (lines[-1, 0] < 20 or not np.any(lines % 5))
    return not by_chance or label == "All"
