"""Shifts and scales for columns of numbers, from the values that are present."""

import numpy as np

from hoofbeat.methods.preparation.encoding import LEAST_PATIENTS

_COMMON_SHARE = 0.02  # one patient with many rows may have the same value in each


def rounded_bounds(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bounds rounded outwards, since an exact extreme is one patient's value.

    >>> rounded_bounds(np.array([29.0, 0.0, 0.37]), np.array([77.0, 1.0, 11.9]))
    (array([20.,  0.,  0.]), array([80.,  1., 15.]))
    """
    span = np.where(high > low, high - low, np.where(high != 0, np.abs(high), 1))
    step = 10 ** np.floor(np.log10(span))
    step = np.where(span < 2 * step, step / 2, step)
    return np.floor(low / step) * step, np.ceil(high / step) * step


def rounded_quantiles(quantiles: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """A quantile is some patient's value, so one that few rows share moves up to a tenth of the way to the next.

    >>> rounded_quantiles(np.array([0.25, 3.1416, 512.34]), np.r_[[0.25] * 9, 3.1416, 512.34])
    array([2.5e-01, 3.1e+00, 5.0e+02])
    """
    if len(quantiles) < 2:
        return quantiles
    apart = np.diff(quantiles)
    step = 10 ** np.floor(np.log10(np.minimum(np.r_[apart[0], apart], np.r_[apart, apart[-1]]) / 5))
    shared = np.searchsorted(ordered, quantiles, "right") - np.searchsorted(ordered, quantiles, "left")
    is_rare = shared < max(LEAST_PATIENTS, _COMMON_SHARE * len(ordered))
    return np.where(is_rare, np.round(quantiles / step) * step, quantiles)


def shift_and_scale(x: np.ndarray, method: str) -> tuple[np.ndarray, np.ndarray]:
    if method == "z_score":
        shift, scale = np.nanmean(x, axis=0), np.nanstd(x, axis=0)
    else:
        shift, high = rounded_bounds(np.nanmin(x, axis=0), np.nanmax(x, axis=0))
        scale = high - shift
    return shift, np.where(scale > 1e-12 * np.abs(shift), scale, 1)
