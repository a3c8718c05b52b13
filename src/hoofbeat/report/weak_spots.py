"""Where the model does clearly worse than its headline figures, in sentences.

Many figures are searched, so one is named only if it is far off and clear at about 99% confidence.
"""

from collections.abc import Iterator

from hoofbeat.report.results import Results
from hoofbeat.report.wording import listed, number, percent
from hoofbeat.validation.analysis import ALL_EXTERNAL, Validation
from hoofbeat.validation.estimates import Estimate
from hoofbeat.validation.samples import Sample

_AUC_DROP, _SHARE_DROP, _LEVEL_OFF, _SLOPES = 0.05, 0.1, 0.2, (0.8, 1.25)


def weak_spots(results: Results) -> list[str]:
    """The gravest first."""
    return [
        *_sites(results.validation),
        *_comparators(results),
        *_subgroups(results),
        *_other_shares(results.validation),
    ]


def _sites(validation: Validation) -> list[str]:
    places = [
        *((f"At {site.name}", site) for site in validation.external),
        *[("In the development data", validation.main)] * bool(validation.held_out),
        *((f"At {site.name}, when left out of training", site) for site in validation.left_out),
    ]
    expected, found = validation.main.measures, []
    for place, sample in places:
        auc = sample.measures["auc"]
        falls = auc.clearly_lower(expected["auc"], _AUC_DROP)
        faults = [f"the AUC falls to {number(auc.value or 0)}"] * falls
        if off := listed(_miscalibration(sample)):
            faults.append(f"risks are {off}")
        for key, words in (("sensitivity", "finds only {} of cases"), ("specificity", "clears only {} of controls")):
            if not faults and sample.measures[key].clearly_lower(expected[key], _SHARE_DROP):
                faults.append("it " + words.format(percent(sample.measures[key].value or 0)))
        if faults:
            found.append((not falls, f"{place}, {', and '.join(faults)}."))
    return [sentence for _, sentence in sorted(found, key=lambda spot: spot[0])]


def _miscalibration(sample: Sample) -> Iterator[str]:
    slope = sample.measures["calibration_slope"].stricter()
    level = _level(sample.measures["calibration_intercept"])
    if level and level == _level(sample.intercept_on_sample_scale):
        yield level
    if slope.below(1) and (slope.value or 0) < _SLOPES[0]:
        yield "too extreme"
    if slope.above(1) and (slope.value or 0) > _SLOPES[1]:
        yield "too close to the average"


def _level(intercept: Estimate) -> str | None:
    strict = intercept.stricter()
    if (strict.above(0) or strict.below(0)) and abs(intercept.value or 0) > _LEVEL_OFF:
        return "too low" if strict.above(0) else "too high"
    return None


def _other_shares(validation: Validation) -> Iterator[str]:
    """Only the authors know whether a site sampled its cases, or really has that many."""
    for site in validation.external:
        level = _level(site.measures["calibration_intercept"])
        if level and level != _level(site.intercept_on_sample_scale):
            shares = f"{percent(site.case_share)} are cases, not {percent(site.assumed_share)}"
            yield f"At {site.name}, {shares}: unless they were sampled so, risks there are {level}."


def _comparators(results: Results) -> Iterator[str]:
    for group in results.comparators:
        if group.auc.clearly_lower(results.validation.main.measures["auc"], _AUC_DROP):
            where = _at(results.validation, group.sample)
            yield f"Against {group.level}{where} the AUC is only {number(group.auc.value or 0)}."


def _subgroups(results: Results) -> Iterator[str]:
    """Each is held against its own sample, or a weak site would be named again for each of its subgroups."""
    for group in results.subgroups:
        where = f"Where {group.variable} is {group.level}{_at(results.validation, group.sample)}"
        expected = group.sample.measures
        if group.auc.clearly_lower(expected["auc"], _AUC_DROP):
            yield f"{where}, the AUC is only {number(group.auc.value or 0)}."
        elif group.sensitivity.clearly_lower(expected["sensitivity"], _SHARE_DROP):
            yield f"{where}, it finds only {percent(group.sensitivity.value or 0)} of cases."


def _at(validation: Validation, sample: Sample) -> str:
    if sample.name == validation.main.name:
        return ""
    return " at the external sites" if sample.name == ALL_EXTERNAL else f" at {sample.name}"
