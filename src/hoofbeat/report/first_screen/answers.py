"""How good is it, is it too good, where does it fail, and how sure are we?"""

from dataclasses import replace

from hoofbeat.errors import counted
from hoofbeat.report.blocks import Answer
from hoofbeat.report.design_text import matched_traits, why_weighted
from hoofbeat.report.first_screen.bands import bands_answer
from hoofbeat.report.first_screen.baselines import baselines_answer
from hoofbeat.report.first_screen.overview import FEW_SITES
from hoofbeat.report.first_screen.weak_spots import MOST_ON_FIRST_SCREEN, weak_spots
from hoofbeat.report.results import Results
from hoofbeat.report.sections.validation_size import verdict
from hoofbeat.report.wording import limits, listed, number, percent, precise_percent, stated, threshold_text
from hoofbeat.validation.analysis import Validation
from hoofbeat.validation.measures.catalogue import Measures
from hoofbeat.validation.measures.classification import sensitivity, specificity

_NEAR_PERFECT, _MOST_NAMED, _NOTABLE_SHIFT = 0.97, 3, 0.05


def answers(results: Results) -> list[Answer]:
    compared = bands_answer(results) + ([baselines_answer(results)] if results.validation.main.baselines else [])
    return [_how_good(results), *_too_good(results), *compared, _where_it_fails(results), _how_sure(results)]


def _how_good(results: Results) -> Answer:
    validation, question = results.validation, "How good is it?"
    main = validation.main
    if (auc := main.measures["auc"]).value is None:
        details = [*_across_sites(validation), "See Performance for what could be measured."]
        return Answer(question, f"Unknown: {auc.reason}.", details, True)
    whose = " from the same site" * (main.scored.has_sites and validation.within_sites)
    short = f"It ranks a case above a control{whose} {percent(auc)} of the time."
    details = ["That is its AUC in patients that it had not seen."]
    if not auc.above(0.5):
        short, details = (
            "It is not clearly better than chance.",
            [f"Its AUC is {stated(auc)}{whose and ' within sites'}."],
        )
    details += [
        *_matching(results),
        *_across_sites(validation),
        *_at_threshold(validation),
        *_at_external_sites(results),
    ]
    details += [f"All figures are weighted {why_weighted(results)}".rstrip() + "."] * results.is_weighted
    ignores_sites = main.scored.has_sites and not validation.within_sites
    return Answer(question, short, details, warns=ignores_sites or not auc.above(0.5))


def _matching(results: Results) -> list[str]:
    if not (traits := matched_traits(results)):
        return []
    return [f"Controls were matched on {traits}, so this leaves out what {traits} alone would tell."]


def _across_sites(validation: Validation) -> list[str]:
    main = validation.main
    if not validation.within_sites:
        within = main.auc_within_sites
        caution = "The study ignores sites (site_effects: ignore), so that also rewards telling the hospitals apart."
        figure = f"Within sites it is {percent(within)}." if within.value is not None else f"Indeed {within.reason}."
        return [caution, figure] * main.scored.has_sites
    across = f"Across sites, where telling the hospitals apart counts too, it is {percent(main.auc_across_sites)}."
    pooled = f"{validation.pooled_sites:,} sites were too small to give pairs, and were pooled."
    is_known = main.scored.has_sites and main.auc_across_sites.value is not None
    return [across] * is_known + [pooled] * bool(validation.pooled_sites)


def _at_threshold(validation: Validation) -> list[str]:
    """The PPV follows from the three figures before it."""
    main = validation.main
    measures = main.measures | main.weighted | main.at_prevalence(validation.prevalence)
    found, cleared = percent(measures["sensitivity"]), precise_percent(measures["specificity"])
    weighted = ", weighted to the population," * bool(main.weighted)
    sentences = [f"At its threshold{weighted} it finds {found} of cases and clears {cleared} of controls."]
    if measures["ppv"].value is not None:
        share = percent(validation.prevalence or main.case_share)
        sentences.append(f"Where {share} of patients are cases, {percent(measures['ppv'])} of its flags are right.")
    return sentences + _at_finished_threshold(validation, measures)


