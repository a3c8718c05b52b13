"""The columns that linear learners and networks fit best: standardised, rank-normalised, flagged where missing."""

from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from scipy.special import ndtri
from sklearn.base import BaseEstimator

from hoofbeat.methods.inner_range import inner_range
from hoofbeat.methods.learners.base import dense
from hoofbeat.methods.preparation.scaling import rounded_bounds, rounded_quantiles
from hoofbeat.methods.ragged import Ragged, column_batches

Shape = Literal["given", "standard", "bounded", "ranks"]
_KNOTS = 15
_ROWS_BEYOND_THE_KNOTS = 5
_LEAST_GAPS_TO_FLAG = 5
_LEAST_FLAG_SPREAD = 0.3  # dividing a rare flag by its own spread would all but free it from the penalty


class PlainDesign(BaseEstimator):
    """Takes the columns as they are given."""

    def fit(self, x: Any) -> Self:
        self.sources_ = np.arange(x.shape[1])
        return self

    def transform(self, x: Any) -> Any:
        return x


class Design(BaseEstimator):
    """Builds a design matrix, and knows which input column each of its columns came from.

    `standard` makes z-scores, and `bounded` first draws in any value that lies far from all others. `ranks` maps each
    value to the normal score of its rank, which tames skewed lab values. It puts missing values at the median and adds
    a flag for them, and it adds a hinge at each of `hinges`. A sparse matrix stays sparse.
    """

    def __init__(self, shape: Shape = "standard", hinges: tuple[float, ...] = ()) -> None:
        self.shape = shape
        self.hinges = hinges

    def fit(self, x: Any) -> Self:
        self.measured_ = _measured_columns(x) if self.shape != "standard" else np.arange(0)
        self.plain_ = np.delete(np.arange(x.shape[1]), self.measured_)
        measured = _by_column(x[:, self.measured_])
        self.knots_, self.scores_ = (_bounded_z_scores if self.shape == "bounded" else _normal_scores)(measured)
        self.hinged_ = np.flatnonzero(self.knots_.sizes > 4)
        self.flagged_ = _columns_to_flag(np.isnan(measured))

        plain = x[:, self.plain_]
        self.mean_ = np.asarray(plain.mean(axis=0)).ravel()
        squares = plain.multiply(plain) if sparse.issparse(plain) else plain**2
        spread = np.sqrt(np.maximum(np.asarray(squares.mean(axis=0)).ravel() - self.mean_**2, 0))
        least = _LEAST_FLAG_SPREAD if self.shape == "ranks" else 0
        self.spread_ = np.where(spread > 1e-7, np.maximum(spread, least), 1)
        hinged = np.tile(self.measured_[self.hinged_], len(self.hinges))
        self.sources_ = np.concatenate([self.measured_, hinged, self.measured_[self.flagged_], self.plain_])
        self.centred_ = not sparse.issparse(x)
        return self

    def transform(self, x: Any) -> Any:
        measured = _by_column(x[:, self.measured_])
        gaps = np.isnan(measured)
        scores = _interpolated(measured, self.knots_, self.scores_)
        scores[gaps] = 0
        bent = scores[:, self.hinged_] if self.hinges else scores
        hinges = [np.maximum(bent - at, 0) if at >= 0 else np.minimum(bent - at, 0) for at in self.hinges]
        blocks = [scores, *hinges, gaps[:, self.flagged_].astype(float)]
        if self.centred_:
            plain = (_by_column(x[:, self.plain_]) - self.mean_) / self.spread_
            return np.hstack([*blocks, np.nan_to_num(plain, copy=False)])
        plain = sparse.csr_array(x[:, self.plain_]) @ sparse.diags_array(1 / self.spread_)
        plain.data = np.nan_to_num(plain.data)
        return sparse.hstack([sparse.csr_array(np.hstack(blocks)), plain], format="csr")


def _by_column(x: Any) -> np.ndarray:
    return np.asfortranarray(dense(x))


def _measured_columns(x: Any) -> np.ndarray:
    """Columns with gaps, and those that are no mere flags. Mostly empty sparse columns are left as they are."""
    if not sparse.issparse(x):
        return np.flatnonzero(((x != x.min(axis=0)) & (x != x.max(axis=0))).any(axis=0))
    has_gaps = np.bincount(x.indices[np.isnan(x.data)], minlength=x.shape[1]) > 0
    graded = np.bincount(x.indices[(x.data != 0) & (x.data != 1)], minlength=x.shape[1])
    return np.flatnonzero(has_gaps | (graded > x.shape[0] / 4))


def _normal_scores(x: np.ndarray) -> tuple[Ragged, Ragged]:
    """Each column's knots, and their scores."""
    knots, ranks = rounded_quantiles(x, _knot_places)
    return knots, Ragged(ndtri(ranks.values), ranks.starts)


def _bounded_z_scores(x: np.ndarray) -> tuple[Ragged, Ragged]:
    """Two knots for each column, one inner range beyond each end of it. A nearly constant column is left whole."""
    low, high = inner_range(x)
    low, high = np.where(high > low, [low, high], [x.min(axis=0), x.max(axis=0)]).astype(float)
    knots = np.array(rounded_bounds(2 * low - high, 2 * high - low))
    drawn_in, sizes = x.clip(*knots), np.full(x.shape[1], 2)
    scores = (knots - drawn_in.mean(axis=0)) / np.where((spread := drawn_in.std(axis=0)) > 0, spread, 1)
    return Ragged.of_sizes(knots.T.ravel(), sizes), Ragged.of_sizes(scores.T.ravel(), sizes)


def _knot_places(counts: np.ndarray) -> np.ndarray:
    """The outermost knots lie well inside the data, so no extreme value is kept."""
    tail = np.clip(_ROWS_BEYOND_THE_KNOTS / counts, 0.005, 0.25)
    shares = tail + (1 - 2 * tail) * (1 - np.cos(np.linspace(0, np.pi, _KNOTS))) / 2
    return np.round(shares * (counts - 1)).astype(int)


def _interpolated(x: np.ndarray, knots: Ragged, scores: Ragged) -> np.ndarray:
    """`np.interp` for many columns at once."""
    firsts, lasts = knots.starts[:-1, None], knots.starts[1:, None] - 1
    slopes, found = np.zeros(len(knots.values)), np.empty(x.shape, order="F")
    inner = np.delete(np.arange(len(slopes)), lasts)
    slopes[inner] = np.diff(scores.values)[inner] / np.diff(knots.values)[inner]
    padded = knots.values[np.minimum(firsts + np.arange(knots.sizes.max(initial=1)), lasts)]
    for batch in column_batches(x.shape[1], len(x)):
        values = x.T[batch].clip(padded[batch, :1], padded[batch, -1:])
        passed = np.zeros(values.shape, np.uint8)
        for knot in padded[batch, 1:].T:
            passed += (values >= knot[:, None]).view(np.uint8)
        at = np.minimum(firsts[batch] + passed, lasts[batch])
        found.T[batch] = slopes[at] * (values - knots.values[at]) + scores.values[at]
    return found


def _columns_to_flag(gaps: np.ndarray) -> np.ndarray:
    """Columns missing often enough to learn from. Tests ordered together share one flag."""
    first_with_pattern: dict[bytes, int] = {}
    for column in np.flatnonzero(gaps.sum(axis=0) >= _LEAST_GAPS_TO_FLAG):
        first_with_pattern.setdefault(gaps[:, column].tobytes(), int(column))
    return np.array(list(first_with_pattern.values()), dtype=int)
