"""Discrimination, calibration and usefulness, in held-out development rows and at each external site."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hoofbeat.report.analysis import Analysis
from hoofbeat.report.blocks import Block, Heading, Plot, Section, Table, Text, table_of
from hoofbeat.report.plots import curves
from hoofbeat.report.plots.canvas import SERIES
from hoofbeat.report.setting import Setting
from hoofbeat.report.wording import percent, threshold_rule
from hoofbeat.validation.measures.calibration import calibration_curve, calibration_groups
from hoofbeat.validation.measures.catalogue import LABELS
from hoofbeat.validation.measures.classification import confusion
from hoofbeat.validation.measures.discrimination import GRID, precision_curve, roc_curves
from hoofbeat.validation.measures.population import net_benefit

_AT_THRESHOLD = ("sensitivity", "specificity", "ppv", "npv", "accuracy", "f1", "mcc")
_MOST_FOLDS_DRAWN = 20


def performance(analysis: Analysis) -> Section:
    return Section(
        "performance", "Performance", [*_of_risks(analysis), *_at_threshold(analysis), *_curve_data(analysis)]
    )


def _of_risks(analysis: Analysis) -> list[Block]:
    rows = _rows(analysis, [key for key in LABELS if key not in _AT_THRESHOLD])
    if analysis.study.prevalence and analysis.external:
        fair = {setting.name: setting.intercept_on_sample_scale for setting in analysis.settings}
        rows.insert(5, {"Measure": "Calibration intercept, with risks moved to the sample's share of cases"} | fair)
    drawn = analysis.drawn
    moved = " Risks are moved to each sample's own share of cases." if analysis.study.prevalence else ""
    population = f" They assume that {percent(analysis.prevalence)} are cases." if analysis.prevalence else ""
    return [
        Text(_scales(analysis)),
        Table("performance", f"Discrimination and calibration, with 95% intervals. {_sizes(analysis)}", table_of(rows)),
        Plot("roc", "ROC curves. The further above the diagonal, the better.", partial(_roc, analysis)),
        Plot(
            "precision_recall",
            "Precision-recall curves. Dotted lines are each sample's share of cases, which chance would give.",
            lambda: curves.precision_recall(
                {setting.name: precision_curve(setting.scored) for setting in drawn},
                [setting.case_share for setting in drawn],
            ),
        ),
        Plot(
            "calibration",
            "Calibration: lowess curves, and groups of equal size with 95% intervals. "
            f"Under the diagonal, risks are too high.{moved}",
            partial(_calibration, analysis),
        ),
        Plot(
            "decision_curve",
            "Decision curves with 95% bands. The model helps where it lies above both flagging everyone (dashed) "
            f"and no one (zero).{population}",
            lambda: curves.decision({setting.name: _benefits(analysis, setting) for setting in drawn}),
        ),
    ]


def _sizes(analysis: Analysis) -> str:
    shown = analysis.settings[: len(SERIES)]
    rows = {setting.name: setting.rows[setting.scored.repeat == 0] for setting in shown}
    return " ".join(f"{name}: {analysis.described(own)}." for name, own in rows.items())


def _scales(analysis: Analysis) -> str:
    sample, assumed = percent(analysis.search.model.case_share), percent(analysis.assumed_share)
    text = f"{analysis.internal.name} uses risks that assume the development data's share of cases, {sample}."
    if analysis.held_out.folds > 1:
        text += " Its AUC is the mean of the folds' AUCs, and its other measures pool the folds."
    elif analysis.internal.scored.repeats > 1:
        text += " Its AUC is the mean over repeats, and its other measures pool them."
    if analysis.external:
        text += f" External sites are scored with the finished model, whose risks assume {assumed}."
    if analysis.external and analysis.study.prevalence:
        text += " A site with another share of cases will look miscalibrated for that reason alone."
    return text


def _rows(analysis: Analysis, keys: list[str]) -> list[dict]:
    return [{"Measure": LABELS[key]} | {s.name: s.measures[key] for s in analysis.settings} for key in keys]


def _at_threshold(analysis: Analysis) -> list[Block]:
    rows = _rows(analysis, list(_AT_THRESHOLD))
    if analysis.prevalence:
        corrected = {setting.name: setting.at_prevalence(analysis.prevalence) for setting in analysis.settings}
        for key in ("ppv", "npv"):
            label = f"{LABELS[key]} where {percent(analysis.prevalence)} are cases"
            rows.append({"Measure": label} | {name: values[key] for name, values in corrected.items()})
    counts = {setting.name: confusion(setting.scored) for setting in analysis.settings if not setting.too_small}
    matrix = [
        {"Setting": name, "Truth": truth, "Flagged": round(four[flagged]), "Not flagged": round(four[cleared])}
        for name, four in counts.items()
        for truth, flagged, cleared in (("case", "tp", "fn"), ("control", "fp", "tn"))
    ]
    repeated = " Repeats are averaged." if analysis.internal.scored.repeats > 1 else ""
    return [
        Heading("At the threshold"),
        Text(
            f"The finished model flags a risk of {percent(analysis.threshold)} or more. That threshold "
            f"{threshold_rule(analysis.study.search.sensitivity)} in training rows, "
            "and each split chose its own likewise."
        ),
        Table("threshold", "Measures at the threshold, with 95% intervals.", table_of(rows)),
        Table("confusion", f"Confusion matrices.{repeated}", table_of(matrix)),
    ]


def _roc(analysis: Analysis) -> Figure:
    by_fold = {setting.name: roc_curves(setting.scored) for setting in analysis.drawn}
    folds = by_fold[analysis.internal.name][:_MOST_FOLDS_DRAWN]
    return curves.roc({name: each.mean(axis=0) for name, each in by_fold.items()}, list(folds))


def _calibration(analysis: Analysis) -> Figure:
    scored = {setting.name: setting.on_sample_scale for setting in analysis.drawn}
    smooth = {name: calibration_curve(rows) for name, rows in scored.items()}
    return curves.calibration(smooth, {name: calibration_groups(rows) for name, rows in scored.items()})


def _benefits(analysis: Analysis, setting: Setting) -> pd.DataFrame:
    """Up to thresholds that hardly anyone in the population reaches."""
    prevalence = analysis.prevalence
    scored = setting.assuming(prevalence) if prevalence else setting.scored
    share = prevalence or scored.outcome.mean()
    typical = prevalence or analysis.search.model.case_share
    cuts = np.linspace(0, min(0.8, float(f"{10 * typical:.1g}")), 41)[1:]
    benefits = net_benefit(scored, cuts.tolist(), prevalence)
    frame = pd.DataFrame([(b.value, b.low, b.high) for b in benefits], columns=["model", "low", "high"], dtype=float)
    return frame.assign(threshold=cuts, everyone=share - (1 - share) * cuts / (1 - cuts))


def _curve_data(analysis: Analysis) -> list[Block]:
    settings = [setting for setting in analysis.settings if setting.has_curves]
    roc = pd.DataFrame({"1 - specificity": GRID} | {s.name: roc_curves(s.scored).mean(axis=0) for s in settings})
    benefits = pd.concat({s.name: _benefits(analysis, s).set_index("threshold") for s in settings}, names=["setting"])
    precision = pd.DataFrame({"recall": GRID} | {s.name: precision_curve(s.scored) for s in settings})
    groups = pd.concat({s.name: calibration_groups(s.on_sample_scale) for s in settings}, names=["setting", None])
    frames = {
        "roc": roc,
        "precision_recall": precision,
        "calibration": groups.reset_index(level=0),
        "decision_curve": benefits.reset_index(),
    }
    return [Table(name, "", frame, most_rows=0) for name, frame in frames.items()]
