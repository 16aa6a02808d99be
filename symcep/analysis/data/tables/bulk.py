"""Reading the plain stretches of a large text file with Arrow, which is ten times as fast.

Arrow can neither fill up a short row nor say which cell is wrong, and it lets an open quote swallow
the rows after it. Text with any such thing is left to be read row by row.
"""

import re
from collections.abc import Collection
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pyarrow
from pyarrow import csv

from symcep.analysis.data.checks import Floats
from symcep.analysis.data.tables.cells import MISSING, Codes
from symcep.analysis.data.tables.header import Header

_LABEL = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
# Until a file's decimal mark is known, only whole numbers are plain.
_NO_MARK = "\x01"


class Stretch(NamedTuple):
    """Some rows, by the columns' places. A label column is its distinct texts and their codes."""

    size: int
    numbers: dict[int, Floats]
    labels: dict[int, tuple[list[str], Codes]]


def read_plain(
    text: str, header: Header, numbers: Collection[int], labels: Collection[int], mark: str
) -> Stretch | None:
    """Read whole lines, or return None unless each is a full row of well-formed cells."""
    quoted, separator = '"' in text, header.separator
    if quoted and ' "' in text:
        return None
    first_line = text[: text.index("\n")]
    width = len(header.names) if '"' in first_line else first_line.count(separator) + 1
    unnamed = range(len(header.names), width)
    types = dict.fromkeys([*labels, *unnamed], _LABEL) | dict.fromkeys(numbers, pyarrow.float64())
    # A quote that is still open swallows this added line, which the count of rows then shows.
    content = (text + "\n").encode()
    try:
        table = csv.read_csv(
            pyarrow.py_buffer(content),
            csv.ReadOptions(
                use_threads=False, block_size=len(content), column_names=[*map(str, range(width))]
            ),
            csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            csv.ConvertOptions(
                column_types={str(place): kind for place, kind in types.items()},
                include_columns=[*map(str, types)],
                null_values=_missing_spellings(),
                decimal_point=mark or _NO_MARK,
            ),
        )
    except (pyarrow.ArrowInvalid, pyarrow.ArrowKeyError):
        return None
    size = table.num_rows - 1
    if quoted and size != text.count("\n"):
        return None
    (batch,) = table.to_batches()
    columns = dict(zip(types, batch.columns, strict=True))
    found = Stretch(
        size,
        {place: _numbers(columns[place])[:size] for place in numbers},
        {place: _labels(columns[place], size) for place in [*labels, *unnamed]},
    )
    stray_cells = any("".join(found.labels.pop(place)[0]).strip() for place in unnamed)
    # Arrow takes such text as "nan(x)" for NaN. The added line accounts for one missing value.
    stray_nans = any(
        np.count_nonzero(np.isnan(values)) != columns[place].null_count - 1
        for place, values in found.numbers.items()
    )
    return None if stray_cells or stray_nans or _has_blank_row(found, text, separator) else found


@cache
def _missing_spellings() -> list[str]:
    cases = (product(*zip(word, word.upper(), strict=True)) for word in MISSING)
    return sorted({"".join(letters) for spellings in cases for letters in spellings})


def _numbers(column: Any) -> Floats:
    # Arrow's own `to_numpy` would import pandas, which takes longer than most files do.
    present, values = column.buffers()
    numbers = np.frombuffer(values, float, len(column))
    bits = np.unpackbits(np.frombuffer(present, np.uint8), count=len(column), bitorder="little")
    return np.where(bits.view(bool), numbers, np.nan)


def _labels(column: Any, size: int) -> tuple[list[str], Codes]:
    codes: Any = np.from_dlpack(column.indices)[:size]
    # Texts are numbered as they appear, so this leaves out one that only the added line has.
    return column.dictionary[: codes.max() + 1].to_pylist(), codes


def _has_blank_row(found: Stretch, text: str, separator: str) -> bool:
    return (
        all(not all(map(str.strip, texts)) for texts, _ in found.labels.values())
        and all(np.isnan(values).any() for values in found.numbers.values())
        and bool(re.search(rf'\n[\s"{separator}]*\n', "\n" + text))
    )
