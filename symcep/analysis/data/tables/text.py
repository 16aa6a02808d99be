"""Reading a table from separated text."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import TextIO

from symcep.analysis.data.tables.cells import is_missing, is_number
from symcep.analysis.data.tables.collector import BLOCK_ROWS, Collector
from symcep.analysis.data.tables.header import ROWS_SEARCHED, Header, find_header

_SEPARATORS = "\t;,|"


def read_text(
    stream: TextIO, wanted: Sequence[str], start: Callable[[Header], Collector]
) -> Collector:
    """Find the header, and collect the rows under it."""
    csv.field_size_limit(2**31 - 1)
    top = list(islice(stream, ROWS_SEARCHED))
    candidates = (
        Header(row, cells, separator)
        for separator in _SEPARATORS
        for row, cells in enumerate(_leniently(top, separator), 1)
    )
    header = find_header(candidates, wanted)
    separator, lines = header.separator, iter(top)
    for _ in islice(_leniently(lines, separator), header.row):
        pass
    body = [*lines]
    if _has_row_names(start(header), body):
        header.names.insert(0, "")
    # A cell under no name may be the second half of a number with a decimal comma.
    while separator == "," and not header.names[-1]:
        header.names.pop()
    collector = start(header)
    # Unless the reader is strict, a quote that is never closed swallows the rows after it.
    # But a strict reader also refuses spaces after a closing quote, so those are removed.
    unspace = partial(re.compile(f'" +(?=[{separator}\\n]|$)').sub, '"')
    unspaced = map(unspace, chain(body, stream))
    reader = csv.reader(unspaced, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        block: list[list[str]] = []
        try:
            block.extend(islice(reader, BLOCK_ROWS))
        except csv.Error as error:
            row = collector.next_row + len(block)
            raise ValueError(f"row {row} has a quote that is misplaced or open: {error}") from None
        if not block:
            return collector
        collector.add_rows(block)


def _leniently(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    with suppress(csv.Error):
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _has_row_names(collector: Collector, lines: Sequence[str]) -> bool:
    """Whether each row starts with a name that has no header cell, as R's `write.table` writes.

    Such rows have one cell more than the header, but so have rows that end in a separator.
    """
    names, separator = collector.header.names, collector.header.separator
    rows = [cells for cells in _leniently(lines, separator) if "".join(cells).strip()]
    if {len(cells) for cells in rows} != {len(names) + 1}:
        return False
    columns = [*zip(*rows, strict=True)]
    first = columns[0]
    if len(set(first) - {""}) < len(rows) or any(is_number(x) and not x.isdigit() for x in first):
        return False

    def fits(shift: int) -> bool:
        """Whether the wanted columns hold what they should, this far to the right."""
        filled = {
            place: [cell for cell in columns[place + shift] if not is_missing(cell)]
            for place in (*collector.number_places, *collector.label_places)
        }
        numeric = (any(map(is_number, filled[place])) for place in collector.number_places)
        return all(filled.values()) and all(numeric)

    # R quotes the rows' names, even if they are numbers, and never quotes a number of the data.
    line = next(filter(str.strip, lines))
    as_r_quotes = line.startswith('"') and bool(re.search(rf"[{separator}]-?\d", line))
    if "".join(columns[-1]).strip():
        return as_r_quotes
    if fits(0) != fits(1):
        return fits(1)
    if as_r_quotes or not fits(0):
        return as_r_quotes
    counts_rows = first == tuple(map(str, range(1, len(rows) + 1)))
    if counts_rows and separator == "\t" and 0 in collector.number_places:
        return True
    raise ValueError(
        f"every row has one cell more than the header's {len(names)}: either a row name comes "
        "first or a separator last; add a separator at the start or the end of the header"
    )
