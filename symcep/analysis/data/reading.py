"""Reading the wanted columns of a CSV, TSV or spreadsheet file."""

import codecs
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple, TextIO

from symcep.analysis.data.tables.collector import Collector, DataTable, Roles
from symcep.analysis.data.tables.text import read_text
from symcep.analysis.data.tables.workbook import WORKBOOKS, read_workbook


class Source(NamedTuple):
    """A file, or "-" for standard input, and how to read it."""

    path: str
    sheet: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    all_rows: bool = False

    @property
    def name(self) -> str:
        """What messages call it."""
        return "standard input" if self.path == "-" else self.path


def read_table(source: Source, numbers: Roles, labels: Roles) -> DataTable:
    """Read columns of numbers and of labels, each asked for by name under a role."""
    if source.decimal not in (None, ".", ","):
        raise ValueError(f"--decimal must be . or , and not {source.decimal!r}")
    wanted = [name for names in (*labels.values(), *numbers.values()) for name in names]
    start = partial(Collector, numbers=numbers, labels=labels, decimal=source.decimal)
    try:
        if Path(source.path).suffix.lower() in WORKBOOKS:
            mark = source.decimal or "."
            return read_workbook(source.path, source.sheet, mark, wanted, start).finish(
                source.all_rows
            )
        if source.sheet is not None:
            raise ValueError(f"--sheet is for workbooks, and {source.name} is read as text")
        with _open_text(source) as stream:
            return read_text(stream, wanted, start).finish(source.all_rows)
    except UnicodeError:
        raise ValueError(
            f"{source.name} is not {source.encoding} text; save it as CSV UTF-8, or name its "
            "encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from None
    except (FileNotFoundError, IsADirectoryError):
        raise ValueError(f"there is no file {source.name}") from None
    except OSError as error:
        raise ValueError(f"{source.name} cannot be read: {error.strerror or error}") from None


def _open_text(source: Source) -> TextIO:
    piped = source.path == "-"
    if piped and sys.stdin is None:
        raise ValueError("standard input is closed; pipe the data in, or name a file")
    file = sys.stdin.fileno() if piped else source.path
    try:
        utf8 = codecs.lookup(source.encoding).name == "utf-8"
        return open(file, encoding="utf-8-sig" if utf8 else source.encoding, closefd=not piped)
    except LookupError:
        raise ValueError(f"unknown encoding {source.encoding!r}") from None
