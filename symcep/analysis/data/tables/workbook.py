"""Reading a table from a sheet of a workbook."""

from itertools import chain
from typing import TYPE_CHECKING

from symcep.analysis.data.tables.cells import cell_texts, listed
from symcep.analysis.data.tables.collector import BLOCK_ROWS, Collector
from symcep.analysis.data.tables.header import (
    ROWS_SEARCHED,
    Header,
    Wanted,
    find_header,
    folded,
    holds,
)
from symcep.analysis.data.tables.source import Source

if TYPE_CHECKING:
    from symcep.analysis.data.tables.markup import Markup

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def read_workbook(source: Source, wanted: Wanted) -> Collector:
    """Find the sheet and the header that have the wanted columns, and collect the rows."""
    from python_calamine import CalamineError, CalamineWorkbook

    from symcep.analysis.data.tables.markup import read_markup

    path, sheet, mark = source.path, source.sheet, source.decimal or "."
    with open(path, "rb") as file:
        try:
            book = CalamineWorkbook.from_filelike(file)
            sheets = {
                title: book.get_sheet_by_name(title, load_merged_cells=False)
                for title in book.sheet_names
                if sheet is None or folded(title) == folded(sheet)
            }
        except CalamineError as error:
            raise ValueError(f"{path} cannot be read as a workbook: {error}") from None
    if not sheets:
        raise ValueError(f"there is no sheet {sheet!r}; there are {listed(book.sheet_names)}")
    tops = {
        title: [
            Header(row, cell_texts(cells, mark), ",")
            for row, cells in enumerate(found.to_python(False, nrows=ROWS_SEARCHED), 1)
        ]
        for title, found in sheets.items()
    }
    fitting = [title for title, top in tops.items() if any(holds(x, wanted.names) for x in top)]
    if len(fitting) > 1:
        raise ValueError(f"the sheets {listed(fitting)} all have these columns; give --sheet")
    header = find_header(tops[fitting[0]] if fitting else chain(*tops.values()), wanted.names)
    collector = Collector(header, wanted, source)
    rows = [
        cell_texts(cells, mark)
        for cells in sheets[fitting[0]].to_python(False, preserve_errors=True)
    ]
    _apply(read_markup(path, book, fitting[0]), rows, collector)
    for first in range(collector.header.row, len(rows), BLOCK_ROWS):
        collector.add_rows(rows[first : first + BLOCK_ROWS])
    return collector


def _apply(markup: "Markup", rows: list[list[str]], collector: Collector) -> None:
    """Give a merged cell's label to all its rows, and refuse numbers that cannot be trusted."""
    header, wanted = collector.header, collector.number_places | collector.label_places
    for row, column in markup.uncalculated:
        if row >= header.row and (column in wanted or collector.wanted.rest):
            raise ValueError(
                f"row {row + 1}, column {header.names[column]!r} is a formula with no stored "
                "value; open the workbook in a spreadsheet program, recalculate it and save it"
            )
    for (top, left), (bottom, right) in markup.merged:
        if not (header.row <= top < len(rows) and left < len(header.names) and rows[top][left]):
            continue
        if bottom > top and left in collector.number_places:
            raise ValueError(
                f"rows {top + 1} to {bottom + 1} of column {header.names[left]!r} are one merged "
                "cell, which may be one observation or several; unmerge it"
            )
        for column in collector.label_places.intersection(range(left, right + 1)):
            for cells in rows[top : bottom + 1]:
                # A row that the merged cell alone spans stays blank.
                if any(cells):
                    cells[column] = rows[top][left]
