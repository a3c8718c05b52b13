"""The adapter for what MLflow's public interface cannot do with a database.

MLflow cannot open a database without migrating it, and it cannot change the absolute paths that it has stored.
`pyproject.toml` caps MLflow at the release with which this is tested.
"""

import os
import re
import sqlite3
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, unquote

from hoofbeat.empty_databases import make_tables
from hoofbeat.registry.failures import StoreFailed

_EXPERIMENT_FOLDER = re.compile(r"/mlruns/(artifacts/[^/]+|\d+)$")
_FILE_COLUMNS = (("runs", "artifact_uri"), ("model_versions", "source"), ("model_versions", "storage_location"))


def sqlite_uri(database: Path) -> str:
    """
    >>> sqlite_uri(Path("/My%20Study?/mlflow.db"))
    'sqlite:////My%2520Study%3F/mlflow.db'
    """
    return f"sqlite:///{quote(database.as_posix())}"


def local_path(uri: str) -> Path | None:
    """The file or folder that one of MLflow's addresses names. None if it is not on this machine."""
    found = re.fullmatch(r"(?:sqlite:///|file://|(?=/))(.+)", uri)
    return Path(unquote(found[1])) if found else None


def create(database: Path) -> None:
    """It is made aside, since MLflow cannot open a database whose making was interrupted."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with TemporaryDirectory(dir=database.parent) as scratch:
        draft = Path(scratch) / database.name
        make_tables("mlflow", draft)
        SqlAlchemyStore(sqlite_uri(draft), default_artifact_root=database.parent.as_uri()).engine.dispose()
        draft.replace(database)


def refuse_other_schema(uri: str, label: str, typed_as: str) -> None:
    """Call it first: MLflow would migrate an older database on opening it, and so lock older installations out."""
    from alembic.migration import MigrationContext
    from alembic.script import ScriptDirectory
    from sqlalchemy import NullPool, create_engine

    with create_engine(uri, poolclass=NullPool).connect() as connection:
        found = MigrationContext.configure(connection).get_current_revision()
    migrations = ScriptDirectory(str(files("mlflow.store.db_migrations")))
    if found in (None, migrations.get_current_head()):  # an empty database has no revision
        return
    remedy = f"back it up and run `mlflow db upgrade {typed_as}`"
    if any(known.revision == found for known in migrations.walk_revisions()):
        raise StoreFailed(f"{label} is out of date, and has not been changed. To use it with this MLflow, {remedy}.")
    raise StoreFailed(
        f"{label} was made by another release of MLflow, and has not been changed. If that release is newer, upgrade"
        f" Hoofbeat and MLflow. If it is older, {remedy}."
    )


def follow_move(database: Path) -> None:
    """Points the stored paths at the folder that holds the database, if the workspace has been moved or copied."""
    try:
        with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
            for (old,) in connection.execute("SELECT artifact_location FROM experiments").fetchall():
                if (new := _new_place(old, database.parent)) != old:
                    _repoint(connection, old, new)
    except sqlite3.Error as error:
        raise StoreFailed(
            f"This workspace has been moved or copied, and mlruns/mlflow.db could not record its new place ({error})."
            " Nothing was changed. Free some disk space, check that you may write to mlruns/, and run this again."
        ) from None


def _new_place(experiment_folder: str, mlruns: Path) -> str:
    """A folder named by a number is MLflow's choice: `Default` has 0, and a user's own experiment may lie anywhere."""
    found = _EXPERIMENT_FOLDER.search(experiment_folder)
    if not found or (found[1].isdigit() and found[1] != "0" and not (mlruns / found[1]).exists()):
        return experiment_folder
    return f"{mlruns.as_uri()}/{found[1]}"


def _repoint(connection: sqlite3.Connection, old: str, new: str) -> None:
    def moved(place: str | None) -> str | None:
        if not place or not place.startswith(f"{old}/"):
            return place
        here = new + place.removeprefix(old)
        return place if _is_readable(place) and not _is_readable(here) else here  # its files may have stayed behind

    connection.create_function("moved", 1, moved)
    connection.execute("UPDATE experiments SET artifact_location = ? WHERE artifact_location = ?", (new, old))
    for table, column in _FILE_COLUMNS:
        connection.execute(f"UPDATE {table} SET {column} = moved({column})")


def _is_readable(place: str) -> bool:
    return os.access(local_path(place) or "", os.R_OK)
