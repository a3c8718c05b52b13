"""Columns made from pairs of measurements that go together, as clinicians read urea beside creatinine.

A tree, or a curve for each variable, needs many patients to learn that it is the ratio of two values that matters.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from hoofbeat.methods.learners.base import Sample, dense
from hoofbeat.methods.learners.design import Design
from hoofbeat.methods.learners.linear import sum_by_source
from hoofbeat.methods.selectors.columns import best_first, shortlist

SUMMARY = (
    "the normal score of each measurement's rank, the sum and the difference of the two scores in each of the most "
    "correlated pairs (at most as many pairs as measurements, and at most 100), and the sum of all scores' sizes"
)
_MOST_PAIRED = 100
_LEAST_CORRELATION = 0.1
_LEAST_SPREAD = 0.1
_NEAR_ITS_MEAN = 1.0  # in standard deviations


class PairedDesign(BaseEstimator):
    """The design of ranks, after the columns that are derived from it: each pair's sum, each pair's difference, and how
    unusual the row's measurements are altogether. Each derived column is a sum of terms, and is standardised.
    """

    @classmethod
    def of(cls, sample: Sample) -> "tuple[PairedDesign, Any]":
        """The fitted design, and the sample's rows in it."""

        def build() -> tuple[PairedDesign, Any]:
            design = cls()
            return design, design.fit_transform(sample.x, sample.y)

        return sample.once("pairs", build)

    def fit_transform(self, x: Any, y: np.ndarray) -> Any:
        self.ranks_ = Design("ranks").fit(x)
        matrix = self.ranks_.transform(x)
        scores = self._scores(matrix)
        columns = shortlist(scores, y, _MOST_PAIRED)
        first, second = np.triu_indices(len(columns), 1)
        strength = np.abs(np.corrcoef(scores[:, columns].T)[first, second]) if len(first) else np.zeros(0)
        closest = best_first(strength)[: min(len(columns), (strength >= _LEAST_CORRELATION).sum())]
        self.pairs_ = columns[np.c_[first, second][closest]]
        self.score_means_, self.distance_means_ = scores.mean(axis=0), np.abs(scores).mean(axis=0)
        derived = self._derived(scores)
        self.spread_ = np.maximum(derived.std(axis=0), _LEAST_SPREAD)
        return _side_by_side(derived / self.spread_, matrix)

    def transform(self, x: Any) -> Any:
        matrix = self.ranks_.transform(x)
        return _side_by_side(self._derived(self._scores(matrix)) / self.spread_, matrix)

    @property
    def continuous(self) -> int:
        """How many of the first columns are derived or are normal scores. Flags follow them."""
        return len(self.spread_) + len(self.ranks_.measured_)

    def by_source(self, values: np.ndarray, x: Any) -> np.ndarray:
        """Passes the contributions of the design's columns back to those of `x`. Each row's total is unchanged."""
        scores, count = self._scores(self.ranks_.transform(x)), len(self.pairs_)
        centred, own = scores - self.score_means_, values[:, len(self.spread_) :].copy()
        for start, sign in ((0, 1), (count, -1)):
            terms = centred[:, self.pairs_] * [1, sign] / self.spread_[start : start + count, None]
            np.add.at(own.T, self.pairs_, _shared(values[:, start : start + count], terms).transpose(1, 2, 0))
        terms = (np.abs(scores) - self.distance_means_) / self.spread_[-1]
        own[:, : scores.shape[1]] += _shared(values[:, 2 * count], terms)
        return sum_by_source(own, self.ranks_.sources_, x.shape[1])

    def _scores(self, matrix: Any) -> np.ndarray:
        return dense(matrix[:, : len(self.ranks_.measured_)])

    def _derived(self, scores: np.ndarray) -> np.ndarray:
        first, second = (scores[:, columns] - self.score_means_[columns] for columns in self.pairs_.T)
        unusual = np.abs(scores).sum(axis=1) - self.distance_means_.sum()
        return np.column_stack([first + second, first - second, unusual])


def _side_by_side(derived: np.ndarray, matrix: Any) -> Any:
    if sparse.issparse(matrix):
        return sparse.hstack([sparse.csr_array(derived), matrix], format="csr")
    return np.hstack([derived, matrix])


def _shared(values: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Shares a derived column's contribution among its terms (the last axis), by DeepLIFT's rescale rule.

    That rule divides by the sum of the terms. Where they nearly cancel, it gives way to sharing by their sizes.
    """
    values, total, sizes = values[..., None], terms.sum(axis=-1, keepdims=True), np.abs(terms) + 1e-12
    slope = values * total / (total**2 + _NEAR_ITS_MEAN**2)
    return slope * terms + (values - slope * total) * sizes / sizes.sum(axis=-1, keepdims=True)
