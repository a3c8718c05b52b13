"""The model that answers for a study: a registered version, or an exported folder."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.source import source_of
from hoofbeat.errors import InputError
from hoofbeat.model.exported import load_export
from hoofbeat.model.finished import Model
from hoofbeat.registry.versions import BY_ALIAS, Which, load_model
from hoofbeat.study.extracts import ExtractsDesign
from hoofbeat.study.schema import Study

Choice = Which | str | Path
"""What `--model` names: an alias, the number of a version, or the folder of an exported model."""


def folder_of(which: Choice) -> Path | None:
    """None for a registered version. Text is a folder's name only if it is no alias and no number."""
    if isinstance(which, str) and which not in BY_ALIAS and not which.isdecimal() and Path(which).expanduser().exists():
        return Path(which).expanduser()
    return which if isinstance(which, Path) else None


def model_for(study: Study, which: Choice = None) -> tuple[Model, int]:
    """The model and its version. A folder's version is of the workspace that exported it, and no registry is opened.

    An alias is refused if its model predicts another outcome. Whoever gives a number or a folder has chosen that model.
    """
    if folder := folder_of(which):
        model, version = load_export(folder)
        return _with_columns_of(study, model), version
    model, version = load_model(study.name, cast(Which, which))
    if which in BY_ALIAS and (conflict := outcome_conflict(study, model, version)):
        raise InputError(
            f"{conflict}. If this is another study, give it a `name` of its own and train it. If the outcome was"
            f" redefined, train again and promote with --override. To use it as it is, pass --model {version}."
        )
    return model, version


def outcome_conflict(study: Study, model: Model, version: int) -> str | None:
    recorded, defined = model.contract.outcome, source_of(study).outcome()
    if recorded is None or recorded.key == defined.key:
        return None
    return f"{study.name!r} version {version} predicts “{recorded.text}”, but this study's outcome is “{defined.text}”"


def _with_columns_of(study: Study, model: Model) -> Model:
    """Another hospital has its own columns for the outcome, the patient and the date."""
    data, rules = study.data, model.contract.rules
    if not (isinstance(data, ExtractsDesign) and isinstance(rules, Rules)):
        return model
    columns = {"outcome": data.outcome, "patient": data.patient, "date": data.date}
    return replace(model, contract=model.contract.model_copy(update={"rules": rules.model_copy(update=columns)}))
