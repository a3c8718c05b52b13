"""Finds variables that give the outcome away, in extracts and dated records alike.

A variable may do so for all rows, by its values or by being missing, or for one large group of them.

Only development rows are looked at: those of all sites together, and then each site's.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Note
from hoofbeat.data.names import is_only_sex_or_age
from hoofbeat.data.problems import Problem, ignore_line, keep_line, listed
from hoofbeat.data.pure_groups import LEAST_SHARE, may_hold_pure_groups, pure_groups
from hoofbeat.methods.ragged import column_batches
from hoofbeat.study.variables import VariableEntry


class AucLimits(NamedTuple):
    """The AUCs from which a variable is reported, stops the run, and stops it though only one site shows that."""

    report: float
    stop: float
    stop_at_one_site: float


# Real markers reach an AUC of 0.98, and a test that doctors order on suspicion can be missing with one of 0.75.
VALUES = AucLimits(0.95, 0.99, 0.99)
MISSINGNESS = AucLimits(0.65, 0.85, 0.95)
_MOST_PER_CLASS = 4000  # an AUC from this many cases and controls is within 0.01
_MOST_SITES = 20
_SHARE_OF_REPEATS = 0.1  # with fewer, the first visits are much the same rows as the last
_LEAST_EFFECT = 0.25  # in standard deviations; the smallest pure group that counts moves the mean by more
_FEWEST_IN_A_GROUP = 25  # patients, and twice as many if only one site shows the group
_FALSE_ALARM_RATE = 0.005  # the share of sound studies that may be stopped, however many variables and sites they have


ValuesAt = Callable[[np.ndarray], Any]
"""Gives a variable's values in these rows."""


class Sample(NamedTuple):
    """One variable in the rows of one site, or of all sites."""

    site: str
    values: Any
    outcome: np.ndarray


class SiteRows(NamedTuple):
    site: str
    every: np.ndarray
    some: np.ndarray
    """One row for each patient, thinned evenly where they are many."""


class Sign(NamedTuple):
    """A sign that a variable leaks. Each has a `warning`, and one that stops the run has a `cause` too."""

    site: str
    is_pooled: bool
    warning: str
    cause: str


def find_leaks(cohort: Cohort, entries: Mapping[str, VariableEntry]) -> Iterator[Problem | Note]:
    """At most one finding for each variable. One with `keep` in its entry is only reported."""
    groups = _row_groups(cohort)
    tests = 4 * len(groups) * max(len(cohort.features.names), 1)  # values and gaps, each in both directions
    z = -NormalDist().inv_cdf(_FALSE_ALARM_RATE / tests)
    outcome, strata, mixed = cohort.outcome, _strata(cohort), _without_pure_groups(cohort, groups)
    for name, values_at in _variables(cohort, [group.some for group in groups]):
        signs = list(_signs([Sample(site, values_at(rows), outcome[rows]) for site, _, rows in groups], z))
        # A disease may well spare one sex, or children.
        if name not in mixed and not is_only_sex_or_age(name) and not any(sign.cause for sign in signs):
            signs = [*_pure_group_signs(cohort, values_at, name not in cohort.features.dense, groups, strata), *signs]
        is_kept = name in entries and entries[name].keep
        stop = next((sign for sign in signs if sign.cause), None)
        if stop and not is_kept:
            fix = f"If it is known only after the diagnosis, add {ignore_line(name)}. If not, add {keep_line(name)}."
            yield Problem(stop.cause, fix, stop.site, name, can_ignore=True)
        elif signs:
            text = f"{signs[0].warning} Is it known before the diagnosis?"
            yield Note(text, "warning", None if signs[0].is_pooled else signs[0].site, name)


