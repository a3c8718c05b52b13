"""Finds and loads a study's registered versions."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from hoofbeat.errors import InputError
from hoofbeat.files import replacing
from hoofbeat.registry import store
from hoofbeat.registry.database import local_path
from hoofbeat.workspace import mlruns_folder, private_scratch

if TYPE_CHECKING:
    from hoofbeat.model.finished import Model

Which = Literal["champion", "challenger"] | int
"""A version, by alias or number."""
BY_ALIAS = ("champion", "challenger")

MODEL_FILES = "data/hoofbeat"
"""Where the files of `Model.save` lie in a registered model."""


class Listing(NamedTuple):
    aliases: dict[str, int]
    sources: dict[str, str]
    """For each version's number, the address of its files."""
    digest: str | None
    """That of the store, taken before it was asked."""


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


def resolve_version(name: str, which: Which = "champion") -> int:
    return _resolve(name, which, listing(name))


def load_model(name: str, which: Which = "champion") -> "tuple[Model, int]":
    from hoofbeat.model.finished import Model

    listed = listing(name)
    version = _resolve(name, which, listed)
    with _on_disk(name, version, listed.sources[str(version)]) as folder:
        return Model.load(folder), version


def listing(name: str) -> Listing:
    """MLflow's answer is kept for as long as the workspace's store stays the same, byte for byte.

    Loading MLflow would take longer than all the rest of `predict`. A command that has changed the store calls this
    last, so that the next one need not load it.
    """
    kept = mlruns_folder() / "listings" / f"{name}.json"
    with suppress(OSError, ValueError, TypeError):
        if (listed := Listing(**json.loads(kept.read_text()))).digest == store.digest():
            return listed
    if store.exists():
        store.open_client()  # it may record a move, which changes the digest
    digest = store.digest()
    listed = Listing(aliases(name), {str(one.version): one.source for one in all_versions(name)}, digest)
    if digest and listed.sources:
        with suppress(InputError), replacing(kept) as file:  # on a full disk, the next command asks MLflow again
            file.write(json.dumps(listed._asdict()).encode())
    return listed


def all_versions(name: str) -> list[Any]:
    """MLflow's description of each, oldest first."""
    if not store.exists():
        return []
    found = store.open_client().search_model_versions(f"name = '{name}'")  # a study's name holds no quote
    return sorted(found, key=lambda version: int(version.version))


def run_of(name: str, version: int) -> str:
    """The ID of the run that trained it."""
    return str(store.open_client().get_model_version(name, str(version)).run_id)


@contextmanager
def run_files(run_id: str, *names: str) -> Iterator[Path]:
    """A temporary folder with these of a run's shared files. A run that was killed may lack some."""
    client = store.open_client()
    with TemporaryDirectory() as folder:
        for file in client.list_artifacts(run_id):
            if file.path in names:
                client.download_artifacts(run_id, file.path, folder)
        yield Path(folder)


def summary_of(run_id: str) -> dict[str, Any]:
    """A run's summary.json. Empty if it has none."""
    with run_files(run_id, "summary.json") as folder:
        return json.loads(file.read_bytes()) if (file := folder / "summary.json").exists() else {}


def _resolve(name: str, which: Which, listed: Listing) -> int:
    if not listed.sources:
        raise InputError(f"No model named {name!r} is registered here. Run `hoofbeat train` in this folder first.")
    if which not in BY_ALIAS:
        if not str(which).isdecimal():
            raise InputError(f'The model must be "champion", "challenger" or the number of a version, not {which!r}.')
        if str(which) in listed.sources:
            return int(which)
        latest = max(map(int, listed.sources))
        raise InputError(f"{name!r} has no version {which}; the latest is {latest}. `hoofbeat models` lists them.")
    if (alias := str(which)) in listed.aliases:
        return listed.aliases[alias]
    if alias == "champion":
        raise InputError(f"{name!r} has no champion yet. Run `hoofbeat promote`, or pass `--model challenger`.")
    raise InputError(f"{name!r} has no challenger. Run `hoofbeat train` to make one.")


@contextmanager
def _on_disk(name: str, version: int, source: str) -> Iterator[Path]:
    """The model's files: where they lie, or else downloaded to a private folder."""
    if folder := local_path(source):
        yield folder / MODEL_FILES
        return
    from mlflow.artifacts import download_artifacts

    place = store.open_client().get_model_version_download_uri(name, str(version))
    with private_scratch() as scratch:
        yield Path(
            download_artifacts(f"{place}/{MODEL_FILES}", dst_path=str(scratch), tracking_uri=store.tracking_uri())
        )
