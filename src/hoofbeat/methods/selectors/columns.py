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
