"""Makes a screening list, and remembers who was on it so that the next can say who is new."""

import json
from dataclasses import replace
from datetime import date
from pathlib import Path

from hoofbeat.cohort import Note
from hoofbeat.data.records.screening import AsOf
from hoofbeat.data.writing import write_csv
from hoofbeat.errors import InputError
from hoofbeat.files import replacing
from hoofbeat.model.finished import Model
from hoofbeat.model.screening import LIST_SIZE, Screening, screen
from hoofbeat.study.schema import Study
from hoofbeat.workspace import make_private, patients_folder, relative


def make_list(
    study: Study, model: Model, version: int, as_of: AsOf, out: Path, top: int | None = None, reasons: bool = True
) -> Screening:
    """Writes the ranking to `out`. `new` compares with the latest list of an earlier day, so a rerun is the same."""
    screening = screen(model, study, as_of, top or LIST_SIZE, reasons)
    ranking, day = screening.ranking, as_of if isinstance(as_of, date) else date.today()
    folder = make_private(patients_folder(study.name) / "listed")
    last = max((file for file in folder.glob("????-??-??.json") if file.stem < day.isoformat()), default=None)
    is_new = ranking["listed"] & ~ranking["patient"].isin(_patients_in(last) if last else [])
    ranking.insert(list(ranking).index("listed") + 1, "new", is_new)
    write_csv(ranking.assign(model_version=version, risk_of=model.outcome), out, private=True)
    with replacing(folder / f"{day}.json", private=True) as file:
        file.write(json.dumps(ranking["patient"][ranking["listed"]].tolist()).encode())
    text = f"`new` marks those who were not on the list of {last.stem}." if last else "There is no earlier list."
    return replace(screening, notes=[*screening.notes, Note(text)])


def _patients_in(file: Path) -> list[str]:
    try:
        return list(json.loads(file.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(
            f"{relative(file)} is damaged. Delete it, and the list before it counts as the last."
        ) from None
