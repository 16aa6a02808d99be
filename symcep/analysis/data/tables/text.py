"""Reading a table from separated text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from symcep.analysis.data.tables.cells import is_missing, is_number
from symcep.analysis.data.tables.collector import BLOCK_ROWS, Collector
from symcep.analysis.data.tables.header import ROWS_SEARCHED, Header, Wanted, find_header
from symcep.analysis.data.tables.source import Source

_SEPARATORS = "\t;,| "


def read_text(source: Source, wanted: Wanted) -> Collector:
    """Find the header, and collect the rows under it."""
    csv.field_size_limit(2**31 - 1)
    stream = source.text()
    top = list(islice(stream, ROWS_SEARCHED))
    header = find_header(chain(*(_candidates(top, x) for x in _SEPARATORS)), wanted.names)
    separator, lines = header.separator, iter(top)
    for _ in islice(_leniently(lines, separator), header.row):
        pass
    body = [*lines]
    if _has_row_names(Collector(header, wanted, source), body[source.skip :]):
        header.names.insert(0, "")
    # A cell under no name may be the second half of a number with a decimal comma.
    while separator == "," and not header.names[-1]:
        header.names.pop()
    collector = Collector(header, wanted, source)
    reader = _rows(chain(body, stream), separator, strict=True)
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


def _rows(lines: Iterable[str], separator: str, strict: bool) -> Iterator[list[str]]:
    # Unless the reader is strict, a quote that is never closed swallows the rows after it.
    # But a strict reader also refuses spaces after a closing quote, so those are removed.
    spaced = re.compile(f'" +(?=[{separator}\\n]|$)')
    tidied: Iterable[str] = (spaced.sub('"', line) if '" ' in line else line for line in lines)
    if separator == " ":
        tidied = map(_single_spaced, lines)
    return csv.reader(tidied, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def _single_spaced(line: str) -> str:
    """Close the gaps that line columns up. R quotes a row's name, and its gaps are empty cells."""
    return line if re.match(r'"[^"]*" \S', line) else " ".join(line.split())


def _leniently(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    with suppress(csv.Error):
        yield from _rows(lines, separator, strict=False)


def _candidates(top: Sequence[str], separator: str) -> Iterator[Header]:
    """Yield the rows that may be the header. Spaces split one only if they split others alike."""
    rows = [*_leniently(top, separator)]
    for row, cells in enumerate(rows, 1):
        if separator == " ":
            alike = [len(other) - len(cells) in (0, 1) for other in rows[row:] if other]
            if len(cells) < 2 or 2 * sum(alike) < max(len(alike), 1):
                continue
        yield Header(row, cells, separator)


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
    line, text = next(filter(str.strip, lines)), "".join(lines)
    as_r_quotes = line.startswith('"') and bool(re.search(rf"[{separator}]-?\d", line))
    counts_rows = first == tuple(map(str, range(1, len(rows) + 1)))
    if last_is_filled := "".join(columns[-1]).strip():
        decimal_commas = separator == "," and re.search(r"\d,\d", text) and "." not in text
        if as_r_quotes or decimal_commas:
            return as_r_quotes
    if fits(0) != fits(1):
        return fits(1)
    if as_r_quotes or not fits(0):
        return as_r_quotes
    if last_is_filled and (counts_rows or line.startswith('"') or not first[0].isdigit()):
        return True
    if counts_rows and separator == "\t" and 0 in collector.number_places:
        return True
    raise ValueError(
        f"every row has one cell more than the header's {len(names)}: either a row name comes "
        "first or a cell with no name last; add a separator at the start or the end of the header"
    )
