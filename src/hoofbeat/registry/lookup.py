"""The model that answers for a study: a registered version, or an exported folder."""

from pathlib import Path
from typing import cast

from hoofbeat.data.source import source_of
from hoofbeat.errors import InputError
from hoofbeat.model.exported import load_export
from hoofbeat.model.finished import Model
from hoofbeat.registry.trained_on import link_version
from hoofbeat.registry.versions import BY_ALIAS, Which, load_model
from hoofbeat.study.schema import Study

Choice = Which | str | Path
"""What `--model` names: an alias, the number of a version, or the folder of an exported model."""


def folder_of(which: Choice) -> Path | None:
    """None for a registered version. Text is a folder's name only if it is no alias and no number."""
    if isinstance(which, str) and which not in BY_ALIAS and not which.isdecimal() and Path(which).expanduser().exists():
        return Path(which).expanduser()
    return which if isinstance(which, Path) else None


def model_for(study: Study, which: Choice) -> tuple[Model, int]:
    """The model and its version. A folder's version is of the workspace that exported it, and no registry is opened.

    An alias is refused if its model predicts another outcome. Whoever gives a number or a folder has chosen that model.
    """
    if folder := folder_of(which):
        return load_export(folder)
    model, version = load_model(study.name, cast(Which, which))
    if which in BY_ALIAS and (conflict := outcome_conflict(study, model, version)):
        raise InputError(
            f"{conflict}. If this is another study, give it a `name` of its own and train it. If the outcome was"
            f" redefined, train again and promote with --override. To use it as it is, pass --model {version}."
        )
    link_version(study.name, version, model)
    return model, version


def outcome_conflict(study: Study, model: Model, version: int) -> str | None:
    recorded, defined = model.contract.outcome, source_of(study).outcome()
    if recorded is None or recorded.key == defined.key:
        return None
    then, now = (recorded.key, defined.key) if recorded.text == defined.text else (recorded.text, defined.text)
    return f"{study.name!r} version {version} predicts “{then}”, but this study's outcome is “{now}”"
