"""The first screen: four questions, answered in plain words."""

from dataclasses import dataclass

from hoofbeat.errors import counted
from hoofbeat.report.blocks import Plot
from hoofbeat.report.plots.canvas import LINE
from hoofbeat.report.plots.rows import ForestRow, forest
from hoofbeat.report.results import Results
from hoofbeat.report.weak_spots import weak_spots
from hoofbeat.report.wording import limits, listed, number, percent, stated
from hoofbeat.validation.analysis import Validation
from hoofbeat.validation.estimates import Estimate

_MOST_WEAKNESSES, _MOST_SITES_DRAWN, _MOST_BASELINES_DRAWN = 4, 3, 3
_ENOUGH_TO_VALIDATE = 100
"""Cases, and controls (Collins 2016, doi:10.1002/sim.6787)."""
_BASELINE_GREY, _OVERVIEW_HEIGHT = "#9aa8b0", 4.2


@dataclass(frozen=True)
class Answer:
    question: str
    short: str
    details: list[str]
    warns: bool = False


def answers(results: Results) -> list[Answer]:
    compared = [_against_baselines(results.validation)] if results.validation.main.baselines else []
    return [_how_good(results.validation), *compared, _where_it_fails(results), _how_sure(results)]


def overview(results: Results) -> Plot:
    validation = results.validation
    rows = []
    for sample in validation.samples[: _MOST_SITES_DRAWN + 1]:
        heading = sample.name if sample is validation.main or not results.search else f"{sample.name} (external)"
        rows += [ForestRow(heading), ForestRow("the model", sample.measures["auc"], results.colour(sample))]
        baselines = list(sample.against_baselines.items())[: _MOST_BASELINES_DRAWN * sample.has_curves]
        rows += [ForestRow(name, own, _BASELINE_GREY) for name, (own, _) in baselines]
    line = min(0.36, max(LINE, _OVERVIEW_HEIGHT / len(rows)))
    caption = "The model and its baselines. " * bool(validation.main.baselines)
    caption += "An AUC of 0.5 is chance, and 1 is perfect."
    if len(validation.external) > _MOST_SITES_DRAWN:
        caption += " The remaining sites are under Other hospitals."
    return Plot("overview", caption, lambda: forest(rows, line))


def _how_good(validation: Validation) -> Answer:
    measures = validation.main.measures
    auc, ppv = measures["auc"], validation.main.at_prevalence(validation.prevalence).get("ppv", measures["ppv"])
    short = f"It ranks a case above a control {_share(auc)} of the time."
    details = ["That is its AUC in patients that it had not seen."]
    if auc.value is None:
        return Answer(
            "How good is it?", f"Unknown: {auc.reason}.", ["See Performance for what could be measured."], True
        )
    if not auc.above(0.5):
        short, details = "It is not clearly better than chance.", [f"Its AUC is {stated(auc)}."]
    found, cleared = _share(measures["sensitivity"]), _share(measures["specificity"])
    details.append(f"At its threshold it finds {found} of cases and clears {cleared} of controls.")
    if ppv.value is not None:
        share = percent(validation.prevalence or validation.main.case_share)
        details.append(f"Where {share} of patients are cases, {percent(ppv.value)} of its flags are right.")
    return Answer("How good is it?", short, details + _at_external_sites(validation), warns=not auc.above(0.5))


def _at_external_sites(validation: Validation) -> list[str]:
    aucs = {site.name: _share(site.measures["auc"]) for site in validation.samples[1:] if site.has_curves}
    if len(aucs) > _MOST_SITES_DRAWN:
        return [f"See Other hospitals for its {len(aucs)} external sites."]
    sites = listed(f"{auc} at {site}" for site, auc in aucs.items())
    return [f"{'Externally' if validation.held_out else 'By site'}, its AUC is {sites}."] * bool(aucs)


