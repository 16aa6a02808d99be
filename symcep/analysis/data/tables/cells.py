"""Turning a table's text cells into numbers and labels, a block of rows at a time."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count, repeat
from string import ascii_lowercase

import numpy as np

from symcep.runtime import Flags, Floats, Indices

# What R, pandas, SAS, Stata, SPSS, databases, spreadsheets and people write for a missing value.
_MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "null", "\\n", "?", ".", "._"}
    | {"#n/a", "#na", "#n/a n/a", "#nv", "#null!"}
    | {"." + letter for letter in ascii_lowercase}
)
# A formula that failed, such as #DIV/0! or #NAME?. It is no label, and an error among numbers.
_FAILED_FORMULA = re.compile(r"#[A-Z][A-Z/0_]+[!?]|Err:5\d\d")
# Terminal colours, HTML and Markdown that were pasted along with a label.
_MARKUP = re.compile(r"\x1b\[[\d;]*m|</?[a-z]+>|&nbsp;|^([*_`]{1,2})(?P<emphasised>.+)\1$")
_OTHER_MARK = {".": ",", ",": "."}
_THOUSANDS = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?\d[\d.,\s]*([eE][-+]?\d+)?")
_SPACED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(\s\d{3})+([.,]\d*)?")


def is_missing(label: str) -> bool:
    """Whether a cell's text stands for no label."""
    return label.strip().casefold() in _MISSING or bool(_FAILED_FORMULA.fullmatch(label))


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

    @property
    def _settled_mark(self) -> str | None:
        """The decimal mark; "" if no number has had one yet, and None if it is in doubt."""
        mark = self._decimal or "".join(self._examples)
        commas_split = mark == "." and self._separator == ","
        return mark if self._decimal or self._proved or commas_split or not mark else None

    def read(self, cells: Sequence[str], rows: Sequence[int], column: str) -> Floats:
        """Return the cells as numbers, with NaN where one is missing."""
        text = "".join(cells)
        values = None if "_" in text or self._decimal == "," else _as_python_reads(cells)
        if values is None:
            values = np.array([*map(self._number, cells, rows, repeat(column))])
        if self._decimal is None:
            for mark in ".,":
                if mark in text and not (self._proved and mark in self._examples):
                    self._note_mark(mark, cells, rows, column)
        if not self._settled_mark:
            whole = values[["." not in cell and "," not in cell for cell in cells]]
            self._has_whole_hundreds |= bool(np.any(abs(whole) >= 100))
        return values

    def finish(self) -> None:
        """Refuse a file in which 1,234 or 1.234 may as well be a thousand and more."""
        if self._settled_mark is None:
            ((mark, example),) = self._examples.items()
            usual_mark = "," if self._separator == ";" else "."
            if self._has_whole_hundreds or mark != usual_mark:
                raise ValueError(
                    f"{example} may have a decimal mark or a thousands separator; "
                    "give the decimal mark with --decimal . or --decimal ,"
                )

    def _number(self, cell: str, row: int, column: str) -> float:
        text = cell.strip().replace("\N{MINUS SIGN}", "-")
        if text.casefold() in _MISSING:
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

    def _note_mark(self, mark: str, cells: Sequence[str], rows: Sequence[int], column: str) -> None:
        marked = [
            index for index, cell in enumerate(cells) if mark in cell and not is_missing(cell)
        ]
        if not marked:
            return
        self._examples.setdefault(mark, place(rows[marked[0]], column, cells[marked[0]]))
        if len(self._examples) > 1:
            raise ValueError(
                f"the numbers mix points and commas ({'; '.join(self._examples.values())}); "
                "if one separates thousands, give the decimal mark with --decimal"
            )
        self._proved |= any(not _THOUSANDS[mark].fullmatch(cells[i].strip()) for i in marked)


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number, with either decimal mark."""
    return bool(_NUMBER.fullmatch(cell.strip()))


def _as_python_reads(cells: Sequence[str]) -> Floats | None:
    try:
        return np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        return None


def _grouped(text: str) -> bool:
    return any(pattern.match(text) for pattern in _THOUSANDS.values())


@dataclass(frozen=True)
class Labels:
    """A column of text: the distinct labels in order of appearance, and each row's index there."""

    column: str
    names: list[str]
    codes: Indices

    def missing(self) -> Flags:
        """Mark the rows that have no label."""
        return np.array([*map(is_missing, self.names)])[self.codes]

    def find(self, name: str) -> int:
        """Return the index of a label, in another letter case or number format if need be."""
        wanted = tidied(name)
        if wanted in self.names:
            return self.names.index(wanted)
        close = [i for i, label in enumerate(self.names) if order(label) == order(wanted)]
        if len(close) != 1:
            raise ValueError(f"column {self.column!r} has no {name!r}; it has {listed(self.names)}")
        return close[0]

    def require_repeated(self, rows: Flags) -> None:
        """Refuse labels that stand on the first of their rows only, as exported merged cells do."""
        if "" not in self.names:
            return
        codes = self.codes[rows]
        blank = codes == self.names.index("")
        labelled = codes[~blank]
        heads_runs = 2 <= len(labelled) <= len(codes) / 2 and not blank[0]
        if heads_runs and np.all(labelled[1:] != labelled[:-1]):
            raise ValueError(
                f"column {self.column!r} seems to have each label on the first of its rows only; "
                "fill the labels down, or write NA where one is missing"
            )

    def require_distinct(self) -> None:
        """Refuse labels such as "ctrl" and "Ctrl.", which may well be one group typed two ways."""
        seen: dict[tuple[float, str], str] = {}
        for name in self.names:
            if not is_missing(name) and seen.setdefault(order(name), name) != name:
                raise ValueError(
                    f"{seen[order(name)]!r} and {name!r} in column {self.column!r} may be one "
                    "label or two; spell them alike, or give --exact-labels"
                )


class LabelReader:
    """Collects a column of labels. Each distinct text is stored once."""

    def __init__(self) -> None:
        self._numbering = _numbering()
        self._blocks: list[Indices] = []

    def add(self, texts: Sequence[str]) -> None:
        """Take some cells."""
        self._blocks.append(_codes(self._numbering, texts))

    def finish(self, column: str) -> Labels:
        """Return the whole column, in which texts that look the same are one label."""
        texts, codes = list(self._numbering), np.concatenate(self._blocks)
        merged = _numbering()
        codes = _codes(merged, map(tidied, texts))[codes]
        return Labels(column, list(merged), codes)


def _numbering() -> defaultdict[str, int]:
    """Return a mapping that gives each new text the next number."""
    return defaultdict(count().__next__)


def _codes(numbering: defaultdict[str, int], texts: Iterable[str]) -> Indices:
    return np.fromiter(map(numbering.__getitem__, texts), np.int64)


def tidied(label: str) -> str:
    return unicodedata.normalize("NFC", " ".join(label.split()))


def order(label: str) -> tuple[float, str]:
    """Return a key that sorts numbers by size, and then words however they were typed."""
    plain = _MARKUP.sub(lambda found: found["emphasised"] or "", label)
    visible = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", plain)))
    try:
        number = float(label.replace(",", ".").replace("_", " "))
    except ValueError:
        number = np.nan
    return (number, "") if abs(number) < 2**53 else (np.inf, visible.casefold().rstrip("."))


def listed(names: Sequence[str], most: int = 12) -> str:
    """List names for a message."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(name[:40]) for name in names[:most]) + more
