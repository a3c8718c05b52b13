"""`hoofbeat.load_model`, and the study of a command that is given only an exported model."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from hoofbeat.data.source import source_of
from hoofbeat.errors import InputError
from hoofbeat.flows.recovery import python_call
from hoofbeat.methods.trust import Trust
from hoofbeat.model.exported import is_export, load_export
from hoofbeat.model.finished import Model
from hoofbeat.registry import versions
from hoofbeat.registry.lookup import Choice, folder_of, model_for
from hoofbeat.registry.trained_on import link_version
from hoofbeat.study.loading import load_study
from hoofbeat.study.schema import NAME, Study


def load_model(
    study: str | Path | Mapping[str, Any],
    model: Choice = "champion",
    workspace: str | Path | None = None,
    trust: Trust = (),
) -> Model:
    """Opens a registered model, an exported one, or one that `Model.save` wrote.

    Parameters
    ----------
    study : path, dict or str
        A study file, a dict of its keys, a study's name, or the folder of an exported or saved model.
    model : "champion", "challenger", int or path
        Which registered version, or an exported model's folder.
    workspace : path, optional
        The folder that holds `mlruns/`. By default, the working directory.
    trust : list of classes or their full names, optional
        Your own classes that the model may hold. No other code is run on its behalf.

    Returns
    -------
    Model
        Its `predict` takes a DataFrame of raw values.

    Examples
    --------
    >>> model = hoofbeat.load_model("study.yaml")  # doctest: +SKIP
    >>> model.predict(new_patients)["risk"]  # doctest: +SKIP
    """
    if not isinstance(study, Mapping) and Model.is_saved_in(Path(study)):
        return Model.load(Path(study), trust)
    if folder := folder_of(model) or (not isinstance(study, Mapping) and is_export(Path(study)) and Path(study)):
        return load_export(folder, trust)[0]
    with python_call(workspace, trust):
        if isinstance(study, str) and re.fullmatch(NAME, study) and not study.endswith((".yaml", ".yml")):
            loaded, version = versions.load_model(study, cast(versions.Which, model))
            link_version(study, version, loaded)
            return loaded
        return model_for(load_study(study), model)[0]


def model_for_files(study: Study, which: Choice) -> tuple[Model, int]:
    """As `model_for`. An exported model has never seen this hospital's files, so the study says how to read them."""
    model, version = model_for(study, which)
    update = model.contract.recalibration
    if folder_of(which) or (update and update.original.is_imported):
        rules = source_of(study).local_rules(model.contract.rules)
        model = replace(model, contract=model.contract.model_copy(update={"rules": rules}))
    return model, version


def study_and_choice(study_file: Path | None, which: Choice) -> tuple[Study, Choice]:
    """An exported folder can stand in for the study file. Files must then be written as the model's inputs are."""
    if study_file and not study_file.is_dir():
        return load_study(study_file), which
    if study_file and which != "champion":
        raise InputError(f"{study_file} is a folder. Give a study file with --model, or an exported model without it.")
    if not (folder := study_file or folder_of(which)):
        raise InputError("Give a study file, or the folder of an exported model.")
    model = load_export(folder)[0]
    if not model.takes_tables:
        raise InputError(f"{folder} is a model of dated records. Give a study file that says where yours are.")
    rules = model.require_extracts()
    keys = {"name": model.contract.study, "extracts": [folder], "patient": rules.patient, "date": rules.date}
    return load_study(keys | {"outcome": rules.outcome}), folder
