"""Learners whose score is a weighted sum of their design's columns."""

from collections.abc import Iterator, Sequence
from math import log
from typing import Any, ClassVar, Literal

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from hoofbeat.methods.learners.base import Learner, Sample, dense, fit_quietly
from hoofbeat.methods.learners.design import Design, PlainDesign, Shape
from hoofbeat.methods.space import Positive, Range, Space

_WIDEST_FOR_NEWTON = 120
_NUDGE = 1e-11  # centred or repeated rows would otherwise have no Cholesky factor


class DesignLearner(Learner):
    """A learner behind a `Design`, which all its trials on a sample share."""

    inputs: Shape
    hinges: ClassVar[tuple[float, ...]] = ()

    @property
    def takes_gaps(self) -> bool:
        return self.inputs == "ranks"

    def _design(self, sample: Sample) -> Any:
        def build() -> tuple[Design | PlainDesign, Any]:
            design = (PlainDesign() if self.inputs == "given" else Design(self.inputs, self.hinges)).fit(sample.x)
            return design, design.transform(sample.x)

        self.design_, matrix = sample.once(("design", self.inputs, self.hinges), build)
        return matrix


class LinearLearner(DesignLearner):
    C: float
    overfits_with = "C"
    is_additive = True

    def _solver(self, matrix: Any) -> Any:
        raise NotImplementedError

    def _solve(self, sample: Sample, strengths: Sequence[float]) -> Iterator[tuple[np.ndarray, float]]:
        """The coefficients and intercept for each C, each fit starting from that of a nearby C where the solver can."""
        design, matrix = self._design(sample), self._reduced(sample)
        solver = self._solver(matrix)
        solved: dict[float, tuple[np.ndarray, np.ndarray]] = sample.once(("solved", self.title, self.inputs), dict)
        if solved:
            solver.coef_, solver.intercept_ = solved[min(solved, key=lambda other: abs(log(other / strengths[0])))]
        for strength in strengths:
            solver.C = strength
            fit_quietly(solver, matrix, sample)
            solved[strength] = solver.coef_, solver.intercept_
            found = solver.coef_[0]
            yield found if matrix is design else solve_triangular(matrix.T, found) @ design, solver.intercept_[0]

    def _reduced(self, sample: Sample) -> Any:
        """A wide design in the span of its rows, where a ridge penalty has the same solution with fewer unknowns."""
        matrix = self._design(sample)
        if sparse.issparse(matrix) or matrix.shape[1] <= matrix.shape[0]:
            return matrix

        def factor() -> np.ndarray:
            products = matrix @ matrix.T
            return np.linalg.cholesky(products + _NUDGE * (products.diagonal().max() or 1) * np.eye(len(matrix)))

        return sample.once(("span", id(matrix)), factor)  # the sample keeps the matrix, so its id is unique

    def learn(self, sample: Sample) -> None:
        self.coef_, self.intercept_ = next(self._solve(sample, [self.C]))
        self.centre_ = np.asarray(self._design(sample).mean(axis=0)).ravel()

    def log_odds(self, x: Any) -> np.ndarray:
        return self.design_.transform(x) @ self.coef_ + self.intercept_

    def score_path(self, sample: Sample, x: Any, values: Sequence[Any]) -> Iterator[np.ndarray]:
        self._design(sample)
        scored = self.design_.transform(x)
        return (scored @ coefficients + intercept for coefficients, intercept in self._solve(sample, values))

    @property
    def explain_cost(self) -> float:
        return 1e-7

    def contributions(self, x: Any, typical: np.ndarray) -> np.ndarray:
        terms = (dense(self.design_.transform(x)) - self.centre_) * self.coef_
        return sum_by_source(terms, self.design_.sources_, x.shape[1])


def sum_by_source(terms: np.ndarray, sources: np.ndarray, width: int) -> np.ndarray:
    """For each of `width` columns, the sum of the terms that came from it."""
    return terms @ sparse.csr_array((np.ones(len(sources)), (np.arange(len(sources)), sources)), (len(sources), width))


class Logistic(LinearLearner):
    title = "ridge logistic regression"
    summary = "Ridge logistic regression was scikit-learn's, with an L2 penalty on all coefficients but the intercept."
    space: ClassVar[Space] = {"inputs": "ranks", "C": Range(path=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 10.0))}

    def __init__(self, C: Positive = 1.0, inputs: Shape = "given") -> None:
        self.C = C
        self.inputs = inputs

    def _solver(self, matrix: Any) -> Any:
        newton = matrix.shape[1] <= _WIDEST_FOR_NEWTON
        solver = "newton-cholesky" if newton else "lbfgs"
        return LogisticRegression(solver=solver, tol=1e-6 if newton else 2e-5, max_iter=500, warm_start=True)


class HingeLogistic(Logistic):
    """For values that matter when they are high or low."""

    title = "piecewise-linear logistic regression"
    summary = (
        "Piecewise-linear logistic regression had a ridge penalty, and let the slope of each measurement's normal "
        "score change at −0.6 and 0.6."
    )
    space: ClassVar[Space] = {"inputs": "ranks", "C": Range(path=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0))}
    cost = 2.0
    hinges = (-0.6, 0.6)

    def __init__(self, C: Positive = 0.1, inputs: Shape = "ranks") -> None:
        super().__init__(C, inputs)


class LassoLogistic(LinearLearner):
    title = "lasso logistic regression"
    summary = "Lasso logistic regression had an L1 penalty, and was fitted by scikit-learn's liblinear solver."
    space: ClassVar[Space] = {"inputs": "ranks", "C": Range(path=(0.01, 0.03, 0.06, 0.1, 0.2, 0.4, 1.0))}
    cost = 2.0

    def __init__(self, C: Positive = 1.0, inputs: Shape = "given") -> None:
        self.C = C
        self.inputs = inputs

    def _reduced(self, sample: Sample) -> Any:
        return self._design(sample)

    def _solver(self, matrix: Any) -> Any:
        # liblinear penalises the intercept too, less so the larger its scaling.
        return LogisticRegression(l1_ratio=1, solver="liblinear", intercept_scaling=10, random_state=0)


class LinearSVM(LinearLearner):
    """It keeps its weights, not its support vectors."""

    title = "a linear support vector machine"
    summary = "The linear support vector machine was scikit-learn's LinearSVC, with an L2 penalty."
    space: ClassVar[Space] = {"C": Range(path=(0.001, 0.01, 0.1, 1.0, 10.0))}
    gives_risks = False

    def __init__(
        self, C: Positive = 1.0, loss: Literal["squared_hinge", "hinge"] = "squared_hinge", inputs: Shape = "given"
    ) -> None:
        self.C = C
        self.loss = loss
        self.inputs = inputs

    def _solver(self, matrix: Any) -> Any:
        return LinearSVC(loss=self.loss, dual=self.loss == "hinge", random_state=0)
