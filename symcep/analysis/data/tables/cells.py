"""Turning a table's text cells into numbers and labels, a block of rows at a time."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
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
_NO_VALUE = "<NA>"
# A formula that failed, such as #DIV/0! or #NAME?. It is no label, and an error among numbers.
_FAILED_FORMULA = re.compile(r"#[A-Z][A-Z/0_]+[!?]|Err:5\d\d")
# Terminal colours, HTML and Markdown that were pasted along with a label.
_MARKUP = re.compile(r"\x1b\[[\d;]*m|</?[a-z]+>|&nbsp;|^([*_`]{1,2})(?P<emphasised>.+)\1$")
_OTHER_MARK = {".": ",", ",": "."}
_THOUSANDS = {mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?\d[\d.,\s]*([eE][-+]?\d+)?")
_TRUTH = {"true": "1", "false": "0"}
_SIGN = "[%$€£¥]"
_SIGNED = re.compile(rf"([-+\N{{MINUS SIGN}}]?)({_SIGN}?)\s*(.*\d)\s*({_SIGN}?)")
# A number such as 1,234.5 or 1,234,567, whose first mark can only separate thousands.
_PLAINLY_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}((\1\d{3})*(?!\1)[.,]\d+|(\1\d{3})+)")
_SPACED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(\s\d{3})+([.,]\d*)?")


def is_missing(label: str) -> bool:
    """Whether a cell's text stands for no label."""
    return label.strip().casefold() in _MISSING or bool(_FAILED_FORMULA.fullmatch(label))


def place(row: int, column: str, cell: str) -> str:
    """Name a cell for a message."""
    shown = cell.strip()
    return f"row {row}, column {column!r}: {shown[:40] + '...' * (len(shown) > 40)!r}"


def cell_texts(cells: Iterable[object], mark: str) -> list[str]:
    """Return typed cells as a text file with this decimal mark would hold them."""
    return [_cell_text(cell, mark) for cell in cells]


def _cell_text(cell: object, mark: str) -> str:
    if isinstance(cell, float):
        return repr(float(cell)).removesuffix(".0").replace(".", mark)
    if cell is None:
        return _NO_VALUE
    # A workbook's error has its text, such as #N/A, as its value. A pandas time has a number.
    error = getattr(cell, "value", None)
    return error if isinstance(error, str) else str(cell)


class MissingCodes:
    """The user's codes for a missing value. They match in any letter case or number format."""

    def __init__(self, codes: Iterable[str]) -> None:
        self._texts = {tidied(code).casefold() for code in codes}
        self.numbers = [number for number, _ in map(order, self._texts) if number < np.inf]

    def __bool__(self) -> bool:
        return bool(self._texts)

    def blanked(self, cells: Iterable[str]) -> list[str]:
        """Return cells with a standard mark in place of each that is written as a code is."""
        return [_NO_VALUE if cell.strip().casefold() in self._texts else cell for cell in cells]

    def apply(self, labels: "Labels") -> "Labels":
        """Return labels with those that are codes missing."""
        names = self.blanked(labels.names)
        return labels.renamed(_NO_VALUE if order(x)[0] in self.numbers else x for x in names)


