"""Whether two sets of counts could come from one population. Both are samples: neither is taken as exact."""

import numpy as np
from scipy.special import chdtrc, xlogy


def homogeneity(reference: np.ndarray, current: np.ndarray) -> float:
    """The p-value of the G-test, which keeps its level far into the tail with small counts, as Pearson's does not.

    Two bins get Yates's correction, and more get Williams's (1976).
    """
    table = np.array([reference, current], dtype=float)
    table = table[:, table.sum(axis=0) > 0]
    freedom = table.shape[1] - 1
    if freedom < 1 or not table.sum(axis=1).all():
        return 1.0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    if freedom == 1:
        table -= np.clip(table - expected, -0.5, 0.5)
    statistic = 2 * xlogy(table, table / expected).sum()
    if freedom > 1:
        # The floor stops one nearly empty bin from hiding a change in all the others.
        statistic /= 1 + (1 / np.maximum(expected, 1)).sum() / (6 * freedom)
    return float(chdtrc(freedom, max(statistic, 0)))


def trend(reference: np.ndarray, current: np.ndarray) -> float:
    """The rank-sum z of ordered bins, above 0 if the current values are higher."""
    both = reference + current
    total, drawn = both.sum(), current.sum()
    ranks = np.cumsum(both) - both / 2 - total / 2
    variance = drawn * (total - drawn) / max(total * (total - 1), 1) * (both @ ranks**2)
    return float(current @ ranks / np.sqrt(variance)) if variance > 0 else 0.0


def ordered_homogeneity(reference: np.ndarray, current: np.ndarray) -> float:
    """Two tests, each at half the level: one for any change of shape, and a more powerful one for a shift."""
    any_change = homogeneity(reference, current)
    both = reference + current
    if both.max() >= both.sum() / 2:  # ranks this tied are far from normal
        return any_change
    return min(1.0, 2 * min(any_change, float(chdtrc(1, trend(reference, current) ** 2))))


def with_hidden_counts(reference: np.ndarray, current: np.ndarray, smallest_count: int) -> np.ndarray:
    """Sets each hidden count as near to the current data as it could be, so that hiding never raises an alarm."""
    alike = current * reference.sum() / max(current.sum(), 1)
    restored = np.where(reference == 0, np.minimum(alike, smallest_count - 1), reference)
    largest = reference.argmax()
    surplus = np.clip(reference[largest] - alike[largest], 0, (smallest_count - 1) * np.sum(reference == 0))
    restored[largest] -= surplus
    return restored


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjusted p-values. statsmodels' version runs the garbage collector, which is slow."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]
