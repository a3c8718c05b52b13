"""The files of an OMOP export: which table each is, and which are not read."""

import gzip
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from hoofbeat.cohort import Account, Note
from hoofbeat.data.problems import listed
from hoofbeat.data.records.sql.database import Database, identifier, new_name, one_row
from hoofbeat.data.records.sql.files import exact, files_at, open_file, reading
from hoofbeat.data.records.sql.raw_table import Column, RawTable
from hoofbeat.errors import InputError

TABLES = {
    "condition_occurrence": ("condition_concept_id", "condition_start"),
    "drug_exposure": ("drug_concept_id", "drug_exposure_start"),
    "procedure_occurrence": ("procedure_concept_id", "procedure"),
    "measurement": ("measurement_concept_id", "measurement"),
    "observation": ("observation_concept_id", "observation"),
    "device_exposure": ("device_concept_id", "device_exposure_start"),
    "visit_occurrence": ("visit_concept_id", "visit_start"),
}
"""Each source's column of codes, and how its columns of dates begin."""
_LONGEST_HEADER = 2000
_LARGEST_COUNTED = 100_000_000
"""Bytes. A larger table that is not used is named without counting its rows, which would take as long as using it."""
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".psv", ".gz", ".parquet", ".pq", ".xlsx")
_VOCABULARY = re.compile(r"concept.*|drug_strength|vocabulary|domain|relationship|source_to_concept_map")


def integer(column: Column) -> str:
    """OMOP's IDs are whole numbers, which exports may write as 192671.0."""
    return f"TRY_CAST({column.sql} AS BIGINT)"


def whole_number(column: Column) -> str:
    """The same as text. Comparing and joining is quicker without it."""
    return f"{integer(column)}::VARCHAR"


class Folder:
    def __init__(self, database: Database, path: Path) -> None:
        if not path.is_dir():
            raise InputError(f"There is no folder {path}. `omop` names the folder that holds the tables.")
        self.database, self.path = database, path
        self.raw_tables = cache(self._raw_tables)
        self._entries: dict[str, list[Path]] = {}
        for entry in sorted(path.iterdir()):
            if not entry.name.startswith((".", "~$")) and (entry.is_dir() or entry.suffix.lower() in _TABLE_SUFFIXES):
                self._entries.setdefault(entry.name.lower().partition(".")[0], []).append(entry)
        parts = {name: re.sub(r"([-_ ](part)?[-_]?\d+)+$", "", name) for name in self._entries}
        for name, table in parts.items():
            if table not in parts:  # beside measurement.csv, measurement_2.csv could be a copy of it
                self._entries.setdefault(table, []).extend(self._entries.pop(name))

    def has(self, table: str) -> bool:
        """Also if it has no rows."""
        return table in self._entries

    def files(self, table: str) -> list[Path]:
        """Those with rows. A table is a file, numbered files or a folder, with its name in any letter case."""
        found = self._entries.get(table, [])
        if len({tuple(path.suffixes[-1:]) for path in found}) > 1:
            raise InputError(
                f"{self.path} holds {table} in two formats, {found[0].name} and {found[-1].name}. Keep one."
            )
        return [file for path in found for file in files_at(path) if not _is_bare_header(file)]

    def load(self, table: str, select: Callable[[RawTable], str]) -> str | None:
        """Loads what `select` takes from an optional table, and returns its name in the database."""
        if not self.files(table):
            return None
        name = new_name(table)
        rows = " UNION ALL ".join(f"SELECT {select(raw)} FROM {raw.relation}" for raw in self.raw_tables(table))
        with reading(self.files(table)):
            self.database.execute(f"CREATE TABLE {name} AS {rows}")
        return name

    def unread(self, read: Collection[str], readable: Collection[str]) -> Iterator[Account | Note]:
        """What there is to say of each other table, apart from those of the vocabulary."""
        uncounted = []
        for table in sorted(self._entries.keys() - set(read)):
            if _VOCABULARY.fullmatch(table):
                continue
            name = self._entries[table][0].name
            words = re.sub(r"[^a-z]+", "_", f"_{name.lower()}_")
            if alike := [other for other in read if f"_{other}_" in words and table not in readable]:
                text = f"{name} is not read. If it is part of {alike[0]}, put the parts in a folder of that name."
                yield Note(text, "warning")
            if (rows := self._count(table)) is None:
                uncounted.append(table)
            elif rows:
                reason = "it is not among `omop.sources`" if table in readable else "this table is not read"
                yield Account(table, rows, 0, {reason: rows})
        if uncounted:
            yield Note(f"Not read in the OMOP folder: {listed(uncounted)}.")

    def _count(self, table: str) -> int | None:
        with suppress(InputError):  # a table that is not used stops nothing
            files = self.files(table)
            if sum(file.stat().st_size for file in files) <= _LARGEST_COUNTED:
                with reading(files):
                    return sum(one_row(self.database, f"SELECT count(*) FROM {_scan(file)}")[0] for file in files)
        return None

    def _raw_tables(self, table: str) -> list[RawTable]:
        if not self.has(table):
            raise InputError(f"{self.path} has no {table} table, such as {table}.csv or {table}.parquet.")
        if not (files := self.files(table)):
            raise InputError(f"The {table} table in {self.path} has no rows. Export it again.")
        return [self._download(file) if _is_download(table, file) else open_file(self.database, file) for file in files]

    def _download(self, path: Path) -> RawTable:
        alias = new_name("file")
        scan = f"read_csv({exact(path)}, all_varchar = true, header = true, delim = '\t', quote = '', comment = '')"
        names = _beginning(path).splitlines()[0].decode("utf-8-sig", "replace").split("\t")
        columns = {name: Column(f"{alias}.{identifier(name)}", name=name) for name in names}
        return RawTable(path, f"{scan} AS {alias}", "row_number() OVER () + 1", columns)


def _scan(path: Path) -> str:
    if path.suffix.lower() in (".parquet", ".pq"):
        return f"read_parquet({exact(path)})"
    return f"""read_csv({exact(path)}, all_varchar = true, header = true, quote = '"', comment = '')"""


def _beginning(path: Path) -> bytes:
    """Of a text file."""
    with reading([path]), (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        return file.read(_LONGEST_HEADER)


def _is_text(path: Path) -> bool:
    return path.suffix.lower() not in (".parquet", ".pq", ".xlsx")


def _is_bare_header(path: Path) -> bool:
    """A full export has a file for every table, also those with no rows."""
    return _is_text(path) and len(text := _beginning(path)) < _LONGEST_HEADER and len(text.strip().splitlines()) < 2


def _is_download(table: str, path: Path) -> bool:
    """OHDSI's vocabulary downloads have tabs, and their quotation marks are part of the names."""
    is_vocabulary = _VOCABULARY.fullmatch(table) and _is_text(path)
    return bool(is_vocabulary and re.match(rb"(\xef\xbb\xbf)?\w+\t", _beginning(path)))
