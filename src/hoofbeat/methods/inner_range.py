"""How far a column reaches without its strays. Intake uses it too, so it loads no scikit-learn."""

import numpy as np

from hoofbeat.methods.ragged import column_batches

_MOST_STRAYS = 3
_FEWEST_VALUES = 30
_FAR = 100  # in ranges of the other values. The tail of a skewed test seldom reaches so far


def inner_range(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's lowest and highest value, leaving out the few at each end that could be strays.

    >>> inner_range(np.c_[[-999, 1, 2, 3, 4, 5, 6, 7, 8, np.nan]])
    (array([3.]), array([5.]))
    """
    ordered, last = np.sort(np.ascontiguousarray(x.T)), (~np.isnan(x)).sum(axis=0) - 1
    low, columns = np.minimum(_MOST_STRAYS, last // 2), np.arange(x.shape[1])
    return ordered[columns, low], ordered[columns, last - low]


def stray_ends(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which cells lie far below their column's other values, and which far above."""
    low, high = inner_range(x)
    # A column of nearly all zeros says too little about its range.
    reach = np.where((x > low).sum(axis=0) >= _FEWEST_VALUES, _FAR * (high - low), np.inf)
    return x < low - reach, x > high + reach


def draw_in_strays(x: np.ndarray) -> None:
    """Moves each stray, in place, to the nearest of its column's other values.

    >>> x = np.c_[[*range(40), 4401234567.0]]
    >>> draw_in_strays(x)
    >>> x[-2:, 0]
    array([39., 39.])
    """
    for batch in column_batches(x.shape[1], len(x)) if x.size else ():
        is_stray = np.logical_or(*stray_ends(part := x[:, batch]))
        for at in np.flatnonzero(is_stray.any(axis=0)):
            others = part[~is_stray[:, at], at]
            part[:, at] = part[:, at].clip(np.nanmin(others), np.nanmax(others))
