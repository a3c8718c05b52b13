"""Boosted trees and forests, grown by LightGBM."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, ClassVar

import lightgbm
import numpy as np
from scipy import sparse

from hoofbeat.methods.explainers import vote_log_odds, votes_to_log_odds
from hoofbeat.methods.learners.base import Sample, dense
from hoofbeat.methods.learners.ensemble import ROUNDS, TreeEnsemble, rate_for, threads_for
from hoofbeat.methods.learners.grown_trees import GrownTrees
from hoofbeat.methods.space import Count, Fraction, Leaves, NotNegative, Positive, Range, Seed, Space

REPEATABLE = {"verbosity": -1, "num_threads": 1, "deterministic": True, "force_row_wise": True}
_BINNING = {"max_bin": 63, "feature_pre_filter": False, "min_data_in_bin": 3, "data_random_seed": 1}
_LARGE_LEAF, _LEAST_ROWS_TO_BIN = 60, 2_000
_MOST_ROWS_TO_KEEP_VOTES = 1_000


def booster_text(booster: lightgbm.Booster) -> str:
    """The model as text, less the smallest and largest value that LightGBM records for each column."""
    columns = " ".join(["none"] * booster.num_feature())
    return re.sub(r"(?m)^feature_infos=.*$", f"feature_infos={columns}", booster.model_to_string(), count=1)


@lru_cache(maxsize=256)
def parsed_booster(text: str) -> lightgbm.Booster:
    return lightgbm.Booster(model_str=text)


def _matrix(x: Any) -> Any:
    return sparse.csr_matrix(x) if sparse.issparse(x) else x


def _grow(booster: lightgbm.Booster, rounds: int) -> int:
    """The number of trees afterwards. A round that finds no split adds none."""
    for _ in range(rounds):
        booster.update()
    return booster.current_iteration()


class _LightGBMTrees(TreeEnsemble):
    libraries = ("lightgbm",)
    random_state: int

    def _settings(self, sample: Sample) -> dict[str, Any]:
        raise NotImplementedError

    def _from_sum(self, total: np.ndarray, trees: int) -> np.ndarray:
        return total

    def _new_booster(self, sample: Sample, draw: int = 0) -> lightgbm.Booster:
        settings = self._settings(sample)
        # Finding the bins is slow. A value that can fill a large leaf also turns up in a part of the rows.
        seen = max(_LEAST_ROWS_TO_BIN, len(sample.y) // (6 if settings["min_data_in_leaf"] >= _LARGE_LEAF else 1))
        binning = REPEATABLE | _BINNING | {"bin_construct_sample_cnt": seen}
        rows = sample.once(
            ("lightgbm", seen),
            lambda: lightgbm.Dataset(_matrix(sample.x), sample.y, weight=sample.weight, params=binning),
        )
        rows.set_init_score(sample.offset)
        seed = (self.random_state + draw) % 2**31
        return lightgbm.Booster(binning | {"seed": seed, "metric": "None"} | settings, rows)

    def score_path(self, sample: Sample, x: Any, sizes: Sequence[int]) -> Iterator[np.ndarray]:
        booster, x, total, scored = self._new_booster(sample), _matrix(x), np.zeros(x.shape[0]), 0
        for more in np.diff(sizes, prepend=0).tolist():
            if (trees := _grow(booster, more)) > scored:
                total = total + np.asarray(booster.predict(x, scored, trees - scored, raw_score=True, num_threads=1))
            yield self._from_sum(total, scored := trees)

    def learn(self, sample: Sample) -> None:
        _grow(booster := self._new_booster(sample), self.n_estimators)
        self.model_ = booster_text(booster)

    def log_odds(self, x: Any) -> np.ndarray:
        booster = parsed_booster(self.model_)
        total = np.asarray(booster.predict(_matrix(x), raw_score=True, num_threads=threads_for(x)))
        return self._from_sum(total, booster.current_iteration())

    def contributions(self, x: Any, typical: np.ndarray) -> np.ndarray:
        return self._shap(x)[:, :-1]

    def interactions(self, x: Any) -> np.ndarray:
        import shap

        explainer = shap.TreeExplainer(lightgbm.Booster(model_str=self.model_))
        return explainer.shap_interaction_values(dense(x))

    def _shap(self, x: Any) -> np.ndarray:
        return np.asarray(parsed_booster(self.model_).predict(dense(x), pred_contrib=True, num_threads=1))


class LightGBM(_LightGBMTrees):
    """Without `min_child_samples`, a leaf holds at least a sixtieth of the rows (5 to 60)."""

    title = "LightGBM"
    summary = "LightGBM boosted trees on the logistic loss, with each variable in at most 63 bins."
    space: ClassVar[Space] = {
        "n_estimators": ROUNDS,
        "pace": 2.0,
        "num_leaves": Range(integer=(3, 20)),
        "colsample_bytree": Range(uniform=(0.2, 0.8)),
        "reg_lambda": Range(log=(0.1, 30)),
    }
    cost = 4.0
    base_rate: ClassVar[float] = 0.03
    random_cuts: ClassVar[bool] = False

    def __init__(
        self,
        n_estimators: Count = 200,
        learning_rate: Positive | None = None,
        num_leaves: Leaves = 8,
        max_depth: Count | None = None,
        min_child_samples: Count | None = None,
        subsample: Fraction = 0.8,
        colsample_bytree: Fraction = 0.5,
        reg_lambda: NotNegative = 1.0,
        random_state: Seed = 0,
        pace: Positive = 1.0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.max_depth = max_depth
        self.min_child_samples = min_child_samples
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.reg_lambda = reg_lambda
        self.random_state = random_state
        self.pace = pace

    def _settings(self, sample: Sample) -> dict[str, Any]:
        return {
            "objective": "binary",
            "learning_rate": self.learning_rate or rate_for(sample, self.pace * self.base_rate),
            "num_leaves": self.num_leaves,
            "max_depth": self.max_depth or -1,
            "min_data_in_leaf": self.min_child_samples or int(np.clip(len(sample.y) // 60, 5, _LARGE_LEAF)),
            "bagging_fraction": self.subsample,
            "bagging_freq": 1,
            "feature_fraction": self.colsample_bytree,
            "lambda_l2": self.reg_lambda,
            "extra_trees": self.random_cuts,
        }


class LightGBMExtra(LightGBM):
    """Random cuts make smoother curves."""

    title = "LightGBM with random splits"
    summary = "LightGBM with random splits tried one random cut of each variable at each node."
    random_cuts = True


class LightGBMDeep(LightGBM):
    """It finds what small trees on the strongest columns miss."""

    title = "LightGBM with deep trees"
    summary = (
        "LightGBM with deep trees was LightGBM with a search space of more leaves, and fewer variables for each tree."
    )
    space: ClassVar[Space] = {
        "n_estimators": ROUNDS,
        "min_child_samples": 10,
        "num_leaves": Range(integer=(12, 48), start=24),
        "colsample_bytree": Range(uniform=(0.1, 0.5), start=0.2),
        "reg_lambda": Range(log=(1, 50), start=5),
    }
    base_rate = 0.04


class RandomForest(_LightGBMTrees):
    """`max_features` is a share of the columns. Without it, a split is offered the square root of their number."""

    title = "a random forest"
    summary = (
        "The random forest was grown by LightGBM on binned values: Gini trees, each on 63.2% of the rows drawn "
        "without replacement, with a random choice of variables at each split."
    )
    space: ClassVar[Space] = {
        "n_estimators": 150,
        "max_depth": Range(integer=(4, 16)),
        "min_samples_leaf": Range(integer=(1, 20)),
    }
    cost = 5.0
    gives_risks = False
    takes_uneven_weights = False
    random_cuts: ClassVar[bool] = False
    columns_factor: ClassVar[int] = 1

    def __init__(
        self,
        n_estimators: Count = 150,
        max_depth: Count = 10,
        min_samples_leaf: Count = 3,
        max_features: Fraction | None = None,
        max_leaf_nodes: Leaves = 255,
        random_state: Seed = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.random_state = random_state

    def _settings(self, sample: Sample) -> dict[str, Any]:
        rows, columns = sample.x.shape
        # LightGBM sets memory aside for every leaf that it may grow, so the limit is kept as low as the data allow.
        leaves = min(self.max_leaf_nodes, 2 ** min(self.max_depth, 16), rows // self.min_samples_leaf)
        # With an even count, LightGBM's sampler offers every other column two or three times as often.
        offered = round(self.max_features * columns if self.max_features else self.columns_factor * columns**0.5) | 1
        return {
            "boosting": "rf",
            "objective": "regression",  # the squared error of a 0 or 1 is the Gini impurity
            "num_leaves": max(2, leaves),
            "max_depth": self.max_depth,
            "min_data_in_leaf": self.min_samples_leaf,
            "bagging_fraction": 0.632,
            "bagging_freq": 1,
            "feature_fraction_bynode": min(1, offered / columns),
            "extra_trees": self.random_cuts,
        }

    def score_path(self, sample: Sample, x: Any, sizes: Sequence[int]) -> Iterator[np.ndarray]:
        """A forest's trees are independent, so a trial grows only those that earlier trials cannot lend it.

        A deeper tree that is cut short is as likely as one grown to that depth, unless the limit on leaves stopped it.
        """
        rows = len(sample.y)
        if rows // self.min_samples_leaf > self.max_leaf_nodes or x.shape[0] > _MOST_ROWS_TO_KEEP_VOTES:
            yield from super().score_path(sample, x, sizes)
            return
        alike = self.get_params() | {"n_estimators": None, "max_depth": None}
        grown: list[GrownTrees] = sample.once_for(x, (type(self), *alike.values()), list)
        votes = [trees.votes(self.max_depth) for trees in grown if trees.max_depth >= self.max_depth]
        booster = None
        for size in sizes:
            if (lacking := size - sum(block.shape[1] for block in votes)) > 0:
                booster = booster or self._new_booster(sample, draw=len(grown))
                first_tree = _grow(booster, lacking) - lacking
                grown.append(GrownTrees.read(booster, first_tree, _matrix(x), self.max_depth))
                votes.append(grown[-1].votes(self.max_depth))
            yield self._from_sum(np.hstack(votes)[:, :size].sum(axis=1), size)

    def _from_sum(self, total: np.ndarray, trees: int) -> np.ndarray:
        return vote_log_odds(total / trees)

    @property
    def explain_cost(self) -> float:
        return 3e-4

    def contributions(self, x: Any, typical: np.ndarray) -> np.ndarray:
        values = self._shap(x) / parsed_booster(self.model_).current_iteration()
        return votes_to_log_odds(values[:, :-1], values[0, -1])

    def interactions(self, x: Any) -> np.ndarray:
        trees = parsed_booster(self.model_).current_iteration()
        return votes_to_log_odds(super().interactions(x) / trees, self._shap(x[:1])[0, -1] / trees)


class ExtraTrees(RandomForest):
    title = "extremely randomised trees"
    summary = (
        "The extremely randomised trees were grown by LightGBM on binned values, each on 63.2% of the rows, with one "
        "random cut for each variable offered at a split."
    )
    random_cuts = True
    columns_factor = 3  # LightGBM draws a cut from the whole column's range, so deep in a tree most miss the node
