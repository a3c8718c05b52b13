"""Each column's distribution, as a few bins that each stand for a stretch of a normal variable."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from hoofbeat.methods.preparation.encoding import LEAST_PATIENTS
from hoofbeat.methods.preparation.scaling import rounded_quantiles
from hoofbeat.methods.ragged import Ragged

_QUANTILES = ndtr(np.linspace(-2.7, 2.7, 18))
_SHIFTS = np.linspace(-6, 6, 49)
_SMOOTH = 0.9  # bins that keep less of the normal variable's variance, as those of a flag do, are too coarse for it


@dataclass(frozen=True)
class Margin:
    """One column's. For `score`, it may be those of several columns with equally many bins, one in each row."""

    points: np.ndarray
    """The value that stands for each bin. None is an extreme, which would be one patient's."""
    shares: np.ndarray

    @classmethod
    def of_category(cls, levels: np.ndarray, outcome: np.ndarray, weights: np.ndarray) -> Self:
        """The levels are put in order of their shares of cases, since that is the order that matters to a risk."""
        points, level, counts = np.unique(levels, return_inverse=True, return_counts=True)
        order = np.argsort(np.bincount(level, outcome) / (counts + LEAST_PATIENTS), kind="stable")
        sizes = np.bincount(level, weights)
        return cls(points[order], sizes[order] / sizes.sum())

    def score(self, values: np.ndarray) -> np.ndarray:
        """Each value's normal score, with mean 0 and variance 1 in the training rows. A missing value stays so."""
        if (missing := np.isnan(values)).all():
            return values
        order = np.argsort(self.points)
        points, scores = (np.take_along_axis(each, order, axis=-1) for each in (self.points, self._scores))
        return np.where(missing, np.nan, np.take_along_axis(scores, _nearest(points, values), axis=-1))

    def latent(self, mean: np.ndarray, spread: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Draws of the normal variable (cells by draws), for cells whose score has this mean and spread."""
        if self._kept > _SMOOTH:
            return mean[:, None] + spread[:, None] * noise
        # Shifted so that the mean score is right. For a flag, that gives each value its proper chance.
        return np.interp(mean, self._expected, _SHIFTS)[:, None] + noise

    @cached_property
    def edges(self) -> np.ndarray:
        return ndtri(self.shares.cumsum(axis=-1)[..., :-1])

    @cached_property
    def _expected(self) -> np.ndarray:
        """The mean score under each of the shifts."""
        return self._scores[0] + ndtr(_SHIFTS[:, None] - self.edges) @ np.diff(self._scores)

    @cached_property
    def _means(self) -> np.ndarray:
        density = np.zeros((*self.shares.shape[:-1], self.shares.shape[-1] + 1))
        density[..., 1:-1] = np.exp(-(self.edges**2) / 2) / np.sqrt(2 * np.pi)
        return (density[..., :-1] - density[..., 1:]) / self.shares

    @cached_property
    def _kept(self) -> np.ndarray:
        return np.vecdot(self.shares, self._means**2)

    @cached_property
    def _scores(self) -> np.ndarray:
        return self._means / np.sqrt(np.where(self._kept, self._kept, 1))[..., None]


@dataclass(frozen=True)
class Margins:
    points: Ragged
    shares: Ragged

    @classmethod
    def fit(cls, x: np.ndarray, is_category: np.ndarray, outcome: np.ndarray, weights: np.ndarray) -> Self:
        points = rounded_quantiles(x, _quantile_places)[0]
        shares, is_filled = Ragged(np.ones(len(points.values)), points.starts), ~np.isnan(x).all(axis=0)
        for columns, places in points.alike(np.flatnonzero(is_filled & ~is_category), len(x)):
            values = x.T[columns]
            bins = _nearest(points.values[places], values) + places.shape[1] * np.arange(len(columns))[:, None]
            sizes = np.bincount(bins.ravel(), (weights * ~np.isnan(values)).ravel(), places.size).reshape(places.shape)
            shares.values[places] = sizes / sizes.sum(axis=1, keepdims=True)
        all_points, all_shares = list(points), list(shares)
        for column in np.flatnonzero(is_filled & is_category):
            has = ~np.isnan(x[:, column])
            margin = Margin.of_category(x[has, column], outcome[has], weights[has])
            all_points[column], all_shares[column] = margin.points, margin.shares
        return cls(Ragged.of(all_points), Ragged.of(all_shares))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, column: int) -> Margin:
        return Margin(self.points[column], self.shares[column])

    @property
    def means(self) -> np.ndarray:
        return np.add.reduceat(self.shares.values * self.points.values, self.points.starts[:-1])

    def score(self, x: np.ndarray) -> np.ndarray:
        """`Margin.score` of every column."""
        scores = np.empty(x.T.shape)
        for columns, places in self.points.alike(np.arange(len(self)), len(x)):
            scores[columns] = Margin(self.points.values[places], self.shares.values[places]).score(x.T[columns])
        return scores.T


def _quantile_places(counts: np.ndarray) -> np.ndarray:
    tail = np.minimum(LEAST_PATIENTS - 1, (counts - 1) // 2)
    return np.clip((_QUANTILES * counts).astype(int), tail, counts - 1 - tail)


def _nearest(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    middles = (points[..., 1:] + points[..., :-1]) / 2
    if points.ndim == 1:
        return np.searchsorted(middles, values)
    bins = np.zeros(values.shape, np.min_scalar_type(points.shape[1]))
    for middle in middles.T:
        bins += values > middle[:, None]
    return bins
