"""A kernel support vector machine."""

from typing import Any, ClassVar, Literal

import numpy as np
from scipy import linalg, sparse
from sklearn.svm import SVC
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from hoofbeat.methods.learners.base import Learner, Sample, fit_quietly
from hoofbeat.methods.space import Positive, Range, Seed, Space

MOST_EXACT_ROWS = 2_000
LANDMARKS = 300
_ROWS_A_BATCH = 5_000


class SVM(Learner):
    """Exact up to `MOST_EXACT_ROWS`, with one matrix of products for all trials.

    The exact solver's time grows with the square of the rows. A larger sample therefore gets the fixed-size
    least-squares SVM (Suykens 2002), whose only support vectors are `LANDMARKS` random rows.
    """

    space: ClassVar[Space] = {"C": Range(log=(0.03, 30)), "gamma_factor": Range(log=(0.03, 3))}
    cost = 2.0
    gives_risks = False
    holds_rows = True

    def __init__(
        self,
        C: Positive = 1.0,
        kernel: Literal["rbf", "linear"] = "rbf",
        gamma: Positive | None = None,
        gamma_factor: Positive = 0.3,
        random_state: Seed = 0,
    ) -> None:
        """Without `gamma`, it is `gamma_factor` over the sum of the columns' variances."""
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.gamma_factor = gamma_factor
        self.random_state = random_state

    def learn(self, sample: Sample) -> None:
        x, exact = sample.x, len(sample.y) <= MOST_EXACT_ROWS
        self.gamma_ = self.gamma or self.gamma_factor / sample.once("variance", lambda: _total_variance(x))
        rng = np.random.default_rng(self.random_state)
        anchors = np.arange(len(sample.y)) if exact else rng.choice(len(sample.y), LANDMARKS, replace=False)
        products = sample.once(("products", self.random_state), lambda: _products(x, x[anchors]))
        kernel = self._kernel(*products)
        if exact:
            machine = fit_quietly(SVC(C=self.C, kernel="precomputed", max_iter=200_000), kernel, sample)
            anchors, self.coef_, self.intercept_ = machine.support_, machine.dual_coef_[0], machine.intercept_[0]
        else:
            self.coef_, self.intercept_ = _least_squares(kernel, anchors, sample, self.C)
        self.vectors_ = x[anchors]

    def log_odds(self, x: Any) -> np.ndarray:
        batches = (x[start : start + _ROWS_A_BATCH] for start in range(0, x.shape[0], _ROWS_A_BATCH))
        sums = [self._kernel(*_products(batch, self.vectors_)) @ self.coef_ for batch in batches]
        return np.concatenate(sums) + self.intercept_

    @property
    def explain_cost(self) -> float:
        return 2e-5 + 3e-7 * len(self.coef_)

    def _kernel(self, products: np.ndarray, left_norms: np.ndarray, right_norms: np.ndarray) -> np.ndarray:
        if self.kernel == "linear":
            return products
        exponent = 2 * self.gamma_ * products
        exponent -= self.gamma_ * left_norms[:, None]
        exponent -= self.gamma_ * right_norms
        return np.exp(exponent, out=exponent)


def _products(left: Any, right: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    products = safe_sparse_dot(left, right.T, dense_output=True)
    return products, row_norms(left, squared=True), row_norms(right, squared=True)


def _total_variance(x: Any) -> float:
    if not sparse.issparse(x):
        return float(x.var(axis=0).sum()) or 1.0
    return float(row_norms(x, squared=True).mean() - (np.asarray(x.mean(axis=0)) ** 2).sum()) or 1.0


def _least_squares(kernel: np.ndarray, anchors: np.ndarray, sample: Sample, C: float) -> tuple[np.ndarray, float]:
    weight = np.ones(len(sample.y)) if sample.weight is None else sample.weight
    target = 2.0 * sample.y - 1
    centre, level = weight @ kernel / weight.sum(), weight @ target / weight.sum()
    centred = (kernel - centre) * np.sqrt(weight)[:, None]
    normal = centred.T @ centred + kernel[anchors] / C
    normal[np.diag_indices_from(normal)] += 1e-9 * np.trace(normal) / len(normal) + 1e-12  # landmarks can coincide
    coefficients = linalg.cho_solve(linalg.cho_factor(normal), centred.T @ (np.sqrt(weight) * target))
    return coefficients, float(level - centre @ coefficients)
