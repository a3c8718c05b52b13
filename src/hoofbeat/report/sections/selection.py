"""The finished model's parts and panel, and how steadily each variable was chosen."""

from collections import Counter

import pandas as pd

from hoofbeat.errors import counted
from hoofbeat.evaluation.collinearity import variance_inflation
from hoofbeat.evaluation.estimates import Estimate
from hoofbeat.report.analysis import Analysis
from hoofbeat.report.blocks import Block, Percent, Plot, Section, Table, Text, table_of
from hoofbeat.report.plots.rows import bars
from hoofbeat.report.wording import settings_text
from hoofbeat.search.results import MODEL

_MOST_FOR_VIF, _MOST_ROWS_FOR_VIF = 150, 20_000
_MOST_SHOWN = 20


def selection(analysis: Analysis) -> Section:
    model = analysis.search.model
    members = [
        {"Selector + learner": member.name, "Weight": member.weight, "Settings": settings_text(member.settings)}
        for member in sorted(model.members, key=lambda member: -member.weight)
    ]
    blocks: list[Block] = [
        Text(
            f"The finished model was fitted on all development rows, and uses {len(model.inputs):,} of the "
            f"{counted(len(analysis.cohort.variables), 'variable')} on offer."
        ),
        Table(
            "members",
            "The model's log-odds are a weighted sum of these members', plus an intercept.",
            table_of(members),
        ),
    ]
    return Section("model", "The model", [*blocks, *_panel(analysis), *_frequency(analysis)])


def selection_frequency(analysis: Analysis, candidate: str = MODEL) -> pd.Series:
    """The share of outer training sets in which the candidate used each variable, for those it ever used."""
    splits = analysis.held_out.splits
    counts = Counter(name for result in splits for name in result.features[candidate])
    return (pd.Series(counts, dtype=float) / len(splits)).sort_values(ascending=False, kind="stable")


def panel_vifs(analysis: Analysis) -> dict[str, Estimate]:
    """Empty if the model has too many variables to be called a panel."""
    inputs, rows = analysis.search.model.inputs, analysis.development
    if not 0 < len(inputs) <= _MOST_FOR_VIF:
        return {}
    spread_out = rows[:: -(-len(rows) // _MOST_ROWS_FOR_VIF)]
    return variance_inflation(analysis.cohort.features.take(spread_out).to_frame(inputs))


def _panel(analysis: Analysis) -> list[Block]:
    frequency, vifs = selection_frequency(analysis), analysis.once(panel_vifs)
    variables = {variable.name: variable for variable in analysis.cohort.variables}
    rows = [
        {
            "Variable": analysis.labels[name],
            "Unit": variables[name].unit or ("category" if variables[name].kind == "category" else ""),
            "Splits that used it": Percent(frequency.get(name, 0.0)),
        }
        | ({"VIF": vifs[name]} if vifs else {})
        for name in analysis.by_importance(analysis.search.model.inputs)
    ]
    caption = "The model's variables, the most important first."
    if vifs:
        caption += " A variance inflation factor (VIF) above 10 means that the others nearly repeat it."
        caption += " A category's is the generalised VIF."
    return [Table("panel", caption, table_of(rows), _MOST_SHOWN)] if rows else []


def _frequency(analysis: Analysis) -> list[Block]:
    by_pair = {
        candidate.name: selection_frequency(analysis, candidate.name)
        for candidate in analysis.search.candidates
        if candidate.kind in ("model", "pair") and not candidate.failure
    }
    table = pd.DataFrame(by_pair).fillna(0.0).rename(index=analysis.labels)
    blocks: list[Block] = [Table("selection_frequency", "", table.reset_index(names="Variable"), most_rows=0)]
    if analysis.study.selectors == ("all",) or len(analysis.held_out.splits) < 2 or table.empty:
        return blocks
    shares = pd.DataFrame({"The model": table[MODEL]})
    chosen = [c.name for c in analysis.search.candidates if c.kind == "pair" and c.selector != "all" and not c.failure]
    if len(chosen) > 1:
        shares["All pairs that select"] = table[chosen].mean(axis=1)
    top = shares.sort_values(list(shares), ascending=False, kind="stable").head(_MOST_SHOWN)
    caption = f"The variables chosen most often in the {len(analysis.held_out.splits)} outer training sets."
    return [*blocks, Plot("selection", caption, lambda: bars(dict(top.items()), "Share of training sets", shares=True))]
