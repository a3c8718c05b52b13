"""Finished tasks on disk, so that a killed run resumes. The files hold patient data, and are the owner's alone."""

import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import joblib

_LIBRARIES = ("catboost", "hyperopt", "imbalanced-learn", "lightgbm", "numpy", "pandas", "scikit-learn", "scipy")


@cache
def code_version() -> str:
    """Changes with any edit to the search or its methods, and with the libraries beneath them."""
    package = Path(__file__).parents[2]
    files = [*sorted(package.glob("methods/**/*.py")), *sorted(package.glob("search/**/*.py")), package / "cohort.py"]
    source = b"".join(file.read_bytes().replace(b"\r\n", b"\n") for file in files)
    return sha256(source + " ".join(map(version, _LIBRARIES)).encode()).hexdigest()


class Store:
    """Results filed under a hash of what they depend on. Without a folder it keeps nothing."""

    def __init__(self, folder: Path | None, *depends_on: Any) -> None:
        self._folder = folder and folder / joblib.hash((code_version(), depends_on), hash_name="sha1")

    def get(self, name: str) -> Any:
        """The stored result, or None. A file cut short by a power failure counts as absent."""
        if self._folder:
            with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError):
                return pickle.loads(self._file(name).read_bytes())
        return None

    def put(self, name: str, result: Any) -> None:
        self._tolerantly(lambda folder: self._write(folder, name, result))

    def keep_only(self, name: str) -> None:
        def tidy(folder: Path) -> None:
            for file in set(folder.glob("*.pickle")) - {self._file(name)}:
                file.unlink(missing_ok=True)

        self._tolerantly(tidy)

    def _tolerantly(self, change: Callable[[Path], None]) -> None:
        # Another run of the same study may finish, and clear the folder, at any moment.
        if self._folder:
            with suppress(FileNotFoundError):
                change(self._folder)

    def _write(self, folder: Path, name: str, result: Any) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=folder, delete=False) as file:
            pickle.dump(result, file, protocol=pickle.HIGHEST_PROTOCOL)
        os.replace(file.name, self._file(name))  # noqa: PTH105

    def _file(self, name: str) -> Path:
        return (self._folder or Path()) / f"{sha256(name.encode()).hexdigest()[:24]}.pickle"
