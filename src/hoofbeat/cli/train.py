"""`hoofbeat train`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hoofbeat.cli.options import EffortOption, JobsOption, SchedulerOption, StudyArgument
from hoofbeat.cli.output import FAILED, console, figure, print_error, print_places, print_table
from hoofbeat.workspace import relative

if TYPE_CHECKING:
    from hoofbeat.flows.stages import Trained


def train(
    study: StudyArgument,
    effort: EffortOption = "standard",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the report goes.", show_default="results/NAME")
    ] = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Train, evaluate and register a model, and write its report."""
    trained = train_and_show(study, effort=effort, out=out, jobs=jobs, scheduler=scheduler)
    print_places({"Report": relative(trained.report), "Next": f"hoofbeat promote {shlex.quote(str(study))}"})


def train_and_show(study: Path, **options: Any) -> "Trained":
    from hoofbeat.cli.progress import ProgressBar, duration
    from hoofbeat.flows.options import Options
    from hoofbeat.flows.training import run_training
    from hoofbeat.report.wording import variables_text
    from hoofbeat.search.failures import SearchFailed

    try:
        with ProgressBar() as bar:
            trained = run_training(study, Options(**options), bar)
    except SearchFailed as failure:
        print_error(str(failure))
        raise typer.Exit(FAILED) from None
    summary = trained.summary
    console.print()
    console.print(f"{summary['model']['name']} version {trained.version} is the challenger.", style="bold", end=" ")
    console.print(f"It uses {variables_text(len(summary['features_used']), len(summary['features']))}", end=" ")
    console.print(f"and took {duration(summary['seconds']['total'])}.")
    rows = [_row("Development, held out", summary["cv"])]
    rows += [_row(f"External: {site}", figures) for site, figures in summary["external"].items()]
    print_table(["", "Rows", "Cases", "AUC (95% CI)", "Brier", "Slope", "Drifted"], rows)
    if (across := summary["cv"]["auc_across_sites"]) != summary["cv"]["auc"]:
        console.print(f"The development AUC compares patients of the same site. Across sites it is {across:.3f}.")
    console.print(trained.model.assumption, style="dim")
    return trained


def _row(label: str, figures: dict[str, Any]) -> list[str]:
    from hoofbeat.report.wording import digits_for

    drifted = figures.get("drifted")
    return [
        label,
        *("hidden" if figures.get(key) is None else f"{figures[key]:,}" for key in ("rows", "cases")),
        figure(figures["auc"], ".3f", figures.get("auc_ci")),
        figure(figures["brier"], f".{digits_for(figures['brier'])}f"),
        figure(figures["calibration_slope"], ".2f"),
        "" if drifted is None else str(len(drifted)),
    ]
