"""`hoofbeat predict`"""

from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hoofbeat.cli.options import ModelOption, SiteOption, StudyOrExportArgument, chosen_model
from hoofbeat.cli.out_file import check_out_file
from hoofbeat.cli.output import console, print_notes
from hoofbeat.errors import InputError, counted
from hoofbeat.workspace import relative

if TYPE_CHECKING:
    import pandas as pd


_TIERS = (100, 1_000, 10_000, 100_000)


def predict(
    study_file: StudyOrExportArgument,
    out: Annotated[Path, typer.Option(metavar="RISKS.csv", help="Where to write the risks.", show_default=False)],
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="A raw extract.", show_default=False)] = None,
    site: SiteOption = None,
    model: ModelOption = "champion",
    as_of: Annotated[
        str | None,
        typer.Option(
            metavar="DATE",
            help="For dated records, in place of FILE: rank everyone on this day, as in 2026-01-01. If the study has"
            " `elapsed` times, give one such as 24h.",
        ),
    ] = None,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The length of a screening list.", show_default="100")
    ] = None,
    reasons: Annotated[
        bool | None, typer.Option(help="Say what most raises each risk.", show_default="only when screening")
    ] = None,
    allow_absent: Annotated[
        bool, typer.Option("--allow-absent", help="Score FILE even if it has no column for some inputs.")
    ] = False,
) -> None:
    """Write a risk for each row of a file, or rank a population."""
    from hoofbeat.data.source import source_of
    from hoofbeat.data.writing import write_csv
    from hoofbeat.flows.loading import model_for_files, study_and_choice
    from hoofbeat.flows.screening import make_list
    from hoofbeat.model.scoring import score_file
    from hoofbeat.validation.bands import WORDS
    from hoofbeat.workspace import expectations_file

    which = chosen_model(model)
    if isinstance(which, Path) and not (file or as_of) and study_file.suffix not in (".yaml", ".yml"):
        study_file, file, which = which, study_file, "champion"  # predict FILE --model FOLDER
    study, choice = study_and_choice(study_file, which)
    is_screening = as_of is not None or (file is None and source_of(study).has_elapsed_times)
    if is_screening == (file is not None):
        raise InputError("Give either a FILE to score or, for a study of dated records, --as-of DATE.")
    if top and file:
        raise InputError("--top is the size of a screening list, and does nothing for a FILE. Leave it out.")
    moment = _read_moment(as_of) if as_of is not None else None
    check_out_file(out, study, study_file, file)
    loaded, version = model_for_files(study, choice)
    if file:
        risks, notes = score_file(loaded, study, file, site, expectations_file(study.name), allow_absent, bool(reasons))
        assumption = loaded.assumption
        write_csv(risks.assign(model_version=version, risk_of=loaded.outcome), out, private=True)
    else:
        screening = make_list(study, loaded, version, moment, out, top, reasons is not False)
        risks, notes, assumption = screening.ranking, screening.notes, screening.assumption

    print_notes(notes)
    console.print(
        f"{loaded.contract.study} version {version} scored {counted(len(risks), 'row')}: {relative(out)}", style="bold"
    )
    console.print(f"The outcome is “{loaded.outcome}”. {assumption}" if loaded.outcome else assumption)
    above, doubtful = int(risks["above_threshold"].sum()), int((risks["note"] != "").sum())
    console.print(f"At or above the threshold: {above:,}. With a reason for doubt in `note`: {doubtful:,}.")
    if bands := loaded.contract.bands:
        counts = [f"{WORDS[name]}: {(risks['band'] == name).sum():,}." for name in bands.names]
        if file and (undecided := risks["band"].isna().sum()):
            counts.append(f"No band until more is known: {undecided:,}.")
        console.print(" ".join(counts))
    if is_screening:
        console.print(f"On the list: {risks['listed'].sum():,}, of whom {risks['new'].sum():,} are new.")
        if "stay" in risks:
            people = risks["patient"][risks["listed"]].nunique()
            console.print(f"These counts are of stays. Those on the list belong to {counted(people, 'patient')}.")
        _print_tiers(risks)


def _read_moment(text: str) -> date | timedelta:
    from hoofbeat.study.durations import read_duration

    with suppress(ValueError):
        return datetime.strptime(text, "%Y-%m-%d").date()
    with suppress(ValueError):
        return read_duration(text)
    raise InputError(f"--as-of takes a date such as 2019-01-01 or, for `elapsed` times, 24h. {text!r} is neither.")


def _print_tiers(ranking: "pd.DataFrame") -> None:
    ranked = int(ranking["expected_cases"].notna().sum())
    for size in sorted({min(size, ranked) for size in (*_TIERS, ranking["listed"].sum(), ranked)} - {0}):
        cases, needed = ranking.loc[size - 1, ["expected_cases", "number_needed_to_screen"]]
        console.print(f"Screening the first {size:,} should find {cases:,.1f} cases: one in {needed:,.0f}.")
