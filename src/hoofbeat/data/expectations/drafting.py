"""Drafts a suite from the dictionary and the development rows. It holds no patient's value."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort
from hoofbeat.data.expectations.suite import BETWEEN, EXISTS, IN_SET, NOT_NULL, assumptions, checksum, new_suite
from hoofbeat.data.harmonising.rules import Rules, VariableRule
from hoofbeat.privacy.policy import DisclosurePolicy

_ABOUT = (
    "Drafted by Hoofbeat, and never overwritten. It applies to harmonised values. An expectation stops a run if it is "
    "critical, or if you added or edited it. To have yours only reported, delete its meta and set severity to warning."
)
_MORE_MISSING = 0.15
WIDE = 300
"""With more variables, only those with limits get more than a check that they exist: each costs about 20 ms a run."""


def draft_suite(cohort: Cohort, rules: Rules, name: str, policy: DisclosurePolicy) -> dict[str, Any]:
    development = cohort.positions("development")
    sites = pd.factorize(cohort.rows["site"].iloc[development])[0]
    patients = pd.factorize(cohort.rows["patient"].iloc[development])[0]
    entries = []
    for rule in (predictors := rules.predictors):
        expected: list[tuple[str, dict[str, Any], str, str]] = [(EXISTS, {}, "critical", "the study's structure")]
        if len(predictors) <= WIDE or rule.analyte or rule.limits != (None, None):
            expected += _expect(rule, cohort.features.dense[rule.name].iloc[development], sites, patients, policy)
        for kind, kwargs, severity, why in expected:
            kwargs = {"column": rule.name, **kwargs}
            meta: dict[str, Any] = {"why": why, "drafted": checksum(kind, kwargs)}
            meta |= {"assumes": assumptions(rule)} if kind in (BETWEEN, IN_SET) else {}
            meta |= {"derived": True} if rule.name in rules.derived else {}
            entries.append({"type": kind, "kwargs": kwargs, "severity": severity, "meta": meta})
    return new_suite(name, _ABOUT, entries)


def _expect(
    rule: VariableRule, column: pd.Series, sites: np.ndarray, patients: np.ndarray, policy: DisclosurePolicy
) -> Iterator[tuple[str, dict[str, Any], str, str]]:
    filled = column.notna().to_numpy()
    # A range check passes on a column with no values, so completeness is always checked beside it.
    shares = np.bincount(sites, filled) / np.bincount(sites)
    lowest = shares[shares > 0].min(initial=1.0) if filled.any() else 0.0
    mostly = max(math.floor((lowest - _MORE_MISSING) * 20) / 20, 0.01 if lowest >= 0.02 else 1e-6)
    yield NOT_NULL, {"mostly": mostly}, "warning", "how complete the development sites are"
    if rule.kind == "category":
        counts = pd.Series(patients).groupby(column.array, observed=True).nunique()
        common = sorted(counts.index[~policy.is_small(counts)])
        known = column.isin(common).sum() / max(filled.sum(), 1)
        slack = {} if known == 1 else {"mostly": max(math.floor((known - 0.05) * 20) / 20, 0)}
        if common:
            yield IN_SET, {"value_set": common, **slack}, "warning", "development's common categories"
        return
    lows, highs = zip(*(rule.bare_limits + ((rule.limits,) if rule.unit or not rule.bare_limits else ())), strict=True)
    limits = {"min_value": None if None in lows else min(lows), "max_value": None if None in highs else max(highs)}
    if limits := {key: limit for key, limit in limits.items() if limit is not None}:
        yield BETWEEN, limits, "critical", "what is physically possible"
    if filled.any():
        low, high = _rounded_range(column.to_numpy()[filled], patients[filled], policy)
        yield BETWEEN, {"min_value": low, "max_value": high}, "warning", "development's range, rounded outwards"


def _rounded_range(values: np.ndarray, patients: np.ndarray, policy: DisclosurePolicy) -> tuple[float, float]:
    """An extreme that few patients share is never one of the bounds."""
    low, high = values.min(), values.max()
    step = 10.0 ** math.floor(math.log10((high - low) / 2 or abs(high) or 1))
    bounds = []
    for extreme, way in ((low, -1), (high, 1)):
        bound = float(f"{way * math.ceil(way * extreme / step) * step:.12g}")
        is_shared = not policy.is_small(len(np.unique(patients[values == extreme][:1000])))
        if is_shared and extreme % 1 == 0 and high - low <= 10:
            bound = float(extreme)
        elif way * bound < way * extreme or (bound == extreme and not is_shared):
            bound = float(f"{bound + way * step:.12g}")
        bounds.append(bound + 0.0)
    return bounds[0], bounds[1]
