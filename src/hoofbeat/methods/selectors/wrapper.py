"""What the selectors that search among subsets have in common."""

from typing import Any

import numpy as np

from hoofbeat.methods.folds import deal_folds
from hoofbeat.methods.learners.base import dense
from hoofbeat.methods.selectors.base import Context, Selector
from hoofbeat.methods.selectors.columns import best_first, shortlist
from hoofbeat.methods.selectors.fitness import Fitness

WIDEST = 150
"""A few thousand tries cannot explore more columns than this, so a wider table is screened first."""
STARTING_SHARE = 0.2


class SubsetSearch(Selector):
    """Subclasses take `random_state` and write `search`. The subset's columns come back by how much each is missed."""

    cost = 5.0
    random_state: int | None

    def search(self, fitness: Fitness, random: np.random.Generator) -> np.ndarray:
        """The best subset found, as a mask."""
        raise NotImplementedError

    def screen(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        """The columns to search among. None is constant."""
        return shortlist(x, y, WIDEST)

    def rank(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        columns, folds = self.screen(x, y, context), deal_folds(y, context.groups)
        if not len(columns) or not folds:
            return np.arange(0)
        fitness = Fitness(dense(x[:, columns]), y, folds)
        subset = self.search(fitness, np.random.default_rng(self.random_state))
        return columns[_most_missed_first(fitness, subset)]


def random_subsets(count: int, width: int, random: np.random.Generator) -> np.ndarray:
    """Masks that each hold a fifth of the columns."""
    return random.permuted(np.tile(np.arange(width) < STARTING_SHARE * width, (count, 1)), axis=1)


def _most_missed_first(fitness: Fitness, subset: np.ndarray) -> np.ndarray:
    """The reverse order of backward elimination, so that a cap on the panel still leaves a good subset."""
    subset, dropped = subset.copy(), []
    while subset.any():
        kept = subset.nonzero()[0]
        dropped.append(kept[best_first(fitness.of_neighbours(subset)[kept] - fitness(subset))[0]])
        subset[dropped[-1]] = False
    return np.array(dropped[::-1], dtype=int)
