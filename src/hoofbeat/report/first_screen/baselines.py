"""Does it beat simpler tools?"""

from collections.abc import Callable, Iterator

from hoofbeat.report.blocks import Answer
from hoofbeat.report.first_screen.overview import FEW_SITES
from hoofbeat.report.results import Results
from hoofbeat.report.wording import listed, number, percent, stated
from hoofbeat.search.results import BEST_VARIABLE, PLAIN_LOGISTIC, TESTS_DONE
from hoofbeat.validation.estimates import Estimate
from hoofbeat.validation.samples import Sample

_WIDE_GAP, _MOST_NAMED = 0.05, 3


def baselines_answer(results: Results) -> Answer:
    validation, question = results.validation, "Does it beat simpler tools?"
    named = {each.name for each in results.beside_baselines}
    compared = sorted(validation.main.against_baselines.items(), key=lambda item: item[0] not in named)
    if not (leads := {_spoken(results, name): lead for name, (_, lead) in compared if lead.value is not None}):
        return Answer(question, "Unknown: no baseline could be measured.", [], True)
    beaten = [name for name, lead in leads.items() if lead.above(0)]
    better = [name for name, lead in leads.items() if lead.below(0)]
    level = [name for name in leads if name not in beaten + better]
    where = " in the development data" if validation.held_out and validation.external else ""
    sites = validation.samples[1:]
    is_few = len(sites) <= FEW_SITES  # among many sites, some baseline is ahead somewhere by chance
    lost = _behind(results, lambda lead: (lead if is_few else lead.stricter()).below(0))
    trails = _behind(results, lambda lead: is_few and (lead.value or 0) < -_WIDE_GAP)
    if better:
        short = f"No: it does worse than {listed(better, 3)}."
    elif lost:
        short = f"Not everywhere: it does worse than {listed(lost, 2)}."
    elif trails:
        short = f"Perhaps not everywhere: it trails {listed(trails, 2)}, though that could be chance."
    elif not level:
        short = f"Yes: it clearly beats {'every baseline' if results.search else listed(beaten, 3)}{where}."
    elif beaten:
        it = "In the development data it" if where else "It"
        short = f"{it} beats {listed(beaten, 3)}, but not clearly {listed(level, 3, 'or')}."
    else:
        short = "Not clearly: a baseline may do as well."
    closest = sorted(leads, key=lambda name: leads[name].value or 0)[:2]
    gaps = (f"{'+' * ((leads[name].value or 0) > 0.0005)}{stated(leads[name], 3)} from {name}" for name in closest)
    details = [
        *list((lost or trails).values())[:2],
        f"Its {'held-out ' * bool(validation.held_out)}AUC differs by {listed(gaps)}.",
        *list(_beside_scores(results))[:_MOST_NAMED],
    ]
    if not results.search and PLAIN_LOGISTIC not in validation.main.baselines:
        details.append(f"It could not be compared here with {PLAIN_LOGISTIC}, which did not come with the model.")
    caution = _rests_on_testing(validation.main)
    return Answer(question, short, caution + details, bool(better or lost or trails or caution) or not beaten)


def _beside_scores(results: Results) -> Iterator[str]:
    for each in (each for each in results.beside_baselines if each.sample is results.validation.main):
        if "added_auc" in each.aucs:
            aucs = each.sample.against_baselines[each.name][0], each.aucs["model_auc"], each.aucs["with_model_auc"]
            own, model, both = map(number, aucs)
            where = "In those who have it, the" if each.is_partial else "The"
            name = results.called(each.name)
            text = f"{where} AUC of {name} is {own}, against {model} for the model and {both} for both together."
            if (found := each.at_cutoff) and found["model_specificity"].value is not None:
                text += (
                    f" At its cut-off it finds {percent(found['sensitivity'])} of cases and clears "
                    f"{percent(found['specificity'])} of controls; finding as many, the model clears "
                    f"{percent(found['model_specificity'])}."
                )
            yield text


def _rests_on_testing(main: Sample) -> list[str]:
    own, lead = main.against_baselines.get(TESTS_DONE, (None, None))
    if not (own and lead and own.above(0.5)) or lead.above(0):
        return []
    return [
        f"Knowing only which tests were done gives an AUC of {number(own)}, so the model may rest on who "
        "was tested and not on the results."
    ]


def _behind(results: Results, counts: Callable[[Estimate], bool]) -> dict[str, str]:
    """Each baseline and site where the model's lead counts as a loss, with a sentence that gives the figures."""
    return {
        f"{_spoken(results, name)} at {site.name}": (
            f"At {site.name} its AUC is {number(site.measures['auc'])}, against {number(own)} for "
            f"{_spoken(results, name)}."
        )
        for site in results.validation.samples[1:]
        for name, (own, lead) in site.against_baselines.items()
        if counts(lead)
    }


def _spoken(results: Results, baseline: str) -> str:
    if baseline == TESTS_DONE:
        return f"knowing {baseline}"
    return f"the {baseline}" if baseline == BEST_VARIABLE else results.called(baseline)
