"""Reading the wanted columns of a CSV, TSV or spreadsheet file."""

import codecs
import csv
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from io import StringIO
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from symcep.analysis.data.tables.cells import listed
from symcep.analysis.data.tables.collector import Collector, Roles, Table
from symcep.analysis.data.tables.header import Header, find_header, folded, holds

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SEPARATORS = "\t;,|"
_ROWS_SEARCHED = 100
# Few enough rows to be freed before Python's garbage collector looks at them.
_BLOCK_ROWS = 320
# Text is taken in stretches of this many characters, or more for a wide table. A file that is
# shorter than one is read sooner than Arrow is imported.
_STRETCH = 1 << 18
_STRETCH_PER_COLUMN = 1 << 12

_Start = Callable[[Header], Collector]


class Source(NamedTuple):
    """A file, or "-" for standard input, and how to read it."""

    path: str
    sheet: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None

    @property
    def name(self) -> str:
        """What messages call it."""
        return "standard input" if self.path == "-" else self.path


def read_table(source: Source, numbers: Roles, labels: Roles) -> Table:
    """Read columns of numbers and of labels, each asked for by name under a role."""
    if source.decimal not in (None, ".", ","):
        raise ValueError(f"--decimal must be . or , and not {source.decimal!r}")
    wanted = [name for names in (*labels.values(), *numbers.values()) for name in names]
    start = partial(Collector, numbers=numbers, labels=labels, decimal=source.decimal)
    try:
        if Path(source.path).suffix.lower() in _WORKBOOKS:
            return _read_workbook(source, wanted, start)
        if source.sheet is not None:
            raise ValueError(f"--sheet is for workbooks, and {source.name} is read as text")
        with _open_text(source) as stream:
            return _read_text(stream, wanted, start)
    except UnicodeError:
        raise ValueError(
            f"{source.name} is not {source.encoding} text; save it as CSV UTF-8, or name its "
            "encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from None
    except (FileNotFoundError, IsADirectoryError):
        raise ValueError(f"there is no file {source.name}") from None


def _open_text(source: Source) -> TextIO:
    piped = source.path == "-"
    file = sys.stdin.fileno() if piped else source.path
    try:
        utf8 = codecs.lookup(source.encoding).name == "utf-8"
        return open(file, encoding="utf-8-sig" if utf8 else source.encoding, closefd=not piped)
    except LookupError:
        raise ValueError(f"unknown encoding {source.encoding!r}") from None


def _read_text(stream: TextIO, wanted: Sequence[str], start: _Start) -> Table:
    csv.field_size_limit(2**31 - 1)
    header, text = _text_header(stream, wanted)
    collector = start(header)
    stretch = max(_STRETCH, _STRETCH_PER_COLUMN * len(header.names))
    # The first rows show the decimal mark, and the last ones may be a summary.
    _add_row_by_row(collector, text, stream)
    held: list[str] = []
    while len(text := stream.read(stretch)) == stretch:
        text = "\n".join(held) + text + stream.readline()
        front, *held = text.rsplit("\n", _ROWS_SEARCHED)
        if not (held and collector.add_plain_text(front + "\n")):
            _add_row_by_row(collector, text, stream)
            held = []
    _add_row_by_row(collector, "\n".join(held) + text, stream)
    return collector.finish()


def _text_header(stream: TextIO, wanted: Sequence[str]) -> tuple[Header, str]:
    """Return the header, and the lines under it that were read in the search."""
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
    lines = iter(top)
    for _ in islice(_leniently(lines, header.separator), header.row):
        pass
    return header, "".join(lines)


def _leniently(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    with suppress(csv.Error):
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _add_row_by_row(collector: Collector, text: str, rest: TextIO) -> None:
    """Add the rows of the text. The last of them may go on in the rest of the file."""
    lines, separator = StringIO(text).readlines(), collector.header.separator
    # Unless the reader is strict, a quote that is never closed swallows the rows after it.
    # But a strict reader also refuses spaces after a closing quote, so those are removed.
    unspaced = map(partial(re.compile(f'" +(?=[{separator}\\n]|$)').sub, '"'), chain(lines, rest))
    reader = csv.reader(unspaced, delimiter=separator, skipinitialspace=True, strict=True)
    while reader.line_num < len(lines):
        block: list[list[str]] = []
        try:
            block.extend(islice(reader, _BLOCK_ROWS))
        except csv.Error as error:
            row = collector.next_row + len(block)
            raise ValueError(f"row {row} has a quote that is misplaced or open: {error}") from None
        collector.add_rows(block)


def _read_workbook(source: Source, wanted: Sequence[str], start: _Start) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    with open(source.path, "rb") as file:
        try:
            book = CalamineWorkbook.from_filelike(file)
            sheets = {
                title: book.get_sheet_by_name(title, load_merged_cells=False)
                for title in book.sheet_names
                if source.sheet is None or folded(title) == folded(source.sheet)
            }
        except CalamineError as error:
            raise ValueError(f"{source.path} cannot be read as a workbook: {error}") from None
    if not sheets:
        raise ValueError(
            f"there is no sheet {source.sheet!r}; there are {listed(book.sheet_names)}"
        )
    texts = partial(_cell_texts, mark=source.decimal or ".")
    tops = {
        title: [
            Header(row, texts(cells), ",")
            for row, cells in enumerate(sheet.to_python(False, nrows=_ROWS_SEARCHED), 1)
        ]
        for title, sheet in sheets.items()
    }
    fitting = [title for title, top in tops.items() if any(holds(row, wanted) for row in top)]
    if len(fitting) > 1:
        raise ValueError(f"the sheets {listed(fitting)} all have these columns; give --sheet")
    collector = start(find_header(chain.from_iterable(tops.values()), wanted))
    rows: Sequence[Sequence[object]] = sheets[fitting[0]].to_python(False, preserve_errors=True)
    for first in range(collector.header.row, len(rows), _BLOCK_ROWS):
        collector.add_rows([*map(texts, rows[first : first + _BLOCK_ROWS])])
    return collector.finish()


def _cell_texts(cells: Sequence[object], mark: str) -> list[str]:
    """Return a workbook's cells as a text file with this decimal mark would hold them."""
    return [
        repr(cell).removesuffix(".0").replace(".", mark)
        if isinstance(cell, float)
        else str(getattr(cell, "value", cell))
        for cell in cells
    ]
