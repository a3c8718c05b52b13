"""ReliefF (Kononenko 1994)."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from hoofbeat.methods.learners.base import dense
from hoofbeat.methods.selectors.base import Context
from hoofbeat.methods.selectors.columns import shortlist
from hoofbeat.methods.selectors.ranking import Ranking
from hoofbeat.methods.space import Count, Seed

# The work is the product of these three, so larger tables are sampled.
MOST_COLUMNS = 2000
MOST_NEIGHBOURS = 1000
MOST_PROBES = 400
"""Like `MOST_NEIGHBOURS`, for each class."""


class ReliefF(Ranking):
    """Favours columns in which rows differ more from their nearest rows of the other class than of their own.

    It sees interactions that no single column shows. A patient's other rows never count as neighbours.
    """

    summary = "The selector relieff ranked columns by ReliefF, on at most 1,000 rows of each class and 2,000 columns."
    cost = 0.5

    def __init__(self, k: Count | None = 20, neighbours: Count = 10, random_state: Seed | None = 0) -> None:
        self.k = k
        self.neighbours = neighbours
        self.random_state = random_state

    def scores(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        random = np.random.default_rng(self.random_state)
        groups = np.arange(len(y)) if context.groups is None else context.groups
        by_class = [random.permutation(np.flatnonzero(y == outcome))[:MOST_NEIGHBOURS] for outcome in (0, 1)]
        rows, columns = np.concatenate(by_class), shortlist(x, y, MOST_COLUMNS)
        values, y, groups = dense(x[rows][:, columns]), y[rows], groups[rows]
        values = values / np.where((span := np.ptp(values, axis=0)) > 0, span, 1)

        weights = np.zeros(len(columns))
        for own in (0, 1):
            probes = np.flatnonzero(y == own)[:MOST_PROBES]
            misses = self._differences(values, groups, probes, np.flatnonzero(y != own))
            hits = self._differences(values, groups, probes, np.flatnonzero(y == own))
            weights += (misses - hits).sum(axis=0)
        scores = np.full(x.shape[1], -np.inf)
        scores[columns] = weights
        return scores

    def _differences(self, values: np.ndarray, groups: np.ndarray, probes: np.ndarray, pool: np.ndarray) -> np.ndarray:
        """Each probe's mean difference from its nearest rows of the pool, in each column."""
        distances = cdist(values[probes], values[pool], "cityblock").round(9)
        distances[groups[probes, None] == groups[pool]] = np.inf
        count = min(self.neighbours, len(pool))
        nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
        usable = np.isfinite(np.take_along_axis(distances, nearest, axis=1))
        total = sum(np.abs(values[probes] - values[pool[nearest[:, i]]]) * usable[:, [i]] for i in range(count))
        return total / np.maximum(usable.sum(axis=1, keepdims=True), 1)
