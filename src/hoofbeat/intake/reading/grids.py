"""Reads CSV files and workbooks into plain grids of text, before anyone knows which row is the header."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hoofbeat.cohort import Note
from hoofbeat.errors import InputError, suggest
from hoofbeat.intake.cells import cell_text
from hoofbeat.intake.names import name_key
from hoofbeat.intake.problems import NeedsSetting
from hoofbeat.intake.reading import limits
from hoofbeat.study.extracts import Extract

_SEPARATORS = "\t;|,"  # in a tie the first wins, since commas also turn up in numbers and names
_SAMPLE = 1_000_000


@dataclass(frozen=True)
class Grid:
    cells: pa.Table
    """Text without spaces round it, and null where there is none."""
    rows: np.ndarray
    """Each row's number as a spreadsheet would show it."""
    separator: str | None = None
    """None for a workbook."""
    notes: tuple[Note, ...] = ()
    ragged: tuple[tuple[int, list[str]], ...] = ()
    """The rows with another number of cells than the table: titles, footnotes or damage."""
    numeric: frozenset[int] = frozenset()
    """The places of the columns in which a workbook stores numbers."""


def read_delimited(extract: Extract, packed: bool) -> Grid:
    name = extract.path.name
    text, notes = _decode(_read_bytes(extract, packed), extract)
    separator, width = _choose_separator(text[:_SAMPLE], name)
    limits.check_size(name, rows=text.count("\n"), columns=width)
    if f'{separator} "' in text[:_SAMPLE]:  # Arrow sees quotes only right after a separator
        text = text.replace(f'{separator} "', f'{separator}"')
    data = (text if text.endswith(("\n", "\r")) else text + "\n").encode()
    del text
    ragged: list[tuple[int, list[str]]] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append((row.number, next(_records(row.text[:100_000], separator), [])))
        return "skip"

    names = [str(place) for place in range(width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), null_values=[""], strings_can_be_null=True
            ),
        )
    except pa.ArrowInvalid:
        raise InputError(f"{name} cannot be read as a table. Look for a quotation mark that is never closed.") from None
    rows = np.delete(np.arange(1, len(cells) + len(ragged) + 1), [number - 1 for number, _ in ragged])
    if data.count(b'"') % 2 and _last_cell_runs_on(cells):
        raise InputError(f"{name}, row {rows[-1]}: a quotation mark is never closed.")
    return Grid(trimmed(cells), rows, separator, notes, tuple(ragged))


def read_workbook(extract: Extract) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    name = extract.path.name
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(extract.path) as archive:
        limits.check_size(name, size=sum(part.file_size for part in archive.infolist()))
    try:
        with extract.path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in book.sheet_names}
    except CalamineError:
        raise InputError(
            f"{name} is damaged, has a password or is no workbook. Save it again as .xlsx or CSV."
        ) from None
    title, notes = _choose_sheet({title: sheet.height * sheet.width for title, sheet in sheets.items()}, extract)
    sheet = sheets[title]
    limits.check_size(name, rows=sheet.height, columns=sheet.width)
    columns = list(zip(*sheet.to_python(), strict=True))
    numeric = frozenset(place for place, cells in enumerate(columns) if float in map(type, cells[1:]))
    cells = pa.table(
        {str(i): pa.array(map(_workbook_text, cells), pa.large_string()) for i, cells in enumerate(columns)}
    )
    return Grid(trimmed(cells), np.arange(len(cells)) + 1 + (sheet.start or (0, 0))[0], notes=notes, numeric=numeric)


def _workbook_text(value: object) -> str:
    """A stored 1.234 gets another zero, so that it cannot be taken for typed text with a thousands point."""
    text = cell_text(value)
    return text + "0" if isinstance(value, float) and text[-4:-3] == "." and "e" not in text else text


def holds(column: pa.ChunkedArray, characters: bytes) -> bool:
    """Whether any cell may hold one of these bytes. A look at the raw buffers is far quicker than at each cell."""
    buffers = (chunk.buffers()[2] for chunk in column.chunks)
    return any(byte in data for data in (buffer.to_pybytes() for buffer in buffers if buffer) for byte in characters)


