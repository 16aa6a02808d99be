"""What a sheet's values do not show: its merged cells, and its formulas that were never computed.

Calamine tells of no formulas, nor of merged cells in OpenDocument, so those are read from the XML.
"""

import re
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import CalamineError, CalamineWorkbook

# A cell's row and column, counted from 0.
Address = tuple[int, int]


class Markup(NamedTuple):
    """The first and the last cell of each merged range, and the formulas with no value."""

    merged: list[tuple[Address, Address]]
    uncalculated: list[Address]


def read_markup(path: str, book: CalamineWorkbook, title: str) -> Markup:
    """Return the markup of one sheet."""
    try:
        uncalculated = []
        if is_zipfile(path):
            with ZipFile(path) as archive:
                if "content.xml" in archive.namelist():
                    return _open_document(archive, title)
                uncalculated = _uncalculated(archive, title)
        merged = book.get_sheet_by_name(title, load_merged_cells=True).merged_cell_ranges
    except (BadZipFile, CalamineError, ElementTree.ParseError, KeyError) as error:
        raise ValueError(f"{path} cannot be read as a workbook: {error}") from None
    return Markup(merged, uncalculated)


def _uncalculated(archive: ZipFile, title: str) -> list[Address]:
    """Find such formulas in an Office Open XML sheet."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    link = {sheet["name"]: sheet["id"] for sheet in map(_attributes, book.iterfind(".//{*}sheet"))}
    target = {entry.attrib["Id"]: entry.attrib["Target"] for entry in links}[link[title]]
    content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    if not re.search(rb"[<:]f[\s/>]", content):
        return []
    stored: dict[Address, str | None] = {}
    row = 0
    for line in ElementTree.fromstring(content).iterfind("{*}sheetData/{*}row"):
        row, column = int(line.get("r", row + 1)), 0
        for cell in line:
            column = _column_number(cell.get("r", "")) or column + 1
            if cell.find("{*}f") is not None:
                # Only a formula that gives text may rightly store nothing.
                value = cell.findtext("{*}v")
                stored[row - 1, column - 1] = value if cell.get("t") == "str" else value or None
    # XlsxWriter, and so pandas, stores 0 for every formula and asks for a recalculation.
    asked = any(
        settings.get("fullCalcOnLoad") in ("1", "true") for settings in book.iterfind("{*}calcPr")
    )
    placeholders = asked and set(stored.values()) == {"0"}
    return [address for address, value in stored.items() if value is None or placeholders]


def _column_number(reference: str) -> int:
    letters = reference.rstrip("0123456789")
    return sum(
        (ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1])
    )


def _open_document(archive: ZipFile, title: str) -> Markup:
    tables = ElementTree.fromstring(archive.read("content.xml")).iterfind(".//{*}table")
    table = {_attributes(table).get("name"): table for table in tables}[title]
    found, row = Markup([], []), 0
    for line in table.iterfind(".//{*}table-row"):
        column = 0
        for element in line:
            cell = _attributes(element)
            height, width = (int(cell.get(f"number-{x}-spanned", 1)) for x in ("rows", "columns"))
            if height * width > 1:
                found.merged.append(((row, column), (row + height - 1, column + width - 1)))
            if "formula" in cell and "value-type" not in cell and not len(element):
                found.uncalculated.append((row, column))
            column += int(cell.get("number-columns-repeated", 1))
        row += int(_attributes(line).get("number-rows-repeated", 1))
    return found


def _attributes(element: Element) -> dict[str, str]:
    """Return an element's attributes without their namespaces."""
    return {name.rpartition("}")[2]: value for name, value in element.items()}
