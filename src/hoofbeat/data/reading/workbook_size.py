"""Measures a zipped workbook before it is read.

The reader stores every cell between a sheet's first and last, empty or not, and has no way to ask for the size first.
"""

import re
import zipfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import fromstring

from hoofbeat.data.names import name_key
from hoofbeat.data.reading import limits
from hoofbeat.data.reading.workbook_formats import open_document_cells
from hoofbeat.errors import InputError

_MOST_COMPRESSION = 200  # real workbooks reach about 30
_SMALL = 50_000_000
_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)[^>]*(?<!/)>(?!\s*</)""")
_SHARED_TEXT = re.compile(rb"""\bt=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d+)""")
_RECORD = re.compile(rb"([\x80-\xff]?[\0-\x7f])([\x80-\xff]{0,3}[\0-\x7f])")  # its type and its length


class _Extent(NamedTuple):
    """A sheet's last row and column that hold a value, its number of values, and the bytes of their text."""

    rows: int
    columns: int
    filled: int
    text: int
    title: str | None = None


def check_workbook(path: Path, wanted: str | None) -> None:
    """Of an .xlsx file, only the `wanted` sheet is read and measured, if there is one."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_size(path.name, size=size)
        if size > max(_SMALL, _MOST_COMPRESSION * path.stat().st_size):
            raise InputError(
                f"{path.name} unpacks to {size:,} bytes, far more than a workbook of its size holds. Save it as CSV."
            )
        # No more is read than a member declares. One that is longer fails its checksum.
        members = {one.filename: archive.open(one).read(one.file_size + 1) for one in archive.infolist()}
    text = 0
    is_open_document = "content.xml" in members
    for sheet in _open_document_sheets(members["content.xml"]) if is_open_document else _excel_sheets(members, wanted):
        if limits.is_mostly_empty(sheet.rows, sheet.columns, sheet.filled):
            which = f"the sheet {sheet.title!r}" if sheet.title else "a sheet"
            raise InputError(
                f"{path.name} has a stray value far from its table: {which} with only {sheet.filled:,} values reaches "
                f"to cell {_column_letters(sheet.columns)}{sheet.rows}. Ctrl+End goes there. Delete the rows and "
                "columns beyond the table, and save it again."
            )
        limits.check_size(path.name, sheet.rows, sheet.columns, text := text + sheet.text)


def _excel_sheets(members: dict[str, bytes], wanted: str | None) -> Iterator[_Extent]:
    shared = b"".join(xml for name, xml in members.items() if name.lower().endswith("sharedstrings.xml"))
    lengths = dict(enumerate(map(len, re.split(rb"<(?:\w+:)?si\b", shared)[1:])))
    for name, xml in members.items():
        titles = _titles(members, name) if name.lower().endswith(".xml") else None
        if titles is None or (wanted and titles and name_key(wanted) not in map(name_key, titles)):
            continue
        letters, last_row, filled = set(), 0, 0
        for cell in _CELL.finditer(xml):
            letters.add(cell[1])
            last_row, filled = max(last_row, int(cell[2])), filled + 1
        text = sum(lengths.get(int(cell[1]), 0) for cell in _SHARED_TEXT.finditer(xml))
        yield _Extent(last_row, max(map(_column_number, letters), default=0), filled, text, next(iter(titles), None))
    yield from (_binary_sheet(data) for name, data in members.items() if re.search(r"sheets/[^/]+\.bin$", name))


def _titles(members: dict[str, bytes], name: str) -> list[str]:
    """Of the sheets that a member of the archive holds."""
    book, links = (
        fromstring(members.get(f"xl/{part}", b"<a/>")) for part in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    ids = {link.get("Id") for link in links if Path(link.get("Target", "")).name.lower() == Path(name).name.lower()}
    sheets = book.iterfind(".//{*}sheet")
    return [
        one.get("name", "") for one in sheets if any(key.endswith("}id") and one.get(key) in ids for key in one.attrib)
    ]


def _binary_sheet(data: bytes) -> _Extent:
    """An .xlsb sheet is a series of records. Type 0 starts a row, and types 2 to 11 are cells with a value."""
    at = row = last_row = last_column = filled = 0
    while record := _RECORD.match(data, at):
        kind, length = (sum((byte & 127) << 7 * place for place, byte in enumerate(part)) for part in record.groups())
        number = int.from_bytes(data[record.end() : record.end() + 4], "little") + 1
        if kind == 0:
            row = number
        elif 2 <= kind <= 11:
            last_row, last_column, filled = max(last_row, row), max(last_column, number), filled + 1
        at = record.end() + length
    return _Extent(last_row, last_column, filled, 0)


def _open_document_sheets(xml: bytes) -> Iterator[_Extent]:
    for title, runs in groupby(open_document_cells(xml), key=lambda run: run.sheet):
        last_row = last_column = filled = text = 0
        for run in runs:
            last_row, last_column = run.rows.stop, max(last_column, run.columns.stop)
            filled += len(run.columns)
            text += len(run.rows) * len(run.columns) * sum(map(len, run.cell.itertext()))
        yield _Extent(last_row, last_column, filled, text, title)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _column_letters(number: int) -> str:
    return _column_letters((number - 1) // 26) + chr(ord("A") + (number - 1) % 26) if number else ""
