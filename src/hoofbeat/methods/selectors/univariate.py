"""Selectors that judge each column alone."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, xlogy

from hoofbeat.methods.selectors.base import Context, Selector
from hoofbeat.methods.selectors.columns import best_first, bounds, correlations, count_equal, is_flag
from hoofbeat.methods.selectors.ranking import Ranking
from hoofbeat.methods.space import Count, Fraction

MOST_LEVELS = 10
"""A column with more distinct values than this is cut at its quantiles."""


class ChiSquared(Selector):
    """Columns with a p-value below `alpha`: for flags, scikit-learn's `SelectFpr(chi2)`.

    That test has next to no power on a scaled measurement, so other columns get the chi-squared test for trend.
    """

    summary = (
        "The selector chi2 kept the columns that passed a chi-squared test, which was the test for trend where a "
        "column had more than two values."
    )

    def __init__(self, k: Count | None = None, alpha: Fraction = 0.05) -> None:
        self.k = k
        self.alpha = alpha

    def rank(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        # scikit-learn's statistic counts only the rows that have the flag, which shrinks it by the share that lack it.
        shrinkage = np.where(is_flag(x), count_equal(x, bounds(x)[0]) / len(y), 1)
        statistic = len(y) * correlations(x, y) ** 2 * shrinkage
        order = best_first(statistic)
        return order[chdtrc(1, statistic[order]) < self.alpha]


class MutualInformation(Ranking):
    """Mutual information with the outcome: for flags, scikit-learn's `mutual_info_classif(discrete_features=True)`.

    Each level beyond two adds 1 / 2n by chance alone (Miller 1955). That is taken off, or noise with many values
    would outrank a telling flag.
    """

    summary = (
        "The selector mutual_info ranked columns by their mutual information with the outcome, after cutting "
        "measurements at quantiles and correcting for the number of levels."
    )

    def scores(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        tables = level_counts(x, y)
        levels = tables.any(axis=2).sum(axis=1)
        return information(tables) - np.maximum(levels - 2, 0) / (2 * len(y))


def information(tables: np.ndarray) -> np.ndarray:
    """The mutual information, in nats, of each table of counts (columns by levels by classes)."""
    joint = tables / tables.sum(axis=(1, 2), keepdims=True)
    level, outcome = joint.sum(axis=2), joint.sum(axis=1)
    return xlogy(joint, joint).sum(axis=(1, 2)) - xlogy(level, level).sum(axis=1) - xlogy(outcome, outcome).sum(axis=1)


def level_counts(x: Any, y: np.ndarray) -> np.ndarray:
    """Controls and cases at each level of each column. Level 0 has the rows that are left over."""
    tables = np.zeros((x.shape[1], MOST_LEVELS + 1, 2))
    flags, high = is_flag(x), bounds(x)[1]
    for outcome in (0, 1):
        tables[flags, 1, outcome] = count_equal(x[y == outcome], high)[flags]
    by_column = sparse.csc_array(x) if sparse.issparse(x) else x
    for column in np.flatnonzero(~flags).tolist():
        values, outcomes = _entries(by_column, y, column)
        cells = 2 * _levels(values, rarer_class=min(y.sum(), (1 - y).sum())) + outcomes
        tables[column, 1:] = np.bincount(cells, minlength=2 * MOST_LEVELS).reshape(-1, 2)
    tables[:, 0] = np.bincount(y, minlength=2) - tables.sum(axis=1)
    return tables


def _entries(x: Any, y: np.ndarray, column: int) -> tuple[np.ndarray, np.ndarray]:
    """A column's values other than zero, and their rows' outcomes."""
    if sparse.issparse(x):
        stored = slice(x.indptr[column], x.indptr[column + 1])
        values, y = x.data[stored], y[x.indices[stored]]
    else:
        values = x[:, column]
    return values[values != 0], y[values != 0]


def _levels(values: np.ndarray, rarer_class: int) -> np.ndarray:
    edges = np.unique(values)
    if len(edges) > MOST_LEVELS:
        bins = np.clip(rarer_class // 10, 3, MOST_LEVELS)
        edges = np.quantile(values, np.arange(1, bins) / bins)
    return np.searchsorted(edges, values)
