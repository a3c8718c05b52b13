"""Two things that are asked of weighted rows. With equal weights, each gives the usual answer."""

from typing import Any

import numpy as np

from hoofbeat.methods.weights import effective_count


def efficiency(weight: np.ndarray) -> float:
    """Kish's effective sample size, as a share of the rows.

    >>> efficiency(np.array([2.0, 2.0])), efficiency(np.array([1.0, 3.0]))
    (1.0, 0.8)
    """
    return effective_count(weight) / len(weight)


def quantile(values: np.ndarray, shares: Any, weight: np.ndarray) -> Any:
    if not np.ptp(weight):
        return np.quantile(values, shares)
    return np.quantile(values, shares, weights=weight, method="inverted_cdf")
