"""One decision tree."""

from typing import Any, ClassVar, Literal

import numpy as np
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier

from hoofbeat.methods.explainers import vote_log_odds, votes_to_log_odds
from hoofbeat.methods.learners.base import Learner, Sample, dense, fit_quietly
from hoofbeat.methods.space import Count, NotNegative, Range, Seed, Space


class Tree(Learner):
    """scikit-learn's tree, kept as arrays. `ccp_alpha` prunes it by cost and complexity."""

    title = "a decision tree"
    summary = "The decision tree was scikit-learn's CART, and scored a row by the share of cases in its leaf."
    space: ClassVar[Space] = {
        "max_depth": Range(integer=(2, 10), start=4),
        "min_samples_leaf": Range(integer=(5, 50), start=10),
    }
    cost = 0.5
    gives_risks = False

    def __init__(
        self,
        max_depth: Count | None = None,
        min_samples_leaf: Count = 5,
        criterion: Literal["gini", "entropy"] = "gini",
        ccp_alpha: NotNegative = 0.0,
        random_state: Seed = 0,
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.criterion = criterion
        self.ccp_alpha = ccp_alpha
        self.random_state = random_state

    def learn(self, sample: Sample) -> None:
        x = sample.once("float32", lambda: (sample.x.tocsc() if sparse.issparse(sample.x) else sample.x).astype("f4"))
        tree = DecisionTreeClassifier(**self.get_params(deep=False))
        nodes = fit_quietly(tree, x, sample, check_input=sparse.issparse(x)).tree_  # the check sorts a sparse matrix
        self.left_, self.right_ = nodes.children_left.copy(), nodes.children_right.copy()
        self.column_, self.cut_ = nodes.feature.copy(), nodes.threshold.copy()
        self.share_, self.cover_ = nodes.value[:, 0, 1].copy(), nodes.weighted_n_node_samples.copy()

    def log_odds(self, x: Any) -> np.ndarray:
        used, position = np.unique(np.maximum(self.column_, 0), return_inverse=True)
        values = dense(x[:, used]).astype(np.float32)
        node = np.zeros(len(values), dtype=int)
        while len(moving := np.flatnonzero(self.left_[node] >= 0)):
            at = node[moving]
            node[moving] = np.where(values[moving, position[at]] <= self.cut_[at], self.left_[at], self.right_[at])
        return vote_log_odds(self.share_[node])

    @property
    def explain_cost(self) -> float:
        return 1e-6

    def contributions(self, x: Any, typical: np.ndarray) -> np.ndarray:
        return votes_to_log_odds(self._explainer().shap_values(self._rounded(x)), self.share_[0])

    def interactions(self, x: Any) -> np.ndarray:
        return votes_to_log_odds(self._explainer().shap_interaction_values(self._rounded(x)), self.share_[0])

    def _rounded(self, x: Any) -> np.ndarray:
        return dense(x).astype(np.float32).astype(float)

    def _explainer(self) -> Any:
        import shap

        nodes = {
            "children_left": self.left_,
            "children_right": self.right_,
            "children_default": self.left_,
            "features": self.column_,
            "thresholds": self.cut_,
            "values": self.share_[:, None].copy(),
            "node_sample_weight": self.cover_.copy(),
        }
        return shap.TreeExplainer({"trees": [nodes]})
