"""Drafts a new model's contract from what the search found."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.problems import listed
from hoofbeat.data.records.rules import EventRules
from hoofbeat.data.source import OutcomeDefinition, source_of
from hoofbeat.methods.inner_range import draw_in_strays
from hoofbeat.methods.preparation.scaling import rounded_bounds
from hoofbeat.model.contract import Contract, at_prevalence
from hoofbeat.study.schema import Study
from hoofbeat.validation.drift.comparison import profile

if TYPE_CHECKING:
    from hoofbeat.search.results import SearchResult

_LARGEST_COUNT = 15


def draft_contract(study: Study, cohort: Cohort, rules: Rules | EventRules, search_result: "SearchResult") -> Contract:
    """Reads the development rows alone."""
    fitted, development = search_result.model, cohort.take(cohort.positions("development"))
    features, used = development.features, set(fitted.inputs)
    inputs = tuple(variable for variable in cohort.variables if variable.name in used)
    # Every plain variable is watched for drift, but of thousands of codes only those that the model uses.
    watched = [variable for variable in cohort.variables if variable.name in used or variable.name in features.dense]
    held_out, own, threshold = (
        at_prevalence(risk, fitted.case_share, study.prevalence)
        for risk in (search_result.development_risk, fitted.risk(features), fitted.threshold)
    )
    source, policy = source_of(study), study.policy
    numbers = features.dense[[name for name in features.dense if name in used]].select_dtypes("number")
    is_labelled = isinstance(rules, EventRules) and rules.cases.label
    contract = Contract(
        study=study.name,
        outcome=_named(source.outcome(), {} if is_labelled else cohort.code_labels),
        inputs=inputs,
        levels={name: tuple(levels) for name, levels in fitted.levels.items() if name in used},
        ranges=_ranges(numbers),
        flags=tuple(numbers.columns[(numbers.isin([0, 1]) | numbers.isna()).all()]),
        counts=tuple(numbers.columns[(numbers.fillna(0) % 1 == 0).all() & (numbers.abs().max() <= _LARGEST_COUNT)]),
        rules=source.finish_rules(rules, development, search_result.development_risk).restricted_to(used),
        case_share=fitted.case_share,
        patients=development.rows["patient"].nunique(),
        prevalence=study.prevalence,
        threshold=threshold,
        bands=fitted.bands and fitted.bands.moved(lambda cut: at_prevalence(cut, fitted.case_share, study.prevalence)),
        profile=profile(features, watched, held_out, development.clusters(), own, policy),
    )
    return contract.for_other_files()


def _named(outcome: OutcomeDefinition, code_labels: Mapping[str, str]) -> OutcomeDefinition:
    """With the disease's name, where the outcome is given by bare codes."""
    names = list(dict.fromkeys(code_labels.values()))
    return replace(outcome, text=f"{listed(names, 3)} ({outcome.text})") if names else outcome


def _ranges(numbers: pd.DataFrame) -> dict[str, tuple[float, float]]:
    x = numbers.to_numpy(float, copy=True)
    draw_in_strays(x)  # a range that one slip had stretched would let any value pass, also one in another unit
    smallest, largest = np.fmin.reduce(x), np.fmax.reduce(x)
    lows, highs = rounded_bounds(smallest, largest)
    # A skewed lab's range would start at 0, and so take in a value in a smaller unit. Keep its first digit.
    least = 0.99 * smallest
    step = 10 ** np.floor(np.log10(np.where(least > 0, least, 1)))
    lows = np.maximum(lows, np.floor(least / step) * step, where=least > 0, out=lows)
    # Twelve digits drop the noise that a step such as 0.1 leaves, which could put a bound inside the range.
    return {name: (float(f"{lo:.12g}"), float(f"{hi:.12g}")) for name, lo, hi in zip(numbers, lows, highs, strict=True)}
