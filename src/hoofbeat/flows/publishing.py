"""Puts a run's files in place only when they are all written, and touches no file that a run did not write."""

import json
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from hoofbeat.errors import InputError
from hoofbeat.workspace import PATIENTS, make_private, patients_folder_in

SUMMARY = "summary.json"
REPORT = "report.html"
_WRITTEN = ".hoofbeat-files"
_DRAFT = ".draft-"
_ABANDONED_AFTER_SECONDS = 7 * 24 * 3600


@contextmanager
def draft_folder(out: Path) -> Iterator[Path]:
    """An empty stand-in for `out`. It lies in the patients folder, where what a killed run leaves does no harm."""
    try:
        patients = patients_folder_in(out)
        draft = TemporaryDirectory(prefix=_DRAFT, dir=patients)
    except OSError as error:
        raise InputError(f"Cannot write results to {out}: {error.strerror}. Give another folder with --out.") from None
    for old in patients.glob(f"{_DRAFT}*"):
        if time.time() - old.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
            shutil.rmtree(old, ignore_errors=True)
    with draft as folder:
        make_private(Path(folder) / PATIENTS)
        yield Path(folder)


def publish(draft: Path, out: Path) -> None:
    """Moves the draft's files into `out`, and removes those of the run before that this one does not have."""
    names = {file.relative_to(draft).as_posix() for file in draft.rglob("*") if file.is_file()}
    record = out / _WRITTEN
    listed = set(record.read_text(encoding="utf-8").splitlines()) if record.exists() else set()
    before = {name for name in listed if (out / name).resolve().is_relative_to(out.resolve())}
    for name in names - listed:
        _move_aside(out / name)
    _list(before | names, record, draft)  # so that a run killed from here on leaves no file that seems to be the user's
    for name in before - names:
        (out / name).unlink(missing_ok=True)
    for name in sorted(names, key=lambda name: name == SUMMARY):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(out / name)
    _list(names, record, draft)


def _move_aside(file: Path) -> None:
    """A user's own file that has a result's name becomes report.kept-1.html, say."""
    if file.exists():
        free = (file.with_stem(f"{file.stem}.kept-{number}") for number in count(1))
        file.rename(next(name for name in free if not name.exists()))


def _list(names: set[str], record: Path, draft: Path) -> None:
    (draft / _WRITTEN).write_text("\n".join(sorted(names)), encoding="utf-8")
    (draft / _WRITTEN).replace(record)


def write_summary(summary: dict, folder: Path) -> None:
    text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
    (folder / SUMMARY).write_text(f"{text}\n", encoding="utf-8")


def read_summary(folder: Path) -> dict:
    return json.loads((folder / SUMMARY).read_text(encoding="utf-8"))


def mark_used(summary: dict, folder: Path, sites: Collection[str]) -> None:
    """Writes the summary, and says in it and in the report which external sites were used to choose a version."""
    from hoofbeat.report.marks import mark_sites_used

    for site, figures in summary["external"].items():
        figures["used_for_promotion"] = figures.get("used_for_promotion", False) or site in sites
    write_summary(summary, folder)
    if used := [site for site, figures in summary["external"].items() if figures["used_for_promotion"]]:
        mark_sites_used(folder, used)
