"""A DuckDB database for one reading of the records, in a private folder that goes when it closes."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb
import pyarrow as pa

from hoofbeat.data.scratch import scratch_folder
from hoofbeat.errors import InputError

Database = duckdb.DuckDBPyConnection
DAY = 86_400
YEAR = 365.25 * DAY
"""Times are seconds since 1970 throughout, or since a person's start where the study's times are elapsed."""

LONGEST_TEXT = 255
_THREADS = min(os.cpu_count() or 1, 8)  # each needs its own share of the memory
_MEMORY = f"{500 + 190 * _THREADS}MB"
_MEMORY_TO_SCAN = f"{100 + 60 * _THREADS}MB"
_SETTINGS: dict[str, Any] = {
    "memory_limit": _MEMORY,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "threads": _THREADS,
    "allocator_bulk_deallocation_flush_threshold": "32MB",  # what it frees goes back to the system
    "storage_compatibility_version": "latest",
}


@contextmanager
def open_database(parent: Path) -> Iterator[Database]:
    with scratch_folder(parent) as folder:
        try:
            settings = _SETTINGS | {"temp_directory": str(folder / "spill")}
            with duckdb.connect(folder / "records.duckdb", config=settings) as database, ExitStack() as on_exit:
                on_exit.callback(database.interrupt)  # or closing would wait for a query that Ctrl-C left running
                database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
                database.execute("PRAGMA disable_checkpoint_on_shutdown")
                yield database
        except duckdb.OutOfMemoryException:
            raise InputError(
                "The records do not fit in memory. Check that no column holds very long texts, and that the disk of "
                "the workspace has room."
            ) from None
        except RuntimeError as error:
            if "interrupted" not in str(error):
                raise
            raise error.__cause__ or KeyboardInterrupt from None  # DuckDB wraps what Ctrl-C raised during a query


@contextmanager
def making_room(database: Database) -> Iterator[None]:
    """For a block in which the database only scans its tables, and the cohort needs the memory that caches them."""
    database.execute(f"SET memory_limit = '{_MEMORY_TO_SCAN}'")
    pa.default_memory_pool().release_unused()
    yield
    database.execute(f"SET memory_limit = '{_MEMORY}'")


def release_memory(database: Database) -> None:
    """Empties the cache of tables, and leaves the next query all its room."""
    with making_room(database):
        pass


def new_name(kind: str) -> str:
    """A table's name. None is ever made from a user's text."""
    return f"{kind}_{uuid4().hex[:12]}"


def register(database: Database, frame: Any) -> str:
    """Makes a pandas or Arrow table readable in SQL, under the name returned."""
    name = new_name("frame")
    database.register(name, frame)
    return name


def literal(text: Any) -> str:
    """
    >>> print(literal("St Mary's"))
    'St Mary''s'
    """
    return "NULL" if text is None else "'" + str(text).replace("'", "''") + "'"


def shortened(text: str, length: int = LONGEST_TEXT) -> str:
    """SQL for a text's beginning. A small packed file can repeat a long text until it fills the memory."""
    return f"left({text}, {length})"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def one_row(database: Database, query: str) -> tuple[Any, ...]:
    return database.execute(query).fetchall()[0]
