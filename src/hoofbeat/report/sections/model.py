"""The finished model's parts and panel, and how steadily each variable was chosen."""

import pandas as pd

from hoofbeat.errors import counted
from hoofbeat.report.blocks import Block, Percent, Plot, Section, Table, Text, by_variable, table_of
from hoofbeat.report.plots.rows import bars
from hoofbeat.report.results import Results
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.report.wording import settings_text
from hoofbeat.search.results import MODEL

_MOST_SHOWN = 20


def model(results: Results) -> Section | None:
    if not (search := results.search):
        return None
    fitted = search.result.model
    members = [
        {"Selector + learner": member.name, "Weight": member.weight, "Settings": settings_text(member.settings)}
        for member in sorted(fitted.members, key=lambda member: -member.weight)
    ]
    text = (
        f"The finished model was fitted on all development rows, and uses {len(search.used):,} of the "
        f"{counted(len(search.cohort.variables), 'variable')} on offer."
    )
    if unused := len(fitted.inputs) - len(search.used):
        text += f" It takes {unused:,} more as inputs, to which its learners give no weight."
    blocks: list[Block] = [
        Text(text),
        Table(
            "members",
            "The model's log-odds are a weighted sum of these members', plus an intercept.",
            table_of(members),
        ),
    ]
    blocks = blocks[: 1 if search.recipe.written else None]
    return Section("model", "The model", [*blocks, *_panel(results, search), *_frequency(results, search)])


def _panel(results: Results, search: SearchAccount) -> list[Block]:
    frequency, vifs = search.held_out.selection_frequency(), search.vifs
    variables = {variable.name: variable for variable in search.cohort.variables}
    selects = (frequency < 1).any()
    rows = [
        {
            "Variable": results.labels[name],
            "Unit": variables[name].unit or ("category" if variables[name].kind == "category" else ""),
        }
        | ({"Splits that used it": Percent(frequency.get(name, 0.0))} if selects else {})
        | ({"VIF": vifs[name]} if vifs else {})
        for name in results.by_importance(search.used)
    ]
    caption = "The model's variables, the most important first."
    if vifs:
        caption += " A variance inflation factor (VIF) above 10 means that the others nearly repeat it."
        caption += " A category's is the generalised VIF."
    return [Table("panel", caption, table_of(rows), _MOST_SHOWN, digits=1)] if rows else []


def _frequency(results: Results, search: SearchAccount) -> list[Block]:
    by_pair = {
        candidate.name: search.held_out.selection_frequency(candidate.name)
        for candidate in search.result.candidates
        if candidate.kind in ("model", "pair") and not candidate.failure
    }
    table = pd.DataFrame(by_pair).fillna(0.0)
    blocks: list[Block] = [by_variable("selection_frequency", table, results.labels)]
    selects = search.recipe.written or search.recipe.selectors != ("all",)
    if not selects or len(search.held_out.splits) < 2 or table.empty:
        return blocks
    shares = pd.DataFrame({"The model": table[MODEL]})
    chosen = [c.name for c in search.pairs if c.selector != "all" and not c.failure]
    if len(chosen) > 1:
        shares["All pairs that select"] = search.held_out.selection_frequency(*chosen).reindex(table.index).fillna(0)
    top = shares.sort_values(list(shares), ascending=False, kind="stable").head(_MOST_SHOWN)
    top = top.rename(index=results.short_labels)
    caption = f"The variables chosen most often in the {len(search.held_out.splits)} outer training sets."
    return [*blocks, Plot("selection", caption, lambda: bars(dict(top.items()), "Share of training sets", shares=True))]
