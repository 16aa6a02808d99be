"""Running a test on the columns of a file."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from symcep.analysis.data.descriptives import Naming
from symcep.analysis.data.presentation import DataResult
from symcep.analysis.data.reading import Source
from symcep.analysis.data.result import Dropped
from symcep.analysis.data.studies import layouts
from symcep.analysis.data.studies.columns import (
    Columns,
    check_cells,
    check_roles,
    numbers_of,
    read_columns,
)
from symcep.analysis.data.studies.layouts import Selection, Subsets
from symcep.analysis.data.studies.procedures import Procedure
from symcep.analysis.data.tables.cells import listed
from symcep.analysis.data.tables.collector import DataTable
from symcep.runtime import Floats, Indices


class Placed(NamedTuple):
    """Tests that ran together, with each one's place in the output."""

    result: DataResult
    places: Indices


class FileAnalysis(NamedTuple):
    """One test on a file, or a screening of many.

    Attributes:
        data: Which samples were tested, and which was subtracted from which.
        keys: The headings of the labels that tell the tests apart; none for a single test.
        labels: Each test's labels.
        problems: Why the test at a place has no result, where the table's layout is the cause.
    """

    data: str
    keys: list[str]
    labels: list[tuple[str, ...]]
    batches: list[Placed]
    problems: dict[int, str]


class _Arrangement(NamedTuple):
    """The samples, and the columns that are each an outcome of their own."""

    samples: list[Selection]
    subsets: Subsets
    outcomes: list[str]


def run_study(
    procedure: Procedure, source: Source, columns: Columns, settings: Mapping[str, object]
) -> FileAnalysis:
    """Read the file and run the test, once for each outcome."""
    keywords = procedure.keywords(settings)
    check_roles(procedure, columns)
    table = read_columns(source, columns)
    kept = np.ones(table.size, bool)
    for number, wanted in enumerate(columns.where.values()):
        labels = table.labels[table.columns[f"where {number}"][0]]
        kept &= labels.codes == labels.find(wanted)
    by = table.columns["by"]
    subsets = layouts.split([table.labels[name] for name in by], kept)
    numbers = numbers_of(table, columns)
    layout = (_long if columns.group else _wide)(procedure, table, columns, numbers, subsets)
    several = len(layout.outcomes) > 1
    screening = several or bool(by)
    check_cells(procedure, table, numbers, layout.subsets.of_row >= 0, screening)
    if layout.subsets.problems and not screening:
        raise ValueError(layout.subsets.problems[0])

    count = len(layout.outcomes)
    names = tuple(sample.name for sample in layout.samples)
    naming = (
        Naming(names, layout.outcomes[0], table.columns["group"][0])
        if columns.group
        else Naming(names)
    )
    if several:
        naming = Naming()
    return FileAnalysis(
        _describe(procedure, table, columns, layout),
        by + ["value"] * several,
        [(*label, *[name] * several) for label in subsets.labels for name in layout.outcomes],
        _run(procedure, table, layout, keywords, screening, not columns.group, naming),
        {
            subset * count + outcome: problem
            for subset, problem in layout.subsets.problems.items()
            for outcome in range(count)
        },
    )


def _long(
    procedure: Procedure,
    table: DataTable,
    columns: Columns,
    numbers: Mapping[str, Floats],
    subsets: Subsets,
) -> _Arrangement:
    outcomes, group = table.columns["value"], table.labels[table.columns["group"][0]]
    values = np.array([numbers[name] for name in outcomes])
    if columns.levels:
        levels = layouts.named_levels(group, columns.levels)
        subsets = subsets.without(~np.isin(group.codes, levels) & ~group.missing())
    else:
        filled = (subsets.of_row >= 0) & ~np.isnan(values).all(axis=0)
        levels = layouts.found_levels(group, filled, any_number=procedure.samples[1] > 2)
    names = [group.names[code] for code in levels]
    if not procedure.samples[0] <= len(levels) <= procedure.samples[1]:
        hint = "; choose two with --levels, or use f_oneway" * (len(levels) > 2)
        raise ValueError(
            f"{procedure.name} needs {_wanted(procedure)} groups, but column {group.column!r} has "
            f"{len(levels)} with values: {listed(names) or 'none'}{hint}"
        )
    rows = layouts.rows_by_level(group, levels, subsets)
    if columns.pair:
        pair = table.labels[table.columns["pair"][0]]
        rows = layouts.matched(rows, pair, subsets, table.rows, columns.drop_unpaired)
    samples = [Selection(name, values, at) for name, at in zip(names, rows, strict=True)]
    return _Arrangement(samples, subsets, outcomes)


