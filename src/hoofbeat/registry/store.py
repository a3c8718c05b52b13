"""Opens the MLflow store: the one that `MLFLOW_TRACKING_URI` names, or else SQLite in the workspace."""

import logging
import os
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from filelock import FileLock

from hoofbeat.errors import InputError
from hoofbeat.workspace import mlruns_folder

if TYPE_CHECKING:
    from mlflow import MlflowClient

# Set before MLflow is imported. Its own patience with a server that is down is four minutes.
_DEFAULTS = {"MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false", "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true"}
_DEFAULTS |= {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3", "MLFLOW_LOGGING_LEVEL": "ERROR"}
for _name, _value in _DEFAULTS.items():
    os.environ.setdefault(_name, _value)

_ABSOLUTE_PATHS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}


def named_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def tracking_uri() -> str:
    return named_uri() or _uri_of(_database())


def is_remote() -> bool:
    """Whether what is logged goes to a server, and so out of the user's own files."""
    return urlsplit(tracking_uri()).scheme not in ("sqlite", "file", "")


def exists() -> bool:
    """False before a workspace's first run, so that commands which only read need not make a store."""
    return bool(named_uri()) or _database().exists()


def open_client() -> "MlflowClient":
    from mlflow import MlflowClient

    logging.getLogger("alembic").setLevel(logging.WARNING)
    if uri := named_uri():
        return _named_client(uri)
    mlruns_folder().mkdir(parents=True, exist_ok=True)
    with FileLock(mlruns_folder() / "store.lock"):
        if not _database().exists():
            _create_database()
        client = MlflowClient(tracking_uri(), tracking_uri())
        _follow_move()
    return client


def workspace_lock() -> FileLock:
    """Held while an alias changes, so that two commands in one workspace take turns."""
    mlruns_folder().mkdir(parents=True, exist_ok=True)
    return FileLock(mlruns_folder() / "aliases.lock")


def experiment_id(client: "MlflowClient", name: str) -> str:
    """The experiment of this name, made if there is none."""
    from mlflow.exceptions import MlflowException

    found = client.get_experiment_by_name(name)
    if found is None:
        try:
            return client.create_experiment(name, None if named_uri() else f"{_artifacts()}/{name}")
        except MlflowException:
            if (found := client.get_experiment_by_name(name)) is None:  # else another run has just made it
                raise
    if found.lifecycle_stage != "active":
        raise InputError(f"The MLflow experiment {name!r} was deleted. Restore it, or give the study another `name`.")
    return found.experiment_id


@cache
def _named_client(uri: str) -> "MlflowClient":
    """Asks it something, to learn before a training that the store cannot be used. The address may hold a password."""
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import SQLAlchemyError

    try:
        client = MlflowClient(uri, uri)
        client.search_registered_models(max_results=1)
    except (MlflowException, SQLAlchemyError, ImportError) as error:
        raise InputError(
            f"The MLflow store that MLFLOW_TRACKING_URI names cannot be used ({type(error).__name__}). It must be a"
            " running server, or a database whose driver is installed. Unset it to use mlruns/ in this workspace."
        ) from None
    return client


def _create_database() -> None:
    """It is made aside, since MLflow cannot open a database whose making was interrupted."""
    from mlflow import MlflowClient

    with TemporaryDirectory(dir=mlruns_folder()) as scratch:
        draft = Path(scratch) / _database().name
        MlflowClient(_uri_of(draft), _uri_of(draft))
        draft.replace(_database())


def _uri_of(database: Path) -> str:
    return f"sqlite:///{database.as_posix()}"


def _database() -> Path:
    return mlruns_folder() / "mlflow.db"


def _artifacts() -> str:
    return (mlruns_folder() / "artifacts").as_uri()


def _follow_move() -> None:
    """MLflow stores absolute paths. After the workspace is moved or copied, they must name its new place."""
    marker, here = "/mlruns/artifacts", _artifacts()
    with closing(sqlite3.connect(_database(), timeout=60)) as database, database:
        places = [place for (place,) in database.execute("SELECT artifact_location FROM experiments")]
        for before in {place.rpartition(marker)[0] + marker for place in places if marker in place} - {here}:
            for table, columns in _ABSOLUTE_PATHS.items():
                for column in columns:
                    database.execute(
                        f"UPDATE {table} SET {column} = :here || substr({column}, length(:before) + 1)"
                        f" WHERE substr({column}, 1, length(:before) + 1) = :before || '/'",
                        {"here": here, "before": before},
                    )
