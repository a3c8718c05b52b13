"""`hoofbeat predict`"""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hoofbeat.cli.out_file import check_out_file
from hoofbeat.cli.output import ModelOption, SiteOption, chosen_model, console, print_notes
from hoofbeat.errors import InputError, counted
from hoofbeat.workspace import relative

if TYPE_CHECKING:
    import pandas as pd


_TIERS = (100, 1_000, 10_000, 100_000)


def predict(
    study_file: Annotated[Path, typer.Argument(metavar="STUDY", help="The study file, or an exported model.")],
    out: Annotated[Path, typer.Option(metavar="RISKS.csv", help="Where to write the risks.", show_default=False)],
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="A raw extract.", show_default=False)] = None,
    site: SiteOption = None,
    model: ModelOption = "champion",
    as_of: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="For dated records: rank everyone on this day."),
    ] = None,
    allow_absent: Annotated[
        bool, typer.Option("--allow-absent", help="Score FILE even if it has no column for some inputs.")
    ] = False,
) -> None:
    """Write a risk for each row of a file, or rank a population."""
    from hoofbeat.data.writing import write_csv
    from hoofbeat.flows.loading import model_for_files, study_and_choice
    from hoofbeat.model.scoring import score_file
    from hoofbeat.model.screening import screen
    from hoofbeat.validation.bands import WORDS
    from hoofbeat.workspace import expectations_file

    which = chosen_model(model)
    if isinstance(which, Path) and not (file or as_of) and study_file.suffix not in (".yaml", ".yml"):
        study_file, file, which = which, study_file, "champion"  # predict FILE --model FOLDER
    if (file is None) == (as_of is None):
        raise InputError("Give either a FILE to score or, for a study of dated records, --as-of DATE.")
    study, choice = study_and_choice(study_file, which)
    check_out_file(out, study, study_file, file)
    loaded, version = model_for_files(study, choice)
    if file:
        risks, notes = score_file(loaded, study, file, site, expectations_file(study.name), allow_absent)
        assumption = loaded.assumption
    elif as_of:
        screening = screen(loaded, study, as_of.date())
        risks, notes, assumption = screening.ranking, screening.notes, screening.assumption
    write_csv(risks.assign(model_version=version, risk_of=loaded.outcome), out, private=True)

    print_notes(notes)
    console.print(
        f"{loaded.contract.study} version {version} scored {counted(len(risks), 'row')}: {relative(out)}", style="bold"
    )
    console.print(f"The outcome is “{loaded.outcome}”. {assumption}" if loaded.outcome else assumption)
    above, doubtful = int(risks["above_threshold"].sum()), int((risks["note"] != "").sum())
    console.print(f"At or above the threshold: {above:,}. With a reason for doubt in `note`: {doubtful:,}.")
    if bands := loaded.contract.bands:
        console.print(" ".join(f"{WORDS[name]}: {(risks['band'] == name).sum():,}." for name in bands.names))
    if as_of:
        _print_tiers(risks)


def _print_tiers(ranking: "pd.DataFrame") -> None:
    ranked = int(ranking["risk"].notna().sum())
    for size in [tier for tier in _TIERS if tier < ranked] + [ranked] * (ranked > 0):
        cases, needed = ranking.loc[size - 1, ["expected_cases", "number_needed_to_screen"]]
        console.print(f"Screening the first {size:,} should find {cases:,.1f} cases: one in {needed:,.0f}.")
