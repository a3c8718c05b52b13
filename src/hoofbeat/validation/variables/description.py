"""One variable described for Table 1 and by site, in cells that are fit to share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import stats

from hoofbeat.cohort import Features
from hoofbeat.privacy.policy import FEW_VALUES, HIDDEN, DisclosurePolicy
from hoofbeat.validation.variables.columns import each_column

MISSING, MEDIAN = "missing", "median (IQR)"
_CODE_LEVELS, _FLAG_LEVELS = pd.CategoricalDtype(["no record", "any record"]), pd.CategoricalDtype(["is 0", "is 1"])
"""Of these pairs, only the second level gets a line."""

Column: TypeAlias = np.ndarray | pd.Categorical


@dataclass(frozen=True)
class Contrast:
    """Cases beside controls. Each of `lines` is a level or statistic, the cases' cell and the controls' cell."""

    lines: list[tuple[str, str, str]]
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


def contrast(column: Column, is_case: np.ndarray, policy: DisclosurePolicy) -> Contrast:
    if isinstance(column, pd.Categorical):
        return _contrast_levels(column, is_case, policy)
    groups = [column[is_case], column[~is_case]]
    lines = [(MEDIAN, quartile_cell(groups[0], policy), quartile_cell(groups[1], policy))]
    present = [group[~np.isnan(group)] for group in groups]
    if np.isnan(column).any():
        counts = [[len(group) - len(known), len(known)] for group, known in zip(groups, present, strict=True)]
        lines.append((MISSING, _count_cells(counts[0], 1, policy)[0], _count_cells(counts[1], 1, policy)[0]))
    if policy.is_small(min(map(len, present))):
        return Contrast(lines)
    return Contrast(lines, "Mann-Whitney", float(stats.mannwhitneyu(*present).pvalue))


def by_group(column: Column, groups: Sequence[np.ndarray], policy: DisclosurePolicy) -> list[tuple[str, list[str]]]:
    """Each level or statistic, with a cell for each group of rows. Shares are of the values that are present."""
    if not isinstance(column, pd.Categorical):
        return [(MEDIAN, [quartile_cell(column[rows], policy) for rows in groups])]
    counts = [_tally(column, rows)[:-1] for rows in groups]
    return [
        (level, [policy.rounded_share(count[index], count.sum())[0] for count in counts])
        for index, level in _shown_levels(column)
    ]


def quartile_cell(values: np.ndarray, policy: DisclosurePolicy) -> str:
    lower, median, upper = policy.quartiles(values)
    if np.isnan(median):
        return HIDDEN
    spread = "" if np.isnan(lower) else f" ({lower:g}{' to ' if lower < 0 else '–'}{upper:g})"
    return f"{median:g}{spread}".replace("-", "−")


def _contrast_levels(column: pd.Categorical, is_case: np.ndarray, policy: DisclosurePolicy) -> Contrast:
    counts = np.array([_tally(column, is_case), _tally(column, ~is_case)])
    levels = _shown_levels(column)
    if has_gaps := counts[:, -1].any():
        levels.append((len(column.categories), MISSING))
    parts = counts if has_gaps else counts[:, :-1]
    unlisted = 0 if levels and levels[0][0] else None
    cases, controls = (_count_cells(side, unlisted, policy) for side in parts)
    lines = [(level, cases[index], controls[index]) for index, level in levels]
    known = counts[:, :-1][:, counts[:, :-1].any(axis=0)]
    if known.shape[1] < 2 or not known.any(axis=1).all():
        return Contrast(lines)
    test, p_value = _independence(tuple(map(tuple, known.tolist())))
    return Contrast(lines, test, p_value, masked=bool(policy.is_small(parts).any()))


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


def _tally(column: pd.Categorical, rows: np.ndarray) -> np.ndarray:
    """The count of each level, then of missing values."""
    counts = np.bincount(column.codes[rows] + 1, minlength=len(column.categories) + 1)
    return np.append(counts[1:], counts[0])


def _shown_levels(column: pd.Categorical) -> list[tuple[int, str]]:
    levels = column.categories.tolist()
    return [(1, levels[1])] if column.dtype is _CODE_LEVELS or column.dtype is _FLAG_LEVELS else list(enumerate(levels))


def _count_cells(counts: Sequence[int], unlisted: int | None, policy: DisclosurePolicy) -> list[str]:
    """The count at `unlisted` gets no line. If it is large, the total gives none of the others away."""
    parts = policy.masked_parts(counts)
    if unlisted is not None and not policy.is_small(counts[unlisted]):
        parts = [policy.few if policy.is_small(count) else count for count in counts]
    return [part if isinstance(part, str) else f"{part:,} ({part / sum(counts):.0%})" for part in parts]
