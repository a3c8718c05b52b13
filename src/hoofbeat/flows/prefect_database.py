"""Makes the database of the workspace's Prefect server, or brings it up to date.

Prefect would make a new one by replaying over a hundred migrations, which takes five seconds. So it starts from a
dump of their result, and Prefect runs only those that are newer. tests/flows/make_prefect_dump.py writes the dump.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from filelock import FileLock

DATABASE = "prefect.db"
DUMP = Path(__file__).with_suffix(".sql")


async def prepare_database(home: Path) -> None:
    from prefect.server.database import provide_database_interface

    with FileLock(home / "migration.lock"):
        if not (home / DATABASE).exists():
            _restore_dump(home)
        await provide_database_interface().create_db()


def _restore_dump(home: Path) -> None:
    for left in home.glob(f"{DATABASE}*"):  # a journal without its database, or what a kill left half made
        left.unlink()
    draft = home / f"{DATABASE}.draft"
    with closing(sqlite3.connect(draft)) as database:
        database.executescript(DUMP.read_text(encoding="utf-8"))
    draft.replace(home / DATABASE)
