"""Finds columns that give the outcome away: by their values, by being missing, or as a sorted file's row number.

Only development rows are looked at, pooled and site by site.
"""

from collections.abc import Iterator
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Note
from hoofbeat.intake.assembling import Part
from hoofbeat.intake.drafting import Draft
from hoofbeat.intake.problems import Problem, ignore_line, keep_line, listed
from hoofbeat.study.schema import Study

# The AUC at which a column stops the run, and at which it is reported. Real markers reach 0.98, and a test that
# doctors order on suspicion can be missing with an AUC of 0.75.
VALUES = (0.99, 0.95)
MISSINGNESS = (0.85, 0.65)
ROW_NUMBER = 0.8
_MOST_A_CLASS = 4000  # an AUC from this many cases and controls is within 0.01
_MOST_SITES = 20
_BY_CHANCE = 0.005  # the share of sound studies that may be stopped, however many columns and sites they have


def check(study: Study, draft: Draft, parts: list[Part], cohort: Cohort) -> Iterator[Problem | Note]:
    samples = _samples(cohort)
    columns = dict(cohort.features.dense.items())
    surety = -NormalDist().inv_cdf(_BY_CHANCE / (4 * len(samples) * len(columns)))
    for name, column in columns.items():
        is_kept = name in study.variables and study.variables[name].keep
        values = column.array if isinstance(column.dtype, pd.CategoricalDtype) else column.to_numpy()
        signs = [_sign(name, site, values[rows], cohort.outcome[rows], surety, is_kept) for site, rows in samples]
        problems = [sign for sign in signs if isinstance(sign, Problem)]
        yield from problems[:1] or filter(None, signs[:1])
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


def _sign(
    name: str, site: str, values: Any, outcome: np.ndarray, surety: float, is_kept: bool
) -> Problem | Note | None:
    missing = np.asarray(pd.isna(values))
    by_gaps = separation(missing, outcome, surety) if missing.any() else 0.5
    by_values = _by_values(values[~missing], outcome[~missing], surety)
    ways = ((by_values, VALUES, "its values alone tell"), (by_gaps, MISSINGNESS, "whether it is missing tells"))
    for auc, (stop, _), how in ways:
        if auc >= stop and not is_kept:
            fix = f"If it is known only after the diagnosis, add {ignore_line(name)}. If not, add {keep_line(name)}."
            return Problem(f"{how} cases from controls (AUC {auc:.2f}).", fix, site, name, can_ignore=True)
    for auc, (_, report), how in ways:
        if auc >= report:
            text = f"{how.capitalize()} much about the outcome (AUC {auc:.2f}). Is it known before the diagnosis?"
            return Note(text, "warning", variable=name)
    return None


def _by_values(values: Any, outcome: np.ndarray, surety: float) -> float:
    if isinstance(values, pd.Categorical):
        codes, is_ordered = values.codes.astype(int), len(np.unique(values.codes)) == 2
    else:
        codes, is_ordered = np.unique(values, return_inverse=True)[1], True
    auc = _auc(codes, outcome, surety) if is_ordered else 0.5
    if not is_ordered or 2 <= codes.max(initial=0) < 30:  # a few numbers may be codes, which leak in any order
        return max(auc, separation(_case_shares(codes, outcome), outcome, surety))
    return auc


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
    return _auc(np.unique(values, return_inverse=True)[1], outcome, surety)


def _auc(ranks: np.ndarray, outcome: np.ndarray, surety: float) -> float:
    rows, cases = np.bincount(ranks).astype(float), np.bincount(ranks, outcome)
    controls, total = rows - cases, len(ranks)
    if not (pairs := cases.sum() * controls.sum()):
        return 0.5
    auc = cases @ (np.cumsum(controls) - controls / 2) / pairs
    variance = (total + 1 - (rows**3 - rows).sum() / (total * (total - 1))) / (12 * pairs)  # Mann-Whitney, with ties
    return float(max(auc, 1 - auc)) if abs(auc - 0.5) > surety * np.sqrt(max(variance, 0)) else 0.5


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
