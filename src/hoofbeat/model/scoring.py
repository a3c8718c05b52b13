"""Scores a file. The model's contract says what the values mean, and today's study only how the file is written."""

from pathlib import Path

import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.errors import InputError
from hoofbeat.intake.expectations import apply_expectations
from hoofbeat.intake.extracts import describe_file
from hoofbeat.intake.harmonising import Harmonised
from hoofbeat.intake.reading import read_table
from hoofbeat.model.doubts import listed
from hoofbeat.model.finished import Model
from hoofbeat.study.extracts import Extract
from hoofbeat.study.schema import Study


def read_file(model: Model, study: Study, path: Path, site: str | None) -> tuple[Harmonised, Extract]:
    model.require_extracts()
    extract = describe_file(study, path, site)
    return model.harmonise(read_table(path, extract), extract), extract


def score_file(
    model: Model, study: Study, path: Path, site: str | None, suite_path: Path, allow_absent: bool = False
) -> tuple[pd.DataFrame, list[Note]]:
    """One row for each row of the file, in order, with its number there and its patient."""
    harmonised, _ = read_file(model, study, path, site)
    # The study's own files were accepted as they are, and a hospital may simply not run a test.
    is_own = any(extract.path.resolve() == path.resolve() for extract in study.extracts)
    if harmonised.absent and not (allow_absent or is_own):
        raise InputError(
            f"{path.name} has no column for {listed(harmonised.absent)}. If it has other names for them, give its"
            " extract a `rename` in the study file and pass --site. If they were not measured, pass --allow-absent."
        )
    notes = [*harmonised.notes, *apply_expectations(harmonised.features, suite_path)]
    risks = model.score(harmonised, harmonised.absent)
    if harmonised.patient is not None:
        risks.insert(0, "patient", harmonised.patient)
    risks.insert(0, "row", harmonised.row_numbers)
    return risks, notes
