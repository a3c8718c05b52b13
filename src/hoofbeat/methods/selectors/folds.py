"""The splits that a selector makes within its training rows."""

import numpy as np


def deal_folds(y: np.ndarray, groups: np.ndarray | None, folds: int = 5) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training and test positions for each fold, or none if all rows are one group.

    Groups are dealt out like cards, in order of their share of cases, which stratifies and needs no seed.

    >>> [test.tolist() for _, test in deal_folds(np.array([1, 1, 1, 0, 0]), np.array([7, 7, 8, 9, 5]), folds=2)]
    [[0, 1, 4], [2, 3]]
    """
    group = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    share = np.bincount(group, y) / np.bincount(group)
    if len(share) < 2:
        return []
    turn = np.argsort(np.argsort(share, kind="stable"))
    fold = turn[group] % folds
    return [(np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in range(min(folds, len(share)))]
