"""Reads a CSV file, whatever its separator, into a grid."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from hoofbeat.cohort import Note
from hoofbeat.data.names import words_of
from hoofbeat.data.reading import limits
from hoofbeat.data.reading.grid import Grid, trimmed
from hoofbeat.data.reading.rows import is_number
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import Extract

_SEPARATORS = "\t;|,"  # in a tie the first wins, since commas also turn up in numbers and names
_SAMPLE = 1_000_000
_QUOTED_NAMES = re.compile(r'"[^"\n]*"( "[^"\n]*")+\r?\n')  # as R's write.table has them
_ID_HEADING = re.compile(r"id\b|\b(no|nr|number|mrn|patient|subject|record|case|sample|row|index|name|code|key)\b")


def read_delimited(extract: Extract) -> Grid:
    limits.check_size(extract.path.name, size=extract.path.stat().st_size)
    return _parse(extract.path.read_bytes, extract)


def read_gzipped(extract: Extract) -> Grid:
    name = extract.path.name
    try:
        with gzip.open(extract.path) as file:
            rows = 0
            while block := file.read(1 << 24):  # measured first, with nothing kept
                limits.check_size(name, rows := rows + block.count(b"\n"), size=file.tell())
            file.seek(0)
            return _parse(file.read, extract)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name} is a damaged or unfinished gzip file. Copy or export it again.") from None


def _parse(read: Callable[[], bytes], extract: Extract) -> Grid:
    name = extract.path.name
    text, notes = _decode(read(), extract)
    separator, width = _choose_separator(text[:_SAMPLE], name)
    if _has_row_names(text[:_SAMPLE], separator, width):
        text = f'""{separator}{text}'
    lines = text.count("\n") or text.count("\r")
    limits.check_size(name, lines, width)
    if limits.is_mostly_empty(lines, width, filled=len(text) // 20):
        raise InputError(f"Nearly all of the {lines:,} lines of {name} are empty or no part of its table. Delete them.")
    if f'{separator} "' in text[:_SAMPLE]:  # Arrow sees quotes only right after a separator
        text = text.replace(f'{separator} "', f'{separator}"')
    data = (text if text.endswith(("\n", "\r")) else text + "\n").encode()
    del text
    ragged: list[tuple[int, list[str]]] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append((row.number, next(_records(row.text[:100_000], separator), [])))
        return "skip"

    names = [str(place) for place in range(width)]
    block = min(max(1 << 24, width << 12), 1 << 30)  # each block adds a chunk to every column
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=block),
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
    return Grid(trimmed(cells), rows, len(cells) + len(ragged), separator, notes, tuple(ragged))


def _decode(data: bytes, extract: Extract) -> tuple[str, tuple[Note, ...]]:
    from bs4.dammit import UnicodeDammit

    name = extract.path.name
    if not data:
        raise InputError(f"{name} is empty. Export it again.")
    decoded = UnicodeDammit(data, list(filter(None, [extract.encoding])), user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if decoded.contains_replacement_characters:
        formats = "CSV, Excel, Parquet, SPSS, Stata or SAS"
        raise InputError(f"{name} is no {formats} file. If it is text, give its extract an `encoding`.")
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
    for separator in " " if _QUOTED_NAMES.match(sample) else _SEPARATORS:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            for record in _records(sample, separator):
                widths[len(record)] += len(record) > 1 and any(record)
        rows, width = max(((rows, width) for width, rows in widths.items()), default=(0, 1))
        if rows > best[0] or (rows == best[0] > 0 and width > 2 * best[1]):
            best = (rows, width, separator)
    if best[1] > 1 or not re.match(r" *\S+( +\S+){2,}\r?\n *\S*\d\S*( +\S+){2,}", sample):
        return best[2], best[1]
    if "  " in sample:  # then a gap may be padding or an empty cell
        raise InputError(f"{name} has its columns lined up with spaces. Save it with commas, semicolons or tabs.")
    return " ", len(list(_records(sample, " "))[1])


def _has_row_names(sample: str, separator: str, width: int) -> bool:
    """R's write.table starts each row with its name or number, and gives that column no heading."""
    try:
        header, *rows = list(_records(sample, separator))[:100]
    except (csv.Error, ValueError):
        return False
    rows = [row for row in rows if len(row) == width]
    names = [row[0] for row in rows]
    if not 2 <= len(header) == width - 1 or len(set(names)) < len(names) or not any(row[-1] for row in rows):
        return False
    if re.match(r'".*"\r?\n"', sample):
        return True
    # Without R's quotation marks, the heading that is missing could be the last one, so the first must be no ID's.
    is_numbered = all(map(str.isdecimal, names)) and names == sorted(names, key=lambda name: (len(name), name))
    return (is_numbered or not any(map(is_number, names))) and not _ID_HEADING.search(" ".join(words_of(header[0])))


def _last_cell_runs_on(cells: pa.Table) -> bool:
    return len(cells) > 0 and (cells.columns[-1][-1].as_py() or "").endswith(("\n", "\r"))
