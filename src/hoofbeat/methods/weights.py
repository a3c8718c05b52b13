"""Rows' weights, on the scales that fitting needs. None stands for weights that are all equal."""

import numpy as np


def relative(weights: np.ndarray) -> np.ndarray | None:
    """With a mean of 1, and rounded so that not even the last digit of a result depends on their scale."""
    rounded = (weights / weights.mean()).astype(np.float32).astype(float)
    return rounded if np.ptp(rounded) else None


def within_classes(outcome: np.ndarray, weights: np.ndarray | None) -> np.ndarray | None:
    """With a mean of 1 among the cases, and among the controls.

    The ratio between the classes' weights only moves the log-odds by a constant (Prentice and Pyke 1979), which the
    calibration restores. Left in, it would make a few hundred cases count as a handful against every penalty.

    >>> within_classes(np.array([0, 0, 1]), np.array([10.0, 30.0, 1.0])).tolist()
    [0.5, 1.5, 1.0]
    """
    if weights is None:
        return None
    return relative(weights / (np.bincount(outcome, weights) / np.bincount(outcome).clip(min=1))[outcome])


def by_information(outcome: np.ndarray, weights: np.ndarray | None) -> np.ndarray | None:
    """Scaled so that the weighted log-likelihood claims as much information about the level of risk as there is."""
    if weights is None:
        return None
    squares = (outcome - np.average(outcome, weights=weights)) ** 2
    return weights * (weights @ squares) / (weights**2 @ squares)


def product(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    return second if first is None else first if second is None else first * second


def effective_count(weights: np.ndarray) -> float:
    """How many rows of equal weight would give as precise a mean (Kish 1965)."""
    return float(weights.sum() ** 2 / (weights @ weights))


def rows_in_proportion(weights: np.ndarray, count: int, seed: int) -> np.ndarray:
    """A systematic sample of `count` positions, in which each row appears in proportion to its weight."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(weights))
    points = (np.arange(count) + rng.random()) * (weights.sum() / count)
    return order[np.minimum(np.searchsorted(weights[order].cumsum(), points), len(weights) - 1)]


def representative_rows(outcome: np.ndarray, weights: np.ndarray, seed: int) -> np.ndarray:
    """For a method that takes no weights: each class's effective count of rows, drawn in proportion to theirs."""
    drawn = []
    for kind in np.unique(outcome):
        rows = np.flatnonzero(outcome == kind)
        drawn.append(rows[rows_in_proportion(weights[rows], round(effective_count(weights[rows])), seed)])
    return np.sort(np.concatenate(drawn))
