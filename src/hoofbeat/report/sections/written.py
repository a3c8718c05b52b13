"""The model written out, its odds ratios, and what it gives up against the default recipe."""

from dataclasses import replace

import numpy as np

from hoofbeat.errors import counted
from hoofbeat.methods.written.formula import Curve, Levels, Term
from hoofbeat.model.finished import Model
from hoofbeat.report.blocks import Block, Percent, Section, Table, Text, table_of
from hoofbeat.report.results import Results
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.report.wording import limits, number
from hoofbeat.report.written.naming import MISSING, Naming
from hoofbeat.report.written.specification import specification
from hoofbeat.search.odds_ratios import RESAMPLES, OddsRatio
from hoofbeat.search.results import MODEL
from hoofbeat.search.written_model import WrittenModel
from hoofbeat.validation.estimates import Estimate

_UNNAMED = (
    "A “rarer value” is a category that fewer than {} patients had, which this report may not name. The card of "
    "“hoofbeat export” names it. For a model that can be printed in full, merge such categories with “recode”."
)


def written(results: Results) -> Section | None:
    if not (model := results.model):
        return None
    ratios, rare = results.search.odds_ratios if results.search else None, _rare_levels(results)
    if rare and isinstance(fitted := model.fitted, WrittenModel):
        terms = {term.variable: _unnamed(term, rare.get(term.variable, [])) for term in fitted.formula.terms}
        model = replace(model, fitted=replace(fitted, formula=replace(fitted.formula, terms=tuple(terms.values()))))
        ratios = [replace(ratio, term=terms[ratio.term.variable]) for ratio in ratios or ()]
    if not (blocks := specification(model)):
        return None
    if rare:
        blocks.insert(1, Text(_UNNAMED.format(results.study.policy.smallest_count)))
    if ratios:
        blocks.append(_odds_ratios(model, ratios))
    is_card = any(isinstance(block, Table) and block.name == "card" for block in blocks)
    return Section("written", "The score" if is_card else "The equation", blocks)


def _rare_levels(results: Results) -> dict[str, list[str]]:
    """Those of a card or an equation that was trained here, which too few patients had for the report to name."""
    policy, cohort, model = results.study.policy, results.validation.cohort, results.model
    if not (results.search and policy.is_strict and model and isinstance(model.fitted, WrittenModel)):
        return {}
    rows, rare = cohort.positions("development"), {}
    for name, levels in model.fitted.levels.items():
        patients = cohort.rows["patient"].iloc[rows].groupby(cohort.features.dense[name].iloc[rows]).nunique()
        rare[name] = [level for level in levels if policy.is_small(patients[level])]
    return {name: levels for name, levels in rare.items() if levels}


def _unnamed(term: Term, rare: list[str]) -> Term:
    if not isinstance(term, Levels):
        return term
    stand_ins = {level: f"(rarer value {number})" for number, level in enumerate(rare, 1)}
    return replace(term, levels=tuple(stand_ins.get(level, level) for level in term.levels))


def _odds_ratios(model: Model, ratios: list[OddsRatio]) -> Table:
    naming = Naming(model.contract)

    def called(ratio: OddsRatio, value: float) -> str:
        if np.isnan(value):
            return MISSING
        term = ratio.term
        return naming.value(term.variable, value) if isinstance(term, Curve) else naming.findings(term)[int(value)]

    rows = [
        {
            "Variable": naming.label(ratio.term.variable),
            "Value": f"{called(ratio, ratio.value)}, against {called(ratio, ratio.against)}",
            "Odds ratio": ratio.estimate,
            "Chosen in": Percent(ratio.chosen),
        }
        for ratio in ratios
    ]
    caption = (
        f"Odds ratios of the printed model, with the other variables fixed. The 95% intervals are from {RESAMPLES} "
        "bootstrap samples, each of which chose its own variables. A sample that left a variable out counts as 1, so "
        "an interval that ends at 1.00 shows that others can stand in for it."
    )
    return Table("odds_ratios", caption, table_of(rows), digits=2)


def against_default(own: SearchAccount, default: SearchAccount) -> Section:
    """`default` is the default recipe's search on the same splits."""
    what = "card" if own.recipe.written == "points" else "equation"
    _, lead = default.held_out.against(own.held_out)
    rows, is_repeated = [], own.recipe.repeats > 1
    for name, search in ((f"The {what}", own), ("The default stack", default)):
        measures = search.held_out.measures(MODEL)
        rows.append(
            {"Model": name, "Variables": len(search.result.model.inputs), "AUC": measures["auc"]}
            | {"AUC given up": lead if search is own else None}
            | {"Log loss": measures["log_loss"].value, "Brier score": measures["brier"].value}
        )
    summary = default.held_out.measures(MODEL)["auc"].as_json("auc") | lead.as_json("auc_given_up")
    blocks: list[Block] = [
        Text(f"{_verdict(what, lead)} {_how(default)}" + " Both figures are for the first repeat." * is_repeated),
        Table("against_default", "Held-out performance on the same splits. The difference is paired.", table_of(rows)),
    ]
    return Section("against-default", f"What the {what} gives up", blocks, summary={"against_default": summary})


def _verdict(what: str, lead: Estimate) -> str:
    if lead.value is None:
        return f"The {what} could not be compared with the default stack: {lead.reason}."
    if lead.above(0):
        return f"The {what} gives up {number(lead.value, 3)} of AUC against the default stack ({limits(lead, 3)})."
    if lead.below(0):
        return f"The {what} gives up nothing: its AUC is {number(-lead.value, 3)} above the default stack's."
    most = "" if lead.high is None else f", but it could be giving up as much as {number(lead.high, 3)}"
    return f"The {what}'s AUC is not clearly below the default stack's{most}."


def _how(default: SearchAccount) -> str:
    return (
        f"The stack is the default recipe's {counted(len(default.recipe.learners), 'learner')} at quick effort, "
        "free to use every variable. It was fitted only for this comparison."
    )
