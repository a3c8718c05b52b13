"""Reads one sheet of an Excel or OpenDocument workbook into a grid."""

import re
import zipfile
import zlib
from datetime import timedelta
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow as pa

from hoofbeat.cohort import Note
from hoofbeat.data.cells import cell_text
from hoofbeat.data.names import name_key
from hoofbeat.data.problems import NeedsSetting
from hoofbeat.data.reading.grid import Grid, trimmed
from hoofbeat.data.reading.workbook_formats import formats_of, has_member
from hoofbeat.data.reading.workbook_size import check_workbook
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.extracts import Extract

_TYPED_PERCENTAGE = re.compile(r"[<>≤≥= ]*[\d.,]+ ?%")


def read_workbook(extract: Extract) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    name = extract.path.name
    try:
        with extract.path.open("rb") as file:
            if file.read(2) == b"PK":  # the older .xls is not zipped, and its sheets are small
                check_workbook(extract.path, extract.sheet)
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
        is_open_document = has_member(extract.path, "content.xml")
        titles = [_named_sheet(book.sheet_names, extract.sheet, name)] if extract.sheet else book.sheet_names
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=not is_open_document) for title in titles}
        title, notes = _largest_sheet({title: sheet.height * sheet.width for title, sheet in sheets.items()}, name)
        sheet = sheets[title]
        formats = formats_of(extract.path, sheet)
    except InputError:
        raise
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, RuntimeError, ValueError, EOFError, KeyError):
        raise InputError(
            f"{name} is damaged, has a password or is no workbook. Save it again as .xlsx or CSV."
        ) from None
    top, left = sheet.start or (0, 0)
    stored = sheet.to_python()
    for row, column in formats.percentages or ():
        if row >= top and column >= left and type(value := stored[row - top][column - left]) in (float, int):
            stored[row - top][column - left] = _workbook_text(float(f"{value * 100:.14g}")) + "%"  # type: ignore[operator]
    rows = {number: row for number, row in enumerate(stored, top + 1) if row.count("") < len(row)}
    columns = list(zip(*rows.values(), strict=True))
    if formats.percentages is None:
        _refuse_hidden_percentages(columns, name)
    numeric = frozenset(place for place, cells in enumerate(columns) if float in map(type, cells[1:]))
    cells = pa.table(
        {str(i): pa.array(map(_workbook_text, cells), pa.large_string()) for i, cells in enumerate(columns)}
    )
    merged = tuple((first[0] + 1, last[0] + 1, first[1] - left) for first, last in formats.merged if last[0] > first[0])
    return Grid(trimmed(cells), np.array(list(rows), dtype=int), top + len(stored), None, notes, (), numeric, merged)


def _refuse_hidden_percentages(columns: list[tuple[object, ...]], name: str) -> None:
    for cells in columns:
        numbers = [cell for cell in cells if isinstance(cell, float)]
        if numbers and max(numbers) <= 1 and any(_TYPED_PERCENTAGE.fullmatch(str(cell)) for cell in cells):
            raise InputError(
                f"{name} has a column with typed percentages beside numbers up to 1, which may be shown as percentages "
                "too. Only an .xlsx file tells, so save it as that."
            )


def _workbook_text(value: object) -> str:
    """A stored 1.234 gets another zero, so that it cannot be taken for typed text with a thousands point."""
    if isinstance(value, timedelta):
        hours, seconds = divmod(round(value.total_seconds()), 3600)
        return f"{hours:02}:{seconds // 60:02}:{seconds % 60:02}"
    text = cell_text(value)
    return text + "0" if isinstance(value, float) and text[-4:-3] == "." and "e" not in text else text


def _named_sheet(titles: list[str], wanted: str, name: str) -> str:
    for title in sorted(titles, key=lambda title: title != wanted):
        if name_key(title) == name_key(wanted):
            return title
    raise InputError(f"{name} has no sheet {wanted!r}.{suggest(wanted, titles)} It has {', '.join(map(repr, titles))}.")


def _largest_sheet(sizes: dict[str, int], name: str) -> tuple[str, tuple[Note, ...]]:
    listed = ", ".join(map(repr, sizes))
    largest, *others = sorted(sizes, key=lambda title: -sizes[title])
    if not sizes[largest]:
        raise InputError(f"{name} is empty. Export it again.")
    if others and sizes[others[0]] > sizes[largest] / 4:
        raise NeedsSetting(f"{name} has several sheets: {listed}. Name one in its extract, as in `sheet: {largest}`.")
    if others and sizes[others[0]]:
        return largest, (Note(f"Only {largest!r}, the largest sheet of {name}, was read. `sheet` names another."),)
    return largest, ()
