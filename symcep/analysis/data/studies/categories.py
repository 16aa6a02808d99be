"""Tests of the counts in several categories, from a row for each observation or each cell."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from symcep.analysis.data.descriptives import Naming
from symcep.analysis.data.result import Dropped
from symcep.analysis.data.studies import layouts
from symcep.analysis.data.studies.columns import Columns
from symcep.analysis.data.studies.findings import FileAnalysis, Placed
from symcep.analysis.data.studies.frequencies import cross_tabulated, refuse_uncounted
from symcep.analysis.data.studies.procedures import Procedure
from symcep.analysis.data.tables.cells import Labels, is_missing, is_number, listed, order
from symcep.analysis.data.tables.collector import DataTable
from symcep.runtime import Floats


def run_on_categories(
    procedure: Procedure, table: DataTable, columns: Columns, keywords: Mapping[str, Any]
) -> FileAnalysis:
    """Tabulate each outcome, by group if there is one, and test the counts."""
    by, outcomes, groups = (table.columns[role] for role in ("by", "value", "group"))
    subsets = layouts.split([table.labels[name] for name in by], table.size)
    several = len(outcomes) > 1
    counts = table.numbers[table.columns["count"][0]] if table.columns["count"] else None
    batches = []
    for number, outcome in enumerate(outcomes):
        sides = [table.labels[name] for name in (*groups, outcome)]
        names = [_levels(x, () if i else columns.levels, not groups) for i, x in enumerate(sides)]
        if "p" in keywords and not columns.levels:
            _require_order(names[0], keywords["p"])
        codes = [layouts.ranks(side, levels) for side, levels in zip(sides, names, strict=True)]
        used = np.all(np.array(codes) >= 0, axis=0)
        cells = cross_tabulated(
            [x[used] for x in (subsets.of_row, *codes)],
            [len(subsets.labels), *map(len, names)],
            None if counts is None else counts[used],
        )
        if counts is None:
            _require_observations(cells.sum(axis=0), outcome, names[-1])
        offered = subsets.without((codes[0] < 0) & ~sides[0].missing()).sizes(counts)
        lost = offered - subsets.without(~used).sizes(counts)
        if not (by or several):
            cells, lost, offered = cells[0], lost[0], offered[0]
        # A cell is called "gear 3 in am 0", where bare numbers would make it "3 in 0".
        shown = [
            [f"{side.column} {name}" if is_number(name) else name for name in levels]
            for side, levels in zip(sides, names, strict=True)
        ]
        result = procedure.function(
            cells,
            **keywords,
            **dict(zip(("names", "categories"), shown, strict=False)),
            invalid="flag" if by or several else "raise",
        )
        result.dropped = Dropped(lost, offered, "row" if counts is None else "observation")
        result.naming = Naming(tuple(shown[0]) * len(groups), outcome * (not several), *groups)
        batches.append(Placed(result, np.arange(len(subsets.labels)) * len(outcomes) + number))
    data = "each value column" if several else f"{outcomes[0]} ({', '.join(names[-1])})"
    return FileAnalysis(
        [data + "".join(f" by {group} ({', '.join(names[0])})" for group in groups)],
        by + ["value"] * several,
        [(*label, *[name] * several) for label in subsets.labels for name in outcomes],
        batches,
        subsets.problems_of(len(outcomes)),
    )


def _levels(labels: Labels, chosen: Sequence[str], may_be_absent: bool) -> list[str]:
    """Return the chosen labels, or else all. A full list may add categories that were not seen."""
    if not chosen:
        names = layouts.all_levels(labels, any_number=True)
    else:
        names = layouts.listed_levels(labels, chosen)
        seen = {labels.names[code] for code in np.unique(labels.codes)}
        complete = all(name in names or is_missing(name) for name in seen)
        if not (may_be_absent and complete and len(set(names)) == len(names)):
            names = [labels.names[code] for code in layouts.named_levels(labels, chosen)]
    if len(names) < 2:
        found = listed(names) or "none"
        raise ValueError(f"column {labels.column!r} needs at least 2 labels, but has {found}")
    return names


def _require_order(names: Sequence[str], p: Sequence[float]) -> None:
    if np.ptp(p) and not all(map(is_number, names)):
        raise ValueError(f"--p needs --levels to put the categories in its order: {listed(names)}")


def _require_observations(cells: Floats, outcome: str, names: Sequence[str]) -> None:
    """Refuse rows that are the cells of a table, and would pass for a few observations."""
    rows, largest = cells.sum(), order(names[-1])[0]
    are_counts = rows < 2 * len(names) and rows < largest < np.inf
    if are_counts or np.all(cells == 1):
        refuse_uncounted(outcome)
