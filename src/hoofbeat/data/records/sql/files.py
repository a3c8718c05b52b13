"""Files as relations in SQL. Small ones are read just as an extract is, and large ones are streamed."""

import glob
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from pyarrow import parquet

from hoofbeat.data.databases.copies import Copies, Place
from hoofbeat.data.labs.values import BLANKS
from hoofbeat.data.names import name_key
from hoofbeat.data.reading import STATISTICS_SUFFIXES, read_table, row_numbers
from hoofbeat.data.records.sql.database import Database, identifier, literal, new_name, one_row, register
from hoofbeat.data.records.sql.raw_table import FRACTIONAL, Column, RawTable
from hoofbeat.errors import InputError, counted
from hoofbeat.study.extracts import Extract
from hoofbeat.study.sources import Join, Source, Table

LARGEST_READ_WHOLE = 20_000_000
"""Bytes. A larger text file is streamed."""
_USUAL_COMPRESSION = 5
_MOST_UNPACKED = 100_000_000
_TEXT = (".csv", ".tsv", ".txt", ".psv", ".gz")
_PARQUET = (".parquet", ".pq")
_SUFFIXES = (*_TEXT, *_PARQUET, ".xlsx", *STATISTICS_SUFFIXES)
_BLANKS = [
    "?",
    "NaN",
    *(case(word) for word in sorted(BLANKS - {"na"}) if "n" in word for case in (str.lower, str.upper)),
]
"""NA is blank too, except as the code of a lab result, where it is sodium."""
_UNREADABLE = (
    duckdb.InvalidInputException,
    duckdb.IOException,
    duckdb.ConversionException,
    pa.ArrowInvalid,
    OSError,
    EOFError,
    zlib.error,
)


def files_at(path: Path) -> list[Path]:
    """The file, or the files in the folder, or those that a name with a star matches."""
    if path.is_file():
        return [path]
    if path.is_dir():
        found = [file for file in path.rglob("*") if file.suffix.lower() in _SUFFIXES]
    else:
        found = list(map(Path, glob.glob(glob.escape(str(path)).replace("[*]", "*"))))  # noqa: PTH207
    if not (found := sorted(file for file in found if file.is_file() and not file.name.startswith((".", "~$")))):
        raise InputError(f"There is no file at {path}. Paths are relative to the study file.")
    return found


def open_table(database: Database, table: Table, copies: Copies) -> Iterator[tuple[int, RawTable]]:
    """Each file of a table with its joins, and the entry of `path` that it comes from."""
    lookups = [(_lookup(database, join, table, copies), join.on) for join in table.join]
    for entry, path in enumerate(table.path):
        for file, name in _files_and_names(table, path, copies):
            raw = replace(open_file(database, file, table), path=name)
            for lookup, keys in lookups:
                equal = (f"{raw.column(key).id} = {lookup.column(key).id}" for key in keys)
                raw = raw.joined(lookup, " AND ".join(equal))
            yield entry, raw


def _files_and_names(keys: Table | Join, path: Path, copies: Copies) -> list[tuple[Path, Path]]:
    """The files to read, each with what messages call it."""
    if not keys.database:
        return [(file, file) for file in files_at(path)]
    copy = copies[Place.of(keys)]
    return [(copy.file, copy.label)]


def open_file(database: Database, path: Path, table: Table | None = None) -> RawTable:
    options = table.model_dump(include={"sheet", "encoding", "decimal", "dates"}) if table else {}
    lab_codes = table.code if isinstance(table, Source) and table.value else ()
    is_parquet = path.suffix.lower() in _PARQUET
    with reading([path]):
        query, about = _query(database, Extract(path=path, **options))
        described = database.execute(f"DESCRIBE {query}").fetchall()
        schema = parquet.read_schema(path) if is_parquet else []
    zones = {field.name: getattr(field.type, "tz", None) for field in schema}
    alias, selected, columns = new_name("file"), [], {}
    for name, kind, *_ in described:
        sql = identifier(name)
        if zone := zones.get(name):  # the day of a record is the one on the wall where it was made
            sql, kind = _local(sql, zone), "TIMESTAMP"
        elif kind == "VARCHAR":
            sql = _trimmed(sql, na_is_blank=not is_parquet and name_key(name) not in map(name_key, lab_codes))
        selected.append(f"{sql} AS {identifier(name)}")
        is_numeric = "INT" in kind or kind.startswith(FRACTIONAL) or name in about.get("numeric", ())
        columns[name] = Column(f"{alias}.{identifier(name)}", kind, name, is_numeric)
    row = columns.pop("_row").sql
    notes = tuple(replace(note, text=f"{path.name}: {note.text}") for note in about.get("notes", ()))
    skipped = dict(about["account"].left_out) if "account" in about else {}
    return RawTable(path, f"(SELECT {', '.join(selected)} FROM ({query})) AS {alias}", row, columns, notes, skipped)


