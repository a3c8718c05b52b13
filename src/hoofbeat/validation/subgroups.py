"""The model's performance within subgroups, and against each comparator condition."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort
from hoofbeat.validation.analysis import Validation
from hoofbeat.validation.estimates import Estimate, undefined
from hoofbeat.validation.measures.calibration import calibration_slope, observed_over_expected
from hoofbeat.validation.measures.classification import sensitivity, specificity
from hoofbeat.validation.measures.discrimination import auc
from hoofbeat.validation.samples import GIVES_AWAY, Sample
from hoofbeat.validation.scored import Scored

_ALWAYS = re.compile(r"sex|gender|age([\W_]+(in[\W_])?(y|yrs?|years?)\W?)?", re.IGNORECASE)
_BANDS = 3
_MEASURES = (auc, sensitivity, specificity, observed_over_expected, calibration_slope)


@dataclass(frozen=True)
class Subgroup:
    sample: Sample
    """The rows that it is a part of."""
    variable: str
    level: str
    counts: tuple[int, int] | None
    """Cases and controls, rounded, so that they cannot be taken from exact totals. None if either is small."""
    auc: Estimate
    sensitivity: Estimate
    specificity: Estimate
    observed_over_expected: Estimate
    calibration_slope: Estimate


def find_subgroups(validation: Validation, listed: Sequence[str]) -> list[Subgroup]:
    """Sex, age and the `listed` variables, in the held-out rows and then in all external sites together."""
    cohort, shown, codes = validation.cohort, validation.shown_rows, {}
    usual = [name for name in [*cohort.extras.columns, *cohort.features.names] if _ALWAYS.fullmatch(name)]
    for name in dict.fromkeys([*usual, *listed]):
        if (values := _values(cohort, name)) is not None:
            levels = validation.policy.bands(values.iloc[shown], validation.patients[shown], _BANDS)
            codes[name] = pd.Series(levels, shown)
    return [
        group
        for sample in _samples(validation)
        for name, levels in codes.items()
        for group in _levels(validation, sample, name, levels[sample.rows])
    ]


def find_comparators(validation: Validation) -> list[Subgroup]:
    """Each condition's rows take the controls' place. One model always scores both sides of a comparison."""
    rows = validation.cohort.positions("comparator")
    rows = rows[~np.isin(validation.sites[rows], [site.name for site in validation.external if site.hidden])]
    at_external_site = np.isin(validation.sites[rows], list(validation.external_sites))
    found = []
    for sample in _samples(validation):
        is_held_out = bool(validation.held_out) and sample.name == validation.main.name
        own = rows[at_external_site != is_held_out] if validation.held_out else rows
        for condition, members in pd.Series(own).groupby(validation.cohort.rows["condition"].to_numpy()[own]):
            if not validation.policy.is_small(validation.count_patients(others := members.to_numpy())):
                both, joined = _against(validation, sample, others, is_held_out)
                level = str(condition)
                if joined.within_sites and joined.has_sites and validation.policy.is_small(min(joined.paired_counts)):
                    level, joined = f"{level} (seen at other sites than the cases)", joined.across_sites()
                found.append(_subgroup(validation, sample, "comparator", level, both, joined))
    return found


def _values(cohort: Cohort, name: str) -> pd.Series | None:
    if name in cohort.features.names:
        return cohort.features.to_frame([name])[name]
    return cohort.extras.get(name, cohort.rows["site"] if name == "site" else None)


def _samples(validation: Validation) -> list[Sample]:
    """Folds are pooled, since a small subgroup leaves some without a case."""
    main = replace(validation.main, scored=validation.main.scored.pooled())
    return [main, validation.all_external] if validation.held_out and validation.shown_sites else [main]


def _levels(validation: Validation, sample: Sample, name: str, levels: pd.Series) -> list[Subgroup]:
    groups, is_hidden = [], np.zeros(len(levels), dtype=bool)
    for level in levels.cat.categories:
        within = (levels == level).to_numpy()
        group = _subgroup(validation, sample, name, level, sample.rows[within], sample.on_sample_scale.take(within))
        is_hidden |= within & (group.counts is None)
        if not validation.policy.is_small(validation.count_patients(sample.rows[within])):
            groups.append(group)
    # A share gives away its denominator, and the total less those of the other levels is the hidden level's count.
    if sizes := {at: sum(group.counts) for at, group in enumerate(groups) if group.counts}:
        at = min(sizes, key=sizes.__getitem__)
        cases, controls = validation.count_by_outcome(sample.rows[is_hidden])
        if validation.policy.is_a_few(cases):
            groups[at] = replace(groups[at], sensitivity=GIVES_AWAY)
        if validation.policy.is_a_few(controls):
            groups[at] = replace(groups[at], specificity=GIVES_AWAY)
    return groups


def _against(
    validation: Validation, sample: Sample, others: np.ndarray, is_held_out: bool
) -> tuple[np.ndarray, Scored]:
    """The sample's cases beside the other rows, which each fold's model scores again."""
    features, cases = validation.cohort.features.take(others), sample.scored.outcome & (sample.scored.repeat == 0)
    if is_held_out and validation.held_out:
        models = [fold.model for fold in validation.held_out.first_repeat]
        risks, thresholds = [model.risk(features) for model in models], [model.threshold for model in models]
        folds = validation.held_out.split_of_row[cases]
    else:
        risks, thresholds, folds = [validation.risk_of(features)], [validation.threshold], sample.scored.fold[cases]
    rows = np.r_[sample.rows[cases], np.tile(others, len(risks))]
    fold = np.r_[folds, np.repeat(range(len(risks)), len(others))]
    risk = np.concatenate([sample.scored.risk[cases], *risks])
    scored = Scored.in_cohort(validation.cohort, rows, risk, threshold=np.array(thresholds)[fold], fold=fold)
    is_case = np.arange(len(rows)) < cases.sum()
    return rows, replace(
        scored, outcome=is_case, inflation=sample.scored.inflation, within_sites=validation.within_sites
    )


def _subgroup(
    validation: Validation, sample: Sample, variable: str, level: str, rows: np.ndarray, scored: Scored
) -> Subgroup:
    policy, cases, controls = validation.policy, rows[scored.outcome], rows[~scored.outcome]
    if policy.is_small(min(validation.count_patients(cases), validation.count_patients(controls))):
        too_few = undefined(f"under {policy.smallest_count} cases or controls")
        return Subgroup(sample, variable, level, None, *[too_few] * len(_MEASURES))
    counts = policy.rounded_count(len(np.unique(cases))), policy.rounded_count(len(np.unique(controls)))
    # More digits would give the exact counts away, and with them those of a hidden subgroup.
    measures = (measure(scored).rounded() for measure in _MEASURES)
    return Subgroup(sample, variable, level, counts, *measures)