def _wide(
    procedure: Procedure,
    table: DataTable,
    columns: Columns,
    numbers: Mapping[str, Floats],
    subsets: Subsets,
) -> _Arrangement:
    values, predictors = table.columns["value"], table.columns["predictor"]
    outcomes = values if predictors or procedure.samples[1] == 1 else values[:1]
    others = predictors or values[len(outcomes) :]
    if not procedure.samples[0] <= 1 + len(others) <= procedure.samples[1]:
        other_way = "one --predictor" if procedure.has_predictors else "--group"
        raise ValueError(
            f"{procedure.name} needs {_wanted(procedure)} columns for --value, "
            f"or else {other_way}; it got {listed(values + predictors)}"
        )
    first = Selection(
        outcomes[0], np.array([numbers[name] for name in outcomes]), subsets.tested_rows()
    )
    rest = [first._replace(name=name, columns=numbers[name][None]) for name in others]
    return _Arrangement([first, *rest], subsets, outcomes)


def _wanted(procedure: Procedure) -> str:
    return "2" if procedure.samples[1] == 2 else "at least 2"


def _run(
    procedure: Procedure,
    table: DataTable,
    layout: _Arrangement,
    keywords: Mapping[str, Any],
    screening: bool,
    wide: bool,
    naming: Naming,
) -> list[Placed]:
    samples, count = layout.samples, len(layout.outcomes)
    # Independent samples side by side lose single cells, and all other layouts whole rows.
    cells = wide and not procedure.aligned and len(samples) > 1
    offered = layout.subsets.sizes() * (len(samples) if cells else 1)
    if procedure.size:
        named = table.columns["size"]
        sizes = (table.numbers[named[0]] if named else np.ones(table.size))[None]
        samples = [part for sample in samples for part in (sample, sample._replace(columns=sizes))]
    together = len(samples) if procedure.aligned else 2 if procedure.size else 1
    batches = []
    for subsets, arrays in layouts.batches(samples, layout.subsets):
        complete = [
            ~reduce(np.logical_or, map(np.isnan, arrays[start : start + together]))
            for start in range(0, len(arrays), together)
        ]
        used = sum(np.count_nonzero(rows, axis=-1) for rows in complete)
        given = offered[subsets]
        lost = given - used * (2 if procedure.aligned and not wide else 1)
        if not screening:
            arrays, lost, given = [array[0, 0] for array in arrays], lost[0, 0], given[0]
        invalid = "flag" if screening else "raise"
        result = procedure.function(*procedure.arguments(arrays), **keywords, invalid=invalid)
        result.dropped = Dropped(lost, given, "cell" if cells else "row")
        result.naming = naming
        batches.append(Placed(result, subsets * count + np.arange(count)[:, None]))
    return batches


def _describe(
    procedure: Procedure, table: DataTable, columns: Columns, layout: _Arrangement
) -> str:
    outcome = layout.outcomes[0] if len(layout.outcomes) == 1 else "each value column"
    names = [sample.name for sample in layout.samples]
    if columns.group:
        group = table.columns["group"][0]
        words = f"{outcome} by {group} ({', '.join(names)})"
        if procedure.comparison:
            words = f"{outcome}: {group} {names[0]} {procedure.comparison} {group} {names[1]}"
    elif procedure.has_predictors:
        words = f"{outcome} against {', '.join(names[1:])}"
    else:
        words = (f" {procedure.comparison} " if procedure.comparison else ", ").join(
            [outcome, *names[1:]]
        )
    notes = [f"paired by {name}" for name in table.columns["pair"]]
    notes += [f"success is {columns.success}"] * bool(columns.success)
    notes += [f"where {name} is {wanted}" for name, wanted in columns.where.items()]
    return ", ".join([words, *notes])
