"""`hoofbeat models`."""

from datetime import datetime

from hoofbeat.cli.options import StudyArgument
from hoofbeat.cli.output import console, figure, print_table

_FIGURES = {
    "Rows": ("rows", ",.0f"),
    "AUC": ("auc", ".3f"),
    "Brier": ("brier", ".3f"),
    "Slope": ("calibration_slope", ".2f"),
}


def models(study: StudyArgument) -> None:
    """List the registered versions, and the decisions made on them."""
    from hoofbeat.registry.decisions import decisions_on
    from hoofbeat.registry.tracking import RECALIBRATES, figures_by_run
    from hoofbeat.registry.versions import aliases, all_versions
    from hoofbeat.study.loading import load_study

    name = load_study(study).name
    if not (versions := all_versions(name)):
        console.print(f"No model named {name!r} is registered here. `hoofbeat train` makes one.")
        return
    named, by_run, rows = aliases(name), figures_by_run(versions), []
    for version in versions:
        figures = by_run.get(version.run_id, {})
        labels = [alias for alias, number in sorted(named.items()) if number == int(version.version)]
        labels += ["(holds rows)"] if version.tags.get("holds_patient_rows") == "true" else []
        rows.append(
            [
                str(version.version),
                ", ".join(labels),
                f"{datetime.fromtimestamp(version.creation_timestamp / 1000):%Y-%m-%d}",
                *(figure(figures.get(key), style) for key, style in _FIGURES.values()),
                version.tags.get("data", ""),
                version.tags.get(RECALIBRATES, ""),
            ]
        )
    headings, figures_from = ["Version", "Alias", "Trained", *_FIGURES, "Data"], "held-out development rows"
    if any(row[-1] for row in rows):
        headings = ["Version", "Alias", "Made", *_FIGURES, "Data", "Recalibrates"]
        figures_from += " or, for a recalibration, its cross-fitted local rows"
    console.print(f"{name}, with figures from {figures_from}", style="bold")
    print_table(headings, [row[: len(headings)] for row in rows], left=(1, 2, 7, 8))
    for made in sorted((one for version in versions for one in decisions_on(version)), key=lambda one: one.time):
        failed = ", ".join(check["name"] for check in made.checks if not check["passed"])
        why = "".join(f"; {part}" for part in (failed and f"failed: {failed}", made.reason) if part)
        when = datetime.fromisoformat(made.time).astimezone()
        console.print(f"{when:%Y-%m-%d %H:%M}  version {made.version} {made.action} by {made.by}{why}")
