"""Selectors that learn nothing, unless a cap on the panel makes them choose."""

from typing import Any

import numpy as np

from hoofbeat.methods.panels import Tests, forward_order
from hoofbeat.methods.selectors.base import Context, Selector
from hoofbeat.methods.space import Count


class All(Selector):
    summary = (
        "The selector all kept every variable or, under a cap, chose tests by forward selection, with score tests in a "
        "logistic regression on normal scores and their sizes."
    )
    takes_weights = True

    def __init__(self, k: Count | None = None) -> None:
        self.k = k

    def rank(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        tests = context.tests or Tests.each_column(x.shape[1])
        columns = tests.panel(self._given(x, context), capped=False)
        if len(columns) and (tests.take(columns).must_choose or self.k):
            return columns[forward_order(x[:, columns], y, context.weight, tests.take(columns))]
        return columns

    def _given(self, x: Any, context: Context) -> np.ndarray:
        return np.arange(x.shape[1])


class Expert(All):
    summary = (
        "The selector expert kept the study's listed variables or, under a cap, chose among them by forward selection."
    )

    def _given(self, x: Any, context: Context) -> np.ndarray:
        if context.sources is None:
            return np.arange(0)
        listed = set(context.expert)
        return np.flatnonzero([source in listed for source in context.sources])
