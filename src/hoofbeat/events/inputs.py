"""The files that a study of dated records reads."""

from pathlib import Path

from hoofbeat.events.files import files_at
from hoofbeat.study.schema import Study


def record_files(study: Study) -> list[Path]:
    """Of a standard's folder, every table in it."""
    tables = [*filter(None, [study.people]), *study.events.values()]
    paths = [path for table in tables for path in (*table.path, *(join.path for join in table.join))]
    files = [file for path in paths for file in files_at(path)]
    files += files_at(study.omop.path) if study.omop else []
    files += files_at(study.fhir.path, (".ndjson", ".jsonl", ".gz")) if study.fhir else []
    return list(dict.fromkeys(files))
