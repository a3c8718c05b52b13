"""Shifts and scales for columns of numbers, from the values that are present."""

from collections.abc import Callable

import numpy as np

from hoofbeat.methods.preparation.encoding import LEAST_PATIENTS
from hoofbeat.methods.ragged import Ragged, column_batches

_COMMON_SHARE = 0.02  # one patient with many rows may have the same value in each
_ROWS_FOR_THE_BULK = 200
_FURTHEST_SHIFT = 1e4  # in widths of the bulk, of which single precision then still tells a thousand steps apart


def rounded_bounds(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bounds rounded outwards, since an exact extreme is one patient's value.

    >>> rounded_bounds(np.array([29.0, 0.0, 0.37]), np.array([77.0, 1.0, 11.9]))
    (array([20.,  0.,  0.]), array([80.,  1., 15.]))
    """
    span = np.where(high > low, high - low, np.where(high != 0, np.abs(high), 1))
    step = 10 ** np.floor(np.log10(span))
    step = np.where(span < 2 * step, step / 2, step)
    return np.floor(low / step) * step, np.ceil(high / step) * step


def rounded_quantiles(x: np.ndarray, places: Callable[[np.ndarray], np.ndarray]) -> tuple[Ragged, Ragged]:
    """Each column's distinct quantiles, and their mid-ranks as shares. An empty column gets one, at 0.

    Given the columns' counts of values, `places` says where among them the quantiles lie (columns by quantiles). A
    quantile is some patient's value, so one that few rows share moves up to a tenth of the way to the next.

    >>> rounded_quantiles(np.c_[[0.25] * 9 + [3.1416, 512.34]], lambda counts: counts - [11, 10, 2, 1])[0][0]
    array([2.5e-01, 3.1e+00, 5.0e+02])
    """
    batches = [_quantiles(x.T[batch], places) for batch in column_batches(x.shape[1], len(x))]
    quantiles, ranks, sizes = map(np.concatenate, zip(*batches, strict=True))
    return Ragged.of_sizes(quantiles, sizes), Ragged.of_sizes(ranks, sizes)


def _quantiles(by_column: np.ndarray, places: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, ...]:
    ordered, counts = np.sort(np.ascontiguousarray(by_column)), (~np.isnan(by_column)).sum(axis=1).clip(min=1)
    firsts = ordered.shape[1] * np.arange(len(ordered))
    runs = np.append(np.flatnonzero(_starts_a_run(ordered)), ordered.size)  # of equal values, in `ordered.ravel()`
    run = runs.searchsorted(firsts[:, None] + places(counts[:, None]), "right") - 1
    distinct = _starts_a_run(run)
    column, start, end = np.nonzero(distinct)[0], runs[run[distinct]], runs[run[distinct] + 1]
    quantiles, ranks = np.nan_to_num(ordered.ravel()[start]), ((start + end) / 2 - firsts[column]) / counts[column]

    apart = np.where(np.diff(column), np.inf, np.diff(quantiles))
    nearest = np.minimum(np.r_[np.inf, apart], np.r_[apart, np.inf])
    span = ordered[column, counts[column] - 1] - ordered[column, 0]  # for a quantile that is its column's only one
    rounded = rounded_if_rare(quantiles, end - start, counts[column], np.minimum(nearest, span) / 10)
    return rounded, ranks, distinct.sum(axis=1)


def rounded_if_rare(values: np.ndarray, sharing: np.ndarray, rows: np.ndarray | int, leeway: np.ndarray) -> np.ndarray:
    """A value that few of its column's `rows` are `sharing` moves by up to `leeway`, to a round number.

    >>> rounded_if_rare(np.array([3.1416, 3.1416]), np.array([1, 30]), np.array([99, 99]), np.array([0.06, 0.06]))
    array([3.1   , 3.1416])
    """
    is_rare = (sharing < _common_count(rows)) & (leeway > 0)
    step = 10 ** np.floor(np.log10(np.where(is_rare, 2 * leeway, 1)))
    return np.where(is_rare, np.round(values / step) * step, values)


def rounded_where_copied(column: np.ndarray, real: np.ndarray) -> np.ndarray:
    """A column of `real` values and copies of them. A rare value that its copies make look common is rounded.

    >>> rounded_where_copied(np.array([0.2113, *[0.7341] * 5]), np.array([0.2113, 0.7341])).round(9)[:3]
    array([0.2113, 0.7   , 0.7   ])
    """
    (values, sharing), with_copies = np.unique(real, return_counts=True), np.unique(column, return_counts=True)[1]
    apart = np.diff(values, prepend=-np.inf, append=np.inf)
    may_move = (with_copies >= _common_count(len(column))) & (values % 1 != 0) & (len(values) > 1)
    leeway = np.where(may_move, np.minimum(apart[:-1], apart[1:]) / 10, 0)
    return rounded_if_rare(values, sharing, len(real), leeway)[values.searchsorted(column)]


def _common_count(rows: np.ndarray | int) -> np.ndarray:
    return np.maximum(LEAST_PATIENTS, _COMMON_SHARE * rows)


def _starts_a_run(ordered: np.ndarray) -> np.ndarray:
    differs = np.ones(ordered.shape, bool)
    differs[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    return differs


def shift_and_scale(x: np.ndarray, method: str) -> tuple[np.ndarray, np.ndarray]:
    if method == "z_score":
        shift, scale = np.nanmean(x, axis=0), np.nanstd(x, axis=0)
    else:
        shift, high = rounded_bounds(np.nanmin(x, axis=0), np.nanmax(x, axis=0))
        scale = high - shift
    return _near_the_bulk(shift, x), np.where(scale > 1e-12 * np.abs(shift), scale, 1)


def _near_the_bulk(shift: np.ndarray, x: np.ndarray) -> np.ndarray:
    """One stray value, such as an ID in the wrong cell, can drag a shift so far that the others all round alike."""
    ordered = np.sort(x[:: max(1, len(x) // _ROWS_FOR_THE_BULK)].T)
    last = (~np.isnan(ordered)).sum(axis=1, keepdims=True) - 1
    low, high = np.take_along_axis(ordered, np.round(last * [0.1, 0.9]).astype(int), axis=1).T
    is_far = (high > low) & (np.abs(low - shift) > _FURTHEST_SHIFT * (high - low))
    return np.where(is_far, rounded_bounds(low, high)[0], shift)
