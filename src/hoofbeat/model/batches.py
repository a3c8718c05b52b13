"""New rows in a model's own terms, for monitoring."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Note, describe_rows
from hoofbeat.errors import InputError, suggest
from hoofbeat.intake.expectations import apply_expectations
from hoofbeat.model.doubts import listed
from hoofbeat.model.finished import Model
from hoofbeat.model.scoring import read_file
from hoofbeat.study.schema import Study

NO_SITE = "all"


@dataclass(frozen=True)
class Batch:
    cohort: Cohort
    has_outcome: np.ndarray
    """Where it is false, the cohort's outcome means nothing."""
    site: str


def batch_from_file(model: Model, study: Study, path: Path, site: str | None, suite_path: Path) -> Batch:
    harmonised, extract = read_file(model, study, path, site)
    if harmonised.absent and len(harmonised.absent) == len(model.require_extracts().inputs):
        raise InputError(f"{path.name} has none of the model's inputs: {listed(harmonised.absent)}. Check --site.")
    features, notes = harmonised.features, list(harmonised.notes)
    try:
        notes += apply_expectations(features, suite_path)
    except InputError as broken:  # what would stop a prediction is just what monitoring is there to report
        notes.append(Note(str(broken), "warning"))
    outcome = pd.Series(np.nan, features.dense.index) if harmonised.outcome is None else harmonised.outcome
    patient = "row without an ID " + pd.Series(harmonised.row_numbers).astype(str)
    if harmonised.patient is not None:
        patient = harmonised.patient.fillna(patient)
    rows = describe_rows(outcome.fillna(0), patient=patient)
    cohort = Cohort(features, model.contract.inputs, rows, notes=tuple(notes))
    return Batch(cohort, outcome.notna().to_numpy(), site or extract.site or NO_SITE)


def batch_from_records(model: Model, study: Study, since: date, site: str | None) -> Batch:
    """Today's cohort, drawn as the model's own was, from an index date on."""
    from hoofbeat.events.cohort import build_cohort

    if model.contract.event_rules is None or not study.has_records:
        raise InputError(f"--since is for dated records, and {study.name!r} uses extracts. Give the file to compare.")
    cohort, _ = build_cohort(study, rules=model.contract.event_rules)
    wanted, sites = cohort.rows["date"] >= pd.Timestamp(since), cohort.rows["site"].unique().tolist()
    if site and site not in sites:
        raise InputError(f"There is no site {site!r}.{suggest(site, sites)}")
    cohort = cohort.take((wanted & (cohort.rows["site"] == site) if site else wanted).to_numpy())
    return Batch(cohort, np.ones(len(cohort), dtype=bool), site or NO_SITE)
