"""The first screen: four questions, answered in plain words."""

from dataclasses import dataclass

from hoofbeat.errors import counted
from hoofbeat.report.analysis import Analysis
from hoofbeat.report.blocks import Plot
from hoofbeat.report.plots.canvas import LINE
from hoofbeat.report.plots.rows import ForestRow, forest
from hoofbeat.report.results.sizing import needed_size
from hoofbeat.report.results.subgroups import find_subgroups
from hoofbeat.report.results.weak_spots import weak_spots
from hoofbeat.report.wording import limits, listed, number, percent, stated
from hoofbeat.validation.estimates import Estimate

_MOST_WEAKNESSES, _MOST_SITES_DRAWN, _MOST_BASELINES_DRAWN = 4, 3, 3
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
    auc, ppv = measures["auc"], analysis.internal.at_prevalence(analysis.prevalence).get("ppv", measures["ppv"])
    short = f"It ranks a case above a control {_share(auc)} of the time."
    details = ["That is its AUC in patients that it had not seen."]
    if not auc.above(0.5):
        short, details = "It is not clearly better than chance.", [f"Its AUC is {stated(auc)}."]
    found, cleared = _share(measures["sensitivity"]), _share(measures["specificity"])
    details.append(f"At its threshold it finds {found} of cases and clears {cleared} of controls.")
    if ppv.value is not None:
        share = percent(analysis.prevalence or analysis.internal.case_share)
        details.append(f"Where {share} of patients are cases, {percent(ppv.value)} of its flags are right.")
    return Answer("How good is it?", short, details + _at_external_sites(analysis), warns=not auc.above(0.5))


def _at_external_sites(analysis: Analysis) -> list[str]:
    aucs = {site.name: _share(site.measures["auc"]) for site in analysis.external if site.has_curves}
    if len(aucs) > _MOST_SITES_DRAWN:
        return [f"See Other hospitals for its {len(aucs)} external sites."]
    return [f"Externally, its AUC is {listed(f'{auc} at {site}' for site, auc in aucs.items())}."] * bool(aucs)


def _against_baselines(analysis: Analysis) -> Answer:
    leads = {_spoken(name): lead for name, (_, lead) in analysis.internal.against_baselines.items()}
    beaten = [name for name, lead in leads.items() if lead.above(0)]
    better = [name for name, lead in leads.items() if lead.below(0)]
    level = [name for name in leads if name not in beaten + better]
    lost = [
        f"{_spoken(name)} at {site.name}"
        for site in analysis.external
        for name, (_, lead) in site.against_baselines.items()
        if lead.stricter().below(0)
    ]
    if better:
        short = f"No: it does worse than {listed(better, 3)}."
    elif lost:
        short = f"Not everywhere: it does worse than {listed(lost, 2)}."
    elif not level:
        short = "Yes: it clearly beats every baseline" + " in the development data" * bool(analysis.external) + "."
    elif beaten:
        short = f"It beats {listed(beaten, 3)}, but not clearly {listed(level, 3, 'or')}."
    else:
        short = "Not clearly: a baseline may do as well."
    closest = sorted(leads, key=lambda name: leads[name].value or 0)[:2]
    gaps = (f"{'+' * ((leads[name].value or 0) > 0.0005)}{stated(leads[name], 3)} from {name}" for name in closest)
    details = [f"Its held-out AUC differs by {listed(gaps)}."]
    return Answer("Does it beat simpler tools?", short, details, bool(better or lost) or not beaten)


def _where_it_fails(analysis: Analysis) -> Answer:
    question = "Where does it fail?"
    found = weak_spots(analysis)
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
        too_small = ["The other sites have too few cases or controls."] * bool(analysis.left_out or analysis.external)
        return Answer(
            question,
            "Unknown: it has not been tested at another hospital.",
            [*too_small, "No clear weak spot shows in the development data."],
            True,
        )
    groups = sum(g.auc.value is not None for g in analysis.once(find_subgroups) if g.setting == analysis.internal.name)
    looked = counted(tested, "site") + " that it had not seen" + f" and {counted(groups, 'subgroup')}" * bool(groups)
    return Answer(question, "No clear weak spot was found.", [f"That covers {looked}. Small groups can hide one."])


def _how_sure(analysis: Analysis) -> Answer:
    auc, size = analysis.internal.measures["auc"], analysis.once(needed_size)
    enough = size.patients >= size.minimum
    beside = "reach" if enough else "fall short of"
    details = [f"The {size.patients:,} development patients {beside} Riley's minimum of {size.minimum:,}."]
    travels = True
    if (pooled := list(analysis.pools.values())) and pooled[-1].sites >= 3:
        details.append(f"Judging by {pooled[-1].sites} sites, a new hospital can expect {limits(pooled[-1].new_site)}.")
        travels = pooled[-1].new_site.above(0.5)
    if warnings := sum(note.level == "warning" for note in [*analysis.cohort.notes, *analysis.search.notes]):
        details.append(f"The notes under Cohort hold {counted(warnings, 'warning')}.")
    short = f"In similar patients, expect an AUC of {number(auc.low or 0)} to {number(auc.high or 0)}."
    return Answer("How sure are we?", short, details, not (enough and travels))


def _share(estimate: Estimate) -> str:
    return percent(estimate.value or 0)


def _spoken(baseline: str) -> str:
    return baseline.replace("best single", "the best single")
