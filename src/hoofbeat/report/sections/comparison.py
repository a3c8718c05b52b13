"""The model against its baselines, and the candidates against each other."""

from dataclasses import replace

import pandas as pd

from hoofbeat.report.blocks import Block, Heading, Plot, Section, Table, Text, p_cell, table_of
from hoofbeat.report.plots.rows import heat_map
from hoofbeat.report.results import Results
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.report.sections.baselines import baselines
from hoofbeat.report.wording import p_value, settings_text
from hoofbeat.search.results import Candidate
from hoofbeat.validation.held_out import OTHER_AUCS
from hoofbeat.validation.measures.catalogue import LABELS
from hoofbeat.validation.measures.ranking import rank_learners

_MOST_CANDIDATES = 25
_BRIEFLY = ("log_loss", "brier", "calibration_slope")


def comparison(results: Results) -> Section | None:
    blocks = baselines(results)
    if search := results.search:
        blocks += [*_candidates(results, search), *_learners(search)]
    return Section("comparison", "Comparison", blocks) if blocks else None


def _candidates(results: Results, search: SearchAccount) -> list[Block]:
    ranked = sorted(search.result.candidates, key=lambda c: (c.kind != "model", -(_auc(search, c) or -1)))
    shown = [_shown_candidate(search, c) | {"Candidate": results.called(c.name)} for c in ranked]
    whole = [
        {"Candidate": c.name, "Trials": c.trials, "Variables": len(c.features), "Settings": settings_text(c.settings)}
        | {(LABELS | OTHER_AUCS)[key]: estimate for key, estimate in search.measures[c.name].items()}
        for c in ranked
    ]
    grid = pd.DataFrame(index=search.recipe.learners, columns=search.recipe.selectors, dtype=float)
    for pair in search.pairs:
        grid.loc[pair.learner, pair.selector] = _auc(search, pair)
    texts = grid.map(lambda value: "failed" if pd.isna(value) else f"{value:.3f}".removeprefix("0"))
    caption = "Held-out AUC of each learner (rows) after each selector (columns). Darker is higher."
    plots = [Plot("grid", caption, lambda: heat_map(grid, texts))]
    described = "Held-out performance of each candidate, and how many variables it was given."
    return [
        Heading("Candidates"),
        Text(
            "“Model” is what the whole procedure chose in each split, without seeing the held-out rows. The best of "
            "the others is picked by its held-out score, which is therefore optimistic: do not quote it as the model's."
        ),
        *(plots if len(search.pairs) > 1 and results.validation.main.has_curves else []),
        Table("candidates", described, table_of(shown), _MOST_CANDIDATES),
        Table("candidates_in_full", "", table_of(whole), most_rows=0),
    ]


def _shown_candidate(search: SearchAccount, candidate: Candidate) -> dict:
    measures = search.measures[candidate.name]
    row: dict = {"Candidate": candidate.name, "AUC": measures["auc"]}
    if search.held_out.folds > 1:
        row = {
            "Candidate": candidate.name,
            "AUC, mean of folds": measures["auc"],
            "AUC, pooled": measures["auc_pooled"].value,
        }
    row |= {LABELS[key]: replace(measures[key], low=None, high=None) for key in _BRIEFLY if not candidate.failure}
    return row | {"Variables": None if candidate.failure else len(candidate.features)}


def _learners(search: SearchAccount) -> list[Block]:
    """Each learner is represented by its best pair."""
    best: dict[str, Candidate] = {}
    pairs = [c for c in search.pairs if not c.failure]
    for pair in sorted(pairs, key=lambda pair: -(_auc(search, pair) or 0)):
        best.setdefault(pair.learner, pair)
    scores = pd.DataFrame({name: search.held_out.fold_aucs(c.name) for name, c in best.items()})
    if len(best) < 2 or len(scores) < 3:
        return []
    ranking = rank_learners(scores)
    top = ranking.mean_rank.idxmin()
    rows = [
        {
            "Learner": name,
            "Mean AUC": ranking.mean[name],
            "SD over folds": ranking.deviation[name],
            "Mean rank": f"{ranking.mean_rank[name]:.1f}",
            "Shapiro-Wilk p": p_cell(ranking.shapiro_p[name]),
            "Nemenyi p against the first": None if name == top else p_cell(ranking.nemenyi_p.loc[top, name]),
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
        Table("fold_aucs", "", scores.reset_index(names="Fold"), most_rows=0),
    ]


def _auc(search: SearchAccount, candidate: Candidate) -> float | None:
    return search.measures[candidate.name]["auc"].value
