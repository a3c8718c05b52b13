"""Private folders for copies of patients' records, which go when the work ends or, after a kill, at the next run."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from hoofbeat.workspace import make_private


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    remove_abandoned(parent)
    folder = parent / f"records-{uuid4().hex}"
    with _lock(folder):
        try:
            yield make_private(folder)
        finally:
            _remove(folder)


def remove_abandoned(parent: Path) -> None:
    """A run that was killed could not clean up. Its lock is free, unlike that of a run still at work."""
    for folder in filter(Path.is_dir, parent.glob("records-*")):
        with suppress(Timeout), _lock(folder):
            _remove(folder)


def _lock(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), timeout=0, thread_local=False)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        folder.with_suffix(".lock").unlink()
