"""The model against its baselines, and the candidates against each other."""

from dataclasses import replace

import pandas as pd
from matplotlib.figure import Figure

from hoofbeat.report.analysis import Analysis
from hoofbeat.report.blocks import Block, Heading, Plot, PValue, Section, Table, Text, table_of
from hoofbeat.report.plots.canvas import BESIDE_BASELINES
from hoofbeat.report.plots.curves import roc
from hoofbeat.report.plots.rows import heat_map
from hoofbeat.report.wording import p_value, settings_text
from hoofbeat.search.results import BEST_VARIABLE, Candidate
from hoofbeat.validation.measures.catalogue import LABELS
from hoofbeat.validation.measures.discrimination import fold_aucs, roc_curves
from hoofbeat.validation.measures.ranking import rank_learners

_MOST_CANDIDATES = 25
_BRIEFLY = ("log_loss", "brier", "calibration_slope")


def comparison(analysis: Analysis) -> Section:
    return Section("comparison", "Comparison", [*_baselines(analysis), *_candidates(analysis), *_learners(analysis)])


def _baselines(analysis: Analysis) -> list[Block]:
    rows = [
        {"Setting": setting.name, "Baseline": name, "Its AUC": own, "Model's lead": lead, "p": _p(lead.p_value)}
        for setting in analysis.settings
        for name, (own, lead) in setting.against_baselines.items()
    ]
    caption = "The model's AUC less each baseline's, with 95% intervals and DeLong's paired test."
    if (single := analysis.search.baselines.get(BEST_VARIABLE)) and single.inputs:
        caption += f" In all development rows, the best single variable was {analysis.labels[single.inputs[0]]}."
    if analysis.held_out.folds > 1:
        caption += " In cross-validation, the variance has Nadeau and Bengio's correction for shared training rows."
    return [Table("baselines", caption, table_of(rows))]


def _candidates(analysis: Analysis) -> list[Block]:
    ranked = sorted(analysis.search.candidates, key=lambda c: (c.kind != "model", -(_auc(analysis, c) or -1)))
    shown = [_shown_candidate(analysis, candidate) for candidate in ranked]
    whole = [
        {"Candidate": c.name, "Trials": c.trials, "Variables": len(c.features), "Settings": settings_text(c.settings)}
        | {LABELS.get(key, "Pooled AUC"): estimate for key, estimate in analysis.candidates[c.name].items()}
        for c in ranked
    ]
    pairs = [candidate for candidate in analysis.search.candidates if candidate.kind == "pair"]
    grid = pd.DataFrame(index=analysis.study.search.learners, columns=analysis.study.search.selectors, dtype=float)
    for pair in pairs:
        grid.loc[pair.learner, pair.selector] = _auc(analysis, pair)
    texts = grid.map(lambda value: "failed" if pd.isna(value) else f"{value:.3f}".removeprefix("0"))
    caption = "Held-out AUC of each learner (rows) after each selector (columns). Darker is higher."
    return [
        Heading("Candidates"),
        Text(
            "“Model” is what the whole procedure chose in each split, without seeing the held-out rows. The best of "
            "the others is picked by its held-out score, which is therefore optimistic: do not quote it as the model's."
        ),
        Plot("roc_baselines", "Held-out ROC curves of the model and its baselines.", lambda: _baseline_roc(analysis)),
        *[Plot("grid", caption, lambda: heat_map(grid, texts))] * (len(pairs) > 1),
        Table("candidates", "Held-out performance of each candidate.", table_of(shown), _MOST_CANDIDATES),
        Table("candidates_in_full", "", table_of(whole), most_rows=0),
    ]


def _baseline_roc(analysis: Analysis) -> Figure:
    compared = {"the model": analysis.internal.scored, **analysis.internal.baselines}
    curves = {name: roc_curves(scored).mean(axis=0) for name, scored in compared.items()}
    return roc(curves, colours=BESIDE_BASELINES)


def _shown_candidate(analysis: Analysis, candidate: Candidate) -> dict:
    measures = analysis.candidates[candidate.name]
    row: dict = {"Candidate": candidate.name, "AUC": measures["auc"]}
    if analysis.held_out.folds > 1:
        row = {
            "Candidate": candidate.name,
            "AUC, mean of folds": measures["auc"],
            "AUC, pooled": measures["auc_pooled"].value,
        }
    row |= {LABELS[key]: replace(measures[key], low=None, high=None) for key in _BRIEFLY if not candidate.failure}
    return row | {"Variables": None if candidate.failure else len(candidate.features)}


def _learners(analysis: Analysis) -> list[Block]:
    """Each learner is represented by its best pair."""
    best: dict[str, Candidate] = {}
    pairs = [c for c in analysis.search.candidates if c.kind == "pair" and not c.failure]
    for pair in sorted(pairs, key=lambda pair: -(_auc(analysis, pair) or 0)):
        best.setdefault(pair.learner, pair)
    if len(best) < 2 or analysis.held_out.folds < 3:
        return []
    first = analysis.internal.scored.repeat == 0
    scores = pd.DataFrame({name: fold_aucs(analysis.held_out.scored(c.name).take(first)) for name, c in best.items()})
    ranking = rank_learners(scores)
    top = ranking.mean_rank.idxmin()
    rows = [
        {
            "Learner": name,
            "Mean AUC": scores[name].mean(),
            "SD over folds": scores[name].std(),
            "Mean rank": f"{ranking.mean_rank[name]:.1f}",
            "Shapiro-Wilk p": _p(ranking.shapiro_p[name]),
            "Nemenyi p against the first": None if name == top else _p(ranking.nemenyi_p.loc[top, name]),
        }
        for name in ranking.mean_rank.sort_values(kind="stable").index
    ]
    friedman = "undefined, as it needs three learners that do not always tie"
    if ranking.friedman_p is not None:
        friedman = f"p {'' if ranking.friedman_p < 0.001 else '= '}{p_value(ranking.friedman_p)}"
    return [
        Table(
            "learners",
            f"Each learner's best pair over the {len(scores)} folds of one repeat. Friedman's test: {friedman}. "
            "These tests are descriptive only: the folds share training rows, so they are not independent.",
            table_of(rows),
        ),
        Table("nemenyi", "", ranking.nemenyi_p.reset_index(names="Learner"), most_rows=0),
        Table(
            "fold_aucs",
            "",
            scores.set_axis([r.split.fold for r in analysis.held_out.first_repeat]).reset_index(names="Fold"),
            most_rows=0,
        ),
    ]


def _auc(analysis: Analysis, candidate: Candidate) -> float | None:
    return analysis.candidates[candidate.name]["auc"].value


def _p(value: float | None) -> PValue | None:
    return None if value is None or pd.isna(value) else PValue(value)
