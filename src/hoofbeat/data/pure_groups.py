"""Finds a large group of rows that one variable marks and that holds almost only cases, or almost only controls.

A treatment, a stage or a date of death marks only some of the cases, so its AUC can be modest. The group is a category,
the rows with or without a value, or a range of numbers. The tail of a graded marker is pure too, but there the risk
already rises on the way to it. So a range counts only if it begins with a step. Grades that are words, such as mild and
severe, are taken as numbers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

LEAST_SHARE = 0.15
"""Of its class, that a group must hold."""
_LEAST_SHARE_OF_USUAL_CONTROLS = 1 / 3  # where cases are the fewer, any group at low risk is pure
_LEAST_SHARE_OF_UNTESTED_CONTROLS = 0.6  # a test that every case had may well have been spared half of the controls
_LEAST_PURITY, _LEAST_PURITY_OF_A_THIRD = 0.97, 0.9  # a grave sign such as shock is 93% pure in a sixth of the cases
# How many times rarer the other class must be in the group than the base rate predicts. Good tests reach 30.
_LEAST_RATIO, _LEAST_RATIO_OF_GAPS = 35, 20
_LEAST_EXPECTED_IN_A_LEVEL = 7  # with fewer, many levels hold none of the other class by chance
_GRADED_AUC = 0.7
_FEWEST_NEIGHBOURS = 20
_GRADES = (
    *("none", "absent", "negative", "very low", "low", "normal", "minimal", "slight", "mild", "small"),
    *("intermediate", "medium", "moderate", "large", "marked", "high", "severe", "very high", "very severe"),
)


@dataclass(frozen=True)
class PureGroup:
    kind: str
    """Such as "in one of its categories". It names no value."""
    rows: np.ndarray
    """A mask."""
    of_cases: bool


class _Counts(NamedTuple):
    """For each distinct value, the rows of the class in question and those of the other class."""

    own: np.ndarray
    other: np.ndarray

    @property
    def rows(self) -> float:
        return self.own.sum() + self.other.sum()

    def take(self, values: Any) -> "_Counts":
        return _Counts(self.own[values], self.other[values])


def pure_groups(values: Any, outcome: np.ndarray, sites: np.ndarray) -> Iterator[PureGroup]:
    """`sites` are numbers. A group is judged against the base rates of its own sites."""
    values = _grades_as_numbers(values)
    given = ~np.asarray(pd.isna(values))
    is_category = isinstance(values, pd.Categorical)
    codes = values.codes[given] if is_category else np.unique(values[given], return_inverse=True)[1]
    for of_cases in (True, False):
        is_own = outcome == of_cases
        is_usual = not of_cases and is_own.mean() >= 0.5
        least = (_LEAST_SHARE_OF_USUAL_CONTROLS if is_usual else LEAST_SHARE) * is_own.sum()
        least_by_gaps = (LEAST_SHARE if of_cases else _LEAST_SHARE_OF_UNTESTED_CONTROLS) * is_own.sum()
        for kind, rows in (("where it is missing", ~given), ("where it has a value", given)) * (not given.all()):
            if is_own[rows].sum() >= least_by_gaps and _is_pure(rows, is_own, sites, _LEAST_RATIO_OF_GAPS):
                yield PureGroup(kind, rows, of_cases)
        counts = _Counts(np.bincount(codes, is_own[given]), np.bincount(codes, ~is_own[given]))
        if not (counts.own.sum() and counts.other.sum()):
            continue
        chosen = _purest_levels(counts) if is_category else _purest_range(counts)
        is_pure = counts.own[chosen].sum() >= least and _is_pure(
            chosen[codes], is_own[given], sites[given], _LEAST_RATIO
        )
        if is_pure and (is_category or _begins_with_a_step(counts, chosen)):
            rows = given.copy()
            rows[given] = chosen[codes]
            several = "some of its categories" if is_category else "a range of its values"
            yield PureGroup(f"in {several}" if chosen.sum() > 1 else "with one of its values", rows, of_cases)


def may_hold_pure_groups(numbers: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """For many columns at once. Where it is False, `pure_groups` finds nothing.

    With the rows in order of a column, gaps last, any group is a run of them. Scoring 1 for each row of its class and
    -4 for each other row, it reaches at least what the smallest and least pure group would.
    """
    order, given, found = np.argsort(numbers, axis=0), ~np.isnan(numbers), np.zeros(numbers.shape[1], bool)
    for is_own in (outcome == 1, outcome == 0):
        totals = np.where(is_own, 1, -4)[order].cumsum(axis=0)
        best = (totals - np.minimum.accumulate(totals.clip(max=0))).max(axis=0, initial=0)
        found |= best >= int((5 - 4 / _LEAST_PURITY) * LEAST_SHARE * is_own.sum())
        found |= best >= (5 - 4 / _LEAST_PURITY_OF_A_THIRD) * given[is_own].sum(axis=0) // 3
    return found


def _grades_as_numbers(values: Any) -> Any:
    if not isinstance(values, pd.Categorical):
        return values
    ranks = pd.Index(_GRADES).get_indexer(values.categories.astype(str).str.casefold())
    numbers = np.r_[ranks, np.nan][values.codes]  # a gap's code is -1
    return values if (numbers < 0).any() else numbers


def _is_pure(rows: np.ndarray, is_own: np.ndarray, sites: np.ndarray, least_ratio: float) -> bool:
    own, other = (int((rows & side).sum()) for side in (is_own, ~is_own))
    least_purity = _LEAST_PURITY_OF_A_THIRD if own >= is_own.sum() / 3 else _LEAST_PURITY
    if not own or own < least_purity * (own + other):
        return False
    odds = np.bincount(sites, ~is_own) / np.maximum(np.bincount(sites, is_own), 1)
    return bool(odds[sites[rows & is_own]].sum() >= least_ratio * (other + 0.5))


def _gains(counts: _Counts) -> np.ndarray:
    """Positive for a value that is pure enough to be worth adding to the group."""
    return counts.own - max(_LEAST_RATIO / 3 * counts.own.sum() / counts.other.sum(), 9) * counts.other


def _purest_levels(counts: _Counts) -> np.ndarray:
    return (_gains(counts) > 0) & (counts.own * counts.other.sum() / counts.own.sum() >= _LEAST_EXPECTED_IN_A_LEVEL)


def _purest_range(counts: _Counts) -> np.ndarray:
    total = np.concatenate([[0], np.cumsum(_gains(counts))])
    stop = int(np.argmax(total - np.minimum.accumulate(total)))
    positions = np.arange(len(counts.own))
    return (positions >= np.argmin(total[: stop + 1])) & (positions < stop)


def _begins_with_a_step(counts: _Counts, chosen: np.ndarray) -> bool:
    """At each end, unless only a few stray rows lie beyond it."""
    first, last = np.flatnonzero(chosen)[[0, -1]]
    sides = [counts.take(np.arange(first)[::-1]), counts.take(slice(last + 1, None))]
    fewest = max(_FEWEST_NEIGHBOURS, sum(side.rows for side in sides) / 10)
    sides = [side for side in sides if side.rows >= fewest]
    return bool(sides) and all(_is_step(side, counts) for side in sides)


def _is_step(side: _Counts, whole: _Counts) -> bool:
    """`side` has the values beyond one end of the range, the nearest first. A step takes evidence."""
    rows, own = np.cumsum(side.own + side.other), np.cumsum(side.own)

    def excess(nearest: float, rate: float) -> float:
        """By how many standard errors the nearest rows hold more of the class than this rate predicts."""
        last = min(int(np.searchsorted(rows, nearest)), len(rows) - 1)
        return (own[last] - rate * rows[last]) / np.sqrt(max(rate * (1 - rate) * rows[last], 1e-9))

    is_fine_grained = min(len(rows), edge := whole.rows / 50) >= _FEWEST_NEIGHBOURS
    if is_fine_grained and excess(edge, whole.own.sum() / whole.rows) < -2:
        return True  # from pure to below the base rate at once, whatever happens further away
    if len(rows) == 1 or not (pairs := side.own.sum() * side.other.sum()):
        return len(rows) == 1  # else it is perfect separation, which the limit on the AUC judges
    further = side.other.sum() - np.cumsum(side.other) + side.other / 2
    trend, error = side.own @ further / pairs, np.sqrt(side.rows / (12 * pairs))
    rises = max(excess(side.rows * share, own[-1] / side.rows) for share in (0.03, 0.1, 0.3)) > 2
    return bool(trend < min(_GRADED_AUC - 2 * error, 0.5 + 2 * error) and not rises)