def _at_finished_threshold(validation: Validation, stated: Measures) -> list[str]:
    """Each fold chooses a threshold of its own, and the finished model's can lie far from them all."""
    main, held_out = validation.main, validation.held_out
    shows_counts = main.confusion and None not in main.confusion.values()
    if not (held_out and held_out.scheme == "cv" and shows_counts):
        return []
    rows = main.assuming(validation.assumed_share).in_population()
    rows = replace(rows, flagged=rows.risk >= validation.threshold)
    found = {"sensitivity": sensitivity(rows), "specificity": specificity(rows)}
    if all(abs((own.value or 0) - (stated[key].value or 0)) < _NOTABLE_SHIFT for key, own in found.items()):
        return []
    return [
        "Those figures are for thresholds that each fold chose for itself. On the same rows, the finished model's, "
        f"{threshold_text(validation.threshold)}, finds {percent(found['sensitivity'])} of cases and clears "
        f"{percent(found['specificity'])} of controls."
    ]


def _at_external_sites(results: Results) -> list[str]:
    validation, absent = results.validation, results.absent
    aucs = {site.name: percent(site.measures["auc"]) for site in validation.samples[1:] if site.has_curves}
    sites = listed(f"{auc} at {site}" for site, auc in aucs.items())
    sentences = [f"{'Externally' if validation.held_out else 'By site'}, its AUC is {sites}."] * bool(aucs)
    if len(aucs) > FEW_SITES:
        sentences = [f"See Other hospitals for its {len(aucs)} external sites."]
    if len(absent) > FEW_SITES:
        return [*sentences, f"At {len(absent)} sites some of its variables are absent."]
    for site, names in absent.items():
        which = listed((results.short_labels[name] for name in names), 2 * _MOST_NAMED)
        verb = "is" if len(names) == 1 else "are"
        sentences.append(f"At {site}, {len(names)} of its {len(results.used):,} variables {verb} absent: {which}.")
    return sentences


def _too_good(results: Results) -> list[Answer]:
    """No check of the data can tell a leak from a marker that really is that good."""
    if (results.validation.main.measures["auc"].value or 0) < _NEAR_PERFECT:
        return []
    names, weight = results.by_importance(results.used), ""
    if results.search:
        shares = (importance := results.search.explanations.importance) / importance.sum()
        names = list(shares.index[: min(_MOST_NAMED, int((shares.cumsum() < 0.8).sum()) + 1)])
        weight = f"By SHAP values, that is {percent(shares[names].sum())} of what moves its risks. "
    which = listed((results.short_labels[name] for name in names), _MOST_NAMED)
    advice = (
        "Few real diagnoses are this easy. Check that each was known before the diagnosis, had no part in making it, "
        "and was recorded alike in cases and controls."
    )
    short = f"It is nearly perfect, and rests {'most ' * bool(weight)}on {which}."
    return [Answer("Is it too good to be true?", short, [weight + advice], warns=True)]


def _where_it_fails(results: Results) -> Answer:
    validation = results.validation
    question = "Where does it fail?"
    found = weak_spots(results)
    if len(found) > MOST_ON_FIRST_SCREEN:
        found = [*found[:MOST_ON_FIRST_SCREEN], f"See Weak spots for {len(found) - MOST_ON_FIRST_SCREEN} more."]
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
        reach = "reach" if enough else "fall short of"
        size = f"The {patients:,} development patients {reach} Riley's minimum of {minimum:,}"
        direct = results.needed_size_if_direct.minimum
        size += (
            f" ({direct:,} if the predictors measure the disease directly)." if minimum > max(patients, direct) else "."
        )
    else:
        enough, size = verdict(results)
    details = [size]
    travels = True
    if (pooled := [pools["auc"] for pools in validation.pools.values()]) and pooled[-1].sites >= 3:
        details.append(f"Judging by {pooled[-1].sites} sites, a new hospital can expect {limits(pooled[-1].new_site)}.")
        travels = pooled[-1].new_site.above(0.5)
    if warnings := sum(note.level == "warning" for note in results.notes):
        details.append(f"The notes under Cohort hold {counted(warnings, 'warning')}.")
    is_mixed = validation.main.scored.has_sites and not validation.within_sites
    setting = "a similar mix of sites" if is_mixed else "similar patients"
    short = f"In {setting}, expect an AUC of {number(auc.low or 0)} to {number(auc.high or 0)}."
    return Answer(
        "How sure are we?", "The AUC is unknown." if auc.value is None else short, details, not (enough and travels)
    )
