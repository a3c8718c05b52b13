"""AdaBoost of stumps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from hoofbeat.methods.learners.base import Sample, StagedLearner, dense
from hoofbeat.methods.space import Count, Positive, Range, Space

MOST_CUTS = 64
"""A column with more distinct values than this is cut at quantiles."""


class AdaBoost(StagedLearner):
    """Columns are binned once, so a round is one sparse product."""

    title = "AdaBoost"
    summary = (
        "AdaBoost was the SAMME algorithm on one-split Gini trees, with at most 64 candidate cuts for each variable."
    )
    space: ClassVar[Space] = {
        "n_estimators": Range(path=(25, 50, 75, 100, 150, 200)),
        "learning_rate": Range(log=(0.05, 1)),
    }
    cost = 3.0
    gives_risks = False
    overfits_with = "n_estimators"

    def __init__(self, n_estimators: Count = 50, learning_rate: Positive = 0.5) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate

    def learn_in_stages(self, sample: Sample, sizes: Sequence[int]) -> Iterator[None]:
        stumps, coming = list[tuple[float, ...]](), self._stumps(sample)
        for size in sizes:
            stumps += islice(coming, size - len(stumps))
            table: list[np.ndarray] = list(np.array(stumps).reshape(-1, 5).T)
            columns, self.cuts_, self.below_, self.above_, self.share_above_ = table
            self.columns_ = columns.astype(int)
            yield

    def _stumps(self, sample: Sample) -> Iterator[tuple[float, ...]]:
        cuts = sample.once("cuts", lambda: _Cuts.of(sample.x, sample.y))
        weight = np.ones(len(sample.y)) if sample.weight is None else sample.weight.astype(float)
        sign = 2 * sample.y - 1
        while len(cuts.columns):
            weight = weight / weight.sum()
            column, cut, below, above = cuts.best(weight)
            is_above = cuts.values(column) > cut
            wrong = np.where(is_above, above, below) != sign
            error = weight @ wrong
            if error >= 0.5:
                break
            say = self.learning_rate * np.log((1 - error) / error) if error > 0 else 1.0
            yield column, cut, say * below, say * above, np.count_nonzero(is_above) / len(is_above)
            if error == 0:
                break
            weight[wrong] *= np.exp(say)

    def log_odds(self, x: Any) -> np.ndarray:
        return self._votes(x).sum(axis=1)

    @property
    def explain_cost(self) -> float:
        return 1e-7

    def contributions(self, x: Any, typical: np.ndarray) -> np.ndarray:
        expected = self.below_ + self.share_above_ * (self.above_ - self.below_)
        values = np.zeros(x.shape)
        np.add.at(values.T, self.columns_, (self._votes(x) - expected).T)
        return values

    def _votes(self, x: Any) -> np.ndarray:
        return np.where(dense(x[:, self.columns_]) > self.cuts_, self.above_, self.below_)


@dataclass(frozen=True)
class _Cuts:
    """Every place where a stump may cut, column by column, and the rows in the bin just above each."""

    x: Any
    y: np.ndarray
    columns: np.ndarray
    cuts: np.ndarray
    ends: np.ndarray
    """For each cut, the position of its column's last cut."""
    bins: sparse.csr_array
    """Cuts by rows: first for the controls, then again for the cases."""

    @classmethod
    def of(cls, x: Any, y: np.ndarray) -> "_Cuts":
        x = sparse.csc_array(x) if sparse.issparse(x) else np.asfortranarray(x)
        cuts, bins, rows, count = [], [], [], 0
        for column in range(x.shape[1]):
            values = _column(x, column)
            cuts.append(_cut_points(values))
            above = np.searchsorted(cuts[-1], values)
            rows.append(np.flatnonzero(above))
            bins.append(count + above[rows[-1]] - 1)
            count += len(cuts[-1])
        sizes, row = [len(points) for points in cuts], np.concatenate(rows)
        members = (np.ones(len(row)), (np.concatenate(bins) + count * y[row].astype(int), row))
        columns, ends = np.repeat(np.arange(x.shape[1]), sizes), np.repeat(np.cumsum(sizes) - 1, sizes)
        return cls(x, y, columns, np.concatenate(cuts), ends, sparse.csr_array(members, shape=(2 * count, len(y))))

    def values(self, column: int) -> np.ndarray:
        return _column(self.x, column)

    def best(self, weight: np.ndarray) -> tuple[int, float, int, int]:
        """The purest split under these weights: its column, its cut, and the vote below and above it."""
        in_bin = (self.bins @ weight).reshape(2, -1)
        running = in_bin.cumsum(axis=1)
        above = running.take(self.ends, axis=1) - running + in_bin
        lead_above, total_above = above[1] - above[0], above[1] + above[0]  # the lead is the cases' over the controls'
        lead_below, total_below = 2 * (weight @ self.y) - 1 - lead_above, 1 - total_above
        # A side's Gini impurity is half of its total weight, less half of its term here.
        purity = lead_above**2 / np.maximum(total_above, 1e-12) + lead_below**2 / np.maximum(total_below, 1e-12)
        at = purity.argmax()
        return self.columns[at], self.cuts[at], 1 if lead_below[at] > 0 else -1, 1 if lead_above[at] > 0 else -1


def _column(x: Any, column: int) -> np.ndarray:
    if not sparse.issparse(x):
        return x[:, column]
    values, stored = np.zeros(x.shape[0]), slice(x.indptr[column], x.indptr[column + 1])
    values[x.indices[stored]] = x.data[stored]
    return values


def _cut_points(values: np.ndarray) -> np.ndarray:
    distinct, counts = np.unique(values, return_counts=True)
    gaps = np.arange(len(distinct) - 1)
    if len(gaps) > MOST_CUTS:
        quantiles = np.searchsorted(counts.cumsum(), np.linspace(0, len(values), MOST_CUTS + 2)[1:-1])
        gaps = np.unique(np.minimum(quantiles, gaps[-1]))
    return (distinct[gaps] + distinct[gaps + 1]) / 2
