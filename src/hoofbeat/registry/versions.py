"""Finds and loads a study's registered versions."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal

from hoofbeat.errors import InputError
from hoofbeat.registry import store

if TYPE_CHECKING:
    from hoofbeat.model.finished import Model

Which = Literal["champion", "challenger"] | int | None
"""A version, by alias or number. None means the champion."""

MODEL_FILES = "data/hoofbeat"
"""Where the files of `Model.save` lie in a registered model."""


def aliases(name: str) -> dict[str, int]:
    """The version that each alias names. Empty if nothing is registered."""
    if not store.exists():
        return {}
    from mlflow.exceptions import MlflowException

    try:
        found = store.open_client().get_registered_model(name).aliases
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return {}
    return {alias: int(version) for alias, version in found.items()}


def resolve_version(name: str, which: Which = None) -> int:
    named = aliases(name)
    if not named:
        raise InputError(f"No model named {name!r} is registered here. Run `hoofbeat train` in this folder first.")
    if isinstance(which, int):
        return _checked_number(name, which)
    if (alias := which or "champion") in named:
        return named[alias]
    if alias == "champion":
        raise InputError(f"{name!r} has no champion yet. Run `hoofbeat promote`, or pass `--model challenger`.")
    raise InputError(f"{name!r} has no challenger. Run `hoofbeat train` to make one.")


def load_model(name: str, which: Which = None) -> "tuple[Model, int]":
    from hoofbeat.model.finished import Model

    version = resolve_version(name, which)
    from mlflow.artifacts import download_artifacts

    place = store.open_client().get_model_version_download_uri(name, str(version))
    with TemporaryDirectory() as scratch:
        folder = download_artifacts(f"{place}/{MODEL_FILES}", dst_path=scratch, tracking_uri=store.tracking_uri())
        return Model.load(Path(folder)), version


def all_versions(name: str) -> list[Any]:
    """MLflow's description of each, oldest first."""
    if not store.exists():
        return []
    found = store.open_client().search_model_versions(f"name = '{name}'")  # a study's name holds no quote
    return sorted(found, key=lambda version: int(version.version))


def run_of(name: str, version: int) -> str:
    """The ID of the run that trained it."""
    return str(store.open_client().get_model_version(name, str(version)).run_id)


def _checked_number(name: str, number: int) -> int:
    known = [int(found.version) for found in all_versions(name)]
    if number not in known:
        raise InputError(f"{name!r} has no version {number}; the latest is {known[-1]}. `hoofbeat models` lists them.")
    return number
