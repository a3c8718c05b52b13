"""A journal of unfinished work, from which the next command completes or undoes what `kill -9` interrupted.

Each entry is a small JSON file with a lock beside it. The system frees a lock when its process dies, so an entry whose
lock is free has been abandoned.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout

from hoofbeat.workspace import PREFECT, prefect_folder, workspace_folder

_FOLDER = "unfinished"


class Entry:
    def __init__(self, file: Path) -> None:
        self._file = file
        self.id = file.stem
        self.lock = FileLock(file.with_suffix(".lock"))

    @property
    def is_open(self) -> bool:
        return self._file.exists()

    def read(self) -> dict[str, Any]:
        """Nothing if it is closed, or if a power cut has left it unreadable."""
        try:
            return json.loads(self._file.read_bytes())
        except (FileNotFoundError, ValueError):
            return {}

    def write(self, **facts: Any) -> None:
        """Adds all of the facts, or none of them if the process dies."""
        draft = self._file.with_suffix(".part")
        with draft.open("w") as file:
            json.dump(self.read() | facts, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._file)

    def close(self) -> None:
        self._file.unlink(missing_ok=True)


@contextmanager
def new_entry(kind: str, **facts: Any) -> Iterator[Entry]:
    """An entry that this process holds inside the block. Unless it is closed there, it is then abandoned."""
    entry = Entry(prefect_folder() / _FOLDER / f"{uuid4().hex}.{kind}")
    with _held(entry):
        entry.write(**facts)
        yield entry


def abandoned_entries(kind: str) -> Iterator[Entry]:
    """Each is held until the next is asked for, so that two commands do not work on the same one."""
    for file in sorted((workspace_folder() / PREFECT / _FOLDER).glob(f"*.{kind}")):
        try:
            with _held(entry := Entry(file)):
                if entry.read():
                    yield entry
                else:
                    entry.close()
        except Timeout:  # its process is alive
            continue


def digest(address: str) -> str:
    """Tells servers apart in an entry. The address itself may hold a password."""
    return sha256(address.encode()).hexdigest()[:12]


@contextmanager
def _held(entry: Entry) -> Iterator[None]:
    try:
        with entry.lock.acquire(blocking=False):
            yield
    finally:
        if not entry.is_open:
            Path(entry.lock.lock_file).unlink(missing_ok=True)
