"""`hoofbeat validate`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from hoofbeat.cli.options import ModelOption, StudyArgument, chosen_model
from hoofbeat.cli.output import console, figure, print_notes, print_places, print_table
from hoofbeat.workspace import relative


def validate(
    study: StudyArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A folder for the report.", show_default=False)],
    model: ModelOption = "champion",
) -> None:
    """Measure a finished model on the study's patients, with no training."""
    from hoofbeat.flows import validating

    validated = validating.validate(study, chosen_model(model), out)
    print_notes(validated.notes)
    named = validated.summary["model"]
    console.print(f"\nValidated {named['name']} version {named['version']}, digest {named['digest']}.", style="bold")
    is_case_control = "case_control" in validated.summary["all_rows"]
    level = "observed_over_expected" + "_at_prevalence" * is_case_control
    shown = {"auc": ".3f", "calibration_slope": ".2f", level: ".2f"}
    rows = [
        [
            site,
            *("hidden" if figures[key] is None else f"{figures[key]:,}" for key in ("rows", "cases")),
            *(figure(figures[key], style, figures.get(f"{key}_ci")) for key, style in shown.items()),
            "" if figures["drifted"] is None else str(len(figures["drifted"])),
        ]
        for site, figures in validated.summary["external"].items()
    ]
    print_table(["Site", "Rows", "Cases", "AUC (95% CI)", "Slope", "Observed ÷ expected", "Drifted"], rows)
    if is_case_control:
        console.print("Observed ÷ expected is for a population with the study's `prevalence`.")
    sites, places = validated.summary["external"], {"Report": relative(validated.report or out)}
    if off := validated.miscalibrated:
        caution = " If these patients are a case-control sample, the study must first state the real `prevalence`."
        advice = "Recalibrating corrects them for local use." + caution * (not is_case_control)
        where = f" at {', '.join(off)}" * (len(sites) > 1)
        console.print(f"The risks do not fit the outcomes{where}. {advice}")
        site = ["--site", off[0]] * (len(sites) > 1)
        places["Next"] = shlex.join(["hoofbeat", "recalibrate", str(study), "--model", model, *site])
    console.print("The folder holds aggregates only. Read the report, then send the whole folder back.")
    print_places(places)
