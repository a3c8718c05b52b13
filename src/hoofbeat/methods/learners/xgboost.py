"""Gradient boosting by XGBoost."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import xgboost
from scipy import sparse

from hoofbeat.methods.learners.base import Sample, dense
from hoofbeat.methods.learners.ensemble import ROUNDS, TreeEnsemble, rate_for, threads_for
from hoofbeat.methods.space import Count, Fraction, NotNegative, Positive, Range, Seed, Space

_BINS = 64
_BEYOND_ALL = 1e38


class _Unnamed:
    """XGBoost would look up the columns' names and types for every tree, which is a fifth of a small table's time."""

    feature_names: Any = None
    feature_types: Any = None


class _BinnedRows(_Unnamed, xgboost.QuantileDMatrix):
    pass


class _Booster(_Unnamed, xgboost.Booster):
    pass


@lru_cache(maxsize=64)
def _parsed(model: bytes, threads: int = 1) -> xgboost.Booster:
    booster = xgboost.Booster(model_file=bytearray(model))
    booster.set_param({"nthread": threads})
    return booster


def _splittable(sample: Sample) -> tuple[np.ndarray | None, Sample]:
    """The columns with enough rows that are not 0 to fill a leaf, or None if that is all, and the sample of those.

    A leaf needs a summed curvature of 1, to which a row adds at most a quarter of its weight.
    """
    weight = np.ones(len(sample.y)) if sample.weight is None else sample.weight
    columns = np.flatnonzero(weight @ (sample.x != 0) > 3.99)
    if len(columns) in (0, sample.x.shape[1]):
        return None, replace(sample, shared={})
    return columns, replace(sample, x=sample.x[:, columns], shared={})


def _with_round_cuts(booster: xgboost.Booster, x: Any) -> xgboost.Booster:
    """The same trees for the training rows. XGBoost cuts at a training value, which may be one patient's."""
    model = json.loads(booster.save_raw("json"))
    trees = model["learner"]["gradient_booster"]["model"]["trees"]
    cuts, columns, children = (
        np.concatenate([tree[key] for tree in trees]) for key in ("split_conditions", "split_indices", "left_children")
    )
    columns[children < 0] = -1  # a leaf holds its score in place of a cut
    x = x.tocsc() if sparse.issparse(x) else x
    for column in np.unique(columns[columns >= 0]):
        values = x.data[x.indptr[column] : x.indptr[column + 1]] if sparse.issparse(x) else x[:, column]
        cuts[columns == column] = _round_cuts(cuts[columns == column], values)
    for tree, own in zip(
        trees, np.split(cuts, np.cumsum([len(tree["split_indices"]) for tree in trees])), strict=False
    ):
        tree["split_conditions"] = own.tolist()
    return xgboost.Booster({"nthread": 1}, model_file=bytearray(json.dumps(model).encode()))


def _round_cuts(cuts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each cut as a round number in the middle half of the gap below it. Rows under a cut go left.

    XGBoost parts missing from present values by a cut at twice the extreme, which would also send a still more extreme
    value with the missing. Such cuts are moved beyond all values.

    >>> _round_cuts(np.array([0.7341, 0.2113, 1.47]), np.array([0.2113, 0.25, 0.7341, np.nan])).tolist()
    [0.5, -1e+38, 1e+38]
    """
    ordered = np.sort(values[~np.isnan(values)].astype("f4"))
    at = ordered.searchsorted(cuts.astype("f4"))
    moved, is_inner = np.where(at == 0, -_BEYOND_ALL, _BEYOND_ALL), (at > 0) & (at < len(ordered))
    below, above = ordered[at[is_inner] - 1].astype(float), ordered[at[is_inner]].astype(float)
    step = 2 ** np.floor(np.log2((above - below) / 2))
    middle = (np.round((below + above) / 2 / step) * step).astype("f4")
    moved[is_inner] = np.where(middle > below, middle, above)  # single precision may have no number in the gap
    return moved


class XGBoost(TreeEnsemble):
    title = "XGBoost"
    summary = "XGBoost boosted trees on the logistic loss, with each variable in at most 64 bins."
    libraries = ("xgboost",)
    space: ClassVar[Space] = {
        "n_estimators": ROUNDS,
        "pace": 2.0,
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
        pace: Positive = 1.0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.min_child_weight = min_child_weight
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.reg_lambda = reg_lambda
        self.random_state = random_state
        self.pace = pace

    def _growing(self, sample: Sample, sizes: Sequence[int]) -> Iterator[xgboost.Booster]:
        self.sparse_ = sparse.issparse(sample.x)

        def binned() -> xgboost.DMatrix:
            x = self._as_learned(sample.x)
            return _BinnedRows(x, sample.y, weight=sample.weight, max_bin=_BINS, nthread=1)

        rows = sample.once("xgboost", binned)
        settings = self.get_params(deep=False) | {"objective": "binary:logistic", "max_bin": _BINS, "nthread": 1}
        settings["learning_rate"] = self.learning_rate or rate_for(sample, self.pace * 0.04)
        del settings["n_estimators"], settings["pace"]
        booster = _Booster(settings, [rows])
        for start, stop in pairwise([0, *sizes]):
            for tree in range(start, stop):  # `xgboost.train` adds a third to a small table's time
                booster.update(rows, tree)
            yield booster

    def score_path(self, sample: Sample, x: Any, sizes: Sequence[int]) -> Iterator[np.ndarray]:
        if self.colsample_bytree == 1 and self.min_child_weight >= 1:  # the trees are then the same without the rest
            columns, sample = sample.once("splittable", lambda: _splittable(sample))
            x = x if columns is None else x[:, columns]
        margin = None
        for booster, trees in zip(self._growing(sample, sizes), pairwise([0, *sizes]), strict=True):
            scored = self._as_learned(x)
            margin = booster.inplace_predict(scored, iteration_range=trees, predict_type="margin", base_margin=margin)
            yield margin.astype(float)

    def learn(self, sample: Sample) -> None:
        booster = _with_round_cuts(next(self._growing(sample, [self.n_estimators])), self._as_learned(sample.x))
        self.model_ = bytes(booster.save_raw("ubj"))

    def log_odds(self, x: Any) -> np.ndarray:
        booster = _parsed(self.model_, threads_for(x))
        return booster.inplace_predict(self._as_learned(x), predict_type="margin").astype(float)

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
