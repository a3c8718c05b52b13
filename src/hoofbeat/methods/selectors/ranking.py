"""What the selectors that score every column have in common."""

from typing import Any, ClassVar

import numpy as np

from hoofbeat.methods.selectors.base import Context, Selector
from hoofbeat.methods.selectors.columns import best_first, varying
from hoofbeat.methods.space import Count, Range, Space


class Ranking(Selector):
    """Subclasses write `scores`, and the search tunes how many of the best columns to keep."""

    space: ClassVar[Space] = {"k": Range(choice=(10, 20, 40, 80))}

    def __init__(self, k: Count | None = 20) -> None:
        self.k = k

    def scores(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        """Higher for a better column. No column is constant, and `y` has both classes."""
        raise NotImplementedError

    def rank(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        columns = varying(x)
        if len(columns) < 2 or y.min() == y.max():
            return columns
        return columns[best_first(self.scores(x[:, columns], y, context))]
