"""Tests of samples that stand in long or in wide form."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from symcep.analysis.data.descriptives import Naming
from symcep.analysis.data.result import Dropped
from symcep.analysis.data.studies import layouts
from symcep.analysis.data.studies.columns import Columns, refuse_cells
from symcep.analysis.data.studies.findings import FileAnalysis, Placed
from symcep.analysis.data.studies.frequencies import refuse_uncounted
from symcep.analysis.data.studies.layouts import Selection, Subsets
from symcep.analysis.data.studies.procedures import Procedure
from symcep.analysis.data.studies.successes import with_indicators
from symcep.analysis.data.tables.cells import listed
from symcep.analysis.data.tables.collector import DataTable
from symcep.runtime import Flags


class _Arrangement(NamedTuple):
    """The samples, and the columns that are each an outcome of their own."""

    samples: list[Selection]
    subsets: Subsets
    outcomes: list[str]


def run_on_samples(
    procedure: Procedure, table: DataTable, columns: Columns, keywords: Mapping[str, Any]
) -> FileAnalysis:
    """Run the test once for each outcome."""
    by, groups = table.columns["by"], table.columns["group"]
    subsets = layouts.split([table.labels[name] for name in by], table.size)
    table, success = with_indicators(procedure, table, columns.success, keywords)
    layout = (
        _long(procedure, table, columns, subsets) if groups else _wide(procedure, table, subsets)
    )
    several = len(layout.outcomes) > 1
    screening = several or bool(by)
    _check_cells(procedure, table, layout.subsets.of_row >= 0, screening)
    if procedure.size == "trials" and groups and not (table.columns["count"] or columns.trials):
        _require_trials(layout)
    if layout.subsets.problems and not screening:
        raise ValueError(layout.subsets.problems[0])
    names = tuple(sample.name for sample in layout.samples)
    naming = Naming(tuple(f"{name} {success}" for name in names) if success else names)
    if groups:
        naming = Naming(names, f"{layout.outcomes[0]} {success or ''}".strip(), groups[0])
    return FileAnalysis(
        [_describe(procedure, table, layout), *[f"success is {success}"] * bool(success)],
        by + ["value"] * several,
        [(*label, *[name] * several) for label in subsets.labels for name in layout.outcomes],
        _run(procedure, table, layout, keywords, screening, Naming() if several else naming),
        layout.subsets.problems_of(len(layout.outcomes)),
    )


def _long(
    procedure: Procedure, table: DataTable, columns: Columns, subsets: Subsets
) -> _Arrangement:
    outcomes, group = table.columns["value"], table.labels[table.columns["group"][0]]
    values = np.array([table.numbers[name] for name in outcomes])
    if columns.levels:
        levels = layouts.named_levels(group, columns.levels)
        subsets = subsets.without(~np.isin(group.codes, levels) & ~group.missing())
    else:
        filled = (subsets.of_row >= 0) & ~np.isnan(values).all(axis=0)
        levels = layouts.found_levels(group, filled, any_number=procedure.samples[1] > 2)
    names = [group.names[code] for code in levels]
    if not procedure.samples[0] <= len(levels) <= procedure.samples[1]:
        general = {None: ", or use f_oneway", "trials": ", or use contingency_test", "exposure": ""}
        hint = f"; choose two with --levels{general[procedure.size]}" * (len(levels) > 2)
        raise ValueError(
            f"{procedure.name} needs {procedure.needed} groups, but column {group.column!r} has "
            f"{len(levels)} with values: {listed(names) or 'none'}{hint}"
        )
    rows = layouts.rows_by_level(group, levels, subsets)
    if table.columns["pair"]:
        pair = table.labels[table.columns["pair"][0]]
        rows = layouts.matched(rows, pair, subsets, table.rows, columns.drop_unpaired)
    samples = [Selection(name, values, at) for name, at in zip(names, rows, strict=True)]
    return _Arrangement(samples, subsets, outcomes)


def _wide(procedure: Procedure, table: DataTable, subsets: Subsets) -> _Arrangement:
    values, predictors = table.columns["value"], table.columns["predictor"]
    outcomes = values if predictors or procedure.samples[1] == 1 else values[:1]
    others = predictors or values[len(outcomes) :]
    if not procedure.samples[0] <= 1 + len(others) <= procedure.samples[1]:
        other_way = "one --predictor" if procedure.has_predictors else "--group"
        raise ValueError(
            f"{procedure.name} needs {procedure.needed} columns for --value, "
            f"or else {other_way}; it got {listed(values + predictors)}"
        )
    first = Selection(
        outcomes[0], np.array([table.numbers[name] for name in outcomes]), subsets.tested_rows()
    )
    rest = [first._replace(name=name, columns=table.numbers[name][None]) for name in others]
    return _Arrangement([first, *rest], subsets, outcomes)


def _check_cells(procedure: Procedure, table: DataTable, used: Flags, screening: bool) -> None:
    """Refuse, by row and column, the numbers that the test cannot take."""
    sizes = table.columns["size"]
    for name in (*table.columns["value"], *table.columns["predictor"], *sizes):
        values = table.numbers[name]
        problems = {} if screening else {"is infinite": np.isinf(values)}
        if procedure.size == "exposure" and name in sizes:
            problems["is not a positive exposure"] = values <= 0
        elif procedure.size == "trials" and not sizes:
            ways = "--success or --trials, or for a cross-table --count in place of --value"
            problems[f"is not 0 or 1; give {ways}"] = (values != 0) & (values != 1)
        elif procedure.size:
            problems["is not a count"] = (values < 0) | (values != np.floor(values))
            if procedure.size == "trials":
                problems["exceeds the row's trials"] = values > table.numbers[sizes[0]]
        for problem, wrong in problems.items():
            refuse_cells(table, name, wrong & used, problem)


def _require_trials(layout: _Arrangement) -> None:
    """Refuse a table's cells taken as trials: each group has one row for each of two outcomes."""
    subsets = layout.subsets
    for sample in layout.samples:
        for outcome in (0, 1):
            rows = sample.rows[sample.columns[0, sample.rows] == outcome]
            if np.any(np.bincount(subsets.of_row[rows], minlength=len(subsets.labels)) != 1):
                return
    refuse_uncounted(layout.outcomes[0])


