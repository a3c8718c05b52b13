"""One variable described for Table 1 and by site, in cells that are fit to share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import ndtr

from hoofbeat.cohort import Features
from hoofbeat.privacy.policy import FEW_VALUES, HIDDEN, DisclosurePolicy
from hoofbeat.validation.variables.columns import each_column
from hoofbeat.validation.weights import efficiency

MISSING, MEDIAN, IS_ONE = "missing", "median (IQR)", "is 1"
_MOST_FOR_AN_EXACT_TEST = 8  # as in SciPy
_CODE_LEVELS, _FLAG_LEVELS = pd.CategoricalDtype(["no record", "any record"]), pd.CategoricalDtype(["is 0", IS_ONE])
"""Of these pairs, only the second level gets a line."""

Column: TypeAlias = np.ndarray | pd.Categorical


@dataclass(frozen=True)
class Contrast:
    """Cases beside controls. Each of `lines` is a level or statistic, and the cells of cases, controls and both."""

    lines: list[tuple[str, ...]]
    test: str = ""
    p_value: float | None = None
    masked: bool = False
    """Whether a count is masked. An exact p-value would then give it away."""


def columns_of(features: Features, names: Sequence[str], policy: DisclosurePolicy) -> Iterator[tuple[str, Column]]:
    """Numbers as arrays; categories, numbers with few values and codes (there or not) as common levels."""
    for name, values in each_column(features, names):
        yield name, _as_column(values, _FLAG_LEVELS if name in features.dense else _CODE_LEVELS, policy)


def _as_column(values: pd.Series, two_levels: pd.CategoricalDtype, policy: DisclosurePolicy) -> Column:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return policy.common_levels(values)
    numbers = values.to_numpy(float)
    gaps = np.isnan(numbers)
    if two_levels is _CODE_LEVELS or ((numbers == 0) | (numbers == 1) | gaps).all():
        return pd.Categorical.from_codes(np.where(gaps, -1, numbers != 0), dtype=two_levels, validate=False)
    return numbers if len(pd.unique(numbers[~gaps])) > FEW_VALUES else policy.common_levels(values)


def contrast(column: Column, is_case: np.ndarray, weight: np.ndarray, policy: DisclosurePolicy) -> Contrast:
    """Counts are of patients. Shares, quartiles and tests are weighted."""
    if isinstance(column, pd.Categorical):
        return _contrast_levels(column, is_case, weight, policy)
    known = ~np.isnan(column)
    lines = [(MEDIAN, *(quartile_cell(column[rows], weight[rows], policy) for rows in (is_case, ~is_case, known)))]
    if not known.all():
        gaps = pd.Categorical.from_codes(known - 1, ["known"])
        lines.append((MISSING, *_count_cells(gaps, is_case, weight, 0, policy)[1]))
    present = [column[known & side] for side in (is_case, ~is_case)]
    if policy.is_small(min(map(len, present))):
        return Contrast(lines)
    if not np.ptp(weight):
        return Contrast(lines, "Mann-Whitney", _mann_whitney(*present))
    level = np.unique(column[known], return_inverse=True)[1]
    ranks = ((totals := np.bincount(level, weight[known])).cumsum() - totals / 2)[level] / totals.sum()
    return Contrast(lines, "weighted ranks", _weighted_test(ranks[:, None], is_case[known], weight[known]))


def by_group(
    column: Column, groups: Sequence[np.ndarray], weight: np.ndarray, policy: DisclosurePolicy
) -> list[tuple[str, list[str]]]:
    """Each level or statistic, with a cell for each group of rows. Shares are of the values that are present."""
    if not isinstance(column, pd.Categorical):
        return [(MEDIAN, [quartile_cell(column[rows], weight[rows], policy) for rows in groups])]

    def cells(rows: np.ndarray) -> list[str]:
        counts, totals = _tally(column, rows)[:-1], _tally(column, rows, weight)[:-1]
        shares = totals / totals.sum() if counts.any() and np.ptp(weight[rows]) else [None] * len(counts)
        return [
            policy.rounded_share(count, counts.sum(), share)[0] for count, share in zip(counts, shares, strict=True)
        ]

    columns = [cells(rows) for rows in groups]
    return [(level, [each[index] for each in columns]) for index, level in _shown_levels(column)]


def quartile_cell(values: np.ndarray, weight: np.ndarray, policy: DisclosurePolicy) -> str:
    lower, median, upper = policy.quartiles(values, weight)
    if np.isnan(median):
        return HIDDEN
    spread = "" if np.isnan(lower) else f" ({lower:g}{' to ' if lower < 0 else '–'}{upper:g})"
    return f"{median:g}{spread}".replace("-", "−")


def _contrast_levels(
    column: pd.Categorical, is_case: np.ndarray, weight: np.ndarray, policy: DisclosurePolicy
) -> Contrast:
    counts = np.array([_tally(column, is_case), _tally(column, ~is_case)])
    levels = _shown_levels(column)
    if has_gaps := counts[:, -1].any():
        levels.append((len(column.categories), MISSING))
    parts = counts if has_gaps else counts[:, :-1]
    unlisted = 0 if levels and levels[0][0] else None
    cells = _count_cells(column, is_case, weight, unlisted, policy)
    lines = [(level, *cells[index]) for index, level in levels]
    known = counts[:, :-1][:, counts[:, :-1].any(axis=0)]
    if known.shape[1] < 2 or not known.any(axis=1).all():
        return Contrast(lines)
    masked = bool(policy.is_small(parts).any())
    if not np.ptp(weight):
        return Contrast(lines, *_independence(tuple(map(tuple, known.tolist()))), masked)
    if stats.contingency.expected_freq(known).min() < 1:  # there is no exact test with weights
        return Contrast(lines)
    rows = column.codes >= 0
    has_level = column.codes[rows, None] == np.unique(column.codes[rows])[1:]
    return Contrast(lines, "weighted chi-square", _weighted_test(has_level, is_case[rows], weight[rows]), masked)


def _mann_whitney(one: np.ndarray, other: np.ndarray) -> float:
    """SciPy's p-value. Its checks of the arguments would take most of the time of a wide table's report."""
    if min(len(one), len(other)) <= _MOST_FOR_AN_EXACT_TEST:
        return float(stats.mannwhitneyu(one, other).pvalue)
    level = np.unique(np.concatenate([one, other]), return_inverse=True)[1]
    ties, pairs, total = np.bincount(level).astype(float), len(one) * len(other), len(level)
    excess = (ties.cumsum() - ties / 2 - total / 2)[level[: len(one)]].sum()
    variance = pairs / 12 * (total + 1 - (ties**3 - ties).sum() / (total * (total - 1)))
    return min(1.0, 2 * float(ndtr((0.5 - abs(excess)) / np.sqrt(variance))))


def _weighted_test(values: np.ndarray, is_case: np.ndarray, weight: np.ndarray) -> float:
    """Whether the weighted means of these columns differ between cases and controls.

    With equal weights it is Pearson's test for levels, and Kruskal and Wallis's for ranks.
    """
    sides = (is_case, ~is_case)
    gap = np.subtract(*(np.average(values[side], 0, weight[side]) for side in sides))
    within_class = weight / np.where(is_case, *(weight[side].mean() for side in sides))
    residual = (values - np.average(values, 0, within_class)) * within_class[:, None]
    spread = residual.T @ residual / (within_class @ within_class)
    spread *= sum(1 / (side.sum() * efficiency(weight[side])) for side in sides)
    return float(stats.chi2.sf(gap @ np.linalg.pinv(spread) @ gap, len(gap)))


@lru_cache(maxsize=1024)  # a wide table of rare flags asks about the same few counts again and again
def _independence(counts: tuple[tuple[int, ...], ...]) -> tuple[str, float]:
    table = np.array(counts)
    if stats.contingency.expected_freq(table).min() >= 5:
        return "chi-square", float(stats.chi2_contingency(table).pvalue)
    if table.shape == (2, 2):
        return "Fisher", float(stats.fisher_exact(table).pvalue)
    # SciPy 1.17's own simulation fails on a table that holds more patients than its resamples hold cells.
    by_chance = stats.random_table(table.sum(axis=1), table.sum(axis=0), seed=0)
    as_unlikely = by_chance.logpmf(by_chance.rvs(size=4999)) <= by_chance.logpmf(table) + 1e-7
    return "Fisher (simulated)", float((as_unlikely.sum() + 1) / 5000)


def _tally(column: pd.Categorical, rows: np.ndarray, weight: np.ndarray | None = None) -> np.ndarray:
    """The count or the total weight of each level, then of missing values."""
    counts = np.bincount(column.codes[rows] + 1, None if weight is None else weight[rows], len(column.categories) + 1)
    return np.append(counts[1:], counts[0])


def _shown_levels(column: pd.Categorical) -> list[tuple[int, str]]:
    levels = column.categories.tolist()
    return [(1, levels[1])] if column.dtype is _CODE_LEVELS or column.dtype is _FLAG_LEVELS else list(enumerate(levels))


def _count_cells(
    column: pd.Categorical, is_case: np.ndarray, weight: np.ndarray, unlisted: int | None, policy: DisclosurePolicy
) -> list[tuple[str, ...]]:
    """For each level, and then for any missing values, the cells of the cases, the controls and both."""
    sides, end = (is_case, ~is_case), len(column.categories) + (column.codes < 0).any()
    parts = [_masked(_tally(column, side)[:end].tolist(), unlisted, policy) for side in sides]
    totals = [_tally(column, side, weight) for side in sides]
    columns = zip([*parts, list(map(policy.masked_sum, *parts))], [*totals, totals[0] + totals[1]], strict=True)
    cells = [
        [part if isinstance(part, str) else f"{part:,} ({own[at] / own.sum():.0%})" for at, part in enumerate(counts)]
        for counts, own in columns
    ]
    return list(zip(*cells, strict=True))


def _masked(counts: list[int], unlisted: int | None, policy: DisclosurePolicy) -> list[int | str]:
    """The count at `unlisted` gets no line. If it is large, the total gives none of the others away."""
    if unlisted is None or policy.is_small(counts[unlisted]):
        return policy.masked_parts(counts)
    return [policy.few if policy.is_small(count) else count for count in counts]