def _row_groups(cohort: Cohort) -> list[SiteRows]:
    """The development rows of all sites, then those of each."""
    development, (sites, names) = cohort.positions("development").astype(np.int32), _site_numbers(cohort)
    present = pd.unique(sites := sites[development])
    groups = [(listed(list(names[present]), 3), development)]
    if 1 < len(present) <= _MOST_SITES:
        groups += [(names[site], development[sites == site]) for site in present]
    if (patients := cohort.patient_numbers()).max(initial=-1) + 1 == len(cohort):  # nobody has two rows
        return [SiteRows(site, rows, _thinned(rows, cohort.outcome[rows])) for site, rows in groups]
    # A patient's visits are not independent evidence, so each gives one: the last, and then the first.
    visits = pd.Series(2 * patients + cohort.outcome)
    earlier, later = (visits.duplicated(keep=end).to_numpy() for end in ("last", "first"))
    chosen = [rows[~earlier[rows]] for _, rows in groups]
    if later[development].mean() > _SHARE_OF_REPEATS:
        groups, chosen = [*groups, groups[0]], [*chosen, development[~later[development]]]
    return [SiteRows(*group, _thinned(rows, cohort.outcome[rows])) for group, rows in zip(groups, chosen, strict=True)]


def _site_numbers(cohort: Cohort) -> tuple[np.ndarray, pd.Index]:
    sites, names = pd.factorize(cohort.rows["site"])
    return sites.astype(np.int32), names


def _strata(cohort: Cohort) -> np.ndarray:
    """A number for each site. Where cases and controls mostly come from different sites, all count as one."""
    sites, rows = _site_numbers(cohort)[0], (cohort.rows["role"] == "development").to_numpy()
    size = sites.max(initial=0) + 1
    controls, cases = (np.bincount(sites[rows & (cohort.outcome == side)], minlength=size) for side in (0, 1))
    return sites * (np.minimum(cases, controls).sum() >= min(cases.sum(), controls.sum()) / 4)


def _without_pure_groups(cohort: Cohort, groups: Sequence[SiteRows]) -> set[str]:
    """The numbers that a quick look clears, which in a wide table are nearly all."""
    numbers, cleared = cohort.features.dense.select_dtypes(float), set[str]()
    for batch in column_batches(numbers.shape[1], len(groups[0].some)):
        part = numbers.iloc[:, batch]
        suspect = [may_hold_pure_groups(part.iloc[some].to_numpy(), cohort.outcome[some]) for *_, some in groups]
        cleared.update(part.columns[~np.any(suspect, axis=0)])
    return cleared


def _pure_group_signs(
    cohort: Cohort, values_at: ValuesAt, is_code: bool, groups: Sequence[SiteRows], strata: np.ndarray
) -> Iterator[Sign]:
    """A group that the thinned rows show is confirmed in all of them."""
    outcome = cohort.outcome
    for position, (site, rows, some) in enumerate(groups):
        if not any(pure_groups(values_at(some), outcome[some], strata[some])):
            continue
        values = values_at(rows)
        for group in pure_groups(values, outcome[rows], strata[rows]):
            if is_code and not values[group.rows].all():
                continue  # every case may have a code for good reason, such as the illness that a drug was given for
            if cohort.rows["patient"].iloc[rows[group.rows]].nunique() >= _FEWEST_IN_A_GROUP * (2 if position else 1):
                is_own, word = outcome[rows] == group.of_cases, "cases" if group.of_cases else "controls"
                purity, share = is_own[group.rows].mean(), group.rows[is_own].mean()
                amount = "all" if purity == 1 else f"{int(100 * purity)}%"
                cause = (
                    f"of the rows {group.kind}, {amount} are {word}, against {is_own.mean():.0%} overall. "
                    f"They hold {share:.0%} of the {word}."
                )
                warning = f"The rows {group.kind} are almost only {word}."  # it is shared, so it has no figure
                # A code is from before the index date. One that only controls have protects, or rules the disease out.
                yield Sign(site, not position, warning, "" if is_code and not group.of_cases else cause)


