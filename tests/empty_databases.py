"""Has MLflow and Prefect migrate an empty database, and writes each result into the package as a script.

    python -m tests.empty_databases

Run it after upgrading either library, and delete the scripts of releases that `pyproject.toml` no longer allows.
"""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from hoofbeat.empty_databases import script_for

MIGRATE = {
    "mlflow": "from mlflow.store.db import utils; utils._initialize_tables(utils.create_sqlalchemy_engine('sqlite:///db'))",
    "prefect": "from prefect.server.database.alembic_commands import alembic_upgrade; import anyio;"
    " anyio.run(anyio.to_thread.run_sync, alembic_upgrade)",
}


def migrated(library, folder):
    settings = {"PREFECT_HOME": str(folder), "PREFECT_API_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{folder}/db"}
    subprocess.run([sys.executable, "-c", MIGRATE[library]], cwd=folder, env=os.environ | settings, check=True)
    return Path(folder) / "db"


def statements(database):
    with closing(sqlite3.connect(database)) as connection:
        return list(connection.iterdump())


if __name__ == "__main__":
    for library in MIGRATE:
        with TemporaryDirectory() as folder:
            credit = f"-- Generated from the migrations of {library} (Apache-2.0) by `python -m tests.empty_databases`."
            script_for(library).write_text("\n".join([credit, *statements(migrated(library, folder)), ""]))
