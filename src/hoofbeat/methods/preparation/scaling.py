"""Shifts and scales for columns of numbers, from the values that are present."""

import numpy as np


def rounded_bounds(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bounds rounded outwards, since an exact extreme is one patient's value.

    >>> rounded_bounds(np.array([29.0, 0.0, 0.37]), np.array([77.0, 1.0, 11.9]))
    (array([20.,  0.,  0.]), array([80.,  1., 15.]))
    """
    span = np.where(high > low, high - low, np.where(high != 0, np.abs(high), 1))
    step = 10 ** np.floor(np.log10(span))
    step = np.where(span < 2 * step, step / 2, step)
    return np.floor(low / step) * step, np.ceil(high / step) * step


def shift_and_scale(x: np.ndarray, method: str) -> tuple[np.ndarray, np.ndarray]:
    if method == "z_score":
        shift, scale = np.nanmean(x, axis=0), np.nanstd(x, axis=0)
    else:
        shift, high = rounded_bounds(np.nanmin(x, axis=0), np.nanmax(x, axis=0))
        scale = high - shift
    return shift, np.where(scale > 1e-12 * np.abs(shift), scale, 1)
