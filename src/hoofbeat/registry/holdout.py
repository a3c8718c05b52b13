"""Keeps the gate's patients out of training."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Note, whole_clusters
from hoofbeat.data.patients import drawn_by_lot
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.schema import Study


def set_gate_aside(cohort: Cohort, study: Study) -> Cohort:
    """Gives the role `gate` to the rows of the gate's patients."""
    if not study.gate.has_patients:
        return cohort
    rows = cohort.rows
    chosen = _of_sites(rows, study)
    if study.gate.fraction:
        chosen |= _by_lot(rows, study.gate.fraction, study.name)
    chosen = whole_clusters(cohort.clusters(), chosen) & (rows["role"] == "development").to_numpy()
    rows = rows.assign(role=rows["role"].astype(str).mask(chosen, "gate"))
    flow = cohort.flow_to("Not kept for the gate", rows[~chosen])
    note = Note("Kept from training and from the report, to judge promotion", count=int(chosen.sum()))
    return replace(cohort, rows=rows, flow=flow).with_notes(note)


def _of_sites(rows: pd.DataFrame, study: Study) -> np.ndarray:
    known = rows["site"].unique().tolist()
    for site in study.gate.sites:
        if site not in known:
            raise InputError(
                f"`gate.sites` names {site!r}, but the sites are {', '.join(known)}.{suggest(site, known)}"
            )
        if site in study.external:
            raise InputError(f"{site!r} is in both `external` and `gate.sites`. Take it out of one of them.")
    return rows["site"].isin(study.gate.sites).to_numpy(copy=True)


def _by_lot(rows: pd.DataFrame, fraction: float, study_name: str) -> np.ndarray:
    """A matched set goes where its case goes."""
    draws = rows["matched_set"].isna() | (rows["outcome"] == 1)
    return drawn_by_lot(rows["patient"], fraction, study_name) & (draws & (rows["role"] == "development")).to_numpy()
