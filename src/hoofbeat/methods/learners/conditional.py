"""Conditional logistic regression with a lasso penalty, for matched sets."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.optimize import brentq, minimize
from scipy.special import expit

from hoofbeat.methods.learners.base import Sample
from hoofbeat.methods.learners.design import Shape
from hoofbeat.methods.learners.linear import LassoLogistic
from hoofbeat.methods.space import Positive, Range, Space

_NEWCOMERS = 50
_ALL_BUT_UNPENALISED = 100  # a column this much larger needs a coefficient this much smaller


class ConditionalLogistic(LassoLogistic):
    """Minimises the negative conditional log-likelihood, summed over sets, plus the sum of |coefficient| over `C`.

    Each case is compared only with its own set, so whatever a set shares has no effect. Several cases in one set
    get Breslow's approximation. With no sets it is the ordinary lasso, to which it tends as one set grows large.
    """

    title = "conditional logistic regression"
    summary = (
        "Conditional logistic regression compared each case with its own matched set, with an L1 penalty and "
        "Breslow's approximation for a set with several cases."
    )
    space: ClassVar[Space] = {"inputs": "ranks", "C": Range(path=(0.01, 0.03, 0.06, 0.1, 0.2, 0.4))}
    needs_sets = True

    def __init__(self, C: Positive = 1.0, inputs: Shape = "given") -> None:
        super().__init__(C, inputs)

    def _solve(self, sample: Sample, strengths: Sequence[float]) -> Iterator[tuple[np.ndarray, float]]:
        rows = np.arange(0) if sample.sets is None else _rows_of_mixed_sets(sample.sets, sample.y)
        if sample.sets is None or not len(rows):
            yield from super()._solve(sample, strengths)
            return
        matrix = self._design(sample)
        x, width = matrix[rows], matrix.shape[1]
        if sample.site_offsets is not None:
            # A set may span sites. Breslow's approximation shrinks all effects, so the offsets' size is fitted too.
            column = _ALL_BUT_UNPENALISED * sample.site_offsets[rows, None]
            x = sparse.hstack([x, column], format="csr") if sparse.issparse(x) else np.hstack([x, column])
        likelihood, fitted = _Likelihood(x, sample.y[rows], sample.sets[rows]), np.zeros(x.shape[1])
        for strength in strengths:
            fitted = _lasso(likelihood, 1 / strength, start=fitted)
            beta = fitted[:width]
            yield beta, _intercept(matrix @ beta, sample.y)


class _Likelihood:
    """Of rows that come set by set."""

    def __init__(self, x: Any, y: np.ndarray, sets: np.ndarray) -> None:
        self.x, self.y = sparse.csc_array(x) if sparse.issparse(x) else x, y
        _, self.starts, self.set_of = np.unique(sets, return_index=True, return_inverse=True)
        self.cases = np.bincount(self.set_of, weights=y)
        sizes = np.bincount(self.set_of)
        mean_of_set = sparse.csr_array((1 / sizes[self.set_of], (self.set_of, np.arange(len(y)))))
        curvature = self.cases @ (mean_of_set @ self.x**2 - (mean_of_set @ self.x) ** 2)
        self.scale = np.sqrt(np.maximum(curvature, 1e-6))

    def loss_and_residuals(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        scores = scores - np.maximum.reduceat(scores, self.starts)[self.set_of]
        odds = np.exp(scores)
        totals = np.add.reduceat(odds, self.starts)
        return self.cases @ np.log(totals) - self.y @ scores, odds * (self.cases / totals)[self.set_of] - self.y


def _rows_of_mixed_sets(sets: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The rows, set by set, of the sets that have both a case and a control. A negative number is no set."""
    rows = np.flatnonzero((sets >= 0) & np.isin(sets, sets[y == 1]) & np.isin(sets, sets[y == 0]))
    return rows[np.argsort(sets[rows], kind="stable")]


def _lasso(likelihood: _Likelihood, penalty: float, start: np.ndarray) -> np.ndarray:
    """Solves for a few columns at a time, and takes in those that the optimality conditions still call for."""
    beta, working = start.copy(), start != 0
    solved = not working.any()
    while True:
        pull = np.abs(likelihood.x.T @ likelihood.loss_and_residuals(likelihood.x @ beta)[1])
        wanted = np.flatnonzero(~working & (pull > penalty + 1e-8))
        if solved and not len(wanted):
            return beta
        working[wanted[np.argsort(-pull[wanted])[: max(_NEWCOMERS, working.sum())]]] = True
        beta[working] = _minimise(likelihood, np.flatnonzero(working), penalty, beta[working])
        solved = True


def _minimise(likelihood: _Likelihood, columns: np.ndarray, penalty: float, start: np.ndarray) -> np.ndarray:
    """With each coefficient split into a positive and a negative part, the problem is smooth and bounded."""
    x, scale, width = likelihood.x[:, columns], likelihood.scale[columns], len(columns)
    transposed, price = x.T, np.tile(penalty / scale, 2)

    def objective(parts: np.ndarray) -> tuple[float, np.ndarray]:
        loss, residuals = likelihood.loss_and_residuals(x @ ((parts[:width] - parts[width:]) / scale))
        slope = transposed @ residuals / scale
        return loss + price @ parts, np.concatenate([slope, -slope]) + price

    parts = np.maximum(np.concatenate([start * scale, -start * scale]), 0)
    options = {"ftol": 1e-13, "gtol": 1e-4, "maxiter": 500}
    parts = minimize(objective, parts, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(parts), options=options).x
    return (parts[:width] - parts[width:]) / scale


def _intercept(scores: np.ndarray, y: np.ndarray) -> float:
    """The conditional likelihood has none. This one makes the mean risk the sample's share of cases."""
    reach = np.abs(scores).max() + 40
    return brentq(lambda intercept: expit(scores + intercept).mean() - y.mean(), -reach, reach)
