"""The files, tables and queries that a study of dated records reads."""

from collections.abc import Iterator
from pathlib import Path

from hoofbeat.data.databases.copies import Place, Request
from hoofbeat.data.records.formats.fhir.export import export_files
from hoofbeat.data.records.formats.omop.schema import omop_requests
from hoofbeat.data.records.sql.files import files_at
from hoofbeat.study.records import RecordsDesign
from hoofbeat.study.schema import RecordsStudy


def record_files(study: RecordsStudy) -> list[Path]:
    """Of a standard's folder, every table in it."""
    tables = [*filter(None, [study.data.people]), *study.data.events.values()]
    paths = [path for table in tables if not table.database for path in table.path]
    paths += [join.path for table in tables for join in table.join if not join.database]
    files = [file for path in paths for file in files_at(path)]
    files += files_at(study.data.omop.path) if study.data.omop and not study.data.omop.database else []
    files += export_files(study.data.fhir.path) if study.data.fhir else []
    return list(dict.fromkeys(files))


def record_requests(design: RecordsDesign) -> Iterator[Request]:
    """What to fetch from databases."""
    for name, table in [*([("people", design.people)] if design.people else []), *design.events.items()]:
        columns = frozenset(table.columns)
        if table.database:  # with joins, a column may be in any of the tables
            yield Request(Place.of(table), table.shown_as(name), columns, frozenset() if table.join else columns)
        for join in table.join:
            if join.database:
                yield Request(Place.of(join), join.shown_as(f"{name} join"), columns, frozenset(join.on))
    if design.omop and design.omop.database:
        yield from omop_requests(design.omop)
