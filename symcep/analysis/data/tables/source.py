"""A file with the options for reading it, and its text."""

import bz2
import gzip
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import BytesIO, TextIOWrapper
from math import inf
from pathlib import Path
from typing import IO, Any, TextIO

from charset_normalizer import from_bytes

from symcep.analysis.data.tables.cells import is_missing, is_number

_COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_MOST_GIB = 2


@dataclass(frozen=True)
class Source:
    """A file, or "-" for standard input, and how to read it.

    Attributes:
        all_rows: Whether rows that look like summaries or like more of the header are data.
        missing: Further codes for a missing value.
        skip: The number of rows under the header that are no data.
    """

    path: str
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    all_rows: bool = False
    missing: Sequence[str] = ()
    skip: int = 0

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be . or , and not {self.decimal!r}")
        for code in self.missing:
            parts = re.split(r"\s*[,;]\s*|\s+", code.strip())
            is_decimal = self.decimal == "," and is_number(code)
            if parts[1:] and all(is_number(x) or is_missing(x) for x in parts) and not is_decimal:
                raise ValueError(
                    f"--missing {code!r} may be one code or several; repeat --missing for each, "
                    "and write a decimal with a point"
                )
        if self.skip < 0:
            raise ValueError(f"--skip must not be negative, but is {self.skip}")

    @property
    def name(self) -> str:
        """What messages call it."""
        return "standard input" if self.path == "-" else self.path

    @property
    def suffix(self) -> str:
        """The end of its name, in lower case."""
        return Path(self.path).suffix.lower()

    def text(self) -> TextIO:
        """Return its text, with each kind of line end as a newline."""
        try:
            text = _decoded(self._content(), self.encoding)
        except LookupError:
            raise ValueError(f"unknown encoding {self.encoding!r}") from None
        except UnicodeError:
            text = None
        except (EOFError, zlib.error, lzma.LZMAError) as error:
            raise ValueError(f"{self.name} cannot be decompressed: {error}") from None
        # Binary files, and UTF-16 with no byte-order mark, start with zero bytes among the others.
        if text is None or "\0" in text[:16]:
            raise ValueError(
                f"{self.name} is not {self.encoding or 'UTF-8, UTF-16 or Windows-1252'} text; name "
                "its encoding, as in --encoding cp932, or end its name in its format, as in .xlsx"
            )
        # StringIO would take four bytes for each character.
        return TextIOWrapper(BytesIO(text.encode()), "utf-8-sig")

    def _content(self) -> bytearray:
        content = bytearray()
        with self._opened() as file:
            while block := file.read(2**24):
                content += block
                if len(content) > _MOST_GIB * 2**30:
                    raise ValueError(f"{self.name} has over {_MOST_GIB} GiB of text; use Parquet")
        return content

    def _opened(self) -> IO[bytes]:
        if self.path != "-":
            file: IO[bytes] = _COMPRESSED.get(self.suffix, open)(self.path, "rb")
            return file
        if sys.stdin is None:
            raise ValueError("standard input is closed; pipe the data in, or name a file")
        return open(sys.stdin.fileno(), "rb", closefd=False)


def _decoded(content: bytearray, encoding: str | None) -> str | None:
    if encoding:
        return content.decode(encoding)
    # A table has too few words to be scored as language: that takes "°C" in UTF-8 for Big5. With
    # the sample cut to one byte, the first of these encodings that fits the whole file is taken.
    found = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=inf,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    return None if found is None else str(found)
