"""Remembers, as keyed hashes in the patients folder, whom each version was trained or recalibrated on."""

import re
import secrets
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Features
from hoofbeat.data.patients import keyed_hashes
from hoofbeat.data.source import source_of
from hoofbeat.errors import InputError
from hoofbeat.files import replacing
from hoofbeat.model.finished import Model
from hoofbeat.registry.holdout import set_gate_aside
from hoofbeat.registry.versions import run_of
from hoofbeat.study.schema import NAME, Study
from hoofbeat.workspace import PATIENTS, make_private, patients_folder, relative, results_folder

FORMAT = 1
_RECORDS = "trained-on"
_DISTINCT_ENOUGH = 0.98
_BEYOND_CHANCE = 0.1
_TIMES_CHANCE = 3


def record_training_patients(study: Study, cohort: Cohort, run_id: str) -> Path:
    """The lost count too. Those of them who later reach the horizon are no fair sample: the early cases are gone."""
    cohort = set_gate_aside(cohort.entrants(), study)
    _record(study, cohort.take(cohort.positions("development")), file := _file(study.name, run_id))
    return file


def record_recalibration_patients(study: Study, local: Cohort, model: Model) -> None:
    """`local` has the model's own features."""
    _record(study, local.entrants(), _file(study.name, model.digest))


def _record(study: Study, cohort: Cohort, file: Path) -> None:
    """Rows are known by their values too: sorting changes row numbers, and a new export may bring new pseudonyms."""
    key, names = secrets.token_bytes(32), cohort.features.names if source_of(study).values_identify_rows else []
    rows = np.unique(_row_hashes(cohort, names, key))
    if len(rows) < _DISTINCT_ENOUGH * len(cohort):  # many patients share their values
        names, rows = [], rows[:0]
    patients = np.unique(_patient_hashes(cohort, key))
    stored = {"format": FORMAT, "key": np.frombuffer(key, np.uint8), "names": np.array(names, dtype=str)}
    make_private(patients_folder(study.name) / _RECORDS)
    with replacing(file) as opened:
        np.savez(opened, patients=patients, rows=rows, **stored)  # type: ignore[arg-type]


def link_model(name: str, run_id: str, model: Model) -> None:
    """Notes which run made the model, so that this workspace finds its patients however the model comes back."""
    if _file(name, run_id).exists():
        _link(name, model).write_text(run_id)


def link_version(name: str, version: int, model: Model) -> None:
    """Release 0.1 noted no model's run, so that is done when one of its versions is handed out."""
    with suppress(OSError):  # a workspace that may only be read still gives its models
        if not model.contract.recalibration and (link := _link(name, model)).parent.is_dir() and not link.exists():
            link_model(name, run_of(name, version), model)


def seen_by(
    model: Model, study: Study, cohort: Cohort, allow_chance: bool = False, inputs: Features | None = None
) -> np.ndarray | None:
    """For each row, whether its patient trained or recalibrated the model. None if this workspace has no record.

    It is known by its digest, and no registry is opened. `inputs` are its own features, if the cohort has others.
    """
    file, as_read = _training_record(model, study), cohort if inputs is None else replace(cohort, features=inputs)
    trained = recognised(file, study, cohort, allow_chance) if file else None
    recalibrated = recalibrated_on(model, study, as_read, allow_chance)
    return recalibrated if trained is None else trained if recalibrated is None else trained | recalibrated


def recalibrated_on(model: Model, study: Study, cohort: Cohort, allow_chance: bool = False) -> np.ndarray | None:
    """The cohort has the model's own features. None if the model has no recalibration that was made here."""
    file = _recalibration_record(model, study)
    return recognised(file, study, cohort, allow_chance) if file else None


def has_record(model: Model, study: Study) -> bool:
    """Whether this workspace knows all of its own patients who shaped the model."""
    update = model.contract.recalibration
    knows_training = bool((update and update.original.is_imported) or _training_record(model, study))
    return knows_training and not (update and _recalibration_record(model, study) is None)


def _training_record(model: Model, study: Study) -> Path | None:
    update = model.contract.recalibration
    names = (study.name, update.original.study if update else model.contract.study)
    for name in (name for name in names if re.fullmatch(NAME, name)):
        if (link := _link(name, model)).exists() and (file := _file(name, link.read_text())).exists():
            return file
    return None


def _recalibration_record(model: Model, study: Study) -> Path | None:
    names = (study.name, model.contract.study) if model.contract.recalibration else ()
    return next(filter(Path.exists, (_file(name, model.digest) for name in names if re.fullmatch(NAME, name))), None)


def recognised(file: Path, study: Study, cohort: Cohort, allow_chance: bool = False) -> np.ndarray:
    """For each row, whether its patient is in the record.

    In a study without IDs, a row with a recorded row's values counts as that patient. With `allow_chance` it does not,
    at a site that has no more of such twins than new patients would.
    """
    key, names, patients, rows = _read(file)
    seen = np.isin(_patient_hashes(cohort, key), patients)
    if names and set(names) <= set(cohort.features.names):
        twins = np.isin(_row_hashes(cohort, names, key), rows) & ~seen
        if source_of(study).has_ids:  # a few twins are other patients, but many mean that the IDs have changed
            twins &= twins.sum() > _BEYOND_CHANCE * (~seen).sum()
        elif allow_chance:
            # A new row finds a twin in training about twice as often as a training row repeated an earlier one.
            chance = 2 * (1 - len(rows) / len(patients))
            at_site = pd.DataFrame({"twins": twins, "new": ~seen}).groupby(cohort.rows["site"].to_numpy())
            counts = at_site.transform("sum")
            twins &= (counts["twins"] > min(_TIMES_CHANCE * chance, _BEYOND_CHANCE) * counts["new"]).to_numpy()
        seen |= twins
    return seen


def _read(file: Path) -> tuple[bytes, list[str], np.ndarray, np.ndarray]:
    with file.open("rb") as opened:
        try:
            record = np.load(opened)
            return record["key"].tobytes(), record["names"].tolist(), record["patients"], record["rows"]
        except Exception:  # noqa: BLE001 (NumPy and zipfile raise many kinds, by where the damage is)
            raise InputError(
                f"{relative(file)} is damaged, so the gate cannot tell whom that version was trained on. Restore it"
                " from a backup. If you have none, delete it: promotion will then need `--override`."
            ) from None


def _patient_hashes(cohort: Cohort, key: bytes) -> np.ndarray:
    return keyed_hashes(cohort.rows["patient"].str.lower(), key)  # intake takes ab1 and AB1 for one patient


def _row_hashes(cohort: Cohort, names: list[str], key: bytes) -> np.ndarray:
    if not names:
        return np.empty(0, np.uint64)
    return keyed_hashes(pd.util.hash_pandas_object(cohort.features.to_frame(names), index=False).astype(str), key)


def _file(name: str, key: str) -> Path:
    """`key` is a training's run ID, or a recalibrated model's digest."""
    return results_folder(name) / PATIENTS / _RECORDS / f"{key}.npz"


def _link(name: str, model: Model) -> Path:
    return _file(name, model.original_digest).with_suffix(".run")
