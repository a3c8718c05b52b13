"""k nearest neighbours."""

from typing import Any, ClassVar, Literal

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from hoofbeat.methods.explainers import vote_log_odds
from hoofbeat.methods.learners.base import Learner, Sample
from hoofbeat.methods.space import Count, Range, Seed, Space

MOST_KEPT_ROWS = 10_000
"""A larger sample is thinned at random, so that time grows with the rows and not with their square."""
_SHARED_NEIGHBOURS = 50
_HANDICAP = 1e-11


class Neighbours(Learner):
    """It keeps its rows in random order, and of equally near rows takes the earlier, however the file was sorted."""

    title = "k nearest neighbours"
    summary = (
        "Nearest neighbours voted among the training rows, or a random 10,000 of them, with ties broken at random."
    )
    space: ClassVar[Space] = {
        "n_neighbors": Range(path=(50, 35, 25, 15, 9, 5)),
        "weights": Range(choice=("uniform", "distance")),
    }
    cost = 1.0
    gives_risks = False
    takes_uneven_weights = False
    holds_rows = True

    def __init__(
        self,
        n_neighbors: Count = 15,
        weights: Literal["uniform", "distance"] = "uniform",
        p: Count = 2,
        random_state: Seed = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.p = p
        self.random_state = random_state

    def learn(self, sample: Sample) -> None:
        def thin() -> tuple[Any, np.ndarray, np.ndarray]:
            kept = np.random.default_rng(self.random_state).permutation(len(sample.y))[:MOST_KEPT_ROWS]
            return sample.x[kept], sample.y[kept], np.ones(len(kept)) if sample.weight is None else sample.weight[kept]

        self.rows_, self.outcomes_, self.row_weights_ = sample.once(("kept", self.random_state), thin)

    def log_odds(self, x: Any) -> np.ndarray:
        return self._vote(*self._nearest(x))

    def score_rows(self, sample: Sample, x: Any) -> np.ndarray:
        self.learn(sample)
        key = ("nearest", self.p, max(self.n_neighbors, _SHARED_NEIGHBOURS), self.random_state)
        return self._vote(*sample.once_for(x, key, lambda: self._nearest(x)))

    @property
    def explain_cost(self) -> float:
        return 2e-4 + 2e-7 * len(self.outcomes_)

    def _nearest(self, x: Any) -> tuple[np.ndarray, np.ndarray]:
        count = min(max(self.n_neighbors, _SHARED_NEIGHBOURS), len(self.outcomes_))
        # One more column sets each row a hair further off than the one before. Rounding error and threads would
        # otherwise settle ties, and differently for each size of batch.
        handicaps = _HANDICAP * np.arange(len(self.outcomes_))
        finder = NearestNeighbors(n_neighbors=count, p=self.p, algorithm="brute")
        finder.fit(_with_column(self.rows_, handicaps ** (1 / self.p)))
        distances, rows = finder.kneighbors(_with_column(x, np.zeros(x.shape[0])))
        return np.abs(distances**self.p - handicaps[rows]).round(10) ** (1 / self.p), rows

    def _vote(self, distances: np.ndarray, rows: np.ndarray) -> np.ndarray:
        distances, rows = distances[:, : self.n_neighbors], rows[:, : self.n_neighbors]
        votes = self.row_weights_[rows] / (np.maximum(distances, 1e-12) if self.weights == "distance" else 1)
        share = (votes * self.outcomes_[rows]).sum(axis=1) / votes.sum(axis=1)
        return vote_log_odds(share, margin=0.5 / (rows.shape[1] + 1))


def _with_column(x: Any, column: np.ndarray) -> Any:
    return sparse.hstack([x, column[:, None]], format="csr") if sparse.issparse(x) else np.column_stack([x, column])