class NumberReader:
    """Reads a file's numbers, and makes sure that their decimal mark and unit are beyond doubt."""

    def __init__(self, separator: str, decimal: str | None, missing: MissingCodes) -> None:
        self._separator = separator
        self._decimal = decimal
        self._missing = missing
        self._examples: dict[str, str] = {}
        self._signs: defaultdict[str, dict[str, str]] = defaultdict(dict)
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
        written = cells = self._missing.blanked(cells) if self._missing else cells
        text, signs = "".join(cells), [""] * len(cells)
        values = None if "_" in text or self._decimal == "," else _as_python_reads(cells)
        if values is None:
            if re.search(f"{_SIGN}|true|false", text.casefold()):
                cells, signs = map(list, zip(*map(_without_sign, cells), strict=True))
            if self._decimal is None and re.search(r"[.,]\d{3}[.,]", " ".join(cells)):
                self._infer_mark(cells)
            values = np.array([*map(self._number, cells, rows, repeat(column))])
        if self._missing:
            values[np.isin(values, self._missing.numbers)] = np.nan
        if set(signs) != self._signs[column].keys():
            # Zero is the same in every unit.
            for i in np.flatnonzero(np.nan_to_num(values)).tolist():
                self._note_sign(signs[i], rows[i], column, written[i])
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
            hint = "; if it stands for a missing value, name it with --missing"
            if any(map(str.isdigit, text)):
                hint = "; with thousands separators, give --decimal" * _grouped(text)
            raise ValueError(f"{place(row, column, cell)} is not a number{hint}") from None

    def _infer_mark(self, cells: Sequence[str]) -> None:
        """Take the decimal mark from a number that shows it, unless earlier ones had the other."""
        found = next(filter(None, map(_PLAINLY_GROUPED.fullmatch, map(str.strip, cells))), None)
        if found and found[1] not in self._examples:
            self._decimal = _OTHER_MARK[found[1]]

    def _note_sign(self, sign: str, row: int, column: str, cell: str) -> None:
        examples = self._signs[column]
        if sign not in examples:
            examples[sign] = place(row, column, cell)
            if len(examples) > 1:
                raise ValueError(
                    f"the numbers may be in different units ({'; '.join(examples.values())}); "
                    "write them alike"
                )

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
    """Whether a cell looks like a number, with either decimal mark and any sign of its unit."""
    number, sign = _without_sign(cell)
    return sign not in _TRUTH and bool(_NUMBER.fullmatch(number))


def _without_sign(cell: str) -> tuple[str, str]:
    """Split a cell such as 4.2% or $3 into its number and its unit. TRUE is 1, in its own unit."""
    text = cell.strip()
    if text.casefold() in _TRUTH:
        return _TRUTH[text.casefold()], "true"
    found = _SIGNED.fullmatch(text) if len(text) < 100 else None
    return (found[1] + found[3], found[2] + found[4]) if found else (text, "")


def _as_python_reads(cells: Sequence[str]) -> Floats | None:
    try:
        return np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        return None


def _grouped(text: str) -> bool:
    return any(pattern.match(text) for pattern in _THOUSANDS.values())


@dataclass(frozen=True)
class Labels:
    """A column of text: the distinct labels in order of appearance, and each row's index there.

    Attributes:
        value_labels: The label of each code that a statistical package stored in its place.
    """

    column: str
    names: list[str]
    codes: Indices
    value_labels: Mapping[str, str] = field(default_factory=dict)

    def at(self, rows: Indices | Flags) -> "Labels":
        """Return the column in some rows."""
        return replace(self, codes=self.codes[rows])

    def renamed(self, names: Iterable[str]) -> "Labels":
        """Return the column with a new name for each label. Those named alike become one."""
        merged = _numbering()
        codes = _codes(merged, names)[self.codes]
        return replace(self, names=list(merged), codes=codes)

    def labelled(self, value_labels: Mapping[str, str]) -> "Labels":
        """Return the column with its codes' labels. Codes that share a label stay apart."""
        uses = Counter(map(tidied, value_labels.values()))
        names = {
            tidied(code): tidied(label) + f" ({code})" * (uses[tidied(label)] > 1)
            for code, label in value_labels.items()
            if label.strip()
        }
        return replace(self.renamed(names.get(x, x) for x in self.names), value_labels=names)

    def missing(self) -> Flags:
        """Mark the rows that have no label."""
        return np.array([*map(is_missing, self.names)])[self.codes]

    def find(self, name: str) -> int:
        """Return the index of a label, by its code or in another case or format if need be."""
        wanted = tidied(name)
        for exact in (wanted, self.value_labels.get(wanted)):
            if exact in self.names:
                return self.names.index(exact)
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
        texts = Labels(column, list(self._numbering), np.concatenate(self._blocks))
        return texts.renamed(map(tidied, texts.names))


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
