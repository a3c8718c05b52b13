"""The first screen: a few questions, answered in plain words."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from hoofbeat.errors import counted
from hoofbeat.report.blocks import Plot, Section, Table, table_of
from hoofbeat.report.design_text import why_weighted
from hoofbeat.report.plots.canvas import LINE
from hoofbeat.report.plots.rows import ForestRow, forest
from hoofbeat.report.results import Results
from hoofbeat.report.sections.validation_size import verdict
from hoofbeat.report.weak_spots import weak_spots
from hoofbeat.report.wording import limits, listed, number, percent, percent_cleared, stated, threshold_text
from hoofbeat.search.results import TESTS_DONE
from hoofbeat.validation.analysis import Validation
from hoofbeat.validation.bands import RULE_IN, RULE_OUT, Bands
from hoofbeat.validation.disclosed_bands import Band
from hoofbeat.validation.estimates import Estimate
from hoofbeat.validation.measures.catalogue import Measures
from hoofbeat.validation.samples import Sample

_MOST_WEAKNESSES, _MOST_SITES_DRAWN, _MOST_BASELINES_DRAWN = 5, 3, 4
_NEAR_PERFECT, _WIDE_GAP, _MOST_NAMED = 0.97, 0.05, 3
_BASELINE_GREY, _OVERVIEW_HEIGHT = "#9aa8b0", 4.2


@dataclass(frozen=True)
class Answer:
    question: str
    short: str
    details: list[str]
    warns: bool = False


def answers(results: Results) -> list[Answer]:
    compared = _by_bands(results) + ([_against_baselines(results)] if results.validation.main.baselines else [])
    return [_how_good(results), *_too_good(results), *compared, _where_it_fails(results), _how_sure(results)]


def overview(results: Results) -> Plot:
    validation = results.validation
    rows = []
    for sample in validation.samples[: _MOST_SITES_DRAWN + 1]:
        heading = sample.name if sample is validation.main or not results.search else f"{sample.name} (external)"
        rows += [ForestRow(heading), ForestRow("the model", sample.measures["auc"], results.colour(sample))]
        if sample.scored.has_sites and validation.within_sites:
            rows.append(ForestRow("the model, across sites", sample.auc_across_sites, results.colour(sample), "x"))
        aucs = {name: own for name, (own, _) in sample.against_baselines.items()}
        best = sorted(aucs, key=lambda name: -(aucs[name].value or 0))[: _MOST_BASELINES_DRAWN * sample.has_curves]
        rows += [ForestRow(name, own, _BASELINE_GREY) for name, own in aucs.items() if name in best]
    line = min(0.36, max(LINE, _OVERVIEW_HEIGHT / len(rows)))
    best_of = "best " * (len(validation.main.baselines) > _MOST_BASELINES_DRAWN)
    caption = f"The model and its {best_of}baselines. " * bool(validation.main.baselines)
    caption += "An AUC of 0.5 is chance, and 1 is perfect."
    if len(validation.external) > _MOST_SITES_DRAWN:
        caption += " The remaining sites are under Other hospitals."
    return Plot("overview", caption, lambda: forest(rows, line))


def all_weak_spots(results: Results) -> Section | None:
    """Only if the first screen has no room for them all."""
    if len(found := _weaknesses(results)) <= _MOST_WEAKNESSES:
        return None
    caption = "Each is both large and clear at about 99% confidence. The figures are in the sections below."
    table = Table("weak_spots", caption, table_of([{"Weak spot": spot} for spot in found]))
    return Section("weak-spots", "Weak spots", [table])


def _how_good(results: Results) -> Answer:
    validation, question = results.validation, "How good is it?"
    main = validation.main
    if (auc := main.measures["auc"]).value is None:
        details = [*_across_sites(validation), "See Performance for what could be measured."]
        return Answer(question, f"Unknown: {auc.reason}.", details, True)
    whose = " from the same site" * (main.scored.has_sites and validation.within_sites)
    short = f"It ranks a case above a control{whose} {_share(auc)} of the time."
    details = ["That is its AUC in patients that it had not seen."]
    if not auc.above(0.5):
        short, details = (
            "It is not clearly better than chance.",
            [f"Its AUC is {stated(auc)}{whose and ' within sites'}."],
        )
    details += [*_across_sites(validation), *_at_threshold(validation), *_at_external_sites(results)]
    details += [f"All figures are weighted {why_weighted(results)}".rstrip() + "."] * results.is_weighted
    ignores_sites = main.scored.has_sites and not validation.within_sites
    return Answer(question, short, details, warns=ignores_sites or not auc.above(0.5))


def _across_sites(validation: Validation) -> list[str]:
    main = validation.main
    if not validation.within_sites:
        within = main.auc_within_sites
        caution = "The study ignores sites (site_effects: ignore), so that also rewards telling the hospitals apart."
        figure = f"Within sites it is {_share(within)}." if within.value is not None else f"Indeed {within.reason}."
        return [caution, figure] * main.scored.has_sites
    across = f"Across sites, where telling the hospitals apart counts too, it is {_share(main.auc_across_sites)}."
    pooled = f"{validation.pooled_sites:,} sites were too small to give pairs, and were pooled."
    is_known = main.scored.has_sites and main.auc_across_sites.value is not None
    return [across] * is_known + [pooled] * bool(validation.pooled_sites)


def _at_threshold(validation: Validation) -> list[str]:
    """The PPV follows from the three figures before it."""
    main = validation.main
    measures = main.measures | main.weighted | main.at_prevalence(validation.prevalence)
    found, cleared = _share(measures["sensitivity"]), percent_cleared(measures["specificity"].value or 0)
    weighted = ", weighted to the population," * bool(main.weighted)
    sentences = [f"At its threshold{weighted} it finds {found} of cases and clears {cleared} of controls."]
    if measures["ppv"].value is not None:
        share = percent(validation.prevalence or main.case_share)
        sentences.append(f"Where {share} of patients are cases, {_share(measures['ppv'])} of its flags are right.")
    return sentences


def _at_external_sites(results: Results) -> list[str]:
    validation, absent = results.validation, results.absent
    aucs = {site.name: _share(site.measures["auc"]) for site in validation.samples[1:] if site.has_curves}
    sites = listed(f"{auc} at {site}" for site, auc in aucs.items())
    sentences = [f"{'Externally' if validation.held_out else 'By site'}, its AUC is {sites}."] * bool(aucs)
    if len(aucs) > _MOST_SITES_DRAWN:
        sentences = [f"See Other hospitals for its {len(aucs)} external sites."]
    if len(absent) > _MOST_SITES_DRAWN:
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


def _by_bands(results: Results) -> list[Answer]:
    validation, bands = results.validation, results.validation.bands
    if not bands or validation.main.scored.lacking:
        return []
    found = {name: band.measures for name, band in validation.main.by_band(validation.prevalence).items()}
    ends = {RULE_OUT: ("out, below {}", bands.rule_out), RULE_IN: ("in, from {} on", bands.rule_in)}
    details = [
        _band_meaning(rule.format(f"a risk of {threshold_text(cut)}"), found[name])
        for name, (rule, cut) in ends.items()
        if cut is not None and found[name]["share"].value != 0
    ]
    if validation.prevalence:
        details.append(f"That is where {percent(validation.prevalence)} of patients are cases.")
    sites = [site for site in validation.samples[1:] if not site.hidden and not site.scored.lacking]
    is_few = len(sites) <= _MOST_SITES_DRAWN
    details += [f"At {site.name} it {_band_shares(validation, site)}." for site in sites if is_few]
    short_of = defaultdict(list)
    for sample in (validation.main, *sites):
        own = "in held-out rows" if results.search else "here"
        for aim in _missed_aims(validation, bands, sample, is_few):
            short_of[aim].append(own if sample is validation.main else f"at {sample.name}")
    details += [f"It clearly falls short of {aim} {listed(places, 3)}." for aim, places in short_of.items()]
    is_idle = any(found[name]["share"].value == 0 for name in ends if name in found)
    question = f"Can it {' or '.join(name.replace('_', ' ') for name in ends if name in found)}?"
    return [Answer(question, f"It {_band_shares(validation, validation.main)}.", details, bool(short_of) or is_idle)]


def _band_meaning(rule: str, found: Measures) -> str:
    if found["observed_risk"].value is None:
        return f"The risk of those ruled {rule}, is not shown, since it would give a small count away."
    text, ratio = f"Of those ruled {rule}, {_share(found['observed_risk'])} are cases", found["likelihood_ratio"]
    if ratio.value is None:
        return f"{text}."
    return f"{text}; the likelihood ratio is {stated(ratio, 2 if ratio.value < 1 else 1)}."


def _band_shares(validation: Validation, sample: Sample) -> str:
    found, clauses = sample.by_band(validation.prevalence), []
    for name, key, wrongly in (
        (RULE_OUT, "share_of_cases", "cases"),
        (RULE_IN, "share_of_controls", "controls"),
    ):
        if band := found.get(name):
            share, wrong = band.measures["share"], band.measures[key]
            whom = "no one" if share.value == 0 else _share_of(share, "patients", band)
            if share.value:
                whom += f", {'missing' if name == RULE_OUT else 'including'} {_share_of(wrong, wrongly, band)}"
            clauses.append(f"{name.replace('rule_', 'rules ')} {whom}")
    return ", and ".join(clauses)


def _share_of(share: Estimate, who: str, band: Band) -> str:
    """A share that may not be shown has a reason such as "under 5 patients"."""
    return str(share.reason) if share.value is None else f"{'about ' * (band.rows is None)}{_share(share)} of {who}"


def _missed_aims(validation: Validation, bands: Bands, sample: Sample, is_few: bool) -> Iterator[str]:
    """Among many sites, one falls short by chance, so they need 99% confidence."""
    found = sample.by_band(validation.prevalence)
    for name, key, kind, aim in (
        (RULE_OUT, "share_of_cases", "sensitivity", bands.sensitivity),
        (RULE_IN, "share_of_controls", "specificity", bands.specificity),
    ):
        if aim and (wrong := found[name].measures[key]) and (wrong if is_few else wrong.stricter()).above(1 - aim):
            yield f"{threshold_text(aim)} {kind}"


def _against_baselines(results: Results) -> Answer:
    validation, question = results.validation, "Does it beat simpler tools?"
    named = {each.name for each in results.beside_baselines}
    compared = sorted(validation.main.against_baselines.items(), key=lambda item: item[0] not in named)
    if not (leads := {_spoken(name): lead for name, (_, lead) in compared if lead.value is not None}):
        return Answer(question, "Unknown: no baseline could be measured.", [], True)
    beaten = [name for name, lead in leads.items() if lead.above(0)]
    better = [name for name, lead in leads.items() if lead.below(0)]
    level = [name for name in leads if name not in beaten + better]
    where = " in the development data" if validation.held_out and validation.external else ""
    sites = validation.samples[1:]
    is_few = len(sites) <= _MOST_SITES_DRAWN  # among many sites, some baseline is ahead somewhere by chance
    lost = _behind(sites, lambda lead: (lead if is_few else lead.stricter()).below(0))
    trails = _behind(sites, lambda lead: is_few and (lead.value or 0) < -_WIDE_GAP)
    if better:
        short = f"No: it does worse than {listed(better, 3)}."
    elif lost:
        short = f"Not everywhere: it does worse than {listed(lost, 2)}."
    elif trails:
        short = f"Perhaps not everywhere: it trails {listed(trails, 2)}, though that could be chance."
    elif not level:
        short = f"Yes: it clearly beats every baseline{where}."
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
    caution = _rests_on_testing(validation.main)
    return Answer(question, short, caution + details, bool(better or lost or trails or caution) or not beaten)


def _beside_scores(results: Results) -> Iterator[str]:
    for each in (each for each in results.beside_baselines if each.sample is results.validation.main):
        if "added_auc" in each.aucs:
            aucs = each.sample.against_baselines[each.name][0], each.aucs["model_auc"], each.aucs["with_model_auc"]
            own, model, both = (number(estimate.value or 0) for estimate in aucs)
            where = "Where it is known, the" if each.is_partial else "The"
            text = f"{where} AUC of {each.name} is {own}, against {model} for the model and {both} for both together."
            if (found := each.at_cutoff) and found["model_specificity"].value is not None:
                text += (
                    f" At its cut-off it finds {_share(found['sensitivity'])} of cases and clears "
                    f"{_share(found['specificity'])} of controls; finding as many, the model clears "
                    f"{_share(found['model_specificity'])}."
                )
            yield text


def _rests_on_testing(main: Sample) -> list[str]:
    own, lead = main.against_baselines.get(TESTS_DONE, (None, None))
    if not (own and lead and own.above(0.5)) or lead.above(0):
        return []
    return [
        f"Knowing only which tests were done gives an AUC of {number(own.value or 0)}, so the model may rest on who "
        "was tested and not on the results."
    ]


def _behind(sites: list[Sample], counts: Callable[[Estimate], bool]) -> dict[str, str]:
    """Each baseline and site where the model's lead counts as a loss, with a sentence that gives the figures."""
    return {
        f"{_spoken(name)} at {site.name}": (
            f"At {site.name} its AUC is {number(site.measures['auc'].value or 0)}, "
            f"against {number(own.value or 0)} for {_spoken(name)}."
        )
        for site in sites
        for name, (own, lead) in site.against_baselines.items()
        if counts(lead)
    }


def _weaknesses(results: Results) -> list[str]:
    main = results.validation.main
    no_skill = f"It shows no clear skill {'even where it was developed' if results.search else 'here'}."
    return [no_skill] * (main.has_curves and not main.measures["auc"].above(0.5)) + weak_spots(results)


def _where_it_fails(results: Results) -> Answer:
    validation = results.validation
    question = "Where does it fail?"
    found = _weaknesses(results)
    if len(found) > _MOST_WEAKNESSES:
        found = [*found[:_MOST_WEAKNESSES], f"See Weak spots for {len(found) - _MOST_WEAKNESSES} more."]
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


def _share(estimate: Estimate) -> str:
    return percent(estimate.value or 0)


def _spoken(baseline: str) -> str:
    return f"knowing {baseline}" if baseline == TESTS_DONE else baseline.replace("best single", "the best single")
