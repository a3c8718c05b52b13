"""Gaussian naive Bayes."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from hoofbeat.methods.learners.base import Learner, Sample
from hoofbeat.methods.space import Positive, Range, Space

_SOFT_LIMIT = 8.0


class NaiveBayes(Learner):
    """scikit-learn's model, from moments that all trials share.

    A column that is constant in one class drives the raw log-odds into the millions, where no calibration can use
    them. They are therefore compressed, in a way that keeps their order and barely changes ordinary ones.
    """

    title = "naive Bayes"
    summary = (
        "Naive Bayes was Gaussian, and its extreme log-odds were compressed, keeping their order, before calibration."
    )
    space: ClassVar[Space] = {"var_smoothing": Range(path=(1.0, 0.1, 0.01, 1e-3, 1e-5, 1e-9))}
    cost = 0.2
    gives_risks = False

    def __init__(self, var_smoothing: Positive = 1e-9) -> None:
        self.var_smoothing = var_smoothing

    def learn(self, sample: Sample) -> None:
        sizes, means, variances, widest = sample.once("moments", lambda: _moments(sample))
        variances = variances + self.var_smoothing * widest
        sign = np.array([-1.0, 1.0])
        self.square_ = -0.5 * sign @ (1 / variances)
        self.linear_ = sign @ (means / variances)
        self.intercept_ = float(sign @ (np.log(sizes) - 0.5 * (means**2 / variances + np.log(variances)).sum(axis=1)))

    def log_odds(self, x: Any) -> np.ndarray:
        raw = _squared(x) @ self.square_ + x @ self.linear_ + self.intercept_
        return _SOFT_LIMIT * np.arcsinh(raw / _SOFT_LIMIT)


def _squared(x: Any) -> Any:
    return x.multiply(x) if sparse.issparse(x) else x**2


def _moments(sample: Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Each class's size, means and variances, and the largest variance of any column."""
    weights = np.array([1 - sample.y, sample.y]) * (1.0 if sample.weight is None else sample.weight)
    weights = np.vstack([weights, np.ones(len(sample.y))])
    sizes = weights.sum(axis=1, keepdims=True)
    means = weights @ sample.x / sizes
    variances = np.maximum(weights @ _squared(sample.x) / sizes - means**2, 0)
    return sizes[:2, 0], means[:2], variances[:2], float(variances[2].max()) or 1.0
