"""The finished model's parts and panel, and how steadily each variable was chosen."""

import pandas as pd

from hoofbeat.errors import counted
from hoofbeat.report.analysis import Analysis
from hoofbeat.report.blocks import Block, Percent, Plot, Section, Table, Text, by_variable, table_of
from hoofbeat.report.plots.rows import bars
from hoofbeat.report.results.panel import panel_vifs, selection_frequency
from hoofbeat.report.wording import settings_text
from hoofbeat.search.results import MODEL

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


def _panel(analysis: Analysis) -> list[Block]:
    frequency, vifs = selection_frequency(analysis), analysis.once(panel_vifs)
    variables = {variable.name: variable for variable in analysis.cohort.variables}
    rows = [
        {
            "Variable": analysis.labels[name],
            "Unit": variables[name].unit or ("category" if variables[name].kind == "category" else ""),
        }
        | ({"Splits that used it": Percent(frequency.get(name, 0.0))} if (frequency < 1).any() else {})
        | ({"VIF": vifs[name]} if vifs else {})
        for name in analysis.by_importance(analysis.search.model.inputs)
    ]
    caption = "The model's variables, the most important first."
    if vifs:
        caption += " A variance inflation factor (VIF) above 10 means that the others nearly repeat it."
        caption += " A category's is the generalised VIF."
    return [Table("panel", caption, table_of(rows), _MOST_SHOWN, digits=1)] if rows else []


def _frequency(analysis: Analysis) -> list[Block]:
    by_pair = {
        candidate.name: selection_frequency(analysis, candidate.name)
        for candidate in analysis.search.candidates
        if candidate.kind in ("model", "pair") and not candidate.failure
    }
    table = pd.DataFrame(by_pair).fillna(0.0)
    blocks: list[Block] = [by_variable("selection_frequency", table, analysis.labels)]
    if analysis.study.search.selectors == ("all",) or len(analysis.held_out.splits) < 2 or table.empty:
        return blocks
    shares = pd.DataFrame({"The model": table[MODEL]})
    chosen = [c.name for c in analysis.search.candidates if c.kind == "pair" and c.selector != "all" and not c.failure]
    if len(chosen) > 1:
        shares["All pairs that select"] = table[chosen].mean(axis=1)
    top = shares.sort_values(list(shares), ascending=False, kind="stable").head(_MOST_SHOWN)
    top = top.rename(index=analysis.short_labels)
    caption = f"The variables chosen most often in the {len(analysis.held_out.splits)} outer training sets."
    return [*blocks, Plot("selection", caption, lambda: bars(dict(top.items()), "Share of training sets", shares=True))]
