"""Checks the `--out` of a command that writes a table."""

from pathlib import Path
from typing import TYPE_CHECKING

from hoofbeat.errors import InputError
from hoofbeat.study.records import RecordsDesign

if TYPE_CHECKING:
    from hoofbeat.study.schema import Study


def check_out_file(out: Path, study: "Study", *other_inputs: Path | None) -> None:
    """A slip in --out must not replace the data."""
    if out.exists() and any(path and path.exists() and out.samefile(path) for path in (*other_inputs, *_files(study))):
        raise InputError(f"--out {out} is one of the inputs, and would be overwritten. Name another file.")
    if out.suffix.lower() in (".xlsx", ".xls", ".parquet"):
        raise InputError(f"The table is written as CSV. Give --out {out.with_suffix('.csv')}.")


def _files(study: "Study") -> list[Path]:
    if not isinstance(study.data, RecordsDesign):
        return [extract.path for extract in study.data.extracts]
    from hoofbeat.data.records.formats.inputs import record_files

    return record_files(study)
