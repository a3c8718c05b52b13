"""What the libraries' tree ensembles share: one fit scores every smaller number of trees."""

from typing import Any

import numpy as np

from hoofbeat.methods.learners.base import Learner, Sample
from hoofbeat.methods.space import Range

ROUNDS = Range(path=(12, 25, 38, 50, 75, 100, 150, 200))
_LEAST_ROWS_FOR_THREADS = 100_000


class TreeEnsemble(Learner):
    """The fitted model is kept in its library's own stable format."""

    n_estimators: int
    overfits_with = "n_estimators"
    works_in_rounds = True

    @property
    def takes_gaps(self) -> bool:
        return True

    def score_rows(self, sample: Sample, x: Any) -> np.ndarray:
        return next(self.score_path(sample, x, [self.n_estimators]))


def rate_for(sample: Sample, base: float) -> float:
    """A learning rate that rises with the smaller class, since more can be learned in the same number of rounds.

    A learner's `pace` multiplies its base. Twice the pace needs half the rounds, and a stack evens out the added noise.
    """
    return base * float(np.clip((np.bincount(sample.y).min() / 400) ** 0.4, 1, 4))


def threads_for(x: Any) -> int:
    """All cores to score a large table, which changes no result. The search's workers stay on one each."""
    return -1 if x.shape[0] >= _LEAST_ROWS_FOR_THREADS else 1
