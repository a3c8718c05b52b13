"""Refuses an `--out` that would harm what the workspace keeps, or put patients' rows among results that are shared."""

import os
from collections.abc import Iterator
from pathlib import Path

from hoofbeat.errors import InputError
from hoofbeat.flows.publishing import FILE_LIST, SPARE_PATIENTS, listed_files, patients_folder_of, read_summary
from hoofbeat.workspace import EXPECTATIONS, PATIENTS, PREFECT, mlruns_folder, results_folder, workspace_folder


def check_new_file(out: Path, study_name: str | None = None) -> None:
    """For a file that may hold patients' values. It may lie in a results folder only among its patients' files."""
    for place in _places(out):
        _refuse_kept_folders(out, place)
        for results in _results_folders_above(place, study_name):
            patients = patients_folder_of(results)
            is_result = place.relative_to(results).as_posix() in listed_files(results)
            if not _same(place.parent, patients) or is_result or place.name.startswith("."):
                raise InputError(
                    f"--out {out} is among the results in {results}, which are made to be shared and are replaced by"
                    f" each training. Name a file outside that folder, or a new file in {patients}."
                )
            break  # the nearest folder decides


def check_results_folder(out: Path, study_name: str | None) -> None:
    place = Path(os.path.realpath(out))
    if study_name and _same(place, results_folder(study_name)):
        return
    _refuse_kept_folders(out, place)
    if place.exists() and not place.is_dir():
        raise InputError(f"--out {out} is a file. Name a folder for the results.")
    if _is_default_results(place, study_name):
        raise InputError(f"--out {out} is where the study {place.name!r} keeps its results. Name another folder.")
    for results in _results_folders_above(place, study_name):
        if _is_default_results(results, study_name) or place.relative_to(results).parts[0] in _folders_in(results):
            raise InputError(f"--out {out} is inside the results in {results}. Name a folder outside them.")


def other_results_folder(out: str | Path, study_name: str | None = None) -> Path:
    """The checked folder for results that are no training's. Without a study they are pooled, and replace no others."""
    folder = Path(out).expanduser().absolute()
    check_results_folder(folder, study_name)
    held = read_summary(folder)
    if "cv" in held or (study_name and _same(folder, results_folder(study_name))):
        raise InputError(f"{folder} is for a training's results, which would be replaced. Name another folder.")
    if "external" in held and not study_name:
        raise InputError(f"--out {folder} holds one run's results, which would be replaced. Name another folder.")
    return folder


def _places(out: Path) -> list[Path]:
    """Where the name itself lies, and where it leads if it is a symbolic link."""
    return [Path(os.path.realpath(out.parent)) / out.name, Path(os.path.realpath(out))]


def _refuse_kept_folders(out: Path, place: Path) -> None:
    kept = {
        mlruns_folder(): "the registered models",
        workspace_folder() / EXPECTATIONS: "the checks on the data",
        workspace_folder() / PREFECT: "Prefect's records",
    }
    if home := os.environ.get("PREFECT_HOME"):
        kept[Path(home).expanduser()] = "Prefect's records"
    for folder, contents in kept.items():
        if any(_same(above, folder) for above in (place, *place.parents)):
            raise InputError(f"--out {out} is in {folder.name}/, where Hoofbeat keeps {contents}. Name another place.")


def _results_folders_above(place: Path, study_name: str | None) -> Iterator[Path]:
    """Nearest first. The workspace is none, even after `train --out .`, since the user's data is there too."""
    for folder in place.parents:
        if not workspace_folder().resolve().is_relative_to(folder) and (
            (folder / FILE_LIST).exists() or _is_default_results(folder, study_name)
        ):
            yield folder


def _is_default_results(folder: Path, study_name: str | None) -> bool:
    """Whether it is results/NAME, for this study or for another one of the workspace."""
    names = [file.stem for file in (workspace_folder() / EXPECTATIONS).glob("*.json")] + [study_name]
    return any(name and _same(folder, results_folder(name)) for name in names) or (
        _same(folder, results_folder(folder.name)) and (folder / PATIENTS / "trained-on").exists()
    )


def _folders_in(results: Path) -> set[str]:
    return {name.partition("/")[0] for name in listed_files(results)} | {PATIENTS, SPARE_PATIENTS}


def _same(one: Path, other: Path) -> bool:
    """Through symbolic links, and on a disk that ignores the case of letters."""
    if one.exists() and other.exists():
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)
