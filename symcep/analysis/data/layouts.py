"""From a table in long or wide form to the samples of one test, or of many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from symcep.analysis.data.cells import MISSING, Labels, listed, order
from symcep.analysis.data.checks import Floats

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]


class Sample(NamedTuple):
    """Some rows of some columns, and the subset of the table that each of those rows is in."""

    name: str
    columns: Floats
    rows: Indices
    subsets: Indices


@dataclass
class Subsets:
    """The rows to be tested, split by the columns of `--by`.

    Attributes:
        labels: Each subset's labels in those columns, in order of appearance.
        of_row: Each row's subset, or -1 if the row is left out on purpose.
        problems: Why a subset cannot be tested.
    """

    labels: list[tuple[str, ...]]
    of_row: Indices
    problems: dict[int, str] = field(default_factory=dict)

    def sample(self, name: str, columns: Floats, rows: Indices | None = None) -> Sample:
        """Return the columns at these rows, or at all rows that are to be tested."""
        chosen = np.flatnonzero(self.of_row >= 0) if rows is None else rows
        return Sample(name, columns, chosen, self.of_row[chosen])

    def count(self, rows: Mask | None = None) -> Indices:
        """Count each subset's rows, or those that are marked."""
        subsets = self.of_row if rows is None else self.of_row[rows]
        return np.bincount(subsets + 1, minlength=len(self.labels) + 1)[1:]

    def without(self, rows: Mask) -> "Subsets":
        """Leave out the marked rows."""
        return replace(self, of_row=np.where(rows, -1, self.of_row))


def split(by: Sequence[Labels], kept: Mask) -> Subsets:
    """Split the kept rows by their labels in the columns `by`."""
    rows = np.flatnonzero(kept)
    if not len(rows):
        raise ValueError("no row meets every --where")
    if not by:
        return Subsets([()], kept.astype(np.int64) - 1)
    key = np.zeros(len(rows), np.int64)
    for labels in by:
        combined = key * len(labels.names) + labels.codes[rows]
        _, first, key = np.unique(combined, return_index=True, return_inverse=True)
    of_row = np.full(len(kept), -1)
    of_row[rows] = np.argsort(np.argsort(first))[key]
    firsts = rows[np.sort(first)]
    names = [[labels.names[code] for code in labels.codes[firsts]] for labels in by]
    found = list(zip(*names, strict=True))
    unnamed = {i: "the label for --by is missing" for i, label in enumerate(found) if "" in label}
    return Subsets(found, of_row, unnamed)


def named_levels(labels: Labels, names: Sequence[str]) -> list[int]:
    """Return the codes of the groups that the user named, alone or in a list with commas."""
    parts = (
        part for name in names for part in ([name] if name in labels.names else name.split(","))
    )
    codes = [labels.find(part) for part in parts]
    if len(set(codes)) < len(codes):
        raise ValueError("--levels names a group twice")
    return codes


def found_levels(labels: Labels, rows: Mask, any_number: bool) -> list[int]:
    """Return the codes of the groups in the marked rows, in sorted order."""
    present = np.flatnonzero(np.bincount(labels.codes[rows])).tolist()
    if any_number and any(labels.names[code] == "NA" for code in present):
        raise ValueError(
            f"'NA' in column {labels.column!r} may be a group or a missing one; "
            "name the groups with --levels"
        )
    named = (code for code in present if labels.names[code].casefold() not in MISSING)
    return sorted(named, key=lambda code: (order(labels.names[code]), labels.names[code]))


def rows_by_level(labels: Labels, levels: Sequence[int], subsets: Subsets) -> list[Indices]:
    """Return the rows of each group."""
    rank = np.full(len(labels.names), len(levels))
    rank[list(levels)] = range(len(levels))
    ranks = np.where(subsets.of_row >= 0, rank[labels.codes], len(levels))
    # The smallest integer type lets NumPy sort by radix, in linear time.
    ordered = np.argsort(ranks.astype(np.min_scalar_type(len(levels))), kind="stable")
    return np.split(ordered, np.cumsum(np.bincount(ranks, minlength=len(levels) + 1)))[
        : len(levels)
    ]


def matched(
    sides: Sequence[Indices], pair: Labels, subsets: Subsets, numbers: Indices, lenient: bool
) -> list[Indices]:
    """Return the two groups' rows in pairs, and note the subsets in which the pairs are unequal.

    Args:
        numbers: The rows' numbers, for messages.
        lenient: Whether a row with no partner is dropped.
    """
    labelled = ~pair.missing()
    if not labelled.any():
        raise ValueError(f"column {pair.column!r} has no labels to pair the rows by")
    sides = [rows[labelled[rows]] for rows in sides]
    keys = [subsets.of_row[rows] * len(pair.names) + pair.codes[rows] for rows in sides]

    def note(rows: Indices, problem: str) -> None:
        _, first = np.unique(subsets.of_row[rows], return_index=True)
        for row in rows[first]:
            who = f"{pair.column} {pair.names[pair.codes[row]]!r} (row {numbers[row]})"
            subsets.problems.setdefault(int(subsets.of_row[row]), f"unequal pairs: {who} {problem}")

    for rows, key in zip(sides, keys, strict=True):
        _, first = np.unique(key, return_index=True)
        note(np.delete(rows, first), "occurs more than once in its group")
    _, *places = np.intersect1d(keys[0], keys[1], return_indices=True)
    if not lenient:
        for rows, used in zip(sides, places, strict=True):
            note(np.delete(rows, used), "is in one group only; --drop-unpaired leaves it out")
    return [rows[used] for rows, used in zip(sides, places, strict=True)]


def batches(samples: Sequence[Sample], count: int) -> Iterator[tuple[Indices, list[Floats]]]:
    """Yield subsets of like size, with each sample as an array [column, subset, observation].

    Shorter subsets are filled up with NaN. Like sizes keep the filling below the data's own size.
    """
    if count == 1:
        yield np.zeros(1, np.int64), [sample.columns[:, None, sample.rows] for sample in samples]
        return
    sizes = np.array([np.bincount(sample.subsets, minlength=count) for sample in samples])
    starts = np.cumsum(sizes, axis=1) - sizes
    ordered = [sample.rows[np.argsort(sample.subsets, kind="stable")] for sample in samples]
    _, size_class = np.frexp(sizes.sum(axis=0))
    for chosen in (np.flatnonzero(size_class == kind) for kind in np.unique(size_class)):
        arrays = []
        for sample, rows, size, start in zip(samples, ordered, sizes, starts, strict=True):
            steps = np.arange(size[chosen].max())
            used = steps < size[chosen, None]
            array = np.full((len(sample.columns), *used.shape), np.nan)
            array[:, used] = sample.columns[:, rows[(start[chosen, None] + steps)[used]]]
            arrays.append(array)
        yield chosen, arrays


def indicator(labels: Labels, success: str) -> Floats:
    """Return 1 where a column of two labels has `success`, 0 elsewhere, and NaN if missing."""
    levels = found_levels(labels, np.ones(len(labels.codes), bool), any_number=False)
    if len(levels) > 2:
        names = listed([labels.names[code] for code in levels])
        raise ValueError(f"column {labels.column!r} must have two outcomes, but has {names}")
    return np.where(labels.missing(), np.nan, labels.codes == labels.find(success))
