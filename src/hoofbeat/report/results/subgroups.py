"""The model's performance within subgroups, and against each comparator condition."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hoofbeat.cohort import SMALLEST_COUNT
from hoofbeat.privacy.disclosure import bands, rounded_count
from hoofbeat.report.analysis import Analysis
from hoofbeat.report.setting import Setting
from hoofbeat.validation.estimates import Estimate, undefined
from hoofbeat.validation.measures.calibration import observed_over_expected
from hoofbeat.validation.measures.classification import sensitivity, specificity
from hoofbeat.validation.measures.discrimination import auc
from hoofbeat.validation.scored import Scored

_ALWAYS = re.compile(r"sex|gender|age([\W_]+(in[\W_])?(y|yrs?|years?)\W?)?", re.IGNORECASE)
_BANDS = 3
ALL_EXTERNAL = "External sites"
_TOO_FEW = undefined(f"under {SMALLEST_COUNT} cases or controls")


@dataclass(frozen=True)
class Subgroup:
    setting: str
    variable: str
    level: str
    cases: int | None
    controls: int | None
    """Rows, rounded, so that they cannot be taken from exact totals. None if either count is small."""
    auc: Estimate = _TOO_FEW
    sensitivity: Estimate = _TOO_FEW
    specificity: Estimate = _TOO_FEW
    observed_over_expected: Estimate = _TOO_FEW


def find_subgroups(analysis: Analysis) -> list[Subgroup]:
    """Sex, age and the study's own `subgroups`, in the held-out rows and then in all external sites together."""
    cohort, found = analysis.cohort, []
    known = [*cohort.extras.columns, *cohort.features.names]
    usual = [name for name in known if _ALWAYS.fullmatch(name)]
    shown = np.flatnonzero(cohort.rows["role"].isin(["development", "external"]))
    for name in dict.fromkeys([*usual, *analysis.study.subgroups]):
        values = _values(analysis, name)
        if values is None:
            continue
        levels = bands(values.iloc[shown], analysis.patients[shown], _BANDS)
        codes = np.full(len(cohort), -1)
        codes[shown] = levels.codes
        for sample in analysis.once(samples):
            label, rows, scored = sample.name, sample.rows, sample.on_sample_scale
            for code, level in enumerate(levels.categories):
                within = codes[rows] == code
                if analysis.count_patients(rows[within]) >= SMALLEST_COUNT:
                    found.append(_subgroup(analysis, (label, name, level), rows[within], scored.take(within)))
    return sorted(found, key=lambda group: group.setting != analysis.internal.name)


def find_comparators(analysis: Analysis) -> list[Subgroup]:
    """Each condition's rows take the controls' place. One model always scores both sides of a comparison."""
    cohort, rows = analysis.cohort, analysis.cohort.positions("comparator")
    at_external_site = cohort.rows["site"].iloc[rows].isin(analysis.study.external).to_numpy()
    found = []
    for sample in analysis.once(samples):
        label, positions, scored = sample.name, sample.rows, sample.scored
        internal = label == analysis.internal.name
        own = rows[at_external_site != internal]
        cases = scored.outcome & (scored.repeat == 0)
        for condition, members in pd.Series(own).groupby(cohort.rows["condition"].to_numpy()[own]):
            if analysis.count_patients(others := members.to_numpy()) >= SMALLEST_COUNT:
                both, joined = _against(analysis, positions[cases], scored.take(cases), others, internal)
                found.append(_subgroup(analysis, (label, "comparator", str(condition)), both, joined))
    return found


def _values(analysis: Analysis, name: str) -> pd.Series | None:
    cohort = analysis.cohort
    if name in cohort.features.names:
        return cohort.features.to_frame([name])[name]
    return cohort.extras.get(name, cohort.rows["site"] if name == "site" else None)


def samples(analysis: Analysis) -> list[Setting]:
    """The held-out rows, with folds pooled since a small subgroup leaves some without a case, and all external rows."""
    found = [replace(analysis.internal, scored=analysis.internal.scored.pooled())]
    if sites := analysis.external:
        rows = np.concatenate([site.rows for site in sites])
        risk = np.concatenate([site.scored.risk for site in sites])
        outcome, clusters = analysis.cohort.outcome[rows], analysis.clusters[rows]
        scored = Scored.of(outcome, risk, threshold=analysis.threshold, cluster=clusters)
        name = sites[0].name if len(sites) == 1 else ALL_EXTERNAL
        found.append(Setting(name, rows, scored, {}, analysis.assumed_share, corrected=sites[0].corrected))
    return found


def _against(
    analysis: Analysis, case_rows: np.ndarray, cases: Scored, others: np.ndarray, internal: bool
) -> tuple[np.ndarray, Scored]:
    """The cases beside the other rows, which each fold's model scores again."""
    features = analysis.cohort.features.take(others)
    if internal:
        models = [result.model for result in analysis.held_out.first_repeat]
        risks, thresholds = [model.risk(features) for model in models], [model.threshold for model in models]
        folds = analysis.held_out.split_of_row[
            analysis.internal.scored.outcome & (analysis.internal.scored.repeat == 0)
        ]
    else:
        risks, thresholds, folds = [analysis.risk_of(features)], [analysis.threshold], cases.fold
    rows = np.r_[case_rows, np.tile(others, len(risks))]
    fold = np.r_[folds, np.repeat(range(len(risks)), len(others))]
    is_case = np.arange(len(rows)) < len(case_rows)
    risk = np.concatenate([cases.risk, *risks])
    scored = Scored.of(is_case, risk, threshold=np.array(thresholds)[fold], cluster=analysis.clusters[rows], fold=fold)
    return rows, replace(scored, inflation=cases.inflation)


def _subgroup(analysis: Analysis, names: tuple[str, str, str], rows: np.ndarray, scored: Scored) -> Subgroup:
    if min(analysis.count_patients(rows[side]) for side in (scored.outcome, ~scored.outcome)) < SMALLEST_COUNT:
        return Subgroup(*names, None, None)
    counts = (rounded_count(len(np.unique(rows[side]))) for side in (scored.outcome, ~scored.outcome))
    measures = (auc(scored), sensitivity(scored), specificity(scored), observed_over_expected(scored))
    # More digits would give the exact counts away, and with them those of a hidden subgroup.
    rounded = (estimate.mapped(lambda value: round(value, 2)) for estimate in measures)
    return Subgroup(*names, next(counts), next(counts), *rounded)
