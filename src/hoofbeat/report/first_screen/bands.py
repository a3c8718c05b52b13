"""Can it rule out, or rule in?"""

from collections import defaultdict
from collections.abc import Iterator

from hoofbeat.report.blocks import Answer
from hoofbeat.report.first_screen.overview import FEW_SITES
from hoofbeat.report.results import Results
from hoofbeat.report.wording import listed, percent, stated, threshold_text
from hoofbeat.validation.analysis import Validation
from hoofbeat.validation.bands import RULE_IN, RULE_OUT, RiskBands
from hoofbeat.validation.disclosed_bands import Band
from hoofbeat.validation.estimates import Estimate
from hoofbeat.validation.measures.catalogue import Measures
from hoofbeat.validation.samples import Sample


def bands_answer(results: Results) -> list[Answer]:
    validation, bands = results.validation, results.validation.bands
    if not bands or validation.main.scored.lacking:
        return []
    found = {name: band.measures for name, band in validation.main.by_band(validation.prevalence).items()}
    ends = {RULE_OUT: ("out below a risk of {}", bands.rule_out), RULE_IN: ("in from a risk of {}", bands.rule_in)}
    rules = {name: rule.format(threshold_text(cut)) for name, (rule, cut) in ends.items() if cut is not None}
    details = [_band_meaning(name, found[name]) for name in rules if found[name]["share"].value != 0]
    if validation.prevalence:
        details.append(f"That is where {percent(validation.prevalence)} of patients are cases.")
    if results.search and (bands.sensitivity or bands.specificity):
        details.append("Those patients met thresholds that were chosen without them.")
    details += [f"The finished model rules {listed(rules.values())}."] * bool(rules)
    sites = [site for site in validation.samples[1:] if not site.hidden and not site.scored.lacking]
    is_few = len(sites) <= FEW_SITES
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


def _band_meaning(band: str, found: Measures) -> str:
    rule = band.removeprefix("rule_")
    if found["observed_risk"].value is None:
        return f"The risk of those ruled {rule} is not shown, since it would give a small count away."
    text, ratio = f"Of those ruled {rule}, {percent(found['observed_risk'])} are cases", found["likelihood_ratio"]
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
    return str(share.reason) if share.value is None else f"{'about ' * (band.rows is None)}{percent(share)} of {who}"


def _missed_aims(validation: Validation, bands: RiskBands, sample: Sample, is_few: bool) -> Iterator[str]:
    """Among many sites, one falls short by chance, so they need 99% confidence."""
    found = sample.by_band(validation.prevalence)
    for name, key, kind, aim in (
        (RULE_OUT, "share_of_cases", "sensitivity", bands.sensitivity),
        (RULE_IN, "share_of_controls", "specificity", bands.specificity),
    ):
        if aim and (wrong := found[name].measures[key]) and (wrong if is_few else wrong.stricter()).above(1 - aim):
            yield f"{threshold_text(aim)} {kind}"
