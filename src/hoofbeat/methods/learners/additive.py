"""An additive model that is quick to fit: each column's own curve of risk, weighed by ridge logistic regression."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.base import BaseEstimator

from hoofbeat.methods.learners.base import Sample, dense
from hoofbeat.methods.learners.linear import Logistic
from hoofbeat.methods.learners.pairs import SUMMARY, PairedDesign
from hoofbeat.methods.space import Positive, Range, Space

_GRID = np.linspace(-2.6, 2.6, 14)
_PRIOR_INFORMATION = 2.0  # draws a curve to no effect where patients are few
_STRAIGHT_LINE = 0.1  # lets in a variable that says nothing alone, but corrects another


class CurveDesign(BaseEstimator):
    """Replaces each continuous column of the paired design by its log-odds ratio, smoothed by a Gaussian kernel.

    A gap gets its own ratio. The design of ranks follows the curves, with each flag scaled up by its effect alone.
    """

    def fit_transform(self, sample: Sample) -> Any:
        self.paired_, matrix = PairedDesign.of(sample)
        weight = np.ones(len(sample.y)) if sample.weight is None else sample.weight / sample.weight.mean()
        share, cells = np.average(sample.y, weights=weight), self._cells(matrix, sample.x)
        bandwidth = 0.5 * (np.bincount(sample.y).min() / 150) ** -0.2
        kernel = np.eye(len(_GRID) + 1)
        kernel[:-1, :-1] = np.exp(-0.5 * ((_GRID[:, None] - _GRID) / bandwidth) ** 2)
        rows, cases = (self._counts(cells, counted) @ kernel for counted in (weight, weight * sample.y))
        prior = _PRIOR_INFORMATION / (share * (1 - share))
        self.curves_ = logit((cases + prior * share) / (rows + prior)) - logit(share)

        flags = matrix[:, self.paired_.continuous :]
        slopes = (weight * (sample.y - share)) @ flags / (len(weight) * share * (1 - share))
        self.scales_ = np.hypot(np.r_[np.zeros(len(self.paired_.ranks_.measured_)), slopes], _STRAIGHT_LINE)
        return self._columns(matrix, cells)

    def transform(self, x: Any) -> Any:
        matrix = self.paired_.transform(x)
        return self._columns(matrix, self._cells(matrix, x))

    def by_source(self, values: np.ndarray, x: Any) -> np.ndarray:
        curves, ranks = np.split(values, [len(self.curves_)], axis=1)
        joined = np.hstack([np.zeros((len(values), len(self.paired_.spread_))), ranks])
        joined[:, : len(self.curves_)] += curves
        return self.paired_.by_source(joined, x)

    def _cells(self, matrix: Any, x: Any) -> tuple[np.ndarray, np.ndarray]:
        """For each continuous value, the point below it among all curves' points, and how far it is to the next."""
        place = (dense(matrix[:, : self.paired_.continuous]) - _GRID[0]) / (_GRID[1] - _GRID[0])
        place.clip(0, len(_GRID) - 1, out=place)
        place[:, len(self.paired_.spread_) :][np.isnan(dense(x[:, self.paired_.ranks_.measured_]))] = len(_GRID)
        below = place.astype(int)
        place -= below
        return below + (len(_GRID) + 1) * np.arange(place.shape[1]), place

    def _counts(self, cells: tuple[np.ndarray, np.ndarray], weight: np.ndarray) -> np.ndarray:
        """Curves by points. A value counts towards the points on both sides of it."""
        below, onward = cells
        size = below.shape[1] * (len(_GRID) + 1)
        whole = np.bincount(below.ravel(), weight.repeat(below.shape[1]), size)
        passed_on = np.bincount(below.ravel(), (onward * weight[:, None]).ravel(), size)
        return (whole - passed_on + np.roll(passed_on, 1)).reshape(below.shape[1], -1)

    def _columns(self, matrix: Any, cells: tuple[np.ndarray, np.ndarray]) -> Any:
        (below, onward), points = cells, self.curves_.ravel()
        curves = points[below] + onward * np.diff(points, append=0)[below]
        ranks = matrix[:, len(self.paired_.spread_) :]
        if sparse.issparse(ranks):
            return sparse.hstack([sparse.csr_array(curves), ranks @ sparse.diags_array(self.scales_)], format="csr")
        return np.hstack([curves, ranks * self.scales_])


class Additive(Logistic):
    title = "an additive model"
    summary = (
        f"The additive model took {SUMMARY}. It fitted a kernel-smoothed curve of the log-odds ratio to each, and "
        "weighed those curves, the normal scores and any categories or codes by ridge logistic regression."
    )
    space: ClassVar[Space] = {"C": Range(path=(0.003, 0.01, 0.03, 0.1, 0.3, 1.0))}
    cost = 3.0
    is_additive = False  # in the design's columns, but a pair's column depends on two variables
    inputs = "ranks"

    def __init__(self, C: Positive = 0.05) -> None:
        self.C = C

    def _design(self, sample: Sample) -> Any:
        def build() -> tuple[CurveDesign, Any]:
            design = CurveDesign()
            return design, design.fit_transform(sample)

        self.design_, matrix = sample.once("curves", build)
        return matrix

    def contributions(self, x: Any, typical: np.ndarray) -> np.ndarray:
        return self.design_.by_source((dense(self.design_.transform(x)) - self.centre_) * self.coef_, x)
