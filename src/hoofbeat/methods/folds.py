"""Stratified folds that keep each patient and each matched set whole."""

import numpy as np


def class_clusters(outcome: np.ndarray, clusters: np.ndarray) -> tuple[int, int]:
    """How many clusters hold a case, and how many a control. No more folds than the smaller can have both."""
    return len(np.unique(clusters[outcome == 1])), len(np.unique(clusters[outcome == 0]))


def assign_folds(outcome: np.ndarray, clusters: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold, from 0 to `count` - 1.

    Clusters are dealt out like cards. Those with cases lie together in the pack, and so do those with controls,
    so every fold gets both whenever that is possible.
    """
    order, cluster, _ = _pack(outcome, clusters, seed)
    fold = np.empty(len(order), dtype=int)
    fold[order] = np.arange(len(order)) % count
    return fold[cluster]


def deal_folds(outcome: np.ndarray, clusters: np.ndarray | None) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training and test positions of the five folds that a selector makes, or none if all rows are one cluster."""
    fold = assign_folds(outcome, np.arange(len(outcome)) if clusters is None else clusters, count=5, seed=0)
    tests = [fold == each for each in range(fold.max() + 1)] if fold.any() else []
    return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests]


def hold_out(outcome: np.ndarray, clusters: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """Whether each row is held out: this fraction of the clusters, of each kind and size."""
    order, cluster, rng = _pack(outcome, clusters, seed)
    held = np.empty(len(order), dtype=bool)
    held[order] = np.diff(np.floor(np.arange(len(order) + 1) * fraction + rng.random())) > 0
    return held[cluster]


def _pack(outcome: np.ndarray, clusters: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray, np.random.Generator]:
    """Clusters in order: only cases, mixed, only controls; within those by size, then at random."""
    cluster = np.unique(clusters, return_inverse=True)[1]
    cases, sizes = np.bincount(cluster, weights=outcome), np.bincount(cluster)
    kind = (cases < sizes).astype(int) + (cases == 0)
    rng = np.random.default_rng(seed)
    return np.lexsort((rng.permutation(len(sizes)), -sizes, -cases, kind)), cluster, rng
