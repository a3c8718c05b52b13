"""The tests behind a matrix's columns, and the choice of a short panel of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, ndtri
from scipy.stats import rankdata

from hoofbeat.methods.selectors.columns import best_first, correlations

_LEAST_SHORTLIST = 100
_MOST_STEPS = 30
_MOST_ROWS_OF_A_CLASS = 5_000
_PENALTY = 1.0  # on z-scores
_PRICE_OF_A_TERM = 2.0  # as in Akaike's criterion
_LEAST_VALUES_TO_BEND = 5


@dataclass(frozen=True)
class Tests:
    """A test is one variable, or several that are ordered together. A category has several columns, yet is one test."""

    __test__ = False  # or pytest would collect it

    of_column: np.ndarray
    """Each column's test, as a number."""
    forced: np.ndarray
    """Whether each column must be in the panel."""
    costs: np.ndarray
    """By the test's number."""
    most: int | None = None
    """How many tests the panel may hold, forced ones included."""

    @classmethod
    def of(cls, names: Sequence[str], forced: Collection[bool], costs: Mapping[str, float], most: int | None) -> Self:
        """`names` has each column's test. A test without a cost has that of 1."""
        of_column, tests = pd.factorize(np.array(names, dtype=object))
        return cls(of_column, np.array(forced, dtype=bool), np.array([costs.get(test, 1.0) for test in tests]), most)

    @classmethod
    def each_column(cls, width: int, most: int | None = None) -> Self:
        return cls(np.arange(width), np.zeros(width, dtype=bool), np.ones(width), most)

    @property
    def must_choose(self) -> bool:
        return self.most is not None and len(np.unique(self.of_column)) > self.most

    def take(self, columns: np.ndarray) -> Self:
        """For these columns alone. The tests keep their numbers."""
        return replace(self, of_column=self.of_column[columns], forced=self.forced[columns])

    def worth(self, gains: np.ndarray) -> np.ndarray:
        """Each test's gain for its cost. A free test counts as the cheapest paid one, or noise would come first."""
        paid = self.costs[self.costs > 0]
        return np.where(gains > 0, gains / np.maximum(self.costs, paid.min() if len(paid) else 1), gains)

    def panel(self, ranking: np.ndarray, capped: bool = True) -> np.ndarray:
        """The forced columns and then a ranking's, from no more than `most` tests, in the matrix's order."""
        columns = pd.unique(np.r_[np.flatnonzero(self.forced), ranking])
        if capped and self.most is not None:
            columns = columns[pd.factorize(self.of_column[columns])[0] < self.most]
        return np.sort(columns)


def forward_order(x: Any, y: np.ndarray, weight: np.ndarray | None, tests: Tests) -> np.ndarray:
    """The columns, test by test. After the forced tests, each next one adds most to those before it, for its cost.

    What a test adds is its score statistic (Rao's) in a logistic regression, less a price for each of its terms.
    Only the tests that are strongest alone take part, and the others follow in that order.
    """
    by_class = (np.flatnonzero(y == kind) for kind in (0, 1))
    rows = np.concatenate([np.random.default_rng(0).permutation(own)[:_MOST_ROWS_OF_A_CLASS] for own in by_class])
    x, y, weight = x[rows], y[rows], np.ones(len(rows)) if weight is None else weight[rows]
    strength = np.abs(correlations(x, y))
    if not sparse.issparse(x):
        strength = np.maximum(strength, np.abs(correlations(np.abs(x - np.median(x, axis=0)), y)))
    alone = best_first(strength)
    order = pd.unique(tests.of_column[np.r_[np.flatnonzero(tests.forced), alone]])
    most = tests.most or len(order)
    shortlist = order[: max(_LEAST_SHORTLIST, 2 * most)]
    columns = np.flatnonzero(np.isin(tests.of_column, shortlist))
    terms, column_of_term = _terms(x[:, columns])
    scorer = _Scorer(terms, tests.of_column[columns[column_of_term]], y, weight)

    chosen, worth = list(pd.unique(tests.of_column[tests.forced])), np.zeros(len(tests.costs))
    for _ in range(min(_MOST_STEPS, min(most, len(shortlist)) - len(chosen))):
        worth = tests.worth(scorer.gains(chosen, len(tests.costs)))
        worth[chosen] = -np.inf
        chosen.append(shortlist[worth[shortlist].argmax()])
    ranked = pd.unique(np.r_[chosen, shortlist[np.argsort(-worth[shortlist], kind="stable")], order].astype(int))
    return alone[np.argsort(pd.Index(ranked).get_indexer(tests.of_column[alone]), kind="stable")]


def _terms(x: Any) -> tuple[np.ndarray, np.ndarray]:
    """Terms by rows, and each term's column: normal scores and, as a value may be too high or low, their sizes."""
    values = (x.toarray() if sparse.issparse(x) else x).T
    scores = ndtri((rankdata(values, axis=1) - 0.5) / values.shape[1])
    bent = np.flatnonzero([len(np.unique(column)) >= _LEAST_VALUES_TO_BEND for column in values])
    terms = np.vstack([scores, np.abs(scores[bent])])
    terms -= terms.mean(axis=1, keepdims=True)
    return terms / terms.std(axis=1, keepdims=True).clip(min=1e-6), np.r_[np.arange(len(values)), bent]


class _Scorer:
    def __init__(self, terms: np.ndarray, test_of_term: np.ndarray, y: np.ndarray, weight: np.ndarray) -> None:
        self.terms, self.test_of_term, self.y, self.weight = terms, test_of_term, y, weight
        # Tests with equally many terms are scored at once.
        sizes, by_test = np.bincount(test_of_term), np.argsort(test_of_term, kind="stable")
        self.groups = [by_test[sizes[test_of_term[by_test]] == size].reshape(-1, size) for size in set(sizes) - {0}]

    def gains(self, chosen: Sequence[int], count: int) -> np.ndarray:
        """What each of `count` tests would add to the regression on the chosen ones."""
        design = np.vstack([np.ones(len(self.y)), self.terms[np.isin(self.test_of_term, chosen)]])
        coefficients, penalty = np.zeros(len(design)), np.diag(np.r_[1e-6, np.full(len(design) - 1, _PENALTY)])
        for _ in range(25):
            risk = expit(coefficients @ design)
            residual, curvature = self.weight * (self.y - risk), self.weight * risk * (1 - risk)
            information = (design * curvature) @ design.T + penalty
            step = np.linalg.solve(information, design @ residual - penalty @ coefficients)
            coefficients += step / max(1, np.abs(step).max())  # a full Newton step can overshoot
            if np.abs(step).max() < 1e-4:
                break
        slopes, shared = self.terms @ residual, self.terms @ (design * curvature).T
        explained, gains = np.linalg.solve(information, shared.T).T, np.zeros(count)
        for group in self.groups:
            own, size = self.terms[group], group.shape[1]
            variance = (own * curvature) @ own.mT - explained[group] @ shared[group].mT + _PENALTY * np.eye(size)
            statistic = (slopes[group] * np.linalg.solve(variance, slopes[group, None])[..., 0]).sum(axis=1)
            gains[self.test_of_term[group[:, 0]]] = statistic - _PRICE_OF_A_TERM * size
        return gains
