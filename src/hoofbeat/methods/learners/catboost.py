"""Gradient boosting by CatBoost."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, ClassVar

import catboost
import numpy as np
from pydantic import Field
from scipy import sparse

from hoofbeat.methods.learners.base import Sample
from hoofbeat.methods.learners.ensemble import ROUNDS, TreeEnsemble, rate_for, threads_for
from hoofbeat.methods.space import Count, Fraction, NotNegative, Positive, Range, Seed, Space


@lru_cache(maxsize=64)
def _parsed(model: bytes) -> catboost.CatBoost:
    return catboost.CatBoost().load_model(blob=model)


def _pool(x: Any, **labels: Any) -> catboost.Pool:
    # CatBoost marks the array that it is given as read-only, so it gets a copy.
    values = sparse.csc_matrix(x, dtype=np.float32) if sparse.issparse(x) else np.array(x, np.float32, order="F")
    return catboost.Pool(values, thread_count=1, **labels)


class CatBoost(TreeEnsemble):
    title = "CatBoost"
    summary = (
        "CatBoost boosted symmetric trees on the logistic loss, with at most 32 cuts for each variable and categories "
        "one-hot encoded."
    )
    libraries = ("catboost",)
    space: ClassVar[Space] = {
        "n_estimators": ROUNDS,
        "random_strength": 5.0,
        "depth": Range(integer=(3, 6)),
        "l2_leaf_reg": Range(log=(1, 30)),
    }
    cost = 4.0

    def __init__(
        self,
        n_estimators: Count = 200,
        learning_rate: Positive | None = None,
        depth: Annotated[int, Field(ge=1, le=16)] = 4,
        l2_leaf_reg: NotNegative = 3.0,
        subsample: Fraction = 0.8,
        rsm: Fraction = 0.3,
        random_strength: NotNegative = 1.0,
        random_state: Seed = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.depth = depth
        self.l2_leaf_reg = l2_leaf_reg
        self.subsample = subsample
        self.rsm = rsm
        self.random_strength = random_strength
        self.random_state = random_state

    def _grow(self, sample: Sample, trees: int) -> catboost.CatBoost:
        settings = self.get_params(deep=False) | {
            "n_estimators": trees,
            "learning_rate": self.learning_rate or rate_for(sample, 0.1),
            "loss_function": "Logloss",
            "border_count": 32,
            "boost_from_average": True,
            "leaf_estimation_iterations": 1,
            "metric_period": trees,
            "thread_count": 1,
            "logging_level": "Silent",
            "allow_writing_files": False,
        }
        rows = sample.once("catboost", lambda: _pool(sample.x, label=sample.y, weight=sample.weight))
        return catboost.CatBoost(settings).fit(rows)

    def score_path(self, sample: Sample, x: Any, sizes: Sequence[int]) -> Iterator[np.ndarray]:
        grown, rows = self._grow(sample, sizes[-1]), _pool(x)
        return (grown.predict(rows, ntree_end=size, thread_count=1) for size in sizes)

    def learn(self, sample: Sample) -> None:
        with TemporaryDirectory() as folder:
            file = Path(folder) / "model.cbm"
            grown = self._grow(sample, self.n_estimators)
            # When and where it was trained would give two equal models different digests.
            for key in set(about := grown.get_metadata()) - {"params", "class_params"}:
                del about[key]
            grown.save_model(str(file))
            self.model_ = file.read_bytes()

    def log_odds(self, x: Any) -> np.ndarray:
        return _parsed(self.model_).predict(_pool(x), thread_count=threads_for(x))

    def contributions(self, x: Any, typical: np.ndarray) -> np.ndarray:
        mode = "NoPreCalc" if x.shape[0] < 2**self.depth else "UsePreCalc"
        model = _parsed(self.model_)
        return model.get_feature_importance(_pool(x), "ShapValues", thread_count=1, shap_mode=mode)[:, :-1]

    def interactions(self, x: Any) -> np.ndarray:
        model = _parsed(self.model_)
        return model.get_feature_importance(_pool(x), "ShapInteractionValues", thread_count=1)[:, :-1, :-1]
