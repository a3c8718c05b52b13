"""Nearest-neighbour imputation."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from hoofbeat.methods.preparation.imputers import MedianImputer

MOST_DONORS = 3000
"""A larger table lends a random sample of its rows, so that time grows with the rows and not with their square."""
_LEAST_DONORS_A_COLUMN = 50
_SHORTLIST = 48
_ROWS_A_BATCH = 256
_MOST_DEVIATIONS = 100
_STEPS = 1e8
"""Squared distances are counted in whole steps. Rounding error would settle ties differently for each batch."""
_FAR = 2**62


class NeighbourImputer(BaseEstimator):
    """Fills a number with the mean of the nearest rows that have it, weighted by one over distance; a category by vote.

    Distances are Euclidean, on the z-scores and levels that the row has. Where a donor lacks one, the expected
    difference counts. (scikit-learn's `KNNImputer` skips it, which makes the emptiest donors look the nearest.)
    """

    summary = (
        "Missing values were filled from the five nearest of at most about 3,000 training rows: numbers by a mean "
        "weighted by inverse distance, and categories by vote."
    )
    libraries = ()
    cost: ClassVar[float] = 4.0
    holds_rows: ClassVar[bool] = True

    def __init__(self, categories: Sequence[bool] | None = None, random_state: int = 0, neighbours: int = 5) -> None:
        self.categories = categories
        self.random_state = random_state
        self.neighbours = neighbours

    def fit(self, x: np.ndarray) -> Self:
        self.is_category_ = np.zeros(x.shape[1], bool) if self.categories is None else np.array(self.categories, bool)
        self.fallback_ = MedianImputer(self.categories).fit(x)
        self.centre_, spread = np.nanmean(x, axis=0), np.nanstd(x, axis=0)
        self.spread_ = np.where(spread > 1e-9, spread, np.inf)
        self.sizes_ = np.where(self.is_category_, np.nanmax(x, axis=0) + 1, 0).astype(int)

        order = np.random.default_rng(self.random_state).permutation(len(x))
        present = ~np.isnan(x[order])
        lends = (present & (present.cumsum(axis=0) <= _LEAST_DONORS_A_COLUMN)).any(axis=1)
        lends[:MOST_DONORS] = True
        self.donors_ = x[np.sort(order[lends])]
        return self

    def transform(self, x: np.ndarray) -> np.ndarray:
        filled, gaps = self.fallback_.transform(x), np.isnan(x)
        incomplete = np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1))
        donors, can_lend = self._donor_terms(), ~np.isnan(self.donors_.T)
        for start in range(0, len(incomplete), _ROWS_A_BATCH):
            rows = incomplete[start : start + _ROWS_A_BATCH]
            row, column = np.nonzero(gaps[rows])
            nearest = self._nearest(self._keys(x[rows], donors), row, column, can_lend)
            filled[rows[row], column] = self._combine(nearest, column)
        return filled

    def _points(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Coordinates (z-scores, then a flag for each level), and each column's squared length. Gaps stay gaps."""
        scores = ((x - self.centre_) / self.spread_).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        ones = np.where(np.isnan(x), np.nan, 1)
        flags = [(x[:, [c]] == np.arange(self.sizes_[c])) * ones[:, [c]] for c in np.flatnonzero(self.is_category_)]
        return np.hstack([scores[:, ~self.is_category_], *flags]), np.where(self.is_category_, ones, scores**2)

    def _donor_terms(self) -> np.ndarray:
        """The donors' side of the squared distances. Averaging each term over a gap gives the expected distance."""
        terms = np.hstack(self._points(self.donors_))
        return np.where(np.isnan(terms), np.nanmean(terms, axis=0), terms)

    def _keys(self, x: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """Whole numbers, rows by donors, that sort by mean squared difference and then by donor."""
        (points, lengths), present = map(np.nan_to_num, self._points(x)), ~np.isnan(x)
        squares = np.hstack([-2 * points, present]) @ donors.T + lengths.sum(axis=1, keepdims=True)
        squares *= _STEPS / present.sum(axis=1, keepdims=True)
        return np.rint(squares).astype(np.int64) * len(donors) + np.arange(len(donors))

    def _nearest(self, keys: np.ndarray, row: np.ndarray, column: np.ndarray, can_lend: np.ndarray) -> np.ndarray:
        """The keys of each gap's nearest donors. A row's few nearest serve most of its gaps; the rest look at all."""
        shortlist = _smallest(keys, _SHORTLIST)[row]
        nearest = _smallest(
            np.where(can_lend[column[:, None], shortlist % keys.shape[1]], shortlist, _FAR), self.neighbours
        )
        short = nearest[:, -1] >= _FAR
        for each in np.unique(column[short]):
            gaps = short & (column == each)
            found = _smallest(keys[np.ix_(row[gaps], can_lend[each])], self.neighbours)
            nearest[gaps, : found.shape[1]] = found
        return nearest

    def _combine(self, nearest: np.ndarray, column: np.ndarray) -> np.ndarray:
        steps, donor = np.divmod(nearest, len(self.donors_))
        usable = nearest < _FAR
        values = np.where(usable, self.donors_[donor, column[:, None]], 0)
        weights = usable / np.sqrt(np.maximum(steps, 1e-12))
        votes = ((values[:, :, None] == values[:, None]) & usable[:, None]).sum(axis=2)
        winner = values[np.arange(len(values)), votes.argmax(axis=1)]  # the nearest of those that tie
        return np.where(self.is_category_[column], winner, (weights * values).sum(axis=1) / weights.sum(axis=1))


def _smallest(keys: np.ndarray, count: int) -> np.ndarray:
    """Each row's lowest keys, in order."""
    return np.sort(np.partition(keys, count, axis=1)[:, :count] if count < keys.shape[1] else keys, axis=1)
