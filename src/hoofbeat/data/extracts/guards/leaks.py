"""Finds columns that give the outcome away: by their values, by being missing, or as a sorted file's row number.

Only development rows are looked at, pooled and site by site.
"""

from collections.abc import Iterator
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Note
from hoofbeat.data.extracts.assembling import Part
from hoofbeat.data.extracts.drafting.draft import Draft
from hoofbeat.data.problems import Problem, ignore_line, keep_line, listed
from hoofbeat.study.schema import ExtractsStudy

# The AUC at which a column stops the run, and at which it is reported. Real markers reach 0.98, and a test that
# doctors order on suspicion can be missing with an AUC of 0.75.
VALUES = (0.99, 0.95)
MISSINGNESS = (0.85, 0.65)
ROW_NUMBER = 0.8
_MISSINGNESS_AT_ONE_SITE = 0.95
_BY_VALUES, _BY_GAPS = "its values alone tell", "whether it is missing tells"
_MOST_A_CLASS = 4000  # an AUC from this many cases and controls is within 0.01
_MOST_SITES = 20
_BY_CHANCE = 0.005  # the share of sound studies that may be stopped, however many columns and sites they have


def check(study: ExtractsStudy, draft: Draft, parts: list[Part], cohort: Cohort) -> Iterator[Problem | Note]:
    samples = _samples(cohort)
    columns = dict(cohort.features.dense.items())
    surety = -NormalDist().inv_cdf(_BY_CHANCE / (4 * len(samples) * len(columns)))
    for name, column in columns.items():
        is_kept = name in study.data.variables and study.data.variables[name].keep
        values = column.array if isinstance(column.dtype, pd.CategoricalDtype) else column.to_numpy()
        aucs = [(site, *_aucs(values[rows], cohort.outcome[rows], surety)) for site, rows in samples]
        if sign := (not is_kept and _problem(name, aucs)) or _note(name, aucs):
            yield sign
    yield from _row_numbers(draft, parts)


def _samples(cohort: Cohort) -> list[tuple[str, np.ndarray]]:
    development = cohort.positions("development")
    sites = cohort.rows["site"].iloc[development]
    names = list(sites.value_counts(sort=False).index)
    groups = [(listed(names, 3), development)]
    if 1 < len(names) <= _MOST_SITES:
        groups += [(name, development[(sites == name).to_numpy()]) for name in names]
    return [(name, _thinned(rows, cohort.outcome[rows])) for name, rows in groups]


