"""The wanted columns of a table, and how they are collected from its rows."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from operator import itemgetter

import numpy as np

from symcep.analysis.data.tables.cells import (
    LabelReader,
    Labels,
    MissingCodes,
    NumberReader,
    is_missing,
    is_number,
    place,
)
from symcep.analysis.data.tables.header import Header, Wanted, column_places, further_headings
from symcep.analysis.data.tables.source import Source
from symcep.analysis.data.tables.summaries import refuse_summary_rows
from symcep.runtime import Flags, Floats, Indices

# Few enough rows to be freed before Python's garbage collector looks at them.
BLOCK_ROWS = 320
# This many rows at each end of a table are kept whole, to be searched for summaries.
_END_ROWS = 200
_TELLING_COLUMNS = 8
# The missing codes do not apply to these roles: 99 may well be a subject's number too.
_IDENTIFIERS = ("pair", "subject", "outcome")


@dataclass(frozen=True)
class DataTable:
    """The wanted columns of the rows that are not blank.

    Attributes:
        columns: For each role that was asked for, its columns by their names in the file.
        rows: Each row's number, as a spreadsheet shows it.
    """

    columns: Mapping[str, list[str]]
    numbers: Mapping[str, Floats]
    labels: Mapping[str, Labels]
    rows: Indices

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.rows)

    def at(self, rows: Indices | Flags) -> "DataTable":
        """Return some of the rows."""
        numbers = {name: values[rows] for name, values in self.numbers.items()}
        labels = {name: column.at(rows) for name, column in self.labels.items()}
        return DataTable(self.columns, numbers, labels, self.rows[rows])


class Collector:
    """Takes the rows under a header in order, and keeps the wanted columns.

    Attributes:
        next_row: The number of the row that comes next.
        number_places: The indices of the columns that must hold numbers.
        label_places: Those of the other wanted columns.
        value_labels: For a column of codes, the label of each.
    """

    def __init__(self, header: Header, wanted: Wanted, source: Source) -> None:
        self.header, self.wanted, self.next_row = header, wanted, header.row + 1
        self.value_labels: dict[int, dict[str, str]] = {}
        self._source, self._missing = source, MissingCodes(source.missing)
        self._places = column_places(header, wanted.roles)
        self._number_reader = NumberReader(header.separator, source.decimal, self._missing)
        self._rows: list[Indices] = []
        self._head: list[list[str]] = []
        self._tail: deque[list[str]] = deque(maxlen=_END_ROWS)
        # Files that were joined end to end repeat the header, maybe after a byte-order mark.
        first, *others = header.names
        self._header_copies = [[first, *others], ["\N{BYTE ORDER MARK}" + first, *others]]
        self._header_rows: list[int] = []
        self._make_readers()

    def add_rows(self, block: list[list[str]]) -> None:
        """Take some rows of cells."""
        skipped = max(self.header.row + self._source.skip + 1 - self.next_row, 0)
        rows: Sequence[int] = range(self.next_row, self.next_row + len(block))[skipped:]
        if skipped:
            self._refuse_skipping_data(block[:skipped])
        self.next_row += len(block)
        block = block[skipped:]
        if not self._is_regular(block):
            filled = ["".join(cells).strip() for cells in block]
            rows = list(compress(rows, filled))
            block = list(map(self._fitted, compress(block, filled), rows))
        if not block:
            return
        columns = list(zip(*block, strict=True))
        if not self._rows:
            self._fill_open_roles(columns)
            self._refuse_headings(block, rows)
        if not self.number_places:
            self._header_rows += compress(rows, map(self._header_copies.__contains__, block))
        self._rows.append(np.fromiter(rows, np.int64, len(rows)))
        self._head += block[: _END_ROWS - len(self._head)]
        self._tail += block
        for index in [*self._undecided]:
            self._decide(index, columns[index])
        for index, column in self._numbers.items():
            column.append(self._number_reader.read(columns[index], rows, self.header.names[index]))
        for index, reader in self._labels.items():
            reader.add(columns[index])

    def finish(self) -> DataTable:
        """Return the table, and refuse one with rows that summarise the others."""
        if not self._rows:
            raise ValueError("the table has a header but no rows of data")
        self._number_reader.finish()
        names, rows = self.header.names, np.concatenate(self._rows)
        numbers = {index: np.concatenate(blocks) for index, blocks in self._numbers.items()}
        labels = {index: x for index in self._labels if (x := self._finished(index)) is not None}
        if self._header_rows and not self._source.all_rows:
            self._refuse_repeated_header(np.isin(rows, self._header_rows), labels.values())
        if not (self._source.all_rows or self.wanted.totals):
            ends = dict(enumerate(self._head))
            ends |= enumerate(self._tail, len(rows) - len(self._tail))
            refuse_summary_rows(ends, rows, numbers, labels)
        return DataTable(
            {role: [names[index] for index in places] for role, places in self._places.items()},
            {names[index]: column for index, column in numbers.items()},
            {names[index]: column for index, column in labels.items()},
            rows,
        )

    def _is_regular(self, block: list[list[str]]) -> bool:
        """Whether every row has the header's width, and is plainly not blank."""
        as_wide = set(map(len, block)) == {len(self.header.names)}
        return as_wide and all(map(str.strip, map(itemgetter(0), block)))

    def _refuse_skipping_data(self, skipped: list[list[str]]) -> None:
        """Refuse a --skip that counts the rows above the header, as that of pandas or R does."""
        above = self.header.row - 1
        has_numbers = (
            is_number(cell)
            for cells in skipped
            for place, cell in enumerate(cells)
            if place in self.number_places | self._either
        )
        if self._source.skip == above and any(has_numbers):
            raise ValueError(
                f"--skip {above} would pass over data under the header in row {self.header.row}; "
                "the rows above a header are passed over without it"
            )

    def _refuse_repeated_header(self, copies: Flags, labels: Iterable[Labels]) -> None:
        """Refuse copies of the header, unless other rows have those labels too."""
        shared = (np.isin(x.codes[~copies], x.codes[copies]).any() for x in labels)
        if len(self.header.names) > 1 and not any(shared):
            raise ValueError(
                f"row {self._header_rows[0]} repeats the header; remove it, or give --all-rows if "
                "it is an observation"
            )

    def _make_readers(self) -> None:
        numbers, labels, either = (
            dict.fromkeys(index for role in roles for index in self._places[role])
            for roles in (self.wanted.numbers, self.wanted.labels, self.wanted.either)
        )
        self.number_places, self.label_places = {*numbers}, {*labels, *either}
        # A column that may be either is read both ways until it has a value.
        self._undecided = {*either} - {*labels}
        self._either = {*self._undecided}
        self._numbers = {index: list[Floats]() for index in (*numbers, *self._undecided)}
        self._labels = {index: LabelReader() for index in (*labels, *either)}

    def _fill_open_roles(self, columns: Sequence[Sequence[str]]) -> None:
        """Give their columns to the roles `first` and `rest`, where these name none."""
        names, places = self.header.names, self._places
        first, rest = self.wanted.first, self.wanted.rest
        if not (first or rest):
            return
        taken = {*chain(*places.values())}
        free = [
            index
            for index, cells in enumerate(columns)
            if index not in taken and (names[index] + "".join(cells)).strip()
        ]
        before_numbers = free and free[0] < min(self.number_places, default=len(names))
        if first and not places[first] and before_numbers:
            places[first] = [free.pop(0)]
            names[places[first][0]] = names[places[first][0]] or first
        if rest and not places[rest]:
            places[rest] = [index for index in free if not _are_words(columns[index])]
            for index in places[rest]:
                names[index] = names[index] or f"column {index + 1}"
        if len({names[i] for i in places.get(rest, ())}) < len(places.get(rest, ())):
            raise ValueError("the header has a name more than once")
        self._make_readers()

    def _refuse_headings(self, block: list[list[str]], rows: Sequence[int]) -> None:
        # Where numbers are wanted, a few of their columns tell. Otherwise all columns do.
        places = sorted(self.number_places)[:_TELLING_COLUMNS] or range(len(self.header.names))
        cells = [self._missing.blanked(row[index] for index in places) for row in block]
        if self._source.all_rows or not (found := further_headings(cells)):
            return
        (row, column), last = found[0], rows[found[-1][0]]
        cell = place(rows[row], self.header.names[places[column]], cells[row][column])
        skip = f"if the header goes on to row {last}, give --skip {last - self.header.row}"
        if self.number_places:
            raise ValueError(f"{cell} is not a number; {skip}")
        raise ValueError(f"{cell} is unlike the rest of its column; {skip}, and else --all-rows")

    def _decide(self, index: int, cells: Sequence[str]) -> None:
        """Keep a column as numbers or as labels, and one of labelled codes as both."""
        if filled := [cell for cell in self._missing.blanked({*cells}) if not is_missing(cell)]:
            self._undecided.remove(index)
            if not all(map(is_number, filled)):
                del self._numbers[index]
            elif index not in self.value_labels:
                del self._labels[index]

    def _finished(self, index: int) -> Labels | None:
        """Return a column's labels; None if it may be numbers, and some of them have no label."""
        labels = self._labels[index].finish(self.header.names[index])
        identifies = any(index in self._places.get(role, ()) for role in _IDENTIFIERS)
        codes = MissingCodes(()) if identifies else self._missing
        labels = codes.apply(labels) if codes else labels
        value_labels = self.value_labels.get(index, {})
        unlabelled = (name not in value_labels and not is_missing(name) for name in labels.names)
        if index in self._either and index in self._numbers and any(unlabelled):
            return None
        return codes.apply(labels.labelled(value_labels)) if value_labels else labels

    def _fitted(self, cells: list[str], row: int) -> list[str]:
        width = len(self.header.names)
        if "".join(cells[width:]).strip():
            raise ValueError(
                f"row {row} has more cells than the header's {width}; "
                "a separator or a decimal comma may lack quotes, or a column its name"
            )
        if len(cells) < width and self.header.separator == " ":
            raise ValueError(
                f"row {row} has fewer cells than the header's {width}; where spaces separate the "
                "cells, write NA for a missing one"
            )
        return cells[:width] + [""] * (width - len(cells))


def _are_words(cells: Sequence[str]) -> bool:
    words = "".join(cell for cell in cells if not is_missing(cell))
    return any(map(str.isalpha, words)) and not any(map(is_number, cells))
