"""Discrimination, calibration and usefulness, in held-out development rows and at each external site."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from hoofbeat.privacy.policy import HIDDEN
from hoofbeat.report.blocks import Block, Heading, Plot, Section, Table, Text, table_of
from hoofbeat.report.design_text import why_weighted
from hoofbeat.report.methods_text import pairs
from hoofbeat.report.plots import curves
from hoofbeat.report.plots.canvas import SERIES
from hoofbeat.report.results import Results
from hoofbeat.report.wording import percent, threshold_rule, threshold_text
from hoofbeat.validation.analysis import Validation
from hoofbeat.validation.measures.catalogue import AT_THRESHOLD, LABELS
from hoofbeat.validation.measures.discrimination import (
    GRID,
    mean_roc_curve,
    precision_curve,
    roc_curves,
    roc_thresholds,
)
from hoofbeat.validation.samples import Sample

_MOST_FOLDS_DRAWN = 20
_MEAN_OF_SITES = " A curve over several sites is the mean of theirs, each with its folds pooled."


def performance(results: Results) -> Section:
    drawn = [*_curves(results), *_curve_data(results.validation)] if results.drawn else []
    return Section("performance", "Performance", [*_of_risks(results), *drawn, *_at_threshold(results)])


def _of_risks(results: Results) -> list[Block]:
    validation = results.validation
    rows = _rows(validation, [key for key in LABELS if key not in AT_THRESHOLD])
    if results.study.prevalence and validation.external:
        fair = {sample.name: sample.intercept_on_sample_scale for sample in validation.samples}
        rows.insert(5, {"Measure": "Calibration intercept, with risks moved to the sample's share of cases"} | fair)
    if validation.main.is_case_control:
        ratios = {sample.name: sample.observed_over_expected_in_population for sample in validation.samples}
        label = f"{LABELS['observed_over_expected']} where {percent(validation.main.assumed_share)} are cases"
        rows.insert(6, {"Measure": label} | ratios)
    if validation.main.scored.has_sites and validation.within_sites:
        across = {sample.name: sample.auc_across_sites for sample in validation.samples}
        rows.insert(1, {"Measure": "AUC across sites"} | across)
    rows.append({"Measure": "Observed risk"} | {sample.name: sample.observed_risk for sample in validation.samples})
    caption = f"Discrimination and calibration, with 95% intervals. {_sizes(results)}"
    return [Text(_scales(results)), Table("performance", caption, table_of(rows))]


def _curves(results: Results) -> list[Block]:
    validation, drawn = results.validation, results.drawn
    moved = " Risks are moved to each sample's own share of cases." if results.study.prevalence else ""
    moved = " Risks are adjusted for the sampling of cases." if validation.main.is_case_control else moved
    population = f" They assume that {percent(validation.prevalence)} are cases." if validation.prevalence else ""
    of_sites = _MEAN_OF_SITES * bool(validation.main.scored.has_sites and validation.within_sites)
    return [
        Plot("roc", f"ROC curves. The further above the diagonal, the better.{of_sites}", partial(_roc, results)),
        Plot(
            "precision_recall",
            "Precision-recall curves. Dotted lines are each sample's share of cases, which chance would give.",
            lambda: curves.precision_recall(
                {sample.name: precision_curve(sample.scored) for sample in drawn},
                [sample.case_share for sample in drawn],
            ),
        ),
        Plot(
            "calibration",
            "Calibration: lowess curves with pointwise 95% bands, and groups by risk with 95% intervals. Under the "
            "diagonal, risks are too high. The bars show the share of patients at each risk, where there are "
            f"{validation.policy.smallest_count} or more.{moved}",
            lambda: curves.calibration({sample.name: sample for sample in drawn}),
        ),
        Plot(
            "decision_curve",
            "Decision curves with 95% bands. The model helps where it lies above both flagging everyone (dashed) "
            f"and no one (zero).{population}",
            lambda: curves.decision({sample.name: _benefits(validation, sample) for sample in drawn}),
        ),
    ]


def _sizes(results: Results) -> str:
    described = {
        sample.name: sample.hidden or results.described(sample.rows[sample.scored.repeat == 0])
        for sample in results.validation.samples[: len(SERIES)]
    }
    return " ".join(f"{name}: {size.removeprefix('there are ')}." for name, size in described.items())


def _scales(results: Results) -> str:
    validation, held_out, sentences = results.validation, results.validation.held_out, []
    if results.is_weighted:
        sentences.append(f"Every measure and curve is weighted {why_weighted(results)}".rstrip() + ".")
        sentences.append("Counts of patients are not.")
    if held_out:
        whose = "its training rows'" if held_out.scheme == "holdout" else "the development data's"
        share = percent(held_out.assumed_share)
        sentences.append(f"{validation.main.name} uses risks that assume {whose} share of cases, {share}.")
        if held_out.folds > 1:
            sentences.append("Its AUC is the mean of the folds' AUCs, and its other measures pool the folds.")
        elif validation.main.scored.repeats > 1:
            sentences.append("Its AUC is the mean over repeats, and its other measures pool them.")
    if validation.external:
        assumed = percent(validation.assumed_share)
        sentences.append(f"External sites are scored with the finished model, whose risks assume {assumed}.")
    if not held_out and len(validation.shown_sites) > 1:
        sentences.append("The first column takes all their rows together.")
    sentences.append(pairs(validation))
    if validation.main.is_case_control:
        sentences.append(
            f"The study says that {percent(validation.main.assumed_share)} of its population are cases, so the level "
            "of risk is judged there. The sample's own Brier score, log loss, intercept and observed ÷ expected "
            "reflect how it was drawn."
        )
    elif validation.external and results.study.prevalence:
        sentences.append("A site with another share of cases will look miscalibrated for that reason alone.")
    return " ".join(filter(None, sentences))


def _rows(validation: Validation, keys: list[str]) -> list[dict]:
    return [{"Measure": LABELS[key]} | {s.name: s.measures[key] for s in validation.samples} for key in keys]


def _at_threshold(results: Results) -> list[Block]:
    validation = results.validation
    rows = _rows(validation, list(AT_THRESHOLD))
    if validation.prevalence:
        for key in validation.main.weighted:
            weighted = {sample.name: sample.weighted.get(key, sample.measures[key]) for sample in validation.samples}
            rows.append({"Measure": f"{LABELS[key]}, weighted to the population"} | weighted)
        corrected = {sample.name: sample.at_prevalence(validation.prevalence) for sample in validation.samples}
        for key in ("ppv", "npv"):
            label = f"{LABELS[key]} where {percent(validation.prevalence)} are cases"
            rows.append({"Measure": label} | {name: values[key] for name, values in corrected.items()})
    matrix = [
        {"Setting": sample.name, "Truth": truth, "Flagged": _count(four[flagged]), "Not flagged": _count(four[cleared])}
        for sample in validation.samples
        if (four := sample.confusion)
        for truth, flagged, cleared in (("case", "tp", "fn"), ("control", "fp", "tn"))
    ]
    repeated = " Repeats are averaged." if validation.main.scored.repeats > 1 else ""
    repeated += " These counts are unweighted, so the measures above do not follow from them." * results.is_weighted
    text = f"The finished model flags a risk of {threshold_text(validation.threshold)} or more."
    if results.search:
        rule = threshold_rule(results.search.recipe.sensitivity)
        text += f" That threshold {rule} in training rows, and each split chose its own likewise."
    return [
        Heading("At the threshold"),
        Text(text),
        Table("threshold", "Measures at the threshold, with 95% intervals.", table_of(rows)),
        Table("confusion", f"Confusion matrices.{repeated}", table_of(matrix)),
    ]


def _count(cell: float | None) -> int | str:
    return HIDDEN if cell is None else round(cell)


def _roc(results: Results) -> Figure:
    folds = roc_curves(results.drawn[0].scored)[:_MOST_FOLDS_DRAWN]
    return curves.roc({sample.name: mean_roc_curve(sample.scored) for sample in results.drawn}, list(folds))


def _benefits(validation: Validation, sample: Sample) -> pd.DataFrame:
    return sample.decision_curve(validation.prevalence, validation.decision_thresholds)


def _curve_data(validation: Validation) -> list[Block]:
    samples = [sample for sample in validation.samples if sample.has_curves]
    roc = pd.DataFrame({"1 - specificity": GRID} | {s.name: mean_roc_curve(s.scored) for s in samples})
    for sample in samples:
        roc[f"{sample.name} threshold"] = roc_thresholds(sample.scored, validation.policy.smallest_count)
    edges = curves.histogram_edges(samples)
    histogram = pd.DataFrame({"from": edges[:-1], "below": edges[1:]} | {s.name: s.histogram(edges) for s in samples})
    smooth = pd.concat({s.name: s.calibration[0] for s in samples}, names=["setting", None])
    benefits = pd.concat({s.name: _benefits(validation, s).set_index("threshold") for s in samples}, names=["setting"])
    precision = pd.DataFrame({"recall": GRID} | {s.name: precision_curve(s.scored) for s in samples})
    groups = pd.concat({s.name: s.calibration[1] for s in samples}, names=["setting", None])
    frames = {
        "roc": roc,
        "precision_recall": precision,
        "calibration": groups.reset_index(level=0),
        "calibration_curve": smooth.reset_index(level=0),
        "risk_histogram": histogram,
        "decision_curve": benefits.reset_index(),
    }
    return [Table(name, "", frame, most_rows=0) for name, frame in frames.items()]
