"""Boosted trees that can also split on pairs of measurements."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from hoofbeat.methods.learners.base import Sample
from hoofbeat.methods.learners.ensemble import ROUNDS, TreeEnsemble, rate_for
from hoofbeat.methods.learners.lightgbm import LightGBMExtra
from hoofbeat.methods.learners.pairs import SUMMARY, PairedDesign
from hoofbeat.methods.space import Count, Fraction, Leaves, Positive, Range, Seed, Space


class PairedTrees(TreeEnsemble):
    title = "LightGBM on pairs of measurements"
    summary = (
        "LightGBM on pairs of measurements tried one random cut of each column at each node. Besides any categories or "
        f"codes, its columns were {SUMMARY}."
    )
    libraries = ("lightgbm",)
    space: ClassVar[Space] = {
        "n_estimators": ROUNDS,
        "num_leaves": Range(integer=(4, 16)),
        "colsample_bytree": Range(uniform=(0.1, 0.5)),
    }
    cost = 5.0

    def __init__(
        self,
        n_estimators: Count = 100,
        learning_rate: Positive | None = None,
        num_leaves: Leaves = 8,
        colsample_bytree: Fraction = 0.25,
        random_state: Seed = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.colsample_bytree = colsample_bytree
        self.random_state = random_state

    def score_path(self, sample: Sample, x: Any, sizes: Sequence[int]) -> Iterator[np.ndarray]:
        paired = self._begin(sample)
        return self.trees_.score_path(paired, self.design_.transform(x), sizes)

    def learn(self, sample: Sample) -> None:
        paired = self._begin(sample)
        self.trees_.learn(paired)

    def log_odds(self, x: Any) -> np.ndarray:
        return self.trees_.log_odds(self.design_.transform(x))

    def contributions(self, x: Any, typical: np.ndarray) -> np.ndarray:
        return self.design_.by_source(self.trees_.contributions(self.design_.transform(x), typical), x)

    def _begin(self, sample: Sample) -> Sample:
        """Fits the design, and returns the sample as the trees see it."""
        self.design_, matrix = PairedDesign.of(sample)
        rate = self.learning_rate or rate_for(sample, 0.06)
        self.trees_ = LightGBMExtra(**self.get_params() | {"learning_rate": rate})
        shared: dict[Hashable, Any] = sample.once("paired", dict)
        return Sample(matrix, sample.y, sample.weight, shared=shared)