def _thinned(rows: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    classes = (rows[outcome == 0], rows[outcome == 1])
    return np.concatenate([members[:: len(members) // _MOST_A_CLASS + 1] for members in classes])


def _aucs(values: Any, outcome: np.ndarray, surety: float) -> tuple[float, float]:
    """Of the values, and of whether they are missing."""
    missing = np.asarray(pd.isna(values))
    by_gaps = separation(missing, outcome, surety) if missing.any() else 0.5
    return _by_values(values[~missing], outcome[~missing], surety), by_gaps


def _problem(name: str, aucs: list[tuple[str, float, float]]) -> Problem | None:
    """The first AUCs are of all sites. One site's few rows often flatter an honest column, so they need more."""
    is_strong_everywhere = aucs[0][1] >= VALUES[1]
    for place, (site, by_values, by_gaps) in enumerate(aucs):
        if by_values >= VALUES[0] and not (place and is_strong_everywhere):
            cause = f"{_BY_VALUES} cases from controls (AUC {by_values:.2f})."
        elif by_gaps >= (_MISSINGNESS_AT_ONE_SITE if place else MISSINGNESS[0]):
            cause = f"{_BY_GAPS} cases from controls (AUC {by_gaps:.2f})."
        else:
            continue
        fix = f"If it is known only after the diagnosis, add {ignore_line(name)}. If not, add {keep_line(name)}."
        return Problem(cause, fix, site, name, can_ignore=True)
    return None


def _note(name: str, aucs: list[tuple[str, float, float]]) -> Note | None:
    """One site is reported at what would stop the run for all."""
    for place, (site, by_values, by_gaps) in enumerate(aucs):
        for auc, (stop, report), how in ((by_values, VALUES, _BY_VALUES), (by_gaps, MISSINGNESS, _BY_GAPS)):
            if auc >= (stop if place else report):
                text = f"{how.capitalize()} much about the outcome (AUC {auc:.2f}). Is it known before the diagnosis?"
                return Note(text, "warning", site if place else None, name)
    return None


def _by_values(values: Any, outcome: np.ndarray, surety: float) -> float:
    if isinstance(values, pd.Categorical):
        codes, is_ordered = values.codes.astype(int), len(np.unique(values.codes)) == 2
    else:
        codes, is_ordered = _ranks(values), True
    auc = _auc(codes, outcome, surety) if is_ordered else 0.5
    auc = max(auc, 1 - auc)
    if not is_ordered or 2 <= codes.max(initial=0) < 30:  # a few numbers may be codes, which leak in any order
        # In one direction only: where controls are matched on a category, the halves' shares mirror each other.
        return max(auc, _auc(_ranks(_case_shares(codes, outcome)), outcome, surety))
    return auc


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _case_shares(codes: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """Each row's category's share of cases among the other half of the rows, or many small categories would leak."""
    shares = np.empty(len(codes))
    odd = np.arange(len(codes)) % 2 == 1
    size = int(codes.max(initial=0)) + 1
    for half in (odd, ~odd):
        cases, rows = (np.bincount(codes[~half], weights, size) for weights in (outcome[~half], None))
        shares[half] = ((cases + outcome.sum() / max(len(outcome), 1)) / (rows + 1))[codes[half]]
    return shares


def separation(values: np.ndarray, outcome: np.ndarray, surety: float) -> float:
    """The AUC in whichever direction exceeds 0.5, or 0.5 if it is within `surety` standard errors of chance.

    >>> separation(np.arange(40), np.repeat([1, 0], 20), 3), separation(np.arange(4), np.repeat([1, 0], 2), 3)
    (1.0, 0.5)
    """
    auc = _auc(_ranks(values), outcome, surety)
    return max(auc, 1 - auc)


def _auc(ranks: np.ndarray, outcome: np.ndarray, surety: float) -> float:
    rows, cases = np.bincount(ranks).astype(float), np.bincount(ranks, outcome)
    controls, total = rows - cases, len(ranks)
    if not (pairs := cases.sum() * controls.sum()):
        return 0.5
    auc = cases @ (np.cumsum(controls) - controls / 2) / pairs
    variance = (total + 1 - (rows**3 - rows).sum() / (total * (total - 1))) / (12 * pairs)  # Mann-Whitney, with ties
    return float(auc) if abs(auc - 0.5) > surety * np.sqrt(max(variance, 0)) else 0.5


def _row_numbers(draft: Draft, parts: list[Part]) -> Iterator[Problem | Note]:
    """Such a column is left out anyway, but a user who did not know that the file is sorted should hear of it."""
    part_of = {part.source: part for part in parts}
    for group in (group for group, kind in draft.unfit.items() if kind == "id"):
        for source, column in group.columns.items():
            part = part_of[source]
            assert part.table.outcome is not None
            values = pd.to_numeric(column.cells, errors="coerce").to_numpy(float, na_value=np.nan)
            rows = part.kept & source.shapes_rules & np.isfinite(values)
            if rows.sum() < (part.kept & source.shapes_rules).sum() / 2:
                continue
            if (auc := separation(values[rows], part.table.outcome.to_numpy()[rows], 3.0)) >= ROW_NUMBER:
                cause = f"it is a row number or an ID, in a file sorted by outcome (AUC {auc:.2f})."
                fix = f"Add {ignore_line(group.name)}. If it is a real measurement, add {keep_line(group.name)}."
                yield Problem(cause, fix, source.sites.texts[source.sites.codes[rows][0]], group.name, can_ignore=True)
                break
