"""The files of an export, and which resources each holds. Its content says so, since every server has its own names."""

import gzip
import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from hoofbeat.cohort import Account, Note
from hoofbeat.data.records.sql.database import Database, literal, new_name
from hoofbeat.data.records.sql.files import exact, reading
from hoofbeat.data.records.sql.raw_table import RawTable
from hoofbeat.errors import InputError, counted

Shape = dict[str, Any]
"""The elements to take from a resource, as DuckDB's json_transform wants them. Each line is then parsed only once."""
TEXT = "VARCHAR"
REFERENCE = {"reference": TEXT, "type": TEXT}
REPLACED = "it is a repeat, or a later version replaces it"

_NDJSON = re.compile(r".*\.(ndjson|jsonl)(\.gz)?", re.IGNORECASE)
_OTHER_FORMATS = {".json", ".xml", ".zip", ".gz", ".bz2", ".zst", ".tar", ".parquet"}
_LONGEST_RESOURCE = 64 * 2**20  # an attachment is written into its resource
_NO_RESOURCE = "Other lines"
_IDENTITY = {
    "resourceType": TEXT,
    "id": TEXT,
    "meta": {"lastUpdated": TEXT},
    "subject": REFERENCE,
    "patient": REFERENCE,
    "birthDate": TEXT,
}


def export_files(folder: Path) -> list[Path]:
    """Those named as NDJSON, also in subfolders, and any other in the folder whose first line is a resource."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. `fhir` names the folder that holds the NDJSON files.")
    files = (path for path in folder.rglob("*") if path.is_file() and not _is_hidden(path.relative_to(folder)))
    return sorted(
        path for path in files if _NDJSON.fullmatch(path.name) or (path.parent == folder and _begins_as_ndjson(path))
    )


def referenced_id(reference: str) -> str:
    """SQL for the ID in Patient/12, in a full address or in urn:uuid:12."""
    return f"split_part(replace(split_part({reference}, '/_history/', 1), ':', '/'), '/', -1)"


class Export:
    def __init__(self, database: Database, folder: Path) -> None:
        self.database, self.folder, self.files = database, folder, export_files(folder)
        self.counts: dict[str, Counter[int]] = defaultdict(Counter)
        """For each type of resource, how many each file holds."""
        self._replaced = new_name("replaced")
        self._survey()

    def raw_tables(self, resource: str, shape: Shape) -> list[RawTable]:
        """One for each file that has the type, with the columns `line`, `resource` and `is_replaced`."""
        if resource not in self.counts:
            raise InputError(f"{self.folder} has no NDJSON file of {resource} resources, such as {resource}.ndjson.")
        tables = []
        for file in sorted(self.counts[resource]):
            lines = _lines(self.files[file])
            if any(file in files for other, files in self.counts.items() if other != resource):
                lines += f" WHERE json_extract_string(json, '$.resourceType') = {literal(resource)}"
            replaced = f"line IN (SELECT line FROM {self._replaced} WHERE file = {file})"
            columns = f"{_parsed(shape)} AS resource, {replaced if file in self._repeating else 'false'} AS is_replaced"
            tables.append(RawTable(self.files[file], f"(SELECT line, {columns} FROM {lines})", "line", {}))
        return tables

    def current(self, resource: str, shape: Shape) -> str:
        """A relation of all of a type's resources in their latest version."""
        files = (
            f"SELECT resource FROM {raw.relation} WHERE NOT is_replaced" for raw in self.raw_tables(resource, shape)
        )
        return f"({' UNION ALL '.join(files)})"

    def account(self, resource: str) -> Account:
        """With all of the type's resources still used."""
        count = self.counts[resource].total()
        return Account(resource, count, count, unit="line" if resource == _NO_RESOURCE else "resource")

    def unread(self, read: Collection[str], readable: Collection[str]) -> Iterator[Account]:
        for resource in sorted(self.counts.keys() - set(read)):
            reason = "it is not among `fhir.sources`" if resource in readable else "this type of resource is not read"
            account = self.account(resource)
            yield account.without(account.read, "it is no FHIR resource" if resource == _NO_RESOURCE else reason)

    def notes(self) -> Iterator[Note]:
        """Files are counted and not named, since a file of one patient's resources often has their name."""
        skipped = set(filter(Path.is_file, self.folder.iterdir())) - set(self.files)
        suffixes = Counter(path.suffix.lower() for path in skipped if not _is_hidden(Path(path.name)))
        if suffixes:
            kinds = ", ".join(counted(count, f"{suffix} file".strip()) for suffix, count in sorted(suffixes.items()))
            text = f"Not read in the FHIR folder, since it is not NDJSON: {kinds}."
            if suffixes.keys() & _OTHER_FORMATS:
                yield Note(f"{text} If any holds records, unpack it or write it with one resource a line.", "warning")
            else:
                yield Note(text)
        if "Bundle" in self.counts:
            yield Note("The resources inside a Bundle are not read. Write each on a line of its own.", "warning")

    def _survey(self) -> None:
        """Counts the resources, and finds those that overlapping exports hold twice or in several versions.

        Two resources are one if they have the same type, ID and patient. Two servers may use the same IDs.
        """
        lines = new_name("lines")
        self.database.execute(
            f"CREATE TABLE {lines} "
            "(file INTEGER, line BIGINT, type VARCHAR, identity UBIGINT, updated VARCHAR, content UBIGINT)"
        )
        for file, path in enumerate(self.files):
            with reading([path]):
                self.database.execute(f"""
                    INSERT INTO {lines}
                    SELECT {file}, line,
                        CASE WHEN regexp_full_match(r.resourceType, '[A-Z][A-Za-z]{{1,40}}') THEN r.resourceType END,
                        CASE WHEN r.id IS NOT NULL
                            THEN hash(concat_ws(' ', r.resourceType, r.id, r.birthDate, r.subject.reference,
                                r.patient.reference)) END,
                        r.meta.lastUpdated, hash(json)
                    FROM (SELECT *, {_parsed(_IDENTITY)} AS r FROM {_lines(path)})""")
        for resource, file, count in self.database.execute(
            f"SELECT type, file, count(*) FROM {lines} GROUP BY ALL"
        ).fetchall():
            self.counts[resource or _NO_RESOURCE][file] = count
        updated = "TRY_CAST(updated AS TIMESTAMPTZ)"
        self.database.execute(f"""
            CREATE TABLE {self._replaced} AS SELECT file, line FROM {lines}
            WHERE identity IN (SELECT identity FROM {lines} GROUP BY identity HAVING count(*) > 1)
            QUALIFY {updated} < max({updated}) OVER (PARTITION BY identity)
                OR row_number() OVER (PARTITION BY identity, content ORDER BY file, line) > 1;
            DROP TABLE {lines}""")
        query = f"SELECT DISTINCT file FROM {self._replaced}"
        self._repeating = {file for (file,) in self.database.execute(query).fetchall()}


def _lines(path: Path) -> str:
    scan = f"read_ndjson_objects({exact(path)}, maximum_object_size = {_LONGEST_RESOURCE}, hive_partitioning = false)"
    return f"(SELECT json, row_number() OVER () AS line FROM {scan})"


def _parsed(shape: Shape) -> str:
    return f"json_transform(json, {literal(json.dumps(shape))})"


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _begins_as_ndjson(path: Path) -> bool:
    with reading([path]), (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        line = file.readline(_LONGEST_RESOURCE).strip()
    return line.startswith(b"{") and line.endswith(b"}") and b'"resourceType"' in line
