"""One column's distribution, as a few bins that each stand for a stretch of a normal variable."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from hoofbeat.methods.preparation.encoding import LEAST_PATIENTS
from hoofbeat.methods.preparation.scaling import rounded_quantiles

_QUANTILES = ndtr(np.linspace(-2.7, 2.7, 18))
_SHIFTS = np.linspace(-6, 6, 49)
_SMOOTH = 0.9  # bins that keep less of the normal variable's variance, as those of a flag do, are too coarse for it


@dataclass(frozen=True)
class Margin:
    points: np.ndarray
    """The value that stands for each bin. None is an extreme, which would be one patient's."""
    shares: np.ndarray

    @classmethod
    def of_number(cls, values: np.ndarray, weights: np.ndarray | None = None) -> Self:
        if not len(values):
            return cls(np.zeros(1), np.ones(1))
        tail = min(LEAST_PATIENTS - 1, (len(values) - 1) // 2)
        places = np.clip((_QUANTILES * len(values)).astype(int), tail, len(values) - 1 - tail)
        ordered = np.sort(values)
        points = rounded_quantiles(np.unique(ordered[places]), ordered)
        sizes = np.bincount(_nearest(points, values), weights)
        return cls(points, sizes / sizes.sum())

    @classmethod
    def of_category(cls, levels: np.ndarray, outcome: np.ndarray, weights: np.ndarray | None = None) -> Self:
        """The levels are put in order of their shares of cases, since that is the order that matters to a risk."""
        points, level, counts = np.unique(levels, return_inverse=True, return_counts=True)
        order = np.argsort(np.bincount(level, outcome) / (counts + LEAST_PATIENTS), kind="stable")
        sizes = np.bincount(level, weights)
        return cls(points[order], sizes[order] / sizes.sum()) if len(levels) else cls.of_number(levels)

    def score(self, values: np.ndarray) -> np.ndarray:
        """Each value's normal score, with mean 0 and variance 1 in the training rows. A missing value stays so."""
        if (missing := np.isnan(values)).all():
            return values
        order = np.argsort(self.points)
        return np.where(missing, np.nan, self._scores[order[_nearest(self.points[order], values)]])

    def latent(self, mean: np.ndarray, spread: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Draws of the normal variable (cells by draws), for cells whose score has this mean and spread."""
        if self._kept > _SMOOTH:
            return mean[:, None] + spread[:, None] * noise
        # Shifted so that the mean score is right. For a flag, that gives each value its proper chance.
        return np.interp(mean, self._expected, _SHIFTS)[:, None] + noise

    @cached_property
    def edges(self) -> np.ndarray:
        return ndtri(self.shares.cumsum()[:-1])

    @cached_property
    def _expected(self) -> np.ndarray:
        """The mean score under each of the shifts."""
        return self._scores[0] + ndtr(_SHIFTS[:, None] - self.edges) @ np.diff(self._scores)

    @cached_property
    def _means(self) -> np.ndarray:
        return -np.diff(np.r_[0, np.exp(-(self.edges**2) / 2) / np.sqrt(2 * np.pi), 0]) / self.shares

    @cached_property
    def _kept(self) -> float:
        return float(self.shares @ self._means**2)

    @cached_property
    def _scores(self) -> np.ndarray:
        return self._means / (np.sqrt(self._kept) or 1)


def _nearest(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.searchsorted((points[1:] + points[:-1]) / 2, values)
