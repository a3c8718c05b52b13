"""How the swarm and genetic selectors judge a subset of columns."""

import numpy as np

PENALTY = 10.0
"""The ridge penalty, on z-scores. It steadies subsets that are nearly as wide as a small cohort is long."""


class Fitness:
    """One minus the cross-validated squared error of a linear least-squares SVM, less a price for each column.

    A subset is a mask of columns. The price is the error that a useless column adds on average: without it, a quarter
    of such columns would stay by luck.

    A search scores thousands of subsets, so each fold is reduced once to its cross-products: after that, a score costs
    the same for any number of rows. Every score is remembered.
    """

    def __init__(self, x: np.ndarray, y: np.ndarray, folds: list[tuple[np.ndarray, np.ndarray]]) -> None:
        self.width = x.shape[1]
        self.price = float(y.var()) / len(y)
        table = np.column_stack([x / x.std(axis=0), y])
        fitting, testing = [], []
        for train, test in folds:
            centred = table - table[train].mean(axis=0)
            fitting.append(centred[train].T @ centred[train] + PENALTY * np.eye(self.width + 1))
            testing.append(centred[test].T @ centred[test] / len(y))
        # Folds by columns by columns; the last column is the outcome.
        self._fitting, self._testing = np.array(fitting), np.array(testing)
        self._scores: dict[bytes, float] = {}
        self._neighbours: dict[bytes, np.ndarray] = {}

    def __call__(self, subset: np.ndarray) -> float:
        key = subset.tobytes()
        if key not in self._scores:
            kept = subset.nonzero()[0]
            weights = np.linalg.solve(_block(self._fitting, kept), self._fitting[:, kept, -1:])
            self._scores[key] = 1 - self._error(kept, weights)[0] - self.price * len(kept)
        return self._scores[key]

    def of_each(self, subsets: np.ndarray) -> np.ndarray:
        return np.array([self(subset) for subset in subsets])

    def of_neighbours(self, subset: np.ndarray) -> np.ndarray:
        """The score after flipping each column in turn, all from one fit."""
        key = subset.tobytes()
        if key not in self._neighbours:
            self._scores[key], self._neighbours[key] = self._flip_each(subset)
        return self._neighbours[key]

    def _error(self, kept: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The held-out squared error, and half its gradient in each fold's weights."""
        residual = np.zeros((len(weights), self.width + 1, 1))
        residual[:, kept], residual[:, -1] = weights, -1
        gradient = self._testing @ residual
        return float(np.vdot(residual, gradient)), gradient[..., 0]

    def _flip_each(self, subset: np.ndarray) -> tuple[float, np.ndarray]:
        """A flip moves the weights by a known step in a known direction, and the error is quadratic along it."""
        kept, out = subset.nonzero()[0], (~subset).nonzero()[0]
        fitting, testing = self._fitting.take(kept, axis=1), self._testing.take(kept, axis=1)
        inverse = np.linalg.inv(fitting.take(kept, axis=2))
        solved = inverse @ fitting
        weights = solved[..., -1:]
        error, gradient = self._error(kept, weights)

        # Adding a column moves along itself, less what the kept columns say of it. Dropping one undoes that.
        direction = -solved
        direction[..., kept] = inverse
        slope = (gradient[:, None, kept] @ direction)[:, 0]
        slope[:, out] += gradient[:, out]
        curvature = _column_dots(direction, testing.take(kept, axis=2) @ direction)
        curvature[:, out] += (2 * _column_dots(direction, testing) + _diagonals(self._testing))[:, out]

        step = np.zeros_like(slope)
        unexplained = _diagonals(self._fitting) - _column_dots(solved, fitting)
        step[:, out] = (self._fitting[:, -1] - (weights.mT @ fitting)[:, 0])[:, out] / unexplained[:, out]
        step[:, kept] = -weights[..., 0] / _diagonals(inverse)
        change = (step * (2 * slope + step * curvature)).sum(axis=0)
        score = 1 - error - self.price * len(kept)
        return score, score - change[:-1] + np.where(subset, self.price, -self.price)


def _block(matrices: np.ndarray, kept: np.ndarray) -> np.ndarray:
    return matrices.take(kept, axis=1).take(kept, axis=2)


def _diagonals(matrices: np.ndarray) -> np.ndarray:
    return matrices.diagonal(axis1=1, axis2=2)


def _column_dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("fij,fij->fj", first, second)
