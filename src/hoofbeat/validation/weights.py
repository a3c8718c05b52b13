"""Two things that are asked of weighted rows. With equal weights, each gives the usual answer."""

from typing import Any

import numpy as np


def efficiency(weight: np.ndarray) -> float:
    """Kish's effective sample size, as a share of the rows.

    >>> efficiency(np.array([2.0, 2.0])), efficiency(np.array([1.0, 3.0]))
    (1.0, 0.8)
    """
    return float(weight.mean() ** 2 / np.square(weight).mean())


def quantile(values: np.ndarray, shares: Any, weight: np.ndarray) -> Any:
    if not np.ptp(weight):
        return np.quantile(values, shares)
    return np.quantile(values, shares, weights=weight, method="inverted_cdf")
