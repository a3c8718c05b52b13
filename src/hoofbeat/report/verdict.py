"""The first screen: four questions, answered in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass

from hoofbeat.errors import counted
from hoofbeat.evaluation.estimates import Estimate
from hoofbeat.report.analysis import Analysis, Setting
from hoofbeat.report.blocks import Plot
from hoofbeat.report.plots.rows import ForestRow, forest
from hoofbeat.report.sections.performance import at_population, fair_intercept
from hoofbeat.report.sections.transport import pools
from hoofbeat.report.sizing import needed_size
from hoofbeat.report.subgroups import find_comparators, find_subgroups
from hoofbeat.report.wording import limits, listed, number, percent, stated

_MOST_WEAKNESSES, _MOST_SITES_DRAWN, _MOST_BASELINES_DRAWN = 4, 3, 3
_AUC_DROP, _LEVEL_OFF, _SLOPES = 0.05, 0.2, (0.8, 1.25)
"""How far a figure must be off to be worth a sentence, beyond being clearly off."""
_BASELINE_GREY = "#9aa8b0"


@dataclass(frozen=True)
class Answer:
    question: str
    short: str
    details: list[str]
    warns: bool = False


def answers(analysis: Analysis) -> list[Answer]:
    return [_how_good(analysis), _against_baselines(analysis), _where_it_fails(analysis), _how_sure(analysis)]


def overview(analysis: Analysis) -> Plot:
    rows = []
    for setting in analysis.settings[: _MOST_SITES_DRAWN + 1]:
        heading = setting.name if setting is analysis.internal else f"{setting.name} (external)"
        rows += [ForestRow(heading), ForestRow("the model", setting.measures["auc"], analysis.colour(setting))]
        baselines = list(setting.against_baselines.items())[: _MOST_BASELINES_DRAWN * setting.has_curves]
        rows += [ForestRow(name, own, _BASELINE_GREY) for name, (own, _) in baselines]
    return Plot(
        "overview", "The model and its baselines. An AUC of 0.5 is chance, and 1 is perfect.", lambda: forest(rows)
    )


def _how_good(analysis: Analysis) -> Answer:
    measures = analysis.internal.measures
    auc = measures["auc"]
    ppv = at_population(analysis, analysis.internal).get("ppv", measures["ppv"])
    details = [
        f"At its threshold it finds {_share(measures['sensitivity'])} of cases and clears {_share(measures['specificity'])} of controls."
    ]
    if ppv.value is not None:
        share = percent(analysis.prevalence or analysis.search.model.case_share)
        details[0] += f" Where {share} of patients are cases, {percent(ppv.value)} of those it flags are cases."
    if not auc.above(0.5):
        return Answer(
            "How good is it?", f"It is not clearly better than chance: its AUC is {stated(auc)}.", details, True
        )
    return Answer(
        "How good is it?", f"It gives a case a higher risk than a control {_share(auc)} of the time.", details
    )


def _against_baselines(analysis: Analysis) -> Answer:
    leads = {name: lead for name, (_, lead) in analysis.internal.against_baselines.items()}
    beaten = [_spoken(name) for name, lead in leads.items() if lead.above(0)]
    better = [_spoken(name) for name, lead in leads.items() if lead.below(0)]
    level = [_spoken(name) for name, lead in leads.items() if not lead.above(0) and not lead.below(0)]
    if better:
        short = f"No: it does worse than {listed(better, 3)}."
    elif not level:
        short = "Yes: it clearly beats every baseline."
    elif beaten:
        short = f"It beats {listed(beaten, 3)}, but not clearly {listed(level, 3)}."
    else:
        short = "Not clearly: a baseline may do as well."
    closest = sorted(leads, key=lambda name: leads[name].value or 0)[:2]
    gaps = (f"{stated(leads[name], 3)} over {_spoken(name)}" for name in closest)
    return Answer(
        "Does it beat simpler tools?", short, [f"Its lead in AUC is {listed(gaps)}."], bool(better) or not beaten
    )


def _where_it_fails(analysis: Analysis) -> Answer:
    question = "Where does it fail?"
    found = [*_weak_settings(analysis), *_weak_groups(analysis)]
    if len(found) > _MOST_WEAKNESSES:
        found = [
            *found[: _MOST_WEAKNESSES - 1],
            f"{len(found) - _MOST_WEAKNESSES + 1} more weak spots are in the tables below.",
        ]
    if found:
        return Answer(question, found[0], found[1:], warns=True)
    tested = sum(site.has_curves for site in [*analysis.left_out, *analysis.external])
    if not tested:
        return Answer(
            question,
            "Unknown: it has not been tested at another hospital.",
            ["No clear weak spot shows in the development data."],
            True,
        )
    groups = sum(g.auc.value is not None for g in analysis.once(find_subgroups) if g.setting == analysis.internal.name)
    looked = counted(tested, "site") + " that it had not seen" + f" and {counted(groups, 'subgroup')}" * bool(groups)
    return Answer(question, "No clear weak spot was found.", [f"That covers {looked}. Small groups can hide one."])


def _weak_settings(analysis: Analysis) -> Iterator[str]:
    for setting in [*analysis.external, analysis.internal, *analysis.left_out]:
        faults = list(_faults(analysis, setting))
        place = (
            f"In {setting.name.lower().replace('hold-out', 'the hold-out')}"
            if setting is analysis.internal
            else f"At {setting.name}"
        )
        when = ", when left out of training," if any(setting is site for site in analysis.left_out) else ""
        if faults:
            yield f"{place}{when} {listed(faults)}."


def _faults(analysis: Analysis, setting: Setting) -> Iterator[str]:
    auc, slope = setting.measures["auc"], setting.measures["calibration_slope"]
    intercept = fair_intercept(analysis, setting)
    if _clearly_lower(auc, analysis):
        yield f"the AUC falls to {number(auc.value or 0)}"
    if (intercept.above(0) or intercept.below(0)) and abs(intercept.value or 0) > _LEVEL_OFF:
        yield f"risks run too {'low' if intercept.above(0) else 'high'}"
    if slope.below(1) and (slope.value or 0) < _SLOPES[0]:
        yield f"risks are too extreme (slope {number(slope.value or 0)})"
    if slope.above(1) and (slope.value or 0) > _SLOPES[1]:
        yield f"risks are too close to the average (slope {number(slope.value or 0)})"


def _weak_groups(analysis: Analysis) -> Iterator[str]:
    for group in analysis.once(find_comparators):
        if group.setting == analysis.internal.name and _clearly_lower(group.auc, analysis):
            yield f"Against {group.level} the AUC is only {number(group.auc.value or 0)}."
    overall = analysis.internal.measures["sensitivity"].value or 0
    for group in (group for group in analysis.once(find_subgroups) if group.setting == analysis.internal.name):
        if _clearly_lower(group.auc, analysis):
            yield f"Where {group.variable} is {group.level}, the AUC is only {number(group.auc.value or 0)}."
        elif group.sensitivity.below(overall) and (group.sensitivity.value or 0) < overall - 0.1:
            yield f"Where {group.variable} is {group.level}, it finds only {_share(group.sensitivity)} of cases."


def _clearly_lower(auc: Estimate, analysis: Analysis) -> bool:
    expected = analysis.internal.measures["auc"].value or 0
    return auc.below(expected) and (auc.value or 0) < expected - _AUC_DROP


def _how_sure(analysis: Analysis) -> Answer:
    auc, size = analysis.internal.measures["auc"], analysis.once(needed_size)
    enough = size.patients >= size.minimum
    details = [
        f"The {size.patients:,} development patients are {'at least' if enough else 'fewer than'} the {size.minimum:,} that Riley's criteria ask for."
    ]
    if (pooled := list(pools(analysis).values())) and pooled[-1].sites >= 3:
        details[0] += f" From {pooled[-1].sites} sites, a new hospital can expect {limits(pooled[-1].new_site)}."
    if warnings := sum(note.level == "warning" for note in [*analysis.cohort.notes, *analysis.search.notes]):
        details[0] += f" The notes under Cohort hold {counted(warnings, 'warning')}."
    short = f"In patients like these, the AUC is likely between {number(auc.low or 0)} and {number(auc.high or 0)}."
    return Answer("How sure are we?", short, details, not enough)


def _share(estimate: Estimate) -> str:
    return percent(estimate.value or 0)


def _spoken(baseline: str) -> str:
    return baseline.replace("best single", "the best single")
