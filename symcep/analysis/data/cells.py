"""Turning a table's text cells into numbers and labels, a block of rows at a time."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from symcep.analysis.data.checks import Floats

MISSING = frozenset({"", "na", "n/a", "nan", "null"})
_OTHER_MARK = {".": ",", ",": "."}
_THOUSANDS = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_SPACED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(\s\d{3})+([.,]\d*)?")


def place(row: int, column: str, cell: str) -> str:
    """Name a cell for a message."""
    shown = cell.strip()
    return f"row {row}, column {column!r}: {shown[:40] + '...' * (len(shown) > 40)!r}"


class NumberReader:
    """Reads a file's numbers, and makes sure that its decimal mark is beyond doubt."""

    def __init__(self, separator: str, decimal: str | None) -> None:
        self._separator = separator
        self._decimal = decimal
        self._examples: dict[str, str] = {}
        self._proved = False
        self._has_whole_hundreds = False

    def read(self, cells: Sequence[str], rows: NDArray[np.int64], column: str) -> Floats:
        """Return the cells as numbers, with NaN where one is missing."""
        text = "".join(cells)
        plain = "_" not in text and self._decimal != ","
        try:
            if not plain or "," in text:
                raise ValueError
            values = np.fromiter(map(float, cells), float, len(cells))
        except ValueError:
            numbers = (
                self._number(cell, row, column) for cell, row in zip(cells, rows, strict=True)
            )
            values = np.fromiter(numbers, float, len(cells))
        if self._decimal is None:
            for mark in ".,":
                if mark in text and not (self._proved and mark in self._examples):
                    self._note_mark(mark, cells, rows, column)
            if not self._proved:
                self._has_whole_hundreds |= bool(np.any((abs(values) >= 100) & (values % 1 == 0)))
        return values

    def finish(self) -> None:
        """Refuse a file in which 1,234 or 1.234 may as well be a thousand and more."""
        for mark, example in self._examples.items():
            usual = (mark == ",") == (self._separator == ";")
            commas_split = mark == "." and self._separator == ","
            doubtful = self._has_whole_hundreds or (mark == "," and not usual)
            if doubtful and not (self._proved or commas_split):
                raise ValueError(
                    f"{example} may have a decimal mark or a thousands separator; "
                    "give the decimal mark with --decimal . or --decimal ,"
                )

    def _number(self, cell: str, row: int, column: str) -> float:
        text = cell.strip().replace("\N{MINUS SIGN}", "-")
        if text.casefold() in MISSING:
            return np.nan
        if _SPACED_THOUSANDS.fullmatch(text):
            text = "".join(text.split())
        if self._decimal and (grouping := _OTHER_MARK[self._decimal]) in text:
            whole, mark, fraction = text.partition(self._decimal)
            if not _THOUSANDS[grouping].fullmatch(whole):
                problem = f"is not a number with the decimal mark {self._decimal!r}"
                raise ValueError(f"{place(row, column, cell)} {problem}")
            text = whole.replace(grouping, "") + mark + fraction
        try:
            # Python would read 1_5 as 15.
            return float(text.replace(",", ".").replace("_", " "))
        except ValueError:
            hint = "; with thousands separators, give --decimal" if _grouped(text) else ""
            raise ValueError(f"{place(row, column, cell)} is not a number{hint}") from None

    def _note_mark(
        self, mark: str, cells: Sequence[str], rows: NDArray[np.int64], column: str
    ) -> None:
        marked = [index for index, cell in enumerate(cells) if mark in cell]
        self._examples.setdefault(mark, place(rows[marked[0]], column, cells[marked[0]]))
        if len(self._examples) > 1:
            raise ValueError(
                f"the numbers mix points and commas ({'; '.join(self._examples.values())}); "
                "if one separates thousands, give the decimal mark with --decimal"
            )
        self._proved |= any(not _THOUSANDS[mark].fullmatch(cells[i].strip()) for i in marked)


def _grouped(text: str) -> bool:
    return any(pattern.match(text) for pattern in _THOUSANDS.values())


@dataclass(frozen=True)
class Labels:
    """A column of text: the distinct labels in order of appearance, and each row's index there."""

    column: str
    names: list[str]
    codes: NDArray[np.int64]

    def missing(self) -> NDArray[np.bool_]:
        """Mark the rows that have no label."""
        return np.array([name.casefold() in MISSING for name in self.names])[self.codes]

    def find(self, name: str) -> int:
        """Return the index of a label, in another letter case or number format if need be."""
        wanted = _tidied(name)
        if wanted in self.names:
            return self.names.index(wanted)
        close = [i for i, label in enumerate(self.names) if order(label) == order(wanted)]
        if len(close) != 1:
            raise ValueError(f"column {self.column!r} has no {name!r}; it has {listed(self.names)}")
        return close[0]

    def require_distinct(self) -> None:
        """Refuse labels such as "ctrl" and "Ctrl.", which may well be one group typed two ways."""
        seen: dict[tuple[float, str], str] = {}
        for name in self.names:
            if name.casefold() not in MISSING and seen.setdefault(order(name), name) != name:
                raise ValueError(
                    f"{seen[order(name)]!r} and {name!r} in column {self.column!r} may be one "
                    "label or two; spell them alike, or give --exact-labels"
                )


class LabelReader:
    """Collects a column of labels. Each distinct text is stored once."""

    def __init__(self) -> None:
        self._codes: defaultdict[str, int] = defaultdict(count().__next__)

    def read(self, cells: Sequence[str]) -> NDArray[np.int64]:
        """Return the cells' codes."""
        return np.fromiter(map(self._codes.__getitem__, cells), np.int64, len(cells))

    def finish(self, column: str, codes: NDArray[np.int64]) -> Labels:
        """Return the whole column, in which texts that look the same are one label."""
        merged = LabelReader()
        new_codes = merged.read([*map(_tidied, self._codes)])
        return Labels(column, list(merged._codes), new_codes[codes])


def _tidied(label: str) -> str:
    return unicodedata.normalize("NFC", " ".join(label.split()))


def order(label: str) -> tuple[float, str]:
    """Return a key that sorts numbers by size, and then words however they were typed."""
    visible = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", label)))
    try:
        number = float(label.replace(",", ".").replace("_", " "))
    except ValueError:
        number = np.nan
    return (number, "") if abs(number) < 2**53 else (np.inf, visible.casefold().rstrip("."))


def listed(names: Sequence[str], most: int = 12) -> str:
    """List names for a message."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(name[:40]) for name in names[:most]) + more
