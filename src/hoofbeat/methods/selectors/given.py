"""Selectors that learn nothing, unless a cap on the panel makes them choose."""

from typing import Any

import numpy as np

from hoofbeat.methods.selectors.base import Context, Selector
from hoofbeat.methods.selectors.columns import strongest_first
from hoofbeat.methods.space import Count


class All(Selector):
    summary = "The selector all kept every variable or, under a cap, those most correlated with the outcome."

    def __init__(self, k: Count | None = None) -> None:
        self.k = k

    def rank(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        columns = self._given(x, context)
        if len(columns) and (context.max_features or self.k):
            return columns[strongest_first(x[:, columns], y)]
        return columns

    def _given(self, x: Any, context: Context) -> np.ndarray:
        return np.arange(x.shape[1])


class Expert(All):
    summary = (
        "The selector expert kept the study's listed variables or, under a cap, those of them most correlated with "
        "the outcome."
    )

    def _given(self, x: Any, context: Context) -> np.ndarray:
        if context.sources is None:
            return np.arange(0)
        listed = set(context.expert)
        return np.flatnonzero([source in listed for source in context.sources])
