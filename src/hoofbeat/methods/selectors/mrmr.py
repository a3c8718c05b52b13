"""Minimum redundancy, maximum relevance."""

from typing import Any

import numpy as np

from hoofbeat.methods.learners.base import dense
from hoofbeat.methods.selectors.base import Context
from hoofbeat.methods.selectors.columns import best_first, correlations, deviations
from hoofbeat.methods.selectors.ranking import Ranking

GREEDY_PICKS = 100
"""After this many, or `k` if that is more, the rest follow in the order of their last quotient."""


class MRMR(Ranking):
    """Ding and Peng's (2005) form for continuous values, FCQ."""

    summary = (
        "The selector mrmr picked, in turn, the column with the highest F statistic over its mean absolute "
        "correlation with those already picked."
    )

    def scores(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        spread = deviations(x)
        explained = correlations(x, y, spread) ** 2
        relevance = explained / np.maximum(1 - explained, 1e-12)
        quotient, redundancy = relevance.copy(), np.zeros(x.shape[1])
        picked: list[int] = []
        for _ in range(min(max(GREEDY_PICKS, self.k or 0), x.shape[1])):
            picked.append(int(best_first(quotient)[0]))
            redundancy += np.abs(correlations(x, dense(x[:, picked[-1:]]).ravel(), spread))
            quotient = relevance / np.maximum(redundancy / len(picked), 1e-3)
            quotient[picked] = -np.inf
        return -np.argsort([*picked, *best_first(quotient)[: x.shape[1] - len(picked)]])
