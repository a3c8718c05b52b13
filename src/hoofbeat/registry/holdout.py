"""Keeps the gate's patients out of training."""

from dataclasses import replace
from hashlib import blake2b

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, FlowStep, Note
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.schema import Study


def keyed_hashes(ids: pd.Series, key: bytes) -> np.ndarray:
    """A 64-bit number for each ID, the same on every machine."""
    position, distinct = pd.factorize(ids)
    digests = b"".join(blake2b(text.encode(), digest_size=8, key=key).digest() for text in distinct.tolist())
    return np.frombuffer(digests, dtype="<u8")[position]


def set_gate_aside(cohort: Cohort, study: Study) -> Cohort:
    """Gives the role `gate` to the rows of the gate's patients."""
    if not (study.gate.fraction or study.gate.sites):
        return cohort
    rows = cohort.rows
    chosen = _of_sites(rows, study)
    if study.gate.fraction:
        chosen |= _by_lot(rows, study.gate.fraction, study.name)
    clusters = cohort.clusters()
    chosen = np.isin(clusters, clusters[chosen]) & (rows["role"] == "development").to_numpy()
    rows = rows.assign(role=rows["role"].astype(str).mask(chosen, "gate"))
    left = rows[rows["role"] != "gate"]["site"].value_counts()
    steps = [FlowStep("Not kept for the gate", site, int(left.get(site, 0))) for site in rows["site"].unique()]
    note = Note("Kept from training and from the report, to judge promotion", count=int(chosen.sum()))
    return replace(cohort, rows=rows, flow=(*cohort.flow, *steps), notes=(*cohort.notes, note))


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
    """A patient's lot depends on the ID and the study's name alone: not on the seed, nor on who else is in the data.

    A matched set goes where its case goes.
    """
    lots = keyed_hashes(rows["patient"], key=blake2b(study_name.encode()).digest()) / 2.0**64
    draws = rows["matched_set"].isna() | (rows["outcome"] == 1)
    return (lots < fraction) & (draws & (rows["role"] == "development")).to_numpy()
