"""Where the model does clearly worse than its headline figures, in sentences.

Many figures are searched, so one is named only if it is far off and clear at about 99% confidence.
"""

from collections.abc import Iterator

from hoofbeat.report.analysis import Analysis
from hoofbeat.report.results.subgroups import ALL_EXTERNAL, find_comparators, find_subgroups, samples
from hoofbeat.report.setting import Setting
from hoofbeat.report.wording import listed, number, percent
from hoofbeat.validation.estimates import Estimate

_AUC_DROP, _SHARE_DROP, _LEVEL_OFF, _SLOPES = 0.05, 0.1, 0.2, (0.8, 1.25)


def weak_spots(analysis: Analysis) -> list[str]:
    """The gravest first."""
    return [*_settings(analysis), *_comparators(analysis), *_subgroups(analysis), *_other_shares(analysis)]


def _settings(analysis: Analysis) -> list[str]:
    places = [
        *((f"At {site.name}", site) for site in analysis.external),
        ("In the development data", analysis.internal),
        *((f"At {site.name}, when left out of training", site) for site in analysis.left_out),
    ]
    expected, found = analysis.internal.measures, []
    for place, setting in places:
        auc = setting.measures["auc"]
        falls = _clearly_lower(auc, expected["auc"], _AUC_DROP)
        faults = [f"the AUC falls to {number(auc.value or 0)}"] * falls
        if off := listed(_miscalibration(setting)):
            faults.append(f"risks are {off}")
        for key, words in (("sensitivity", "finds only {} of cases"), ("specificity", "clears only {} of controls")):
            if not faults and _clearly_lower(setting.measures[key], expected[key], _SHARE_DROP):
                faults.append("it " + words.format(percent(setting.measures[key].value or 0)))
        if faults:
            found.append((not falls, f"{place}, {', and '.join(faults)}."))
    return [sentence for _, sentence in sorted(found, key=lambda spot: spot[0])]


def _miscalibration(setting: Setting) -> Iterator[str]:
    slope = setting.measures["calibration_slope"].stricter()
    level = _level(setting.measures["calibration_intercept"])
    if level and level == _level(setting.intercept_on_sample_scale):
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


def _other_shares(analysis: Analysis) -> Iterator[str]:
    """Only the authors know whether a site sampled its cases, or really has that many."""
    for site in analysis.external:
        level = _level(site.measures["calibration_intercept"])
        if level and level != _level(site.intercept_on_sample_scale):
            shares = f"{percent(site.case_share)} are cases, not {percent(site.assumed_share)}"
            yield f"At {site.name}, {shares}: unless they were sampled so, risks there are {level}."


def _comparators(analysis: Analysis) -> Iterator[str]:
    for group in analysis.once(find_comparators):
        if _clearly_lower(group.auc, analysis.internal.measures["auc"], _AUC_DROP):
            yield f"Against {group.level}{_at(analysis, group.setting)} the AUC is only {number(group.auc.value or 0)}."


def _subgroups(analysis: Analysis) -> Iterator[str]:
    """Each is held against its own sample, or a weak site would be named again for each of its subgroups."""
    overall = {sample.name: sample.measures for sample in analysis.once(samples)}
    for group in analysis.once(find_subgroups):
        where, expected = (
            f"Where {group.variable} is {group.level}{_at(analysis, group.setting)}",
            overall[group.setting],
        )
        if _clearly_lower(group.auc, expected["auc"], _AUC_DROP):
            yield f"{where}, the AUC is only {number(group.auc.value or 0)}."
        elif _clearly_lower(group.sensitivity, expected["sensitivity"], _SHARE_DROP):
            yield f"{where}, it finds only {percent(group.sensitivity.value or 0)} of cases."


def _at(analysis: Analysis, setting: str) -> str:
    if setting == analysis.internal.name:
        return ""
    return " at the external sites" if setting == ALL_EXTERNAL else f" at {setting}"


def _clearly_lower(estimate: Estimate, expected: Estimate, drop: float) -> bool:
    bound = expected.value or 0
    return estimate.stricter().below(bound) and (estimate.value or 0) < bound - drop
