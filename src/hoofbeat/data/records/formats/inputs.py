"""The files that a study of dated records reads."""

from pathlib import Path

from hoofbeat.data.records.formats.fhir.export import export_files
from hoofbeat.data.records.sql.files import files_at
from hoofbeat.study.schema import RecordsStudy


def record_files(study: RecordsStudy) -> list[Path]:
    """Of a standard's folder, every table in it."""
    tables = [*filter(None, [study.data.people]), *study.data.events.values()]
    paths = [path for table in tables for path in (*table.path, *(join.path for join in table.join))]
    files = [file for path in paths for file in files_at(path)]
    files += files_at(study.data.omop.path) if study.data.omop else []
    files += export_files(study.data.fhir.path) if study.data.fhir else []
    return list(dict.fromkeys(files))
