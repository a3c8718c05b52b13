"""How far a column reaches without its strays. Intake uses it too, so it loads no scikit-learn."""

import numpy as np

_MOST_STRAYS = 3


def inner_range(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's lowest and highest value, leaving out the few at each end that could be strays.

    >>> inner_range(np.c_[[-999, 1, 2, 3, 4, 5, 6, 7, 8, np.nan]])
    (array([3.]), array([5.]))
    """
    ordered, last = np.sort(np.ascontiguousarray(x.T)), (~np.isnan(x)).sum(axis=0) - 1
    low, columns = np.minimum(_MOST_STRAYS, last // 2), np.arange(x.shape[1])
    return ordered[columns, low], ordered[columns, last - low]
