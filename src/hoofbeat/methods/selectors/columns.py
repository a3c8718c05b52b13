"""Column statistics that several selectors share. All take dense or sparse matrices."""

from typing import Any

import numpy as np
from scipy import sparse


def column_sums(x: Any) -> np.ndarray:
    return np.asarray(x.sum(axis=0), dtype=float).ravel()


def bounds(x: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each column's lowest and highest value."""
    low, high = x.min(axis=0), x.max(axis=0)
    return (low.toarray().ravel(), high.toarray().ravel()) if sparse.issparse(x) else (low, high)


def varying(x: Any) -> np.ndarray:
    """The positions of the columns that are not constant."""
    low, high = bounds(x)
    return np.flatnonzero(high > low)


def deviations(x: Any) -> np.ndarray:
    """Each column's standard deviation, and exactly 0 for a constant column."""
    if sparse.issparse(x):
        variance = column_sums(x.power(2)) / x.shape[0] - (column_sums(x) / x.shape[0]) ** 2
    else:
        variance = x.var(axis=0)
    low, high = bounds(x)
    return np.where(high > low, np.sqrt(np.maximum(variance, 0)), 0.0)


def count_equal(x: Any, values: np.ndarray) -> np.ndarray:
    """How many rows of each column hold that column's entry of `values`."""
    if not sparse.issparse(x):
        return (x == values).sum(axis=0)
    x = sparse.csr_array(x)
    stored = np.bincount(x.indices[x.data == values[x.indices]], minlength=x.shape[1])
    absent = x.shape[0] - np.bincount(x.indices, minlength=x.shape[1])
    return stored + np.where(values == 0, absent, 0)


def is_flag(x: Any) -> np.ndarray:
    """Whether each column takes exactly two values."""
    low, high = bounds(x)
    return (high > low) & (count_equal(x, low) + count_equal(x, high) == x.shape[0])


def comparable(x: Any) -> Any:
    """Columns rescaled so that their coefficients compare: each gets the spread of a 0/1 flag that is as rare as it is.

    So a flag steps by 1 and a measurement has a deviation of 0.5, as Gelman (2008) advises, and a mostly empty count
    lies between. After min-max scaling alone, one outlier would keep its column out of a penalised fit.
    """
    at_an_end = np.maximum(*(count_equal(x, bound) for bound in bounds(x))) / x.shape[0]
    share, spread = np.maximum(at_an_end, 0.5), deviations(x)
    factor = np.divide(np.sqrt(share * (1 - share)), spread, out=np.zeros(len(spread)), where=spread > 0)
    return sparse.csr_array(x.multiply(factor)) if sparse.issparse(x) else x * factor


def correlations(x: Any, other: np.ndarray, spread: np.ndarray | None = None) -> np.ndarray:
    """Each column's Pearson correlation with `other`; 0 where either is constant. `spread` is `deviations(x)`."""
    scale = len(other) * other.std() * (deviations(x) if spread is None else spread)
    return np.divide(x.T @ (other - other.mean()), scale, out=np.zeros(x.shape[1]), where=scale > 0)


def best_first(scores: np.ndarray) -> np.ndarray:
    """Positions by falling score. Ties keep their order, and rounding errors do not break them."""
    return np.argsort(-np.asarray(scores, dtype=np.float32), kind="stable")


def strongest_first(x: Any, y: np.ndarray) -> np.ndarray:
    """Columns by how well each one alone separates cases from controls, in the order of the t-test."""
    return best_first(np.abs(correlations(x, y)))


def shortlist(x: Any, y: np.ndarray, most: int) -> np.ndarray:
    """The columns that vary, in their order; of more than `most`, those that are strongest alone."""
    columns = varying(x)
    return columns if len(columns) <= most else np.sort(columns[strongest_first(x[:, columns], y)[:most]])
