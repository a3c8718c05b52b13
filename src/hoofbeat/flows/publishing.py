"""Puts a run's files in place only when they are all written, and touches no file that a run did not write."""

import json
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from uuid import uuid4

from hoofbeat.errors import InputError
from hoofbeat.flows.interruptions.signals import uninterrupted
from hoofbeat.workspace import PATIENTS, make_private, protect, results_folder

SUMMARY = "summary.json"
REPORT = "report.html"
FILE_LIST = ".hoofbeat-files"
"""In a results folder, the names of the files that the last run wrote."""
SPARE_PATIENTS = "hoofbeat-patients"
"""The patients folder of a results folder in which `patients` is the user's own."""
_OURS, _DRAFTS = ".hoofbeat", ".hoofbeat-drafts"


def listed_files(folder: Path) -> set[str]:
    file = folder / FILE_LIST
    return set(file.read_text(encoding="utf-8").splitlines()) if file.is_file() else set()


def patients_folder_of(out: Path) -> Path:
    """Where a results folder keeps what concerns single patients. It is never a folder that the user made."""
    usual = out / PATIENTS
    is_ours = (
        not (usual.exists() or usual.is_symlink())
        or out.resolve() == results_folder(out.name).resolve()
        or (usual / _OURS).exists()
        # Release 0.1 left no mark in the folder.
        or (f"{PATIENTS}/risks.csv" in listed_files(out) and (usual / ".gitignore").exists())
    )
    return usual if is_ours and not (out / SPARE_PATIENTS / _OURS).exists() else out / SPARE_PATIENTS


def make_draft(draft: Path) -> None:
    """Makes the folder in which a run writes its results. It lies in the patients folder of their destination."""
    try:
        (protect(draft.parent) / _OURS).touch()
        make_private(make_private(draft) / PATIENTS)
    except OSError as error:
        raise _unwritable(draft.parents[1], error) from None


@contextmanager
def replacing_results(out: Path) -> Iterator[Path]:
    """A draft folder for results that hold aggregates only. Unless the block fails, they replace those in `out`."""
    draft = out / _DRAFTS / uuid4().hex
    try:
        draft.mkdir(parents=True)
    except OSError as error:
        raise _unwritable(out, error) from None
    try:
        yield draft
        with uninterrupted():
            _list_files(draft)
            publish(draft)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):  # another run is using it
            draft.parent.rmdir()


def _unwritable(out: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write results to {out}: {error.strerror}. Give another folder with --out.")


def seal(draft: Path) -> None:
    """Lists a finished draft's files, under the names that they will have in the results folder."""
    (draft / PATIENTS).rename(draft / draft.parent.name)
    _list_files(draft)


def _list_files(draft: Path) -> None:
    _write_list({file.relative_to(draft).as_posix() for file in draft.rglob("*") if file.is_file()}, draft, draft)


def publish(draft: Path) -> None:
    """Replaces the last run's files with those of a sealed draft. If it is interrupted, a second call finishes it.

    All old files go before any new one comes, so the folder never holds files of both runs. The report and the summary
    go first and come last, so that a folder which has them is complete.
    """
    if not (names := listed_files(draft)):
        return
    out, patients = draft.parents[1], draft.parent.name
    waiting = {name for name in names if (draft / name).exists()}
    listed = {name for name in listed_files(out) if patients == PATIENTS or not name.startswith(f"{PATIENTS}/")}
    for name in names - listed:
        _move_aside(out / name)
    _write_list(listed | names, out, draft)  # so that no file of either run can be mistaken for the user's
    old = {name for name in listed - names if (out / name).resolve().is_relative_to(out.resolve())}
    for name in sorted(old | waiting, key=_order_of_arrival, reverse=True):
        if (out / name).is_file():
            (out / name).unlink()
    for name in sorted(waiting, key=_order_of_arrival):
        if (folder := (out / name).parent).is_file():
            _move_aside(folder)
        folder.mkdir(parents=True, exist_ok=True)
        shutil.move(draft / name, out / name)
    (draft / FILE_LIST).replace(out / FILE_LIST)


def _order_of_arrival(name: str) -> tuple[bool, bool]:
    return name == SUMMARY, name == REPORT


def _move_aside(file: Path) -> None:
    """A user's own file that has a result's name becomes report.kept-1.html, say."""
    if file.exists():
        free = (file.with_stem(f"{file.stem}.kept-{number}") for number in count(1))
        file.rename(next(name for name in free if not name.exists()))


def _write_list(names: set[str], folder: Path, draft: Path) -> None:
    (draft / ".part").write_text("\n".join(sorted(names)), encoding="utf-8")
    (draft / ".part").replace(folder / FILE_LIST)


def write_summary(summary: dict, folder: Path) -> None:
    draft = (folder / SUMMARY).with_suffix(".part")  # a promotion rewrites it, and a full disk must not cut it short
    draft.write_text(json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False) + "\n", encoding="utf-8")
    draft.replace(folder / SUMMARY)


def read_summary(folder: Path) -> dict:
    """Empty if there is none, or if it is damaged."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return summary if isinstance(summary, dict) else {}


def mark_used(summary: dict, folder: Path, sites: Collection[str]) -> None:
    """Writes the summary, and says in it and in the report which external sites were used to choose a version."""
    from hoofbeat.report.used_sites import mark_sites_used

    for site, figures in summary["external"].items():
        figures["used_for_promotion"] = figures.get("used_for_promotion", False) or site in sites
    write_summary(summary, folder)
    if used := [site for site, figures in summary["external"].items() if figures["used_for_promotion"]]:
        mark_sites_used(folder, used)
