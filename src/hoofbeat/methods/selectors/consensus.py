"""A short panel that several selectors and learners agree on, as in the Sjögren study."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from hoofbeat.methods.learners.base import dense
from hoofbeat.methods.selectors.base import Context, Selector
from hoofbeat.methods.selectors.columns import best_first, correlations, deviations
from hoofbeat.methods.selectors.linear import LassoSelector, RecursiveElimination, RidgeSelector
from hoofbeat.methods.selectors.univariate import MutualInformation
from hoofbeat.methods.space import Count, Fraction

LONGEST_PANEL = 100
"""The ranking ends here, or at `k` if that is more."""


class Consensus(Selector):
    """Ranks by the sum of a column's share of the selectors' votes and its mean SHAP rank, both from 0 to 1.

    A column is passed over if its correlation with a better one is above `max_correlation`. Used with no other
    selector it polls three quick ones, and with no learner's SHAP values it takes a ridge regression's weights.
    """

    summary = (
        "The selector consensus ranked columns by their share of other selectors' votes plus their mean SHAP rank "
        "across the learners, and passed over those highly correlated with a better one."
    )
    cost = 10.0  # nearly all of it for the learners' SHAP values
    needs_others = True

    def __init__(self, k: Count | None = 16, max_correlation: Fraction = 0.9) -> None:
        self.k = k
        self.max_correlation = max_correlation

    def rank(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        spread = deviations(x)
        is_open = spread > 0
        panel: list[int] = []
        for column in best_first(self._frequency(x, y, context) + self._importance(x, y, context)):
            if is_open[column] and len(panel) < max(LONGEST_PANEL, self.k or 0):
                panel.append(column)
                is_open &= np.abs(correlations(x, dense(x[:, [column]]).ravel(), spread)) <= self.max_correlation
        return np.array(panel, dtype=int)

    def _frequency(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        voters = (MutualInformation(), LassoSelector(), RecursiveElimination())
        votes = list(context.rankings.values()) or [voter.rank(x, y, context)[: voter.k] for voter in voters]
        return np.bincount(np.concatenate(votes).astype(int), minlength=x.shape[1]) / len(votes)

    def _importance(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        if context.importances:
            return rankdata(list(context.importances.values()), axis=1).mean(axis=0) / x.shape[1]
        ranking, importance = RidgeSelector().rank(x, y, context), np.zeros(x.shape[1])
        importance[ranking] = 1 - np.arange(len(ranking)) / x.shape[1]
        return importance
