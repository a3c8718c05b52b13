"""The plainest imputer."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from hoofbeat.methods.preparation.scaling import rounded_if_rare

_LEEWAY = 0.025  # of the interquartile range


class MedianImputer(BaseEstimator):
    summary = "A missing number was filled with the training median, and a missing category with the commonest level."
    libraries = ()
    cost: ClassVar[float] = 0.0
    holds_rows: ClassVar[bool] = False

    def __init__(self, categories: Sequence[bool] | None = None, random_state: int = 0) -> None:
        self.categories = categories
        self.random_state = random_state

    def fit(self, x: np.ndarray) -> Self:
        ordered, present = np.sort(x, axis=0), (~np.isnan(x)).sum(axis=0)
        places = [present // 4, (present - 1) // 2, present // 2, 3 * present // 4]
        lower, below, above, upper = np.take_along_axis(ordered, np.array(places), axis=0)
        # Of an odd number of values, the median is one patient's.
        leeway = np.where(below == above, (upper - lower) * _LEEWAY, 0)
        self.fills_ = rounded_if_rare((below + above) / 2, (x == below).sum(axis=0), present, leeway)
        for column in np.flatnonzero(self.categories if self.categories is not None else []):
            self.fills_[column] = np.bincount(ordered[: present[column], column].astype(int)).argmax()
        return self

    def transform(self, x: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(x), self.fills_, x)
