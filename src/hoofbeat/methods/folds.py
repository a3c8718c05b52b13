"""Stratified folds that keep each patient and each matched set whole."""

import numpy as np

from hoofbeat.methods.site_pools import pool_small_sites


def class_clusters(outcome: np.ndarray, clusters: np.ndarray) -> tuple[int, int]:
    """How many clusters hold a case, and how many a control. No more folds than the smaller can have both."""
    return _count_distinct(clusters[outcome == 1]), _count_distinct(clusters[outcome == 0])


def _count_distinct(values: np.ndarray) -> int:
    """On millions of distinct values, `np.unique` takes far longer than a sort."""
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(values))


def assign_folds(
    outcome: np.ndarray, clusters: np.ndarray, count: int, seed: int, sites: np.ndarray | None = None
) -> np.ndarray:
    """Each row's fold, from 0 to `count` - 1.

    Clusters are dealt out like cards. Those with cases lie together in the pack, and so do those with controls,
    so every fold gets both whenever that is possible. The same holds for each site's.
    """
    order, cluster, _ = _pack(outcome, clusters, seed, sites)
    fold = np.empty(len(order), dtype=int)
    fold[order] = np.arange(len(order)) % count
    return fold[cluster]


def deal_folds(outcome: np.ndarray, clusters: np.ndarray | None) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training and test positions of the five folds that a selector makes, or none if all rows are one cluster."""
    fold = assign_folds(outcome, np.arange(len(outcome)) if clusters is None else clusters, count=5, seed=0)
    tests = [fold == each for each in range(fold.max() + 1)] if fold.any() else []
    return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests]


def hold_out(
    outcome: np.ndarray, clusters: np.ndarray, fraction: float, seed: int, sites: np.ndarray | None = None
) -> np.ndarray:
    """Whether each row is held out: this fraction of the clusters, of each kind and size."""
    order, cluster, rng = _pack(outcome, clusters, seed, sites)
    held = np.empty(len(order), dtype=bool)
    held[order] = np.diff(np.floor(np.arange(len(order) + 1) * fraction + rng.random())) > 0
    return held[cluster]


def _pack(
    outcome: np.ndarray, clusters: np.ndarray, seed: int, sites: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.random.Generator]:
    """Clusters in order: only cases, mixed, only controls; within those by site, by size, then at random."""
    _, first, cluster = np.unique(clusters, return_index=True, return_inverse=True)
    site = np.zeros(len(first)) if sites is None else pool_small_sites(sites, outcome)[first]
    cases, sizes = np.bincount(cluster, weights=outcome), np.bincount(cluster)
    kind = (cases < sizes).astype(int) + (cases == 0)
    rng = np.random.default_rng(seed)
    return np.lexsort((rng.permutation(len(sizes)), -sizes, -cases, site, kind)), cluster, rng
