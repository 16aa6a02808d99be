"""Reading the wanted columns of a CSV, TSV or spreadsheet file."""

import csv
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import reduce
from itertools import chain, compress, islice
from operator import iadd, itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from symcep.analysis.data.cells import LabelReader, Labels, NumberReader, listed
from symcep.analysis.data.checks import Floats
from symcep.analysis.data.header import Header, column_places, find_header, folded, holds

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SEPARATORS = "\t;,|"
_ROWS_SEARCHED = 100
# Few enough rows to be freed before Python's garbage collector looks at them.
_BLOCK_ROWS = 320
_SUMMARY_WORDS = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})

_Block = list[list[str]]
_Columns = tuple[NDArray[np.int64], list[list[str]]]


class Source(NamedTuple):
    """A file, or "-" for standard input, and how to read it."""

    path: str
    sheet: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None


@dataclass(frozen=True)
class Table:
    """The wanted columns of the rows that are not blank.

    Attributes:
        columns: For each role that was asked for, its columns by their names in the file.
        rows: Each row's number as a spreadsheet shows it.
    """

    columns: Mapping[str, list[str]]
    numbers: Mapping[str, Floats]
    labels: Mapping[str, Labels]
    rows: NDArray[np.int64]


def read_table(
    source: Source, numbers: Mapping[str, Sequence[str]], labels: Mapping[str, Sequence[str]]
) -> Table:
    """Read columns of numbers and of labels, each asked for by name under a role."""
    if source.decimal not in (None, ".", ","):
        raise ValueError(f"--decimal must be . or , and not {source.decimal!r}")
    wanted = [name for names in (*labels.values(), *numbers.values()) for name in names]
    name = "standard input" if source.path == "-" else source.path
    with ExitStack() as stack:
        try:
            if Path(source.path).suffix.lower() in _WORKBOOKS:
                header, body = _open_workbook(source, wanted)
            elif source.sheet is not None:
                raise ValueError(f"--sheet is for workbooks, and {name} is read as text")
            else:
                header, body = _open_text(source, wanted, stack)
            return _collect(header, body, numbers, labels, source.decimal)
        except UnicodeError:
            raise ValueError(
                f"{name} is not {source.encoding} text; save it as CSV UTF-8, or name its "
                "encoding, as in --encoding cp1252 or --encoding utf-16"
            ) from None
        except (FileNotFoundError, IsADirectoryError):
            raise ValueError(f"there is no file {name}") from None


def _open_text(
    source: Source, wanted: Sequence[str], stack: ExitStack
) -> tuple[Header, Iterator[_Block]]:
    piped = source.path == "-"
    encoding = "utf-8-sig" if source.encoding.lower() in ("utf-8", "utf8") else source.encoding
    try:
        file = sys.stdin.fileno() if piped else source.path
        stream = stack.enter_context(open(file, encoding=encoding, closefd=not piped))  # noqa: SIM115
    except LookupError:
        raise ValueError(f"unknown encoding {source.encoding!r}") from None
    top = list(islice(stream, _ROWS_SEARCHED))
    candidates = (
        Header(row, cells, separator)
        for separator in _SEPARATORS
        for row, cells in enumerate(_leniently(top, separator), 1)
    )
    header = find_header(candidates, wanted)
    # A cell under no name may be the second half of a number with a decimal comma.
    while header.separator == "," and not header.names[-1]:
        header.names.pop()
    lines = chain(top, stream)
    for _ in islice(_leniently(lines, header.separator), header.row):
        pass
    return header, _strictly(lines, header)


