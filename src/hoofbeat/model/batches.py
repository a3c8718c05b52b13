"""New rows in a model's own terms, for monitoring."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Note, describe_rows
from hoofbeat.data.cells import filled_texts
from hoofbeat.data.expectations import apply_expectations
from hoofbeat.data.harmonising import Harmonised
from hoofbeat.data.problems import listed
from hoofbeat.errors import InputError, suggest
from hoofbeat.model.finished import Model
from hoofbeat.model.scoring import read_file
from hoofbeat.study.extracts import Extract
from hoofbeat.study.records import RecordsDesign
from hoofbeat.study.schema import Study

NO_SITE = "all"


@dataclass(frozen=True)
class Batch:
    cohort: Cohort
    has_outcome: np.ndarray
    """Where it is false, the cohort's outcome means nothing."""
    site: str
    is_traceable: bool = True
    """Whether a patient from training could be recognised in it: by an ID, or else by all of a row's values."""


def batch_from_file(model: Model, study: Study, path: Path, site: str | None, suite_path: Path) -> Batch:
    harmonised, extract, notes = read_file(model, study, path, site)
    if harmonised.absent and len(harmonised.absent) == len(model.require_extracts().inputs):
        raise InputError(f"{path.name} has none of the model's inputs: {listed(harmonised.absent)}. Check --site.")
    features = harmonised.features
    try:
        notes += apply_expectations(features, suite_path, model.contract.rules, extract.site)
    except InputError as broken:  # what would stop a prediction is just what monitoring is there to report
        notes.append(Note(str(broken), "warning"))
    outcome = pd.Series(np.nan, features.dense.index) if harmonised.outcome is None else harmonised.outcome
    rows = describe_rows(outcome.fillna(0), patient=_patients(study, harmonised, extract))
    cohort = Cohort(features, model.contract.inputs, rows, notes=tuple(notes))
    has_all_values = set(model.contract.profile.variables) <= set(features.names)
    is_traceable = harmonised.patient is not None if study.data.patient else has_all_values
    return Batch(cohort, outcome.notna().to_numpy(), extract.site or site or NO_SITE, is_traceable)


def batch_from_records(model: Model, study: Study, since: date, site: str | None) -> Batch:
    """Today's cohort, drawn as the model's own was, from an index date on."""
    from hoofbeat.data.records.cohort import build_cohort

    if model.contract.event_rules is None or not isinstance(study.data, RecordsDesign):
        raise InputError(f"--since is for dated records, and {study.name!r} uses extracts. Give the file to compare.")
    cohort, _ = build_cohort(study, rules=model.contract.event_rules)
    wanted, sites = cohort.rows["date"] >= pd.Timestamp(since), cohort.rows["site"].unique().tolist()
    if site and site not in sites:
        raise InputError(f"There is no site {site!r}.{suggest(site, sites)}")
    cohort = cohort.take((wanted & (cohort.rows["site"] == site) if site else wanted).to_numpy())
    return Batch(cohort, np.ones(len(cohort), dtype=bool), site or NO_SITE)


def _patients(study: Study, harmonised: Harmonised, extract: Extract) -> pd.Series:
    """Labelled as in training, but for a row without an ID: its place in this file says nothing of who it is."""
    nameless = "no ID, row " + pd.Series(harmonised.row_numbers).astype(str)
    if (given := harmonised.patient) is None:
        return nameless
    if study.data.patient_ids == "per_site":
        column = harmonised.columns.find(extract.site_column) if extract.site_column else None
        given = (filled_texts(column.cells).to_series() if column else extract.site_name) + "/" + given
    return given.fillna(nameless)
