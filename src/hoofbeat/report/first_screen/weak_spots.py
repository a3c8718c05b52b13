"""Where the model does clearly worse than its headline figures, in sentences.

Many figures are searched, so one is named only if it is far off and clear at about 99% confidence.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import exp
from statistics import fmean

from hoofbeat.report.blocks import Section, Table, table_of
from hoofbeat.report.results import Results
from hoofbeat.report.wording import listed, number, percent
from hoofbeat.validation.analysis import ALL_EXTERNAL, Validation
from hoofbeat.validation.estimates import Estimate
from hoofbeat.validation.samples import Sample
from hoofbeat.validation.subgroups import Subgroup

_AUC_DROP, _SHARE_DROP, _LEVEL_OFF, _SLOPES = 0.05, 0.1, 0.2, (0.8, 1.25)
_SITES_FIRST = 3
MOST_ON_FIRST_SCREEN = 5


def weak_spots(results: Results) -> list[str]:
    """The gravest first. A variable's subgroups share a sentence, so that no one kind crowds out the others."""
    validation, sites = results.validation, _sites(results.validation)
    by_variable = [list(levels) for _, levels in groupby(results.subgroups, lambda g: (g.sample.name, g.variable))]
    no_skill = f"It shows no clear skill {'even where it was developed' if results.search else 'here'}."
    spots = [
        no_skill * (validation.main.has_curves and not validation.main.measures["auc"].above(0.5)),
        *sites[:_SITES_FIRST],
        *_comparators(results),
        *(_miscalibrated_levels(validation, levels) for levels in by_variable),
        *sites[_SITES_FIRST:],
        *(_weak_levels(validation, levels) for levels in by_variable),
        *_other_shares(validation),
    ]
    return [spot for spot in spots if spot]


def all_weak_spots(results: Results) -> Section | None:
    """Only if the first screen has no room for them all."""
    if len(found := weak_spots(results)) <= MOST_ON_FIRST_SCREEN:
        return None
    caption = "Each is both large and clear at about 99% confidence. The figures are in the sections below."
    table = Table("weak_spots", caption, table_of([{"Weak spot": spot} for spot in found]))
    return Section("weak-spots", "Weak spots", [table])


def miscalibrated_sites(validation: Validation) -> list[str]:
    """The external sites whose calibration is a weak spot."""
    return [site.name for site in validation.shown_sites if any(_miscalibration(site)) or _level_if_typical(site)]


def _sites(validation: Validation) -> list[str]:
    """Those where the AUC falls come first, then external ones. Sites with the very same faults share a sentence."""
    kinds = [
        ("Here" if [site.name for site in validation.external] == ["all"] else "At {}", validation.external),
        ("In the development data", [validation.main] * bool(validation.held_out)),
        ("At {}, when left out of training", validation.left_out),
    ]
    found = defaultdict(list)
    for kind, (place, samples) in enumerate(kinds):
        for sample in samples:
            if faults := _faults(sample, validation.main):
                *first, last = faults.values()
                found[
                    (0 not in faults, kind, min(faults)), place, ", ".join([*first, "and " * bool(first) + last])
                ].append(sample.name)
    gravest_first = sorted(found.items(), key=lambda spot: spot[0][0])
    return [f"{place.format(listed(sites, 3))}, {faults}." for (_, place, faults), sites in gravest_first]


def _faults(sample: Sample, main: Sample) -> dict[int, str]:
    """By their rank in gravity. Missed cases matter more than a level of risk, which a site can recalibrate."""
    own, expected = sample.measures, main.measures
    drops = [
        ("auc", _AUC_DROP, f"the AUC falls to {number(own['auc'])}"),
        ("sensitivity", _SHARE_DROP, f"it finds only {percent(own['sensitivity'])} of cases"),
        ("specificity", _SHARE_DROP, f"it clears only {percent(own['specificity'])} of controls"),
    ]
    faults = {rank: text for rank, (key, drop, text) in enumerate(drops) if own[key].clearly_lower(expected[key], drop)}
    off = listed(_miscalibration(sample))
    return faults | ({len(drops): f"risks are {off}"} if off else {})


def _miscalibration(sample: Sample) -> Iterator[str]:
    slope = sample.measures["calibration_slope"].stricter()
    if (level := _level(sample.intercept_on_sample_scale)) and (
        sample.is_case_control or level == _level_if_typical(sample)
    ):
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


def _level_if_typical(sample: Sample) -> str | None:
    """The verdict if the sample's share of cases is its population's, which a case-control sample's is not."""
    return None if sample.is_case_control else _level(sample.measures["calibration_intercept"])


def _other_shares(validation: Validation) -> Iterator[str]:
    """Only the authors know whether a site sampled its cases, or really has that many."""
    for site in validation.external:
        level = _level_if_typical(site)
        if level and level != _level(site.intercept_on_sample_scale):
            shares = f"{percent(site.case_share)} are cases, not {percent(site.assumed_share)}"
            yield f"At {site.name}, {shares}: unless they were sampled so, risks there are {level}."


def _comparators(results: Results) -> Iterator[str]:
    for group in results.comparators:
        if group.auc.clearly_lower(results.validation.main.measures["auc"], _AUC_DROP):
            where = _at(results.validation, group.sample)
            yield f"Against {group.level}{where} the AUC is only {number(group.auc)}."


def _miscalibrated_levels(validation: Validation, levels: Sequence[Subgroup]) -> str:
    """A level must also differ from its own sample, or a weak site would be named again for each of its subgroups."""
    overall = levels[0].sample.observed_over_expected_on_sample_scale.value or 1
    lowest, highest = sorted((overall, 1))
    found = defaultdict(list)
    for group in levels:
        ratio = group.observed_over_expected.stricter()
        value = ratio.value or 0
        if ratio.above(highest) and value > highest * exp(_LEVEL_OFF):
            found["too low"].append(f"{group.level} ({number(value)})")
        elif ratio.below(lowest) and value < lowest * exp(-_LEVEL_OFF):
            found["too high"].append(f"{group.level} ({number(value)})")
    subjects = (levels[0].variable, "it")
    clauses = [
        f"{off} where {subject} is {listed(names, 3, 'or')}"
        for (off, names), subject in zip(found.items(), subjects, strict=False)
    ]
    where = _at(validation, levels[0].sample)
    return f"Risks{where} are {', and '.join(clauses)}, by observed ÷ expected cases." * bool(clauses)


def _weak_levels(validation: Validation, levels: Sequence[Subgroup]) -> str:
    """The AUC is lower within any band of a strong predictor, so a weak one must be below the other bands' too."""
    expected, clauses = levels[0].sample.measures, list[str]()
    for group in levels:
        others = [other.auc.value for other in levels if other is not group and other.auc.value is not None]
        usual = Estimate(min(expected["auc"].value or 0, fmean(others or [1])))
        where = f"{'; where it' if clauses else f'Where {group.variable}'} is {group.level}"
        where += _at(validation, group.sample) * (not clauses)
        if group.auc.clearly_lower(usual, _AUC_DROP):
            clauses.append(f"{where}, the AUC is only {number(group.auc)}")
        elif group.sensitivity.clearly_lower(expected["sensitivity"], _SHARE_DROP):
            clauses.append(f"{where}, it finds only {percent(group.sensitivity)} of cases")
    return "".join(clauses) + "." * bool(clauses)


def _at(validation: Validation, sample: Sample) -> str:
    if sample.name == validation.main.name:
        return ""
    return " at the external sites" if sample.name == ALL_EXTERNAL else f" at {sample.name}"
