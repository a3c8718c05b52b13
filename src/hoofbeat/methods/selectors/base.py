"""What every selector is: a ranking of columns, of which any `k` is a slice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from hoofbeat.methods.panels import Tests
from hoofbeat.methods.space import Space


@dataclass(frozen=True)
class Context:
    """What the search knows about a training set, beyond its matrix. All of it comes from those rows alone."""

    groups: np.ndarray | None = None
    """Rows that share a number stay on one side of any split that the selector makes."""
    sources: Sequence[str] | None = None
    """The variable behind each column. A category has several columns."""
    expert: Sequence[str] = ()
    tests: Tests | None = None
    """What the panel must and may hold. The search enforces it; a selector may aim for it."""
    rankings: Mapping[str, np.ndarray] = field(default_factory=dict)
    """For a selector that `needs_others`: the columns that each other selector of the recipe keeps, best first."""
    importances: Mapping[str, np.ndarray] = field(default_factory=dict)
    """For a selector that `needs_others`: each learner's mean absolute SHAP value for each column."""
    weight: np.ndarray | None = None
    """For a selector that `takes_weights`: the rows', if they differ."""


class Selector(SelectorMixin, BaseEstimator):
    """Subclasses take `k` and write `rank`. Their matrix is complete and scaled, and may be sparse."""

    summary: ClassVar[str]
    """What it really does, as a sentence of a paper's methods."""
    space: ClassVar[Space] = {}
    """Only `k` can be a range, since the search ranks once a fold."""
    cost: ClassVar[float] = 0.2
    """A ranking's rough cost beside a logistic regression's, for the estimate of time."""
    needs_others: ClassVar[bool] = False
    takes_weights: ClassVar[bool] = False
    """If not, it is given rows that were drawn in proportion to their weights."""
    k: int | None

    def rank(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        """The columns worth keeping, best first: all for a ranking method, some or none for a subset method."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, context: Context | None = None) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=[np.float64, np.float32])
        self.ranking_ = np.asarray(self.rank(X, (y == np.unique(y)[-1]).astype(int), context or Context()), dtype=int)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranking_[: self.k])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags
