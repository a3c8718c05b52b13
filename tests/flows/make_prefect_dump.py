"""Writes the dump that new Prefect databases start from: python -m tests.flows.make_prefect_dump

Run it with the oldest Prefect that pyproject.toml allows, since Prefect migrates forwards only.
"""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from hoofbeat.flows.prefect_database import DATABASE, DUMP


def dump(home):
    with closing(sqlite3.connect(Path(home) / DATABASE)) as database:
        return [line.rstrip() for statement in database.iterdump() for line in statement.splitlines()]


def dump_after_all_migrations():
    with TemporaryDirectory() as home:
        upgrade = [sys.executable, "-m", "prefect", "server", "database", "upgrade", "--yes"]
        subprocess.run(upgrade, env=os.environ | {"PREFECT_HOME": home}, check=True, stdout=subprocess.DEVNULL)
        return dump(home)


if __name__ == "__main__":
    credit = f"-- The empty database of Prefect {version('prefect')} (Apache License 2.0). Generated: do not edit."
    DUMP.write_text("\n".join([credit, *dump_after_all_migrations(), ""]), encoding="utf-8")
