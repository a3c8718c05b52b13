"""Opens the MLflow store: the one that `MLFLOW_TRACKING_URI` names, or else SQLite in the workspace."""

import logging
import os
import sqlite3
from contextlib import closing, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from filelock import FileLock

from hoofbeat.errors import InputError
from hoofbeat.registry import database
from hoofbeat.registry.failures import store_failures
from hoofbeat.registry.older_models import secure_older_models
from hoofbeat.workspace import mlruns_folder

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment

# Set before MLflow is imported. Its own patience with a server that is down is four minutes.
_DEFAULTS = {"MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false", "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true"}
_DEFAULTS |= {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3", "MLFLOW_LOGGING_LEVEL": "ERROR"}
for _name, _value in _DEFAULTS.items():
    os.environ.setdefault(_name, _value)

_DATABASE_SCHEMES = ("sqlite", "postgresql", "mysql", "mssql")
_OWN_URI_AS_TYPED = "sqlite:///mlruns/mlflow.db"
_OF_MODELS = {"mlflow.experimentKind": "custom_model_development"}
"""Without this tag, MLflow's pages take an experiment for one of language models."""


def named_uri() -> str | None:
    """What `MLFLOW_TRACKING_URI` names, unless that is the workspace's own database."""
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    file = database.local_path(uri)
    return None if not uri or (file and file.resolve() == _own_database().resolve()) else uri


def tracking_uri() -> str:
    return named_uri() or database.sqlite_uri(_own_database())


def is_remote() -> bool:
    """Whether what is logged goes to a server, and so out of the user's own files."""
    return urlsplit(tracking_uri()).scheme not in ("sqlite", "file", "")


def exists() -> bool:
    """False before a workspace's first run, so that commands which only read need not make a store."""
    return bool(named_uri()) or _own_database().exists()


def check_store(study_name: str) -> None:
    """Refuses a store that could not take the study's next run. It makes no store."""
    if exists():
        with store_failures():
            _find_experiment(open_client(), study_name)


def open_client() -> "MlflowClient":
    logging.getLogger("alembic").setLevel(logging.WARNING)
    if uri := named_uri():
        return _named_client(uri)
    with _lock("store.lock"):
        if not _own_database().exists():
            database.create(_own_database())
        client = _own_client(_own_database())
        database.follow_move(_own_database())  # every time, since a notebook or a server can outlast a move
    return client


def workspace_lock() -> FileLock:
    """Held while an alias changes, so that two commands in one workspace take turns."""
    return _lock("aliases.lock")


def digest() -> str | None:
    """Changes whenever the workspace's own store changes or moves. None for any other store. MLflow is not loaded."""
    if not named_uri() and exists():
        with suppress(sqlite3.Error), closing(sqlite3.connect(_own_database(), timeout=60)) as connection:
            return sha256(tracking_uri().encode() + connection.serialize()).hexdigest()
    return None


def experiment_id(client: "MlflowClient", name: str) -> str:
    """The experiment of this name, made if there is none."""
    from mlflow.exceptions import MlflowException

    if (found := _find_experiment(client, name)) is None:
        place = None if named_uri() else f"{mlruns_folder().as_uri()}/artifacts/{name}"
        try:
            return client.create_experiment(name, place, _OF_MODELS)
        except MlflowException:
            if (found := _find_experiment(client, name)) is None:  # else another run has just made it
                raise
    return found.experiment_id


def runs_page(study_name: str | None) -> str:
    """Where on MLflow's web pages the study's runs are. By default, those of the study that was trained last."""
    client = open_client()
    wanted = [one.experiment_id for one in client.search_experiments() if study_name in (None, one.name)]
    latest = client.search_runs(wanted, "tags.settings != ''", max_results=1) if wanted else []
    path = f"/{latest[0].info.experiment_id}/runs" if latest else ""
    return f"/#/experiments{path}?workflowType=machine_learning"


def _find_experiment(client: "MlflowClient", name: str) -> "Experiment | None":
    found = client.get_experiment_by_name(name)
    if found and found.lifecycle_stage != "active":
        setting = "" if named_uri() else f"MLFLOW_TRACKING_URI={_OWN_URI_AS_TYPED} "
        raise InputError(
            f"The MLflow experiment {name!r} was deleted. Give the study another `name`, or restore the experiment:"
            f" `{setting}mlflow experiments restore --experiment-id {found.experiment_id}`."
        )
    return found


@cache
def _own_client(file: Path) -> "MlflowClient":
    from mlflow import MlflowClient

    uri = database.sqlite_uri(file)
    database.refuse_other_schema(uri, "The MLflow store in mlruns/", _OWN_URI_AS_TYPED)
    database.follow_move(file)  # or a copied workspace would secure the original's models
    client = MlflowClient(uri, uri)
    secure_older_models(client, file.parent)
    return client


@cache
def _named_client(uri: str) -> "MlflowClient":
    """Asks it something, to learn before a training that the store cannot be used. The address may hold a password."""
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import SQLAlchemyError

    is_database, file = uri.startswith(_DATABASE_SCHEMES), database.local_path(uri.partition("?")[0])
    try:
        if is_database and (file is None or file.exists()):
            label = "The MLflow database that MLFLOW_TRACKING_URI names"
            database.refuse_other_schema(uri, label, '"$MLFLOW_TRACKING_URI"')
        client = MlflowClient(uri, uri)
        client.search_registered_models(max_results=1)
    except (MlflowException, SQLAlchemyError, ImportError) as error:
        raise InputError(
            f"The MLflow store that MLFLOW_TRACKING_URI names cannot be used ({type(error).__name__}). It must be a"
            " running server, or a database whose driver is installed. Unset it to use mlruns/ in this workspace."
        ) from None
    if is_database:
        secure_older_models(client)
    return client


def _lock(name: str) -> FileLock:
    mlruns_folder().mkdir(parents=True, exist_ok=True)
    return FileLock(mlruns_folder() / name)


def _own_database() -> Path:
    return mlruns_folder() / "mlflow.db"
