"""Checks the `--out` of a command that writes a table of patients."""

import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hoofbeat.errors import InputError
from hoofbeat.flows.destinations import check_new_file
from hoofbeat.workspace import workspace_folder

if TYPE_CHECKING:
    from hoofbeat.study.schema import Study

_LONGEST_HEADER = 10_000
_RISK_COLUMNS = {"row", "rank", "patient", "risk", "above_threshold", "note"}


def check_out_file(out: Path, study: "Study", *other_inputs: Path | None) -> None:
    """A slip in --out must lose nothing. It may not replace an input, the workspace's files or somebody's data."""
    from hoofbeat.data.source import source_of

    if out.exists() and not out.is_file() and not out.is_dir():  # a pipe or a terminal
        return
    inputs = [*other_inputs, *source_of(study).files()] if out.exists() else []
    if any(path and path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"--out {out} is one of the inputs, and would be overwritten. Name another file.")
    check_new_file(out, study.name)
    if out.is_dir():
        raise InputError(f"--out {out} is a folder. Name a file, such as {out / 'table.csv'}.")
    if out.suffix.lower() in (".xlsx", ".xls", ".parquet"):
        raise InputError(f"The table is written as CSV. Give --out {out.with_suffix('.csv')}.")
    if not out.exists() or not out.stat().st_size:
        return
    if not _is_replaceable(out):
        raise InputError(
            f"--out {out} is already there, and is no table that `check` or `predict` wrote. Name another file, or"
            " delete that one first."
        )
    for study_file in _studies_that_read(out, [workspace_folder(), *(path.parent for path in other_inputs if path)]):
        raise InputError(f"--out {out} is an input of {study_file.name}, and would be overwritten. Name another file.")


def _is_replaceable(file: Path) -> bool:
    """An earlier table of `check` or `predict`, perhaps cut down or added to since, or a CSV file of one cell."""
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        header = [name.strip('"\n') for name in re.split("[,;\t]", text.readline(_LONGEST_HEADER))]
        has_rows = bool(text.read(1))
    if header[:3] == ["patient", "site", "outcome"]:  # an extract may begin so too, but `check` writes a private file
        return stat.S_IMODE(file.stat().st_mode) & 0o077 == 0
    if "risk" in header:
        return "model_version" in header or set(header) <= _RISK_COLUMNS
    return file.suffix.lower() == ".csv" and len(header) == 1 and not has_rows


def _studies_that_read(file: Path, folders: list[Path]) -> Iterator[Path]:
    """The study files in these folders that name the file. They are not loaded, since that can import a learner."""
    import yaml

    for study_file in {found for folder in folders for found in folder.glob("*.y*ml")}:
        with suppress(OSError, yaml.YAMLError):
            tokens = yaml.scan(study_file.read_bytes())
            values = [token.value for token in tokens if isinstance(token, yaml.ScalarToken)]
            named = [study_file.parent / value for value in values if value.endswith(file.name)]
            if "path" in values and any(one.exists() and one.samefile(file) for one in named):
                yield study_file
