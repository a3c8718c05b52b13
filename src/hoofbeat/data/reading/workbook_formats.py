"""What a sheet shows that its stored values do not: which cells are percentages, and which are merged."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from xml.etree.ElementTree import Element, iterparse

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_STYLES = "xl/styles.xml"
_PERCENT_STYLE = re.compile(rb"""numFmtId=["'](9|10)["']|formatCode=["'][^>]*%""")
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # a percent sign in these is only printed, and multiplies nothing

Cell = tuple[int, int]
"""A row and a column, counted from 0."""


class Formats(NamedTuple):
    percentages: set[Cell] | None
    """None for .xls and .xlsb, whose number formats cannot be read."""
    merged: list[tuple[Cell, Cell]]


class CellRun(NamedTuple):
    """OpenDocument writes a run of equal cells or rows once, with a count."""

    sheet: str | None
    rows: range
    columns: range
    cell: Element


def has_member(path: Path, name: str) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return name in archive.namelist()


def formats_of(path: Path, sheet: "CalamineSheet") -> Formats:
    if has_member(path, "content.xml"):
        return _open_document_formats(zipfile.Path(path, "content.xml").read_bytes(), sheet.name)
    if not has_member(path, "xl/workbook.xml"):
        return Formats(None, sheet.merged_cell_ranges)
    has_style = has_member(path, _STYLES) and _PERCENT_STYLE.search(zipfile.Path(path, _STYLES).read_bytes())
    return Formats(_excel_percentages(path, sheet) if has_style else set(), sheet.merged_cell_ranges)


def _excel_percentages(path: Path, sheet: "CalamineSheet") -> set[Cell]:
    """openpyxl is many times slower than calamine, so it reads only workbooks that have a style for percentages."""
    from openpyxl import load_workbook

    last_row, last_column = sheet.end or (0, 0)
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about what it could not write back
        book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
        return {
            (cell.row - 1, cell.column - 1)
            for row in book[sheet.name].iter_rows(max_row=last_row + 1, max_col=last_column + 1)
            for cell in row
            if cell.value is not None and "%" in cell.number_format and "%" in _LITERAL.sub("", cell.number_format)
        }


def _open_document_formats(xml: bytes, title: str) -> Formats:
    percentages: set[Cell] = set()
    merged = []
    for run in (run for run in open_document_cells(xml) if run.sheet == title):
        if run.cell.get(_VALUE_TYPE) == "percentage":
            percentages.update((row, column) for row in run.rows for column in run.columns)
        if (height := int(run.cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
            merged += [((run.rows[0], column), (run.rows[0] + height - 1, column)) for column in run.columns]
    return Formats(percentages, merged)


def open_document_cells(xml: bytes) -> Iterator[CellRun]:
    """Those that hold a value."""
    sheet, rows = None, range(0)
    for event, element in iterparse(BytesIO(xml), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            sheet, rows = element.get(f"{_TABLE}name"), range(0)
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            rows, columns = range(rows.stop, rows.stop + int(element.get(f"{_TABLE}number-rows-repeated", 1))), range(0)
            for cell in element:
                columns = range(columns.stop, columns.stop + int(cell.get(f"{_TABLE}number-columns-repeated", 1)))
                if any(key.endswith(("value-type", "value")) for key in cell.attrib):
                    yield CellRun(sheet, rows, columns, cell)
            element.clear()
