"""`hoofbeat monitor`"""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hoofbeat.cli.options import ModelOption, SiteOption, StudyOrExportArgument, chosen_model
from hoofbeat.cli.output import SAID_NO, console, print_notes
from hoofbeat.workspace import relative

if TYPE_CHECKING:
    from hoofbeat.validation.drift.comparison import Drift
    from hoofbeat.validation.measures.catalogue import Measures

_MOST_LINES = 20
_HEADLINE = ("auc", "calibration_slope", "observed_over_expected", "sensitivity", "specificity")


def monitor(
    study_file: StudyOrExportArgument,
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="A new extract.", show_default=False)] = None,
    site: SiteOption = None,
    model: ModelOption = "champion",
    since: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="For dated records: use index dates from this day on."),
    ] = None,
) -> None:
    """Look for drift in new data, and measure performance where there are outcomes."""
    from hoofbeat.flows import monitoring
    from hoofbeat.report.wording import percent

    found = monitoring.monitor(study_file, file, site, chosen_model(model), since.date() if since else None)
    print_notes(found.notes)
    learned = "was recalibrated on" if found.summary["compared_with"] == "recalibration" else "learned from"
    console.print(f"Compared {found.summary['rows']:,} rows with those that version {found.version} {learned}.")
    for sentence in found.failed:
        console.print(sentence, style="bold red")
    _print_drift(found.drift, found.failed)
    mean = found.summary["mean_risk"]
    of = f" of “{found.summary['outcome']}”" if found.summary["outcome"] else ""
    console.print(f"Mean risk{of}: {f'{mean:.1%}' if mean >= 0.01 else percent(mean)}. {found.summary['assumption']}")
    _print_performance(found.performance)
    console.print(f"Charts: {relative(found.page)}")
    if found.drifted or found.failed:
        raise typer.Exit(SAID_NO)


def _print_drift(drift: "Drift", failed: list[str]) -> None:
    changed = [comparison for comparison in drift.comparisons if comparison.drifted]
    console.print(drift.verdict, style="bold yellow" if changed else "" if failed else "bold green")
    for comparison in changed[:_MOST_LINES]:
        console.print(f"  {comparison.name}: {comparison.change}")
    if len(changed) > _MOST_LINES:
        console.print(f"  and {len(changed) - _MOST_LINES:,} more")


def _print_performance(measures: "Measures") -> None:
    from hoofbeat.validation.measures.catalogue import LABELS

    if measures["auc"].value is None:
        console.print(f"Performance was not measured: {measures['auc'].reason}.")
        return
    console.print("Performance, with 95% intervals:")
    for key in _HEADLINE:
        estimate = measures[key]
        figure = estimate.reason if estimate.value is None else f"{estimate.value:.3f}"
        interval = "" if estimate.low is None else f" ({estimate.low:.3f} to {estimate.high:.3f})"
        console.print(f"  {LABELS[key]}: {figure}{interval}")
