"""Selectors that read a linear model's coefficients."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge

from hoofbeat.methods.folds import deal_folds
from hoofbeat.methods.learners.base import dense
from hoofbeat.methods.selectors.base import Context, Selector
from hoofbeat.methods.selectors.columns import best_first, comparable, deviations, varying
from hoofbeat.methods.selectors.ranking import Ranking
from hoofbeat.methods.space import Count, Positive

RIDGE_PENALTIES = np.logspace(-1, 4, 11)
ONE_AT_A_TIME = 200
"""Recursive elimination halves a wider table until this many columns are left."""


class LassoSelector(Selector):
    """`SelectFromModel(LassoCV(alphas=30))`, on rescaled columns."""

    summary = (
        "The selector lasso kept the columns with non-zero coefficients in a least-squares lasso at its cross- "
        "validated penalty."
    )
    cost = 2.0
    takes_weights = True

    def __init__(self, k: Count | None = None) -> None:
        self.k = k

    def rank(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        columns, folds = varying(x), deal_folds(y, context.groups)
        if not len(columns) or not folds or y.min() == y.max():
            return np.arange(0)
        x = comparable(x[:, columns])
        strongest = max(np.abs(x.T @ (y - y.mean())).max() / len(y), 1e-12)
        penalties = strongest * np.logspace(0, -3, 30)
        # The weakest penalties take nearly all the time, so they are tried only while the error is still falling.
        for count in (12, 18, 30):
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                lasso = LassoCV(cv=folds, alphas=penalties[:count]).fit(x, y, sample_weight=context.weight)
            if lasso.alpha_ > penalties[count - 2]:
                break
        weights = np.abs(lasso.coef_)
        order = best_first(weights * deviations(x))
        return columns[order[weights[order] >= 1e-5]]


class LogisticSelector(Ranking):
    """`SelectFromModel(LogisticRegression())`, on rescaled columns."""

    summary = "The selector logistic ranked columns by the size of their coefficients in a ridge logistic regression."
    takes_weights = True

    def __init__(self, k: Count | None = 20, C: Positive = 1.0) -> None:
        self.k = k
        self.C = C

    def scores(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return np.abs(LogisticRegression(C=self.C, max_iter=300).fit(comparable(x), y, context.weight).coef_[0])


class RidgeSelector(Ranking):
    summary = (
        "The selector ridge ranked columns by their standardised coefficients in a least-squares ridge regression at "
        "its cross-validated penalty."
    )
    cost = 0.5
    takes_weights = True

    def scores(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        x = comparable(x)
        # One copy of the outcome for each penalty lets them share a fit.
        copies = np.tile(y[:, None], len(RIDGE_PENALTIES)).astype(float)
        errors = np.zeros(len(RIDGE_PENALTIES))
        weight = np.ones(len(y)) if context.weight is None else context.weight
        for train, test in deal_folds(y, context.groups):
            fitted = Ridge(alpha=RIDGE_PENALTIES).fit(
                x[train], copies[train], None if context.weight is None else weight[train]
            )
            errors += weight[test] @ (fitted.predict(x[test]) - copies[test]) ** 2
        return np.abs(Ridge(alpha=RIDGE_PENALTIES[errors.argmin()]).fit(x, y, context.weight).coef_) * deviations(x)


class RecursiveElimination(Ranking):
    """`RFE(RidgeClassifier())`, on rescaled columns."""

    summary = (
        "The selector rfe repeatedly dropped the weakest column of a linear least-squares SVM (the weaker half, while "
        "over 200 were left)."
    )

    def __init__(self, k: Count | None = 20, alpha: Positive = 10.0) -> None:
        self.k = k
        self.alpha = alpha

    def scores(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        x = comparable(x)
        left, dropped = np.arange(x.shape[1]), []
        while len(left) > ONE_AT_A_TIME:
            order = best_first(np.abs(Ridge(alpha=self.alpha).fit(x[:, left], y).coef_))
            keep = max(len(left) // 2, ONE_AT_A_TIME)
            dropped += list(left[order[keep:]][::-1])
            left = left[order[:keep]]
        dropped += list(left[self._one_at_a_time(dense(x[:, left]), y)])
        return np.argsort(dropped)

    def _one_at_a_time(self, x: np.ndarray, y: np.ndarray) -> list[int]:
        """Columns in the order that they go. Each refit is a rank-one update of the last."""
        x = x - x.mean(axis=0)
        inverse = np.linalg.inv(x.T @ x + self.alpha * np.eye(x.shape[1]))
        weights = inverse @ (x.T @ y)
        gone = np.zeros(x.shape[1], dtype=bool)
        order = []
        while not gone.all():
            weakest = int(np.where(gone, np.inf, np.abs(weights)).argmin())
            shift = inverse[weakest] / inverse[weakest, weakest]
            weights = weights - shift * weights[weakest]
            inverse = inverse - np.outer(shift, inverse[weakest])
            gone[weakest] = True
            order.append(weakest)
        return order