def _thinned(rows: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    classes = (rows[outcome == 0], rows[outcome == 1])
    return np.concatenate([members[:: len(members) // _MOST_PER_CLASS + 1] for members in classes])


def _variables(cohort: Cohort, groups: Sequence[np.ndarray]) -> Iterator[tuple[str, ValuesAt]]:
    """Every dense variable, and those of the sparse codes that are common enough, and differ enough, to show a sign."""
    features = cohort.features
    for name, column in features.dense.items():
        yield str(name), (column.array if isinstance(column.dtype, pd.CategoricalDtype) else column.to_numpy()).take
    if (codes := features.codes) is None:
        return
    is_suspect = np.zeros(codes.shape[1], dtype=bool)
    for rows in groups:
        classes = [rows[cohort.outcome[rows] == outcome] for outcome in (0, 1)]
        if all(map(len, classes)):
            logs = [abs(codes[members].astype(np.float32)).log1p() for members in classes]
            means, squares = ([part.mean(axis=0) for part in parts] for parts in (logs, [one.power(2) for one in logs]))
            spread = np.sqrt(np.maximum(np.mean(squares, axis=0) - np.mean(np.square(means), axis=0), 0))
            share = np.maximum(*(part.count_nonzero(axis=0) / part.shape[0] for part in logs))
            is_suspect |= (share >= LEAST_SHARE) & (np.abs(means[0] - means[1]) >= _LEAST_EFFECT * spread)
    suspects = codes[:, np.flatnonzero(is_suspect)].tocsc().astype(np.float32)
    for position, name in enumerate(np.array(features.code_names)[is_suspect].tolist()):
        column = suspects[:, [position]]
        yield name, partial(_or_zero, pd.Series(column.data, column.indices))


def _or_zero(entries: pd.Series, rows: np.ndarray) -> np.ndarray:
    return entries.reindex(rows, fill_value=0).to_numpy()


def _signs(samples: Sequence[Sample], z: float) -> Iterator[Sign]:
    """The first sample is of all sites. One site's few rows often flatter an honest variable, so they need more."""
    aucs = [_aucs(sample, z) for sample in samples]
    is_strong_everywhere = aucs[0][0] >= VALUES.report
    for position, (sample, (of_values, of_gaps)) in enumerate(zip(samples, aucs, strict=True)):
        is_pooled = position == 0
        for auc, limits, subject, may_stop in (
            (of_values, VALUES, "its values alone tell", is_pooled or not is_strong_everywhere),
            (of_gaps, MISSINGNESS, "whether it is missing tells", True),
        ):
            report, stop = (limits.report, limits.stop) if is_pooled else (limits.stop, limits.stop_at_one_site)
            if auc >= report:
                warning = f"{subject.capitalize()} much about the outcome (AUC {auc:.2f})."
                cause = f"{subject} cases from controls (AUC {auc:.2f})." if may_stop and auc >= stop else ""
                yield Sign(sample.site, is_pooled, warning, cause)


def _aucs(sample: Sample, z: float) -> tuple[float, float]:
    """The AUC of the values, and that of whether they are missing."""
    missing = np.asarray(pd.isna(sample.values))
    of_gaps = separation(missing, sample.outcome, z) if missing.any() else 0.5
    return _auc_of_values(sample.values[~missing], sample.outcome[~missing], z), of_gaps


def _auc_of_values(values: Any, outcome: np.ndarray, z: float) -> float:
    if isinstance(values, pd.Categorical):
        codes, is_ordered = values.codes.astype(int), len(np.unique(values.codes)) == 2
    else:
        codes, is_ordered = _ranks(values), True
    auc = _auc(codes, outcome, z) if is_ordered else 0.5
    auc = max(auc, 1 - auc)
    if not is_ordered or 2 <= codes.max(initial=0) < 30:  # a few numbers may be codes, which leak in any order
        # In one direction only: where controls are matched on a category, the halves' shares mirror each other.
        return max(auc, _auc(_ranks(_case_shares(codes, outcome)), outcome, z))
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


def separation(values: np.ndarray, outcome: np.ndarray, z: float) -> float:
    """The AUC in whichever direction exceeds 0.5, or 0.5 if it is within `z` standard errors of chance.

    >>> separation(np.arange(40), np.repeat([1, 0], 20), 3), separation(np.arange(4), np.repeat([1, 0], 2), 3)
    (1.0, 0.5)
    """
    auc = _auc(_ranks(values), outcome, z)
    return max(auc, 1 - auc)


def _auc(ranks: np.ndarray, outcome: np.ndarray, z: float) -> float:
    rows, cases = np.bincount(ranks).astype(float), np.bincount(ranks, outcome)
    controls, total = rows - cases, len(ranks)
    if not (pairs := cases.sum() * controls.sum()):
        return 0.5
    auc = cases @ (np.cumsum(controls) - controls / 2) / pairs
    variance = (total + 1 - (rows**3 - rows).sum() / (total * (total - 1))) / (12 * pairs)  # Mann-Whitney, with ties
    return float(auc) if abs(auc - 0.5) > z * np.sqrt(max(variance, 0)) else 0.5
