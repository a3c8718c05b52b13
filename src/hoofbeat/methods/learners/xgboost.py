"""Gradient boosting by XGBoost."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
import xgboost
from scipy import sparse

from hoofbeat.methods.learners.base import Sample, dense
from hoofbeat.methods.learners.ensemble import ROUNDS, TreeEnsemble, rate_for, threads_for
from hoofbeat.methods.space import Count, Fraction, NotNegative, Positive, Range, Seed, Space

_BINS = 64


@lru_cache(maxsize=64)
def _parsed(model: bytes, threads: int = 1) -> xgboost.Booster:
    booster = xgboost.Booster(model_file=bytearray(model))
    booster.set_param("nthread", threads)
    return booster


class XGBoost(TreeEnsemble):
    space: ClassVar[Space] = {
        "n_estimators": ROUNDS,
        "max_depth": Range(integer=(1, 5)),
        "colsample_bytree": Range(uniform=(0.2, 0.8)),
        "min_child_weight": Range(log=(0.5, 10)),
    }
    cost = 4.0

    def __init__(
        self,
        n_estimators: Count = 200,
        learning_rate: Positive | None = None,
        max_depth: Count = 2,
        min_child_weight: NotNegative = 1.0,
        subsample: Fraction = 0.7,
        colsample_bytree: Fraction = 0.5,
        reg_lambda: NotNegative = 1.0,
        random_state: Seed = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.min_child_weight = min_child_weight
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.reg_lambda = reg_lambda
        self.random_state = random_state

    def grow(self, sample: Sample, trees: int) -> xgboost.Booster:
        self.sparse_ = sparse.issparse(sample.x)

        def binned() -> xgboost.DMatrix:
            x = self._as_learned(sample.x)
            return xgboost.QuantileDMatrix(x, sample.y, weight=sample.weight, max_bin=_BINS, nthread=1)

        rows = sample.once("xgboost", binned)
        settings = self.get_params(deep=False) | {"objective": "binary:logistic", "max_bin": _BINS, "nthread": 1}
        settings["learning_rate"] = self.learning_rate or rate_for(sample, 0.04)
        del settings["n_estimators"]
        booster = xgboost.Booster(settings, [rows])
        for tree in range(trees):  # `xgboost.train` adds a third to a small table's time
            booster.update(rows, tree)
        return booster

    def staged(self, grown: xgboost.Booster, x: Any, sizes: Sequence[int]) -> np.ndarray:
        x = self._as_learned(x)
        scores = [grown.inplace_predict(x, iteration_range=(0, size), predict_type="margin") for size in sizes]
        return np.array(scores, dtype=float)

    def learn(self, sample: Sample) -> None:
        self.model_ = bytes(self.grow(sample, self.n_estimators).save_raw("ubj"))

    def log_odds(self, x: Any) -> np.ndarray:
        return self.staged(_parsed(self.model_, threads_for(x)), x, [self.n_estimators])[0]

    @property
    def explain_cost(self) -> float:
        return 1e-5

    def contributions(self, x: Any, typical: np.ndarray) -> np.ndarray:
        rows = xgboost.DMatrix(self._as_learned(x), nthread=1)
        return _parsed(self.model_).predict(rows, pred_contribs=True)[:, :-1].astype(float)

    def interactions(self, x: Any) -> np.ndarray:
        rows = xgboost.DMatrix(self._as_learned(x), nthread=1)
        return _parsed(self.model_).predict(rows, pred_interactions=True)[:, :-1, :-1].astype(float)

    def _as_learned(self, x: Any) -> Any:
        """XGBoost takes a sparse matrix's zeros for missing values, so it must always meet the same kind."""
        if not self.sparse_:
            return dense(x)
        x = sparse.csr_matrix(x, copy=True)
        x.eliminate_zeros()
        return x
