"""A kernel support vector machine."""

from typing import Any, ClassVar, Literal

import numpy as np
from sklearn import config_context
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics.pairwise import euclidean_distances, linear_kernel, pairwise_kernels
from sklearn.svm import SVC

from hoofbeat.methods.learners.base import Learner, Sample, fit_quietly
from hoofbeat.methods.selectors.columns import deviations
from hoofbeat.methods.space import Positive, Range, Seed, Space

MOST_EXACT_ROWS = 2_000
"""The exact solver's time grows with the square of the rows."""
LANDMARKS = 300
_ROWS_A_BATCH = 5_000


class SVM(Learner):
    """Without `gamma`, it is `gamma_factor` over the sum of the columns' variances."""

    title = "a support vector machine"
    summary = (
        f"The support vector machine was scikit-learn's SVC on up to {MOST_EXACT_ROWS:,} training rows, and on more a "
        f"least-squares machine with {LANDMARKS} random rows as its support vectors (the Nyström approximation)."
    )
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
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.gamma_factor = gamma_factor
        self.random_state = random_state

    def learn(self, sample: Sample) -> None:
        self.gamma_ = self._gamma(sample)
        if len(sample.y) <= MOST_EXACT_ROWS:
            machine = self._exact_machine(sample)
            self.vectors_, self.coef_ = sample.x[machine.support_], machine.dual_coef_[0]
        else:
            basis = Nystroem(self.kernel, gamma=self.gamma_, n_components=LANDMARKS, random_state=self.random_state)
            machine = fit_quietly(RidgeClassifier(1 / self.C), basis.fit_transform(sample.x), sample)
            self.vectors_, self.coef_ = basis.components_, machine.coef_.ravel() @ basis.normalization_
        self.intercept_ = float(machine.intercept_[0])

    def log_odds(self, x: Any) -> np.ndarray:
        batches = (x[start : start + _ROWS_A_BATCH] for start in range(0, x.shape[0], _ROWS_A_BATCH))
        kernel = {"metric": self.kernel, "gamma": self.gamma_, "filter_params": True}
        with config_context(assume_finite=True, skip_parameter_validation=True):
            sums = [pairwise_kernels(batch, self.vectors_, **kernel) @ self.coef_ for batch in batches]
        return np.concatenate(sums) + self.intercept_

    def score_rows(self, sample: Sample, x: Any) -> np.ndarray:
        if max(len(sample.y), x.shape[0]) > MOST_EXACT_ROWS:
            return super().score_rows(sample, x)
        machine = self._exact_machine(sample)
        return self._kernel_matrix(sample, x)[:, machine.support_] @ machine.dual_coef_[0] + machine.intercept_[0]

    def _gamma(self, sample: Sample) -> float:
        variance = sample.once("variance", lambda: float((deviations(sample.x) ** 2).sum()) or 1.0)
        return self.gamma or self.gamma_factor / variance

    def _exact_machine(self, sample: Sample) -> SVC:
        machine = SVC(C=self.C, kernel="precomputed", max_iter=200_000)
        return fit_quietly(machine, self._kernel_matrix(sample, sample.x), sample)

    def _kernel_matrix(self, sample: Sample, x: Any) -> np.ndarray:
        """The rows `x` by the sample's rows. All trials share the costly part, which SVC would work out for each."""
        if self.kernel == "linear":
            return sample.once_for(x, "products", lambda: linear_kernel(x, sample.x))
        distances = sample.once_for(x, "distances", lambda: euclidean_distances(x, sample.x, squared=True))
        return np.exp(-self._gamma(sample) * distances)

    @property
    def explain_cost(self) -> float:
        return 2e-5 + 3e-7 * len(self.coef_)