def _leniently(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    with suppress(csv.Error):
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _strictly(lines: Iterable[str], header: Header) -> Iterator[_Block]:
    # Unless the reader is strict, a quote that is never closed swallows the rows after it.
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    try:
        yield from _in_blocks(reader)
    except csv.Error as error:
        line = header.row + reader.line_num
        raise ValueError(f"a quote is misplaced or not closed by line {line}: {error}") from None


def _in_blocks(rows: Iterator[list[str]]) -> Iterator[_Block]:
    while block := list(islice(rows, _BLOCK_ROWS)):
        yield block


def _open_workbook(source: Source, wanted: Sequence[str]) -> tuple[Header, Iterator[_Block]]:
    from python_calamine import CalamineError, CalamineWorkbook

    with open(source.path, "rb") as file:
        try:
            book = CalamineWorkbook.from_filelike(file)
            titles = [
                title
                for title in book.sheet_names
                if source.sheet is None or folded(title) == folded(source.sheet)
            ]
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False) for name in titles
            }
        except CalamineError as error:
            raise ValueError(f"{source.path} cannot be read as a workbook: {error}") from None
    if not sheets:
        raise ValueError(
            f"there is no sheet {source.sheet!r}; there are {listed(book.sheet_names)}"
        )
    tops = {
        title: [
            Header(row, [*map(_cell_text, cells)], ",")
            for row, cells in enumerate(sheet.to_python(False, nrows=_ROWS_SEARCHED), 1)
        ]
        for title, sheet in sheets.items()
    }
    fitting = [title for title, top in tops.items() if any(holds(row, wanted) for row in top)]
    if len(fitting) > 1:
        raise ValueError(f"the sheets {listed(fitting)} all have these columns; give --sheet")
    header = find_header(chain.from_iterable(tops.values()), wanted)
    cells: Sequence[Sequence[object]] = sheets[fitting[0]].to_python(False, preserve_errors=True)
    return header, _in_blocks([*map(_cell_text, row)] for row in cells[header.row :])


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return str(getattr(cell, "value", cell))


def _collect(
    header: Header,
    body: Iterator[_Block],
    numbers: Mapping[str, Sequence[str]],
    labels: Mapping[str, Sequence[str]],
    decimal: str | None,
) -> Table:
    places, names = column_places(header, {**labels, **numbers}), header.names
    number_reader = NumberReader(header.separator, decimal)
    label_readers = {index: LabelReader() for role in labels for index in places[role]}
    values: dict[int, list[Floats]] = {index: [] for role in numbers for index in places[role]}
    codes: dict[int, list[NDArray[np.int64]]] = {index: [] for index in label_readers}
    row_numbers = []
    for rows, columns in _columns(header, body):
        row_numbers.append(rows)
        for index, blocks in values.items():
            blocks.append(number_reader.read(columns[index], rows, names[index]))
        for index, reader in label_readers.items():
            codes[index].append(reader.read(columns[index]))
    if not row_numbers:
        raise ValueError("the table has a header but no rows of data")
    number_reader.finish()
    return Table(
        {role: [names[index] for index in indices] for role, indices in places.items()},
        {names[index]: np.concatenate(blocks) for index, blocks in values.items()},
        {
            names[index]: reader.finish(names[index], np.concatenate(codes[index]))
            for index, reader in label_readers.items()
        },
        np.concatenate(row_numbers),
    )


def _columns(header: Header, body: Iterator[_Block]) -> Iterator[_Columns]:
    """Yield the numbers and the columns of the rows that are not blank, a block at a time."""
    width, start = len(header.names), header.row + 1
    last: list[_Columns] = []
    for block in body:
        rows = np.arange(start, start + len(block))
        start += len(block)
        if set(map(len, block)) != {width}:
            block = [
                _fitted(cells, width, int(row)) for cells, row in zip(block, rows, strict=True)
            ]
        if not all(map(str.strip, map(itemgetter(0), block))):
            filled = [bool("".join(cells).strip()) for cells in block]
            rows, block = rows[filled], list(compress(block, filled))
        if block:
            flat: list[str] = reduce(iadd, block, [])
            columns = [flat[index::width] for index in range(width)]
            last = [*last[-1:], (rows, columns)]
            yield rows, columns
    if last:
        _refuse_summary_rows(last)


def _fitted(cells: list[str], width: int, row: int) -> list[str]:
    if "".join(cells[width:]).strip():
        raise ValueError(
            f"row {row} has more cells than the header's {width}; "
            "a separator or a decimal comma may lack quotes, or a column its name"
        )
    return cells[:width] + [""] * (width - len(cells))


def _refuse_summary_rows(blocks: list[_Columns]) -> None:
    """Refuse a row of totals or means under the data, which would pass for an observation."""
    rows = np.concatenate([rows for rows, _ in blocks])
    for parts in islice(zip(*(columns for _, columns in blocks), strict=True), 3):
        words = [cell.strip(" :").casefold() for cell in chain.from_iterable(parts)]
        for row, word in zip(rows[-3:], words[-3:], strict=True):
            if word in _SUMMARY_WORDS and words.count(word) == 1:
                raise ValueError(f"row {row} is marked {word!r}, a summary and not data; remove it")
