"""The model against its baselines: by AUC, at a score's cut-off, by calibration and in the decision curve."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from hoofbeat.report.blocks import Block, Heading, Plot, Table, p_cell, table_of
from hoofbeat.report.plots import curves
from hoofbeat.report.plots.canvas import BESIDE_BASELINES
from hoofbeat.report.results import Results
from hoofbeat.report.wording import listed, percent
from hoofbeat.search.results import BEST_VARIABLE
from hoofbeat.validation.beside_baseline import OF_RISKS, BesideBaseline
from hoofbeat.validation.measures.catalogue import LABELS
from hoofbeat.validation.measures.discrimination import mean_roc_curve

_MOST_DRAWN = 3


def baselines(results: Results) -> list[Block]:
    if not results.validation.main.baselines:
        return []
    details = [*_added(results), *_at_cutoffs(results), *_as_written(results), *_figures(results)]
    return [_leads(results), *_roc(results), *[Heading("The study's own baselines")] * bool(details), *details]


def _leads(results: Results) -> Table:
    rows = [
        {"Setting": sample.name, "Baseline": results.called(name)}
        | {"Its AUC": own, "Model's lead": lead, "p": p_cell(lead.p_value)}
        for sample in results.validation.samples
        for name, (own, lead) in sample.against_baselines.items()
    ]
    caption = "The model's AUC less each baseline's, with 95% intervals and DeLong's paired test."
    search, main = results.search, results.validation.main
    lacked = [name for name, b in main.baselines.items() if not b.score and 0 < b.has_inputs.mean() < 1]
    if partly := listed(map(results.called, lacked)):
        caption += f" Sites that lack its variables are left out of the comparison with {partly}."
    lacked = [c.name for c in results.beside_baselines if c.baseline.score and c.is_partial]
    if partly := listed(map(results.called, dict.fromkeys(lacked))):
        caption += f" The model is compared with {partly} only in the patients who have that score."
    if search and (single := search.result.baselines.get(BEST_VARIABLE)) and single.inputs:
        caption += f" In all development rows, the best single variable was {results.labels[single.inputs[0]]}."
    if search and search.held_out.folds > 1:
        caption += " In cross-validation, the variance has Nadeau and Bengio's correction for shared training rows."
    return Table("baselines", caption, table_of(rows))


def _roc(results: Results) -> list[Block]:
    main = results.validation.main

    known = [name for name, (own, _) in main.against_baselines.items() if own.value is not None]
    named = {each.name for each in results.beside_baselines}
    drawn = sorted(sorted(known, key=lambda name: name not in named)[: len(BESIDE_BASELINES) - 1], key=known.index)

    def draw() -> Figure:
        compared = {"the model": main.scored} | {results.called(name): main.baselines[name].judged for name in drawn}
        return curves.roc({name: mean_roc_curve(scored) for name, scored in compared.items()}, colours=BESIDE_BASELINES)

    which = "its baselines" if drawn == known else f"{len(drawn)} of its {len(known)} baselines"
    caption = f"{'Held-out ' * bool(results.search)}ROC curves of the model and {which}."
    if any(not each.has_inputs.all() for each in main.baselines.values()):
        caption += " A baseline's curve is of the patients who have it."
    return [Plot("roc_baselines", caption, draw)] * main.has_curves


def _naming(results: Results, compared: BesideBaseline) -> dict[str, str]:
    return {"Setting": compared.sample.name, "Baseline": results.called(compared.name)}


def _added(results: Results) -> list[Block]:
    rows = [
        _naming(results, each)
        | {"Rows": f"{'≈' * each.is_partial}{each.rows:,}", "Model's AUC": each.aucs["model_auc"]}
        | {"AUC of both": each.aucs["with_model_auc"], "Added to the score's": each.aucs["added_auc"]}
        for each in results.beside_baselines
        if each.baseline.score
    ]
    caption = (
        "What the model adds to each score, in the rows that have the score, with 95% intervals. “Both” is a logistic "
        "regression on the score and the model's log-odds, fitted without the rows that it scored."
    )
    return [Table("added_value", caption, table_of(rows))] if rows else []


def _at_cutoffs(results: Results) -> list[Block]:
    labels = {key: LABELS[key] for key in ("sensitivity", "specificity", "ppv", "npv")}
    own, matched = [], []
    for each in (each for each in results.beside_baselines if each.at_cutoff and each.baseline.score):
        found, cutoff = each.at_cutoff, each.baseline.score and each.baseline.score.cutoff
        own.append(
            _naming(results, each) | {"Cut-off": f"{cutoff:g}"} | {label: found[key] for key, label in labels.items()}
        )
        matched.append(
            _naming(results, each)
            | {"Model's sensitivity": found["model_sensitivity"], "Model's specificity": found["model_specificity"]}
            | {"Gain in specificity": found["specificity_gain"], "p": p_cell(found["specificity_gain"].p_value)}
        )
    at = "Each score at its cut-off, with 95% intervals. A value at the cut-off is positive." + _population(results)
    if any(each.at_cutoff and each.is_partial for each in results.beside_baselines):
        at += " Where only a few patients lack the score, figures are rounded to two digits so as to hide how many."
    same = (
        "The model in the same patients, at the highest threshold that finds as many cases as the score does. That "
        "threshold is read from these rows, and the 95% intervals allow for it."
    )
    return [Table("at_cutoff", at, table_of(own)), Table("same_sensitivity", same, table_of(matched))] if own else []


def _as_written(results: Results) -> list[Block]:
    rows = [
        {"Setting": each.sample.name, "Risks": _whose_risks(results, each, side)}
        | {LABELS[key]: measures[key] for key in OF_RISKS}
        for each in results.beside_baselines
        for side, measures in each.calibration.items()
    ]
    caption = (
        "Published risks as they are written, never refitted, and the model's in the same patients, with 95% "
        f"intervals.{_population(results)}"
    )
    return [Table("published_risks", caption, table_of(rows))] if rows else []


def _whose_risks(results: Results, compared: BesideBaseline, side: str) -> str:
    name = results.called(compared.name)
    return name if side == "published" else "the model" + f", where {name} is known" * compared.is_partial


def _population(results: Results) -> str:
    prevalence = results.validation.prevalence
    return f" Rows are weighted so that {percent(prevalence)} are cases." if prevalence else ""


def _figures(results: Results) -> list[Block]:
    """Each baseline has its own, since each may be known for other patients."""
    validation, compared, blocks = results.validation, results.beside_baselines, list[Block]()
    benefits = {(each.sample.name, each.name): each.decision_curve(validation.decision_thresholds) for each in compared}
    with_a_line = {key for key, curve in benefits.items() if {"baseline", "at_cutoff"} & set(curve)}
    drawn = [c for c in compared if c.sample is validation.main and (c.sample.name, c.name) in with_a_line]
    drawn = sorted(drawn, key=lambda each: not (each.as_written or each.at_cutoff))[:_MOST_DRAWN]
    for number, each in enumerate(drawn, 1):
        suffix, who = f"_{number}" * (number > 1), f"all {'held-out ' * bool(results.search)}rows"
        who += " that have it" * each.is_partial
        name = results.called(each.name)
        caption = f"Decision curves of the model and {name}, in {who}. The highest line does most good."
        draw = partial(_decision, name, benefits[each.sample.name, each.name])
        blocks.append(Plot(f"decision_curve_baseline{suffix}", caption + _population(results), draw))
        if each.as_written:
            caption = f"Calibration of {name} as it is written, and of the model, in {who}."
            blocks.append(Plot(f"calibration_baseline{suffix}", caption, partial(_calibration, name, each)))
    if benefits:
        table = pd.concat(benefits, names=["setting", "name"]).reset_index()
        blocks.append(Table("decision_curve_baselines", "", table, most_rows=0))
    return blocks


def _decision(name: str, benefits: pd.DataFrame) -> Figure:
    labels = {
        "model": "the model",
        "baseline": name,
        "at_cutoff": f"{name} at its cut-off",
        "with_model": "both together",
    }
    lines = {
        label: (benefits[way], colour)
        for (way, label), colour in zip(labels.items(), BESIDE_BASELINES, strict=False)
        if way in benefits
    }
    return curves.decision_beside(lines, benefits["everyone"])


def _calibration(name: str, compared: BesideBaseline) -> Figure:
    sides = {"the model": compared.as_written["model"], name: compared.as_written["published"]}
    return curves.calibration(sides, BESIDE_BASELINES)
