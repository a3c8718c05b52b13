"""Random-forest imputation."""

from collections.abc import Sequence
from typing import ClassVar, Self

import lightgbm
import numpy as np
from scipy.stats import rankdata
from sklearn.base import BaseEstimator

from hoofbeat.methods.learners.lightgbm import REPEATABLE, booster_text, parsed_booster
from hoofbeat.methods.preparation.imputers import MedianImputer

# A search grows a forest for every column in each of dozens of folds, so each is kept small.
MOST_ROWS = 3000
MOST_PREDICTORS = 12
MOST_LEVELS = 10
"""Only a category's commonest levels stand in the vote."""
_SMALLEST_LEAF = 5
_LEAST_ROWS_TO_LEARN = 20
_FOREST = REPEATABLE | {
    "boosting": "rf",
    "objective": "regression",
    "metric": "None",
    "num_leaves": 24,
    "max_bin": 31,
    "bagging_fraction": 0.632,
    "bagging_freq": 1,
    "feature_fraction_bynode": 0.7,
    "feature_pre_filter": False,
}


class ForestImputer(BaseEstimator):
    """Predicts each column from those most related to it, whose own gaps hold their medians: one pass of missForest.

    A column that is complete in training gets a forest too, since the next hospital may not measure it. One with too
    few values to learn from gets its median or commonest level.
    """

    summary = (
        "Missing values were filled in one pass by random forests of 12 trees, which LightGBM grew for each variable "
        "on its 12 most related variables and at most 3,000 training rows."
    )
    libraries = ("lightgbm",)
    cost: ClassVar[float] = 4.0
    holds_rows: ClassVar[bool] = False

    def __init__(self, categories: Sequence[bool] | None = None, random_state: int = 0, trees: int = 12) -> None:
        self.categories = categories
        self.random_state = random_state
        self.trees = trees

    def fit(self, x: np.ndarray) -> Self:
        random = np.random.default_rng(self.random_state)
        is_category = np.zeros(x.shape[1], bool) if self.categories is None else np.array(self.categories, bool)
        self.start_ = MedianImputer(self.categories).fit(x)
        present, filled = ~np.isnan(x), self.start_.transform(x)
        self.levels_ = [_commonest(x[present[:, c], c]) if is_category[c] else np.zeros(0) for c in range(x.shape[1])]
        sample = random.permutation(len(x))[:MOST_ROWS]
        usefulness = _relatedness(filled[sample], self.levels_) * np.sqrt(_availability(present))
        self.predictors_ = [
            np.argsort(-row, kind="stable")[: min(MOST_PREDICTORS, (row > 0).sum())] for row in usefulness
        ]
        self.forests_: list[list[str]] = []
        for column, predictors in enumerate(self.predictors_):
            rows = random.permutation(np.flatnonzero(present[:, column]))[:MOST_ROWS]
            targets = _targets(x[rows, column], self.levels_[column])
            learnable = len(predictors) and len(rows) >= _LEAST_ROWS_TO_LEARN
            self.forests_.append(self._grow(filled[np.ix_(rows, predictors)], targets) if learnable else [])
        return self

    def transform(self, x: np.ndarray) -> np.ndarray:
        gaps, start = np.isnan(x), self.start_.transform(x)
        filled = start.copy()
        for column in np.flatnonzero(gaps.any(axis=0)):
            if forests := self.forests_[column]:
                rows, levels = np.flatnonzero(gaps[:, column]), self.levels_[column]
                known = start[np.ix_(rows, self.predictors_[column])]
                answers = np.array([parsed_booster(text).predict(known, num_threads=1) for text in forests])
                filled[rows, column] = _vote(answers, levels) if len(levels) else answers[0]
        return filled

    def _grow(self, known: np.ndarray, targets: np.ndarray) -> list[str]:
        leaf = max(_SMALLEST_LEAF, len(known) // 150)
        settings = _FOREST | {"min_data_in_leaf": leaf, "seed": self.random_state}
        forests = []
        for target in targets:
            booster = lightgbm.Booster(settings, lightgbm.Dataset(known, target.astype(np.float32), params=settings))
            for _ in range(self.trees):
                booster.update()
            forests.append(booster_text(booster))
        return forests


def _commonest(values: np.ndarray) -> np.ndarray:
    levels, counts = np.unique(values, return_counts=True)
    return levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]


def _targets(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """What the forests learn, a row each: a number itself, or a flag for each level. Two levels need only one."""
    if not len(levels):
        return values[None]
    return values == levels[: 1 if len(levels) == 2 else None, None]


def _vote(shares: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return levels[np.argmax([shares[0], 1 - shares[0]] if len(levels) == 2 else shares, axis=0)]


def _relatedness(x: np.ndarray, levels: list[np.ndarray]) -> np.ndarray:
    """The largest correlation between each two columns, by their levels, their ranks, or how extreme these are."""
    parts = []
    for values, own_levels in zip(x.T, levels, strict=True):
        rank = rankdata(values) - (len(values) + 1) / 2
        parts.append(_targets(values, own_levels) if len(own_levels) else np.array([rank, abs(rank)]))
    centred = np.vstack(parts).astype(np.float32)
    centred -= centred.mean(axis=1, keepdims=True)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)
    starts = np.cumsum([0, *map(len, parts[:-1])])
    related = np.maximum.reduceat(np.maximum.reduceat(np.abs(centred @ centred.T), starts), starts, axis=1)
    np.fill_diagonal(related, 0)
    return related


def _availability(present: np.ndarray) -> np.ndarray:
    """How often each column is there when another is missing. Tests ordered together cannot fill each other."""
    missing = (~present).astype(np.float32)
    return (missing.T @ (1 - missing) + present.mean(axis=0)) / (missing.sum(axis=0)[:, None] + 1)
