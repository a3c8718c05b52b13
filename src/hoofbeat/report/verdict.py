"""The first screen: four questions, answered in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass

from hoofbeat.errors import counted
from hoofbeat.evaluation.estimates import Estimate
from hoofbeat.report.analysis import Analysis, Setting
from hoofbeat.report.blocks import Plot
from hoofbeat.report.plots.canvas import LINE
from hoofbeat.report.plots.rows import ForestRow, forest
from hoofbeat.report.sections.performance import at_population, fair_intercept
from hoofbeat.report.sections.transport import pools
from hoofbeat.report.sizing import needed_size
from hoofbeat.report.subgroups import find_comparators, find_subgroups
from hoofbeat.report.wording import limits, listed, number, percent, stated

_MOST_WEAKNESSES, _MOST_SITES_DRAWN, _MOST_BASELINES_DRAWN = 4, 3, 3
_AUC_DROP, _LEVEL_OFF, _SLOPES = 0.05, 0.2, (0.8, 1.25)
"""How far a figure must be off to be worth a sentence, beyond being clearly off."""
_BASELINE_GREY, _OVERVIEW_HEIGHT = "#9aa8b0", 4.2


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
    line = min(0.36, max(LINE, _OVERVIEW_HEIGHT / len(rows)))
    caption = "The model and its baselines. An AUC of 0.5 is chance, and 1 is perfect."
    if len(analysis.external) > _MOST_SITES_DRAWN:
        caption += " The remaining sites are under Other hospitals."
    return Plot("overview", caption, lambda: forest(rows, line))


def _how_good(analysis: Analysis) -> Answer:
    measures = analysis.internal.measures
    auc, ppv = measures["auc"], at_population(analysis, analysis.internal).get("ppv", measures["ppv"])
    short = f"It ranks a case above a control {_share(auc)} of the time."
    details = [f"That is its AUC in patients that it had not seen{_at_external_sites(analysis)}."]
    if not auc.above(0.5):
        short, details = "It is not clearly better than chance.", [f"Its AUC is {stated(auc)}."]
    found, cleared = _share(measures["sensitivity"]), _share(measures["specificity"])
    details.append(f"At its threshold it finds {found} of cases and clears {cleared} of controls.")
    if ppv.value is not None:
        share = percent(analysis.prevalence or float(analysis.internal.scored.outcome.mean()))
        details.append(f"Where {share} of patients are cases, {percent(ppv.value)} of its flags are right.")
    return Answer("How good is it?", short, details, warns=not auc.above(0.5))


def _at_external_sites(analysis: Analysis) -> str:
    aucs = {site.name: _share(site.measures["auc"]) for site in analysis.external if site.has_curves}
    if len(aucs) > _MOST_SITES_DRAWN:
        return f"; see Other hospitals for its {len(aucs)} external sites"
    return f"; it is {listed(f'{auc} at {site}' for site, auc in aucs.items())}" if aucs else ""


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
    if not analysis.internal.measures["auc"].above(0.5):
        found.insert(0, "It shows no clear skill even where it was developed.")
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
    places = [
        *((f"At {site.name}", site) for site in analysis.external),
        ("In the development data", analysis.internal),
        *((f"At {site.name}, when left out of training", site) for site in analysis.left_out),
    ]
    fallen = [_clearly_lower(setting.measures["auc"], analysis) for _, setting in places]
    for falls, (place, setting) in sorted(zip(fallen, places, strict=True), key=lambda found: not found[0]):
        faults = [f"the AUC falls to {number(setting.measures['auc'].value or 0)}"] if falls else []
        if off := listed(_miscalibration(analysis, setting)):
            faults.append(f"risks are {off}")
        if faults:
            yield f"{place}, {', and '.join(faults)}."


def _miscalibration(analysis: Analysis, setting: Setting) -> Iterator[str]:
    intercept, slope = fair_intercept(analysis, setting).stricter(), setting.measures["calibration_slope"].stricter()
    if (intercept.above(0) or intercept.below(0)) and abs(intercept.value or 0) > _LEVEL_OFF:
        yield "too low" if intercept.above(0) else "too high"
    if slope.below(1) and (slope.value or 0) < _SLOPES[0]:
        yield "too extreme"
    if slope.above(1) and (slope.value or 0) > _SLOPES[1]:
        yield "too close to the average"


def _weak_groups(analysis: Analysis) -> Iterator[str]:
    for group in analysis.once(find_comparators):
        if group.setting == analysis.internal.name and _clearly_lower(group.auc, analysis):
            yield f"Against {group.level} the AUC is only {number(group.auc.value or 0)}."
    overall = analysis.internal.measures["sensitivity"].value or 0
    for group in (group for group in analysis.once(find_subgroups) if group.setting == analysis.internal.name):
        if _clearly_lower(group.auc, analysis):
            yield f"Where {group.variable} is {group.level}, the AUC is only {number(group.auc.value or 0)}."
        elif group.sensitivity.stricter().below(overall) and (group.sensitivity.value or 0) < overall - 0.1:
            yield f"Where {group.variable} is {group.level}, it finds only {_share(group.sensitivity)} of cases."


def _clearly_lower(auc: Estimate, analysis: Analysis) -> bool:
    expected = analysis.internal.measures["auc"].value or 0
    return auc.stricter().below(expected) and (auc.value or 0) < expected - _AUC_DROP


def _how_sure(analysis: Analysis) -> Answer:
    auc, size = analysis.internal.measures["auc"], analysis.once(needed_size)
    enough = size.patients >= size.minimum
    beside = "reach" if enough else "fall short of"
    details = [f"The {size.patients:,} development patients {beside} Riley's minimum of {size.minimum:,}."]
    if (pooled := list(pools(analysis).values())) and pooled[-1].sites >= 3:
        details.append(f"Judging by {pooled[-1].sites} sites, a new hospital can expect {limits(pooled[-1].new_site)}.")
    if warnings := sum(note.level == "warning" for note in [*analysis.cohort.notes, *analysis.search.notes]):
        details.append(f"The notes under Cohort hold {counted(warnings, 'warning')}.")
    short = f"In similar patients, expect an AUC of {number(auc.low or 0)} to {number(auc.high or 0)}."
    return Answer("How sure are we?", short, details, not enough)


def _share(estimate: Estimate) -> str:
    return percent(estimate.value or 0)


def _spoken(baseline: str) -> str:
    return baseline.replace("best single", "the best single")
