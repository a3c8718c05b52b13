"""Scores a file. The model's contract says what the values mean, and today's study only how the file is written."""

from pathlib import Path

import numpy as np
import pandas as pd

from hoofbeat.cohort import SMALLEST_COUNT, Note
from hoofbeat.data.expectations import apply_expectations
from hoofbeat.data.extracts.cohort import describe_file
from hoofbeat.data.harmonising import Harmonised
from hoofbeat.data.harmonising.findings import UNUSABLE, listed_rows
from hoofbeat.data.problems import listed
from hoofbeat.data.reading import read_table
from hoofbeat.errors import InputError
from hoofbeat.model.finished import Model
from hoofbeat.model.forgotten_site import check_site
from hoofbeat.study.extracts import Extract
from hoofbeat.study.schema import ExtractsStudy


def read_file(
    model: Model, study: ExtractsStudy, path: Path, site: str | None
) -> tuple[Harmonised, Extract, list[Note]]:
    model.require_extracts()
    extract = describe_file(study, path, site)
    raw = read_table(path, extract)
    harmonised = model.harmonise(raw, extract)
    return harmonised, extract, [*harmonised.notes, *check_site(model, study, raw, extract)]


def score_file(
    model: Model, study: ExtractsStudy, path: Path, site: str | None, suite_path: Path, allow_absent: bool = False
) -> tuple[pd.DataFrame, list[Note]]:
    """One row for each row of the file, in order, with its number there and its patient."""
    harmonised, extract, notes = read_file(model, study, path, site)
    # The study's own files were accepted as they are, and a hospital may simply not run a test.
    is_own = any(own.path.resolve() == path.resolve() for own in study.data.extracts)
    if harmonised.absent and not (allow_absent or is_own):
        raise InputError(
            f"{path.name} has no column for {listed(harmonised.absent)}. If it has other names for them, give its"
            " extract a `rename` in the study file and pass --site. If they were not measured, pass --allow-absent."
        )
    refuse_misread_columns(harmonised, path, study.data.max_unusable)
    notes += apply_expectations(harmonised.features, suite_path, model.contract.rules, extract.site)
    risks = model.score(harmonised, harmonised.absent)
    if harmonised.patient is not None:
        risks.insert(0, "patient", harmonised.patient)
    risks.insert(0, "row", harmonised.row_numbers)
    return risks, notes


def refuse_misread_columns(harmonised: Harmonised, path: Path, limit: float) -> None:
    """A few unusable values are slips, and get a note. Many mean that the rest of the column is misread too."""
    for name, column in harmonised.numbers.items():
        findings = [finding for finding in column.findings if finding.kind in UNUSABLE]
        unusable = sum(len(finding.positions) for finding in findings)
        given = unusable + np.count_nonzero(~np.isnan(column.values))
        if unusable >= SMALLEST_COUNT and unusable > limit * given:
            commonest = max(findings, key=lambda finding: len(finding.positions))
            raise InputError(
                f"{path.name}, {name}: {unusable:,} of {given:,} values cannot be used: "
                f"{commonest.text.removesuffix(', so left missing')}. "
                f"See {listed_rows(harmonised.row_numbers[commonest.positions])}. If they are in another unit, put it"
                f" in the header or pass the --site that declares it. `max_unusable: 1` scores such rows without them."
            )
