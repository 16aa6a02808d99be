"""The wanted columns of a table, and how they are collected from its rows."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from symcep.analysis.data.tables.cells import LabelReader, Labels, NumberReader
from symcep.analysis.data.tables.header import Header, column_places
from symcep.analysis.data.tables.summaries import refuse_summary_rows
from symcep.runtime import Floats, Indices

Roles = Mapping[str, Sequence[str]]

# Few enough rows to be freed before Python's garbage collector looks at them.
BLOCK_ROWS = 320
# This many rows at each end of a table are kept whole, to be searched for summaries.
_END_ROWS = 200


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


class Collector:
    """Takes the rows under a header in order, and keeps the wanted columns.

    Attributes:
        next_row: The number of the row that comes next.
        number_places: The indices of the wanted columns of numbers, and `label_places` of labels.
    """

    def __init__(self, header: Header, numbers: Roles, labels: Roles, decimal: str | None) -> None:
        self.header, self.next_row = header, header.row + 1
        self._places = column_places(header, {**labels, **numbers})
        self._number_reader = NumberReader(header.separator, decimal)
        self._numbers = {place: list[Floats]() for role in numbers for place in self._places[role]}
        self._labels = {place: LabelReader() for role in labels for place in self._places[role]}
        self.number_places, self.label_places = self._numbers.keys(), self._labels.keys()
        self._rows: list[Indices] = []
        self._head: list[list[str]] = []
        self._tail: deque[list[str]] = deque(maxlen=_END_ROWS)

    def add_rows(self, block: list[list[str]]) -> None:
        """Take some rows of cells."""
        width = len(self.header.names)
        rows: Sequence[int] = range(self.next_row, self.next_row + len(block))
        self.next_row += len(block)
        if set(map(len, block)) != {width}:
            block = [_fitted(cells, width, row) for cells, row in zip(block, rows, strict=True)]
        filled = [*map(str.strip, map("".join, block))]
        if not all(filled):
            rows, block = [*compress(rows, filled)], [*compress(block, filled)]
        if not block:
            return
        self._rows.append(np.array(rows))
        self._head += block[: _END_ROWS - len(self._head)]
        self._tail += block
        columns = [*zip(*block, strict=True)]
        for place, column in self._numbers.items():
            column.append(self._number_reader.read(columns[place], rows, self.header.names[place]))
        for place, reader in self._labels.items():
            reader.add(columns[place])

    def finish(self, all_rows: bool) -> DataTable:
        """Return the table. Unless `all_rows`, refuse one with rows that summarise the others."""
        if not self._rows:
            raise ValueError("the table has a header but no rows of data")
        self._number_reader.finish()
        names, rows = self.header.names, np.concatenate(self._rows)
        numbers = {place: np.concatenate(blocks) for place, blocks in self._numbers.items()}
        labels = {place: reader.finish(names[place]) for place, reader in self._labels.items()}
        if not all_rows:
            ends = dict(enumerate(self._head))
            ends |= enumerate(self._tail, len(rows) - len(self._tail))
            refuse_summary_rows(ends, rows, numbers, labels)
        return DataTable(
            {role: [names[place] for place in places] for role, places in self._places.items()},
            {names[place]: column for place, column in numbers.items()},
            {names[place]: column for place, column in labels.items()},
            rows,
        )


def _fitted(cells: list[str], width: int, row: int) -> list[str]:
    if "".join(cells[width:]).strip():
        raise ValueError(
            f"row {row} has more cells than the header's {width}; "
            "a separator or a decimal comma may lack quotes, or a column its name"
        )
    return cells[:width] + [""] * (width - len(cells))
