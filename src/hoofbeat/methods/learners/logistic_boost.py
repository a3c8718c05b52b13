"""Boosted trees on top of logistic regression."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
from scipy.special import logit

from hoofbeat.methods.learners.base import Sample
from hoofbeat.methods.learners.ensemble import ROUNDS, TreeEnsemble, rate_for
from hoofbeat.methods.learners.lightgbm import LightGBM
from hoofbeat.methods.learners.linear import Logistic
from hoofbeat.methods.space import Count, Fraction, Leaves, Positive, Range, Seed, Space

_PRIOR_VARIANCE = 1.5  # of the log-odds, shared out among the columns


class LogisticBoost(TreeEnsemble):
    """Ridge logistic regression gives the many small, smooth effects, and LightGBM's trees learn what it missed.

    The trees start from the share `head_start` of the regression's log-odds.
    """

    title = "LightGBM on top of logistic regression"
    summary = (
        "LightGBM on top of logistic regression started its trees from a share of the log-odds of a ridge logistic "
        "regression on normal scores."
    )
    libraries = ("lightgbm",)
    space: ClassVar[Space] = {
        "n_estimators": ROUNDS,
        "pace": 1.5,
        "head_start": Range(uniform=(0.3, 1)),
        "num_leaves": Range(integer=(3, 12)),
    }
    cost = 3.0

    def __init__(
        self,
        n_estimators: Count = 100,
        head_start: Fraction = 0.7,
        num_leaves: Leaves = 6,
        random_state: Seed = 0,
        pace: Positive = 1.0,
    ) -> None:
        self.n_estimators = n_estimators
        self.head_start = head_start
        self.num_leaves = num_leaves
        self.random_state = random_state
        self.pace = pace

    def score_path(self, sample: Sample, x: Any, sizes: Sequence[int]) -> Iterator[np.ndarray]:
        remainder, start = self._begin(sample), self._start(x)
        return (start + scores for scores in self.trees_.score_path(remainder, x, sizes))

    def learn(self, sample: Sample) -> None:
        remainder = self._begin(sample)
        self.trees_.learn(remainder)

    def log_odds(self, x: Any) -> np.ndarray:
        return self._start(x) + self.trees_.log_odds(x)

    def contributions(self, x: Any, typical: np.ndarray) -> np.ndarray:
        return self.head_start * self.linear_.contributions(x, typical) + self.trees_.contributions(x, typical)

    def interactions(self, x: Any) -> np.ndarray:
        values, columns = self.trees_.interactions(x), np.arange(x.shape[1])
        values[:, columns, columns] += self.head_start * self.linear_.contributions(x, np.zeros(0))
        return values

    def _begin(self, sample: Sample) -> Sample:
        """Fits the regression, and returns the sample that is left to the trees."""

        def regression() -> tuple[Logistic, np.ndarray]:
            linear = Logistic(C=_PRIOR_VARIANCE / sample.x.shape[1], inputs="ranks")
            return linear, linear.score_rows(sample, sample.x)

        self.linear_, fitted = sample.once("regression", regression)
        self.level_ = (1 - self.head_start) * float(logit(np.average(sample.y, weights=sample.weight)))
        rate = rate_for(sample, self.pace * 0.04)
        self.trees_ = LightGBM(self.n_estimators, rate, self.num_leaves, random_state=self.random_state)
        shared: dict[Hashable, Any] = sample.once("remainder", dict)
        return Sample(sample.x, sample.y, sample.weight, offset=self.level_ + self.head_start * fitted, shared=shared)

    def _start(self, x: Any) -> np.ndarray:
        return self.level_ + self.head_start * self.linear_.log_odds(x)