def _against_baselines(validation: Validation) -> Answer:
    leads = {_spoken(name): lead for name, (_, lead) in validation.main.against_baselines.items()}
    beaten = [name for name, lead in leads.items() if lead.above(0)]
    better = [name for name, lead in leads.items() if lead.below(0)]
    level = [name for name in leads if name not in beaten + better]
    lost = [
        f"{_spoken(name)} at {site.name}"
        for site in validation.samples[1:]
        for name, (_, lead) in site.against_baselines.items()
        if lead.stricter().below(0)
    ]
    if better:
        short = f"No: it does worse than {listed(better, 3)}."
    elif lost:
        short = f"Not everywhere: it does worse than {listed(lost, 2)}."
    elif not level:
        where = " in the development data" if validation.held_out and validation.external else ""
        short = f"Yes: it clearly beats every baseline{where}."
    elif beaten:
        short = f"It beats {listed(beaten, 3)}, but not clearly {listed(level, 3, 'or')}."
    else:
        short = "Not clearly: a baseline may do as well."
    closest = sorted(leads, key=lambda name: leads[name].value or 0)[:2]
    gaps = (f"{'+' * ((leads[name].value or 0) > 0.0005)}{stated(leads[name], 3)} from {name}" for name in closest)
    details = [f"Its {'held-out ' * bool(validation.held_out)}AUC differs by {listed(gaps)}."]
    return Answer("Does it beat simpler tools?", short, details, bool(better or lost) or not beaten)


def _where_it_fails(results: Results) -> Answer:
    validation = results.validation
    question = "Where does it fail?"
    found = weak_spots(results)
    if validation.main.has_curves and not validation.main.measures["auc"].above(0.5):
        found.insert(0, f"It shows no clear skill {'even where it was developed' if results.search else 'here'}.")
    if len(found) > _MOST_WEAKNESSES:
        found = [
            *found[: _MOST_WEAKNESSES - 1],
            f"{len(found) - _MOST_WEAKNESSES + 1} more weak spots are in the tables below.",
        ]
    if found:
        return Answer(question, found[0], found[1:], warns=True)
    tested = sum(site.has_curves for site in [*validation.left_out, *validation.external])
    if not tested and not results.search:
        return Answer(question, "Unknown: no site has both cases and controls.", [], True)
    if not tested:
        too_small = ["The other sites have too few cases or controls."] * bool(
            validation.left_out or validation.external
        )
        return Answer(
            question,
            "Unknown: it has not been tested at another hospital.",
            [*too_small, "No clear weak spot shows in the development data."],
            True,
        )
    groups = sum(g.auc.value is not None for g in results.subgroups if g.sample.name == validation.main.name)
    looked = counted(tested, "site") + " that it had not seen" + f" and {counted(groups, 'subgroup')}" * bool(groups)
    return Answer(question, "No clear weak spot was found.", [f"That covers {looked}. Small groups can hide one."])


def _how_sure(results: Results) -> Answer:
    validation = results.validation
    auc, patients = validation.main.measures["auc"], validation.count_patients(validation.main_rows)
    if results.search:
        enough = patients >= (minimum := results.needed_size.minimum)
        size = f"The {patients:,} development patients {{}} Riley's minimum of {minimum:,}."
    else:
        enough = min(validation.count_by_outcome(validation.main_rows)) >= _ENOUGH_TO_VALIDATE
        size = f"These patients {{}} the {_ENOUGH_TO_VALIDATE} cases and as many controls that a validation needs."
    details = [size.format("reach" if enough else "fall short of")]
    travels = True
    if (pooled := list(validation.pools.values())) and pooled[-1].sites >= 3:
        details.append(f"Judging by {pooled[-1].sites} sites, a new hospital can expect {limits(pooled[-1].new_site)}.")
        travels = pooled[-1].new_site.above(0.5)
    if warnings := sum(note.level == "warning" for note in results.notes):
        details.append(f"The notes under Cohort hold {counted(warnings, 'warning')}.")
    short = f"In similar patients, expect an AUC of {number(auc.low or 0)} to {number(auc.high or 0)}."
    return Answer(
        "How sure are we?", "The AUC is unknown." if auc.value is None else short, details, not (enough and travels)
    )


def _share(estimate: Estimate) -> str:
    return percent(estimate.value or 0)


def _spoken(baseline: str) -> str:
    return baseline.replace("best single", "the best single")
