"""The wanted columns of a table, and how they are collected from its rows."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from operator import not_

import numpy as np
from numpy.typing import NDArray

from symcep.analysis.data.checks import Floats
from symcep.analysis.data.tables.cells import LabelReader, Labels, NumberReader
from symcep.analysis.data.tables.header import Header, column_places

Roles = Mapping[str, Sequence[str]]

_SUMMARY_WORDS = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})
# A summary is looked for in this many of the last rows, and of the first columns.
_SUMMARY_REACH = 3


@dataclass(frozen=True)
class Table:
    """The wanted columns of the rows that are not blank.

    Attributes:
        columns: For each role that was asked for, its columns by their names in the file.
        extent: The numbers, as a spreadsheet shows them, of all rows under the header.
        blank: The numbers of those that are blank.
    """

    columns: Mapping[str, list[str]]
    numbers: Mapping[str, Floats]
    labels: Mapping[str, Labels]
    extent: range
    blank: Sequence[int]

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.extent) - len(self.blank)

    @cached_property
    def rows(self) -> NDArray[np.int64]:
        """Each row's number."""
        return np.setdiff1d(np.arange(self.extent.start, self.extent.stop), self.blank, True)


class Collector:
    """Takes the rows under a header in order, and keeps the wanted columns.

    Attributes:
        next_row: The number of the row that comes next.
    """

    def __init__(self, header: Header, numbers: Roles, labels: Roles, decimal: str | None) -> None:
        self.header, self.next_row = header, header.row + 1
        self._places = column_places(header, {**labels, **numbers})
        self._number_reader = NumberReader(header.separator, decimal)
        # Bytes grow in place, where joining blocks would need the memory twice.
        self._numbers = {place: bytearray() for role in numbers for place in self._places[role]}
        self._labels = {place: LabelReader() for role in labels for place in self._places[role]}
        self._blank: list[int] = []
        self._latest: deque[tuple[Sequence[int], list[list[str]]]] = deque(maxlen=2)

    def add_rows(self, block: list[list[str]]) -> None:
        """Take some rows of cells."""
        width = len(self.header.names)
        rows: Sequence[int] = range(self.next_row, self.next_row + len(block))
        self.next_row += len(block)
        if set(map(len, block)) != {width}:
            block = [_fitted(cells, width, row) for cells, row in zip(block, rows, strict=True)]
        filled = [*map(str.strip, map("".join, block))]
        if not all(filled):
            self._blank += compress(rows, map(not_, filled))
            rows, block = [*compress(rows, filled)], [*compress(block, filled)]
        if not block:
            return
        self._latest.append((rows, block))
        columns = [*zip(*block, strict=True)]
        for place, column in self._numbers.items():
            column += self._number_reader.read(columns[place], rows, self.header.names[place]).data
        for place, reader in self._labels.items():
            reader.add(columns[place])

    def add_plain_text(self, text: str) -> bool:
        """Take whole lines of text at one go if they are plain, and say whether they were."""
        from symcep.analysis.data.tables.bulk import read_plain

        mark = self._number_reader.settled_mark
        if mark is None or self._numbers.keys() & self._labels.keys():
            return False
        stretch = read_plain(text, self.header, self._numbers, self._labels, mark)
        if stretch is None:
            return False
        self.next_row += stretch.size
        for place, values in stretch.numbers.items():
            self._number_reader.note_plain(values)
            self._numbers[place] += values.data
        for place, (texts, codes) in stretch.labels.items():
            self._labels[place].add(texts, codes)
        return True

    def finish(self) -> Table:
        """Return the table."""
        extent = range(self.header.row + 1, self.next_row)
        if len(extent) == len(self._blank):
            raise ValueError("the table has a header but no rows of data")
        self._refuse_summary_rows()
        self._number_reader.finish()
        names = self.header.names
        return Table(
            {role: [names[place] for place in places] for role, places in self._places.items()},
            {names[place]: np.frombuffer(column) for place, column in self._numbers.items()},
            {names[place]: reader.finish(names[place]) for place, reader in self._labels.items()},
            extent,
            self._blank,
        )

    def _refuse_summary_rows(self) -> None:
        """Refuse a row of totals or means under the data, which would pass for an observation."""
        rows = [row for numbers, _ in self._latest for row in numbers]
        starts = (cells[:_SUMMARY_REACH] for _, block in self._latest for cells in block)
        for column in zip(*starts, strict=True):
            words = [cell.strip(" :").casefold() for cell in column]
            for row, word in zip(reversed(rows), reversed(words[-_SUMMARY_REACH:]), strict=False):
                if word in _SUMMARY_WORDS and words.count(word) == 1:
                    raise ValueError(
                        f"row {row} is marked {word!r}, a summary and not data; remove it"
                    )


def _fitted(cells: list[str], width: int, row: int) -> list[str]:
    if "".join(cells[width:]).strip():
        raise ValueError(
            f"row {row} has more cells than the header's {width}; "
            "a separator or a decimal comma may lack quotes, or a column its name"
        )
    return cells[:width] + [""] * (width - len(cells))
