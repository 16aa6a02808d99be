"""From a table in long or wide form to the samples of one test, or of many."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from symcep.analysis.data.tables.cells import Labels, is_missing, order
from symcep.runtime import Flags, Floats, Indices

# Each may be a group, such as North America or a negative result, or stand for a missing one.
_DOUBTFUL = ("NA", "-", "--", "\N{EN DASH}", "\N{EM DASH}")


class Selection(NamedTuple):
    """Some rows of some columns."""

    name: str
    columns: Floats
    rows: Indices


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

    def tested_rows(self) -> Indices:
        """Return the rows that are in a subset."""
        return np.flatnonzero(self.of_row >= 0)

    def sizes(self, frequencies: Floats | None = None) -> Indices:
        """Count each subset's rows, each as often as its frequency says."""
        rows = self.tested_rows()
        weights = None if frequencies is None else frequencies[rows]
        return np.bincount(self.of_row[rows], weights, len(self.labels)).astype(int)

    def problems_of(self, outcomes: int) -> dict[int, str]:
        """Return the problems by each test's place, if a subset has a test for several outcomes."""
        return {
            subset * outcomes + outcome: problem
            for subset, problem in self.problems.items()
            for outcome in range(outcomes)
        }

    def without(self, rows: Flags) -> "Subsets":
        """Leave out the marked rows."""
        return replace(self, of_row=np.where(rows, -1, self.of_row))


def split(by: Sequence[Labels], size: int) -> Subsets:
    """Split a table's rows by their labels in the columns `by`."""
    if not by:
        return Subsets([()], np.zeros(size, np.int64))
    key = reduce(_joint_key, by[1:], by[0].codes)
    first_rows = _first_rows(key, np.arange(size))
    firsts = np.sort(first_rows[first_rows < size])
    of_row = np.searchsorted(firsts, first_rows)[key]
    names = [[labels.names[code] for code in labels.codes[firsts]] for labels in by]
    found = list(zip(*names, strict=True))
    unnamed = {
        subset: "the label for --by is missing"
        for subset, label in enumerate(found)
        if any(is_missing(part) and part not in _DOUBTFUL for part in label)
    }
    return Subsets(found, of_row, unnamed)


def listed_levels(labels: Labels, names: Sequence[str]) -> list[str]:
    """Return the groups that the user named, alone or in a list with commas."""
    known = set(labels.names)
    return [x.strip() for name in names for x in ([name] if name in known else name.split(","))]


def named_levels(labels: Labels, names: Sequence[str]) -> list[int]:
    """Return the codes of the groups that the user named."""
    codes = [*map(labels.find, listed_levels(labels, names))]
    if len(set(codes)) < len(codes):
        raise ValueError("--levels names a group twice")
    return codes


def found_levels(labels: Labels, rows: Flags, any_number: bool) -> list[int]:
    """Return the codes of the groups in the marked rows, in sorted order."""
    occurs = np.zeros(len(labels.names), bool)
    occurs[labels.codes[rows]] = True
    present = np.flatnonzero(occurs).tolist()
    names = {labels.names[code] for code in present}
    doubtful = names.intersection(_DOUBTFUL) - ({"-", "--"} if "+" in names else set())
    # NA may be a group only among abbreviations like it.
    if not any(re.fullmatch("[A-Z]{2,5}", name) for name in names - {"NA"}):
        doubtful -= {"NA"}
    if any_number and doubtful:
        raise ValueError(
            f"{min(doubtful)!r} in column {labels.column!r} may be a group or a missing one; "
            f"give --missing={min(doubtful)}, or else rename it or name the groups with --levels"
        )
    named = (code for code in present if not is_missing(labels.names[code]))
    return sorted(named, key=lambda code: (order(labels.names[code]), labels.names[code]))


def all_levels(labels: Labels, any_number: bool) -> list[str]:
    """Return the labels that a column has, in sorted order."""
    everywhere = np.ones(len(labels.codes), bool)
    return [labels.names[code] for code in found_levels(labels, everywhere, any_number)]


def ranks(labels: Labels, levels: Sequence[str]) -> Indices:
    """Return each row's place among the levels, or -1."""
    places = {name: place for place, name in enumerate(levels)}
    return np.array([places.get(name, -1) for name in labels.names])[labels.codes]


def rows_by_level(labels: Labels, levels: Sequence[int], subsets: Subsets) -> list[Indices]:
    """Return the rows of each group."""
    rank = np.full(len(labels.names), len(levels))
    rank[list(levels)] = range(len(levels))
    places = np.where(subsets.of_row >= 0, rank[labels.codes], len(levels))
    ordered = np.argsort(places, kind="stable")
    ends = np.searchsorted(places, rank[list(levels)], "right", ordered)
    return np.split(ordered, ends)[:-1]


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
    key = _joint_key(subsets.of_row, pair)

    def note(rows: Indices, problem: str) -> None:
        _, first = np.unique(subsets.of_row[rows], return_index=True)
        for row in rows[first]:
            who = f"{pair.column} {pair.names[pair.codes[row]]!r} (row {numbers[row]})"
            subsets.problems.setdefault(int(subsets.of_row[row]), f"unequal pairs: {who} {problem}")

    firsts = [_first_rows(key, rows) for rows in sides]
    for rows, first in zip(sides, firsts, strict=True):
        note(rows[first[key[rows]] != rows], "occurs more than once in its group")
    in_both = np.maximum(*firsts) < len(key)
    if not lenient:
        for rows in sides:
            note(rows[~in_both[key[rows]]], "is in one group only; --drop-unpaired leaves it out")
    return [first[in_both] for first in firsts]


def _joint_key(key: Indices, labels: Labels) -> Indices:
    """Number the combinations of a key and a label that occur."""
    return np.unique(key * np.int64(len(labels.names)) + labels.codes, return_inverse=True)[1]


def _first_rows(key: Indices, rows: Indices) -> Indices:
    """Return the first of these rows with each key, or the table's length if there is none."""
    first = np.full(int(key.max()) + 1, len(key))
    np.minimum.at(first, key[rows], rows)
    return first


def batches(
    samples: Sequence[Selection], subsets: Subsets
) -> Iterator[tuple[Indices, list[Floats]]]:
    """Yield subsets of like size, with each sample as an array [column, subset, observation].

    Shorter subsets are filled up with NaN. Like sizes keep the filling below the data's own size.
    """
    owners = [subsets.of_row[sample.rows] for sample in samples]
    sizes = np.array([np.bincount(owner, minlength=len(subsets.labels)) for owner in owners])
    starts = np.cumsum(sizes, axis=1) - sizes
    ordered = [
        sample.rows[np.argsort(owner, kind="stable")]
        for sample, owner in zip(samples, owners, strict=True)
    ]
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
