"""The places in the workspace, which is the working directory.

expectations/STUDY.json     the study's Great Expectations suite
mlruns/                     the default MLflow store
results/STUDY/              the latest report
results/STUDY/patients/     all that holds a patient's row, ID or hash; only its owner can open it
.prefect/                   the local Prefect server's database and login
"""

from pathlib import Path

PATIENTS = "patients"


def expectations_file(study_name: str) -> Path:
    return Path.cwd() / "expectations" / f"{study_name}.json"


def results_folder(study_name: str) -> Path:
    return Path.cwd() / "results" / study_name


def patients_folder(study_name: str) -> Path:
    """Made if it is absent."""
    return patients_folder_in(results_folder(study_name))


def patients_folder_in(results: Path) -> Path:
    """Made if it is absent."""
    return _kept_from_git(make_private(results / PATIENTS))


def mlruns_folder() -> Path:
    return Path.cwd() / "mlruns"


def prefect_folder() -> Path:
    """Made if it is absent."""
    return _kept_from_git(make_private(Path.cwd() / ".prefect"))


def make_private(folder: Path) -> Path:
    """Makes a folder that only its owner can open, or closes one that is there."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    return folder


def _kept_from_git(folder: Path) -> Path:
    """A workspace is often a repository, and `git add .` must not take this folder."""
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("*\n")
    return folder


def relative(path: Path) -> str:
    """A path as the user would type it in the workspace."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