def trimmed(cells: pa.Table) -> pa.Table:
    columns = []
    for column in cells.columns:
        if holds(column, b" \t\r\n\0\xa0"):
            column = pc.utf8_trim(column, " \t\r\n\0\xa0")
        empty = pc.equal(pc.binary_length(column), 0)
        columns.append(pc.if_else(empty, None, column) if pc.any(empty).as_py() else column)
    return pa.table(columns, names=cells.column_names)


def _read_bytes(extract: Extract, packed: bool) -> bytes:
    name = extract.path.name
    limits.check_size(name, size=extract.path.stat().st_size)
    if not packed:
        return extract.path.read_bytes()
    try:
        with gzip.open(extract.path) as file:
            limits.check_size(name, size=file.seek(limits.MOST_BYTES + 1))  # unpacks, but keeps nothing
            file.seek(0)
            return file.read()
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name} is a damaged or unfinished gzip file. Copy or export it again.") from None


def _decode(data: bytes, extract: Extract) -> tuple[str, tuple[Note, ...]]:
    from bs4.dammit import UnicodeDammit

    name = extract.path.name
    if not data:
        raise InputError(f"{name} is empty. Export it again.")
    decoded = UnicodeDammit(data, list(filter(None, [extract.encoding])), user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if decoded.contains_replacement_characters:
        raise InputError(f"{name} is no CSV, Excel or Parquet file. If it is text, give its extract an `encoding`.")
    if extract.encoding or (decoded.original_encoding or "utf").startswith("utf"):
        return text, ()
    advice = "If names look garbled, give its extract an `encoding`."
    return text, (Note(f"{name} is not Unicode, and was read as {decoded.original_encoding}. {advice}"),)


def _records(text: str, separator: str) -> "islice[list[str]]":
    lines = io.StringIO(text, newline="")
    return islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), 200)


def _choose_separator(sample: str, name: str) -> tuple[str, int]:
    """The separator that gives most rows one width, and that width. A title above the table misleads csv.Sniffer."""
    best = (0, 1, ",")
    for separator in _SEPARATORS:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            for record in _records(sample, separator):
                widths[len(record)] += len(record) > 1 and any(record)
        rows, width = max(((rows, width) for width, rows in widths.items()), default=(0, 1))
        if rows > best[0] or (rows == best[0] > 0 and width > 2 * best[1]):
            best = (rows, width, separator)
    if best[1] == 1 and re.search(r"^\S+( +\S+){2,}\r?\n *[\d.]+( +\S+){2,}", sample):
        raise InputError(f"{name} has spaces between its columns. Save it with commas, semicolons or tabs.")
    return best[2], best[1]


def _last_cell_runs_on(cells: pa.Table) -> bool:
    return len(cells) > 0 and (cells.columns[-1][-1].as_py() or "").endswith(("\n", "\r"))


def _choose_sheet(sizes: dict[str, int], extract: Extract) -> tuple[str, tuple[Note, ...]]:
    name = extract.path.name
    listed = ", ".join(map(repr, sizes))
    if extract.sheet:
        for title in sorted(sizes, key=lambda title: title != extract.sheet):
            if name_key(title) == name_key(extract.sheet):
                return title, ()
        raise InputError(f"{name} has no sheet {extract.sheet!r}.{suggest(extract.sheet, sizes)} It has {listed}.")
    largest, *others = sorted(sizes, key=lambda title: -sizes[title])
    if not sizes[largest]:
        raise InputError(f"{name} is empty. Export it again.")
    if others and sizes[others[0]] > sizes[largest] / 4:
        raise NeedsSetting(f"{name} has several sheets: {listed}. Name one in its extract, as in `sheet: {largest}`.")
    if others and sizes[others[0]]:
        return largest, (Note(f"Only {largest!r}, the largest sheet of {name}, was read. `sheet` names another."),)
    return largest, ()
