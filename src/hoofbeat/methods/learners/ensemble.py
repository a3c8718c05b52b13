"""What the libraries' tree ensembles share: one fit scores every smaller number of trees."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hoofbeat.methods.learners.base import Learner, Sample
from hoofbeat.methods.space import Range

ROUNDS = Range(path=(25, 50, 75, 100, 150, 200, 300, 400))
FEWER_ROUNDS = Range(path=(25, 50, 75, 100, 150, 200))
_LEAST_ROWS_FOR_THREADS = 100_000


class TreeEnsemble(Learner):
    """The fitted model is kept in its library's own stable format."""

    n_estimators: int

    @property
    def takes_gaps(self) -> bool:
        return True

    def grow(self, sample: Sample, trees: int) -> Any:
        """The library's model."""
        raise NotImplementedError

    def staged(self, grown: Any, x: Any, sizes: Sequence[int]) -> np.ndarray:
        """Log-odds from the first trees, for each of these rising sizes."""
        raise NotImplementedError

    def score_rows(self, sample: Sample, x: Any) -> np.ndarray:
        return self.score_path(sample, x, "n_estimators", [self.n_estimators])[0]

    def score_path(self, sample: Sample, x: Any, setting: str, values: Sequence[Any]) -> np.ndarray:
        if setting != "n_estimators":
            return super().score_path(sample, x, setting, values)
        sizes, position = np.unique(values, return_inverse=True)
        return self.staged(self.grow(sample, int(sizes[-1])), x, sizes.tolist())[position]


def rate_for(sample: Sample, base: float) -> float:
    """A learning rate that rises with the smaller class, since more can be learned in the same number of rounds."""
    return base * float(np.clip((np.bincount(sample.y).min() / 400) ** 0.4, 1, 4))


def threads_for(x: Any) -> int:
    """All cores to score a large table, which changes no result. The search's workers stay on one each."""
    return -1 if x.shape[0] >= _LEAST_ROWS_FOR_THREADS else 1