def _run(
    procedure: Procedure,
    table: DataTable,
    layout: _Arrangement,
    keywords: Mapping[str, Any],
    screening: bool,
    naming: Naming,
) -> list[Placed]:
    samples, count, wide = layout.samples, len(layout.outcomes), not table.columns["group"]
    # Independent samples side by side lose single cells, and all other layouts whole rows.
    cells = wide and not procedure.aligned and len(samples) > 1
    unit = "observation" if table.columns["count"] else "cell" if cells else "row"
    frequencies = None
    if procedure.size:
        sizes, frequencies = (
            table.numbers[named[0]] if named else np.ones(table.size)
            for named in (table.columns["size"], table.columns["count"])
        )
        samples = [
            sample._replace(columns=part)
            for sample in samples
            for part in (sample.columns, sizes[None], frequencies[None])
        ]
    offered = layout.subsets.sizes(frequencies) * (len(layout.samples) if cells else 1)
    together = len(samples) if procedure.aligned else 3 if procedure.size else 1
    batches = []
    for subsets, arrays in layouts.batches(samples, layout.subsets):
        used = np.zeros((), int)
        for start in range(0, len(arrays), together):
            lacking = reduce(np.logical_or, map(np.isnan, arrays[start : start + together]))
            weights = np.where(lacking, 0, arrays[start + 2]) if procedure.size else ~lacking
            used = used + weights.sum(axis=-1).astype(int)
        given = offered[subsets]
        lost = given - used * (2 if procedure.aligned and not wide else 1)
        if not screening:
            arrays, lost, given = [array[0, 0] for array in arrays], lost[0, 0], given[0]
        invalid = "flag" if screening else "raise"
        result = procedure.function(*procedure.arguments(arrays), **keywords, invalid=invalid)
        result.dropped = Dropped(lost, given, unit)
        result.naming = naming
        batches.append(Placed(result, subsets * count + np.arange(count)[:, None]))
    return batches


def _describe(procedure: Procedure, table: DataTable, layout: _Arrangement) -> str:
    outcome = layout.outcomes[0] if len(layout.outcomes) == 1 else "each value column"
    names = [sample.name for sample in layout.samples]
    if table.columns["group"]:
        group = table.columns["group"][0]
        words = f"{outcome} by {group} ({', '.join(names)})"
        if procedure.comparison:
            words = f"{outcome}: {group} {names[0]} {procedure.comparison} {group} {names[1]}"
    elif procedure.has_predictors:
        words = f"{outcome} against {', '.join(names[1:])}"
    else:
        words = procedure.joined([outcome, *names[1:]])
    return ", ".join([words, *(f"paired by {name}" for name in table.columns["pair"])])
