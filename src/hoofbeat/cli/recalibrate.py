"""`hoofbeat recalibrate`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from hoofbeat.cli.options import ModelOption, StudyArgument, chosen_model
from hoofbeat.cli.output import console, figure, print_notes, print_places, print_table
from hoofbeat.workspace import relative

_SHOWN = {"log_loss": ".3f", "observed_over_expected": ".2f", "calibration_slope": ".2f", "auc": ".3f"}


def recalibrate(
    study: StudyArgument,
    model: ModelOption = "champion",
    site: Annotated[str | None, typer.Option(metavar="NAME", help="Use this site's rows alone.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where the report goes.", show_default="results/NAME/recalibration"),
    ] = None,
) -> None:
    """Correct a model's risks on this study's patients, and register the result as the challenger."""
    from hoofbeat.flows import recalibrating
    from hoofbeat.report.recalibration import ON_SAMPLE_SCALE
    from hoofbeat.report.wording import threshold_text
    from hoofbeat.validation.measures.catalogue import LABELS

    done = recalibrating.recalibrate(study, chosen_model(model), site, out)
    summary = done.summary
    print_notes(done.notes)
    console.print(f"{summary['model']['name']} version {done.version} is the challenger.", style="bold", end=" ")
    console.print("It recalibrates {study} version {version}.".format_map(summary["recalibration"]["original"]))
    rows = [
        [LABELS[key], *(figure(summary[side][key], style, summary[side][f"{key}_ci"]) for side in ("before", "after"))]
        for key, style in _SHOWN.items()
    ]
    print_table(["With 95% intervals", "Before", "After, cross-fitted"], rows)
    if summary["sampled_by_outcome"]:
        console.print(ON_SAMPLE_SCALE)
    console.print(f"The threshold is now {threshold_text(done.model.threshold)}. {done.model.assumption}")
    print_places({"Report": relative(done.report), "Next": f"hoofbeat promote {shlex.quote(str(study))}"})
