"""Finished tasks on disk, so that a killed run resumes. The files hold patient data, and only the owner can read them.

Another run of the same study may finish and clear the folder at any moment, so a missing file is never an error.
"""

import pickle
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import joblib


class Checkpoints:
    """Results filed under a hash of all that they depend on. Without a folder, nothing is kept."""

    def __init__(self, folder: Path | None, *depends_on: Any) -> None:
        self._folder = folder and folder / joblib.hash(depends_on, hash_name="sha1")

    def get(self, task: str) -> Any:
        """The task's result, or None. A file cut short by a power failure counts as absent."""
        if self._folder:
            with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError):
                return pickle.loads((self._folder / _file_name(task)).read_bytes())
        return None

    def put(self, task: str, result: Any) -> None:
        if self._folder:
            with suppress(FileNotFoundError):
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                with NamedTemporaryFile(dir=self._folder, delete=False) as file:
                    pickle.dump(result, file, protocol=pickle.HIGHEST_PROTOCOL)
                Path(file.name).replace(self._folder / _file_name(task))

    def keep_only(self, task: str) -> None:
        if self._folder:
            with suppress(FileNotFoundError):
                for file in set(self._folder.glob("*.pickle")) - {self._folder / _file_name(task)}:
                    file.unlink(missing_ok=True)


def _file_name(task: str) -> str:
    return f"{sha256(task.encode()).hexdigest()[:24]}.pickle"
