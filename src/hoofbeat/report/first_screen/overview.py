"""The first screen's figure: the AUC of the model and its baselines, at each of the first few sites."""

from hoofbeat.report.blocks import Plot
from hoofbeat.report.plots.canvas import LINE
from hoofbeat.report.plots.rows import ForestRow, forest
from hoofbeat.report.results import Results

FEW_SITES = 3
"""Up to this many external sites are drawn and named one by one."""
_MOST_BASELINES_DRAWN, _BASELINE_GREY, _HEIGHT = 4, "#9aa8b0", 4.2


def overview(results: Results) -> Plot:
    validation = results.validation
    rows = []
    for sample in validation.samples[: FEW_SITES + 1]:
        heading = sample.name if sample is validation.main or not results.search else f"{sample.name} (external)"
        rows += [ForestRow(heading), ForestRow("the model", sample.measures["auc"], results.colour(sample))]
        if sample.scored.has_sites and validation.within_sites:
            rows.append(ForestRow("the model, across sites", sample.auc_across_sites, results.colour(sample), "x"))
        aucs = {name: own for name, (own, _) in sample.against_baselines.items()}
        best = sorted(aucs, key=lambda name: -(aucs[name].value or 0))[: _MOST_BASELINES_DRAWN * sample.has_curves]
        rows += [ForestRow(results.called(name), own, _BASELINE_GREY) for name, own in aucs.items() if name in best]
    line = min(0.36, max(LINE, _HEIGHT / len(rows)))
    best_of = "best " * (len(validation.main.baselines) > _MOST_BASELINES_DRAWN)
    caption = f"The model and its {best_of}baselines. " * bool(validation.main.baselines)
    caption += "An AUC of 0.5 is chance, and 1 is perfect."
    if len(validation.external) > FEW_SITES:
        caption += " The remaining sites are under Other hospitals."
    return Plot("overview", caption, lambda: forest(rows, line))
