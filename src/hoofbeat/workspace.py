"""The places in the workspace, which is the working directory unless `use_workspace` names another folder.

expectations/STUDY.json     the study's Great Expectations suite
mlruns/                     the default MLflow store
results/STUDY/              the latest report
results/STUDY/patients/     all that holds a patient's row, ID or hash; only its owner can open it
.prefect/                   the local Prefect server's database and login
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory

from hoofbeat.errors import InputError

EXPECTATIONS, PATIENTS, PREFECT = "expectations", "patients", ".prefect"

_named: ContextVar[Path | None] = ContextVar("workspace", default=None)


@contextmanager
def use_workspace(folder: str | Path | None) -> Iterator[Path]:
    """Makes `folder` the workspace inside the block. None keeps the present one. The folder is made when first written.

    Each thread has its own workspace. To hand this one to a new thread, run its work in `contextvars.copy_context()`.
    """
    chosen = workspace_folder() if folder is None else Path(folder).expanduser().resolve()
    if chosen.exists() and not chosen.is_dir():
        raise InputError(f"The workspace must be a folder, and {folder} is a file.")
    token = _named.set(chosen)
    try:
        yield chosen
    finally:
        _named.reset(token)


def workspace_folder() -> Path:
    return _named.get() or Path.cwd()


def expectations_file(study_name: str) -> Path:
    return workspace_folder() / EXPECTATIONS / f"{study_name}.json"


def results_folder(study_name: str) -> Path:
    return workspace_folder() / "results" / study_name


def patients_folder(study_name: str) -> Path:
    """Made if it is absent."""
    return protect(results_folder(study_name) / PATIENTS)


def patients_folders() -> Iterator[Path]:
    """Those of all studies."""
    return (workspace_folder() / "results").glob(f"*/{PATIENTS}")


def mlruns_folder() -> Path:
    return workspace_folder() / "mlruns"


def prefect_folder() -> Path:
    """Made if it is absent."""
    return protect(workspace_folder() / PREFECT)


def make_private(folder: Path) -> Path:
    """Makes a folder that only its owner can open, or closes one that is there."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    return folder


def protect(folder: Path) -> Path:
    """Makes the folder private and keeps it from `git add .`, since a workspace is often a repository."""
    rules = make_private(folder) / ".gitignore"
    if not rules.exists() or not rules.stat().st_size:  # a full disk leaves it empty
        rules.write_text("*\n")
    return folder


@contextmanager
def private_scratch() -> Iterator[Path]:
    """A temporary folder for what may hold rows. A kill leaves it behind, and TMPDIR may lie in a repository."""
    with TemporaryDirectory() as folder:
        yield protect(Path(folder))


def relative(path: Path) -> str:
    """A path as the user would type it in the workspace."""
    return str(path.relative_to(workspace_folder()) if path.is_relative_to(workspace_folder()) else path)