def _query(database: Database, extract: Extract) -> tuple[str, dict[Any, Any]]:
    """A query for the file's columns and `_row`, and what the reader noticed. A text file's header is its row 1."""
    path, suffix = extract.path, extract.path.suffix.lower()
    if suffix in _PARQUET:
        scan = f"read_parquet({exact(path)}, file_row_number = true, hive_partitioning = false)"
        return f"SELECT * EXCLUDE (file_row_number), file_row_number + 1 AS _row FROM {scan}", {}
    if suffix in _TEXT and _is_large(path):
        settings = (
            f"all_varchar = true, header = true, encoding = {literal(extract.encoding or 'utf-8')}, "
            f"quote = '\"', escape = '\"', comment = '', nullstr = ['', {', '.join(map(literal, _BLANKS))}]"
        )
        return f"SELECT *, row_number() OVER () + 1 AS _row FROM read_csv({exact(path)}, {settings})", {}
    frame = read_table(path, extract, _BLANKS)
    about, frame.attrs = frame.attrs, {}
    cells = pa.Table.from_pandas(frame.assign(_row=row_numbers(frame)), preserve_index=False)
    return f"FROM {register(database, cells)}", about


def _is_large(path: Path) -> bool:
    if path.suffix.lower() != ".gz":
        return path.stat().st_size > LARGEST_READ_WHOLE
    if path.stat().st_size * _USUAL_COMPRESSION > LARGEST_READ_WHOLE:
        return True
    with gzip.open(path) as file:  # a file that repeats itself unpacks to far more than usual
        return file.seek(_MOST_UNPACKED) == _MOST_UNPACKED


def exact(path: Path) -> str:
    """A file's name for DuckDB, which would take brackets in it for a pattern."""
    return literal(glob.escape(str(path)))


@contextmanager
def reading(paths: Iterable[Path]) -> Iterator[None]:
    """DuckDB's messages quote the line at fault, which is a patient's. Only its number is passed on."""
    try:
        yield
    except _UNREADABLE as error:
        message, paths = str(error), list(paths)
        if "No space left" in message:
            raise InputError(
                "The disk of the workspace is full. It holds a compact copy of the records while they are read."
            ) from None
        path = next((path for path in paths if str(path) in message), paths[0])
        line = re.search(r"(?:on Line:|in line) (\d+)", message)
        cause = "It is damaged, or its rows do not all have the same columns. Export it again."
        if re.search("unicode|encod", message.split("Possible")[0].partition("file = ")[0], re.IGNORECASE):
            cause = "It is not UTF-8. Save it so, or give `encoding: latin-1` or `encoding: utf-16` beside its path."
        raise InputError(f"Cannot read {path}{f', line {line[1]}' if line else ''}. {cause}") from None


def _trimmed(sql: str, na_is_blank: bool) -> str:
    padded = f"starts_with({sql}, ' ') OR ends_with({sql}, ' ')"  # trimming every value would be slow
    filled = f"{sql} NOT IN ('', 'NA', 'na')" if na_is_blank else f"{sql} != ''"
    return f"CASE WHEN {padded} THEN nullif(trim({sql}), '') WHEN {filled} THEN {sql} END"


def _local(sql: str, zone: str) -> str:
    if offset := re.fullmatch(r"([+-])(\d\d):(\d\d)", zone):
        return f"({sql}::TIMESTAMP {offset[1]} INTERVAL {int(offset[2]) * 60 + int(offset[3])} MINUTE)"
    return f"timezone({literal(zone)}, {sql})"


def _lookup(database: Database, join: Join, table: Table, copies: Copies) -> RawTable:
    """A table to join. A repeated key would multiply the records, so it is refused."""
    keys, ((file, path), *others) = join.on, _files_and_names(join, join.path, copies)
    if others:
        raise InputError(f"{join.path} is {len(others) + 1} files, and a table under `join` must be one. Combine them.")
    raw = replace(open_file(database, file, table.model_copy(update={"sheet": None})), path=path)
    texts = [raw.column(key).id for key in keys]
    known = " AND ".join(f"{text} IS NOT NULL" for text in texts)
    with reading([path]):
        query = f"SELECT max({raw.row}) AS at FROM {raw.relation} WHERE {known} GROUP BY {', '.join(texts)}"
        repeated, row = one_row(database, f'SELECT count(*), min("at") FROM ({query} HAVING count(*) > 1)')
    if repeated:
        raise InputError(
            f"{path} repeats {counted(repeated, 'value')} of {', '.join(keys)}, as in row {row}. "
            "A table under `join` needs one row for each value of `on`."
        )
    return raw
