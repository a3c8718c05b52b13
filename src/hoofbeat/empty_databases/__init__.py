"""The SQLite tables that MLflow and Prefect make for a new workspace, as their own migrations leave them.

Replaying those migrations takes longer than a small study's search. `python -m tests.empty_databases` writes the
scripts for the installed releases.
"""

import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path


def script_for(library: str) -> Path:
    return Path(__file__).with_name(f"{library}-{version(library)}.sql")


def make_tables(library: str, database: Path) -> None:
    """Does nothing for a release that has no script. The library then makes the tables itself."""
    if (script := script_for(library)).exists():
        with closing(sqlite3.connect(database)) as connection:
            connection.executescript(script.read_text(encoding="utf-8"))
