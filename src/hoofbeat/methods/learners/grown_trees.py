"""A forest's trees, as far as scoring some rows needs them. Cut short, they also serve trials of a smaller depth."""

import re
from dataclasses import dataclass
from typing import Any, Self

import lightgbm
import numpy as np


@dataclass(frozen=True)
class GrownTrees:
    """The nodes of all the trees are numbered together: first the splits, then the leaves."""

    max_depth: int
    """The limit that they were grown under."""
    parent: np.ndarray
    depth: np.ndarray
    vote: np.ndarray
    reached: np.ndarray
    """The leaf that each row ends in, rows by trees."""

    @classmethod
    def read(cls, booster: lightgbm.Booster, first_tree: int, x: Any, max_depth: int) -> Self:
        text = booster.model_to_string(start_iteration=first_tree)  # `dump_model` takes longer than growing them

        def listed(key: str, kind: type) -> np.ndarray:
            return np.array(" ".join(re.findall(f"\n{key}=(.*)", text)).split(), dtype=kind)

        leaves = listed("num_leaves", int)
        splits, total = leaves - 1, (leaves - 1).sum()
        first_split, first_leaf = splits.cumsum() - splits, total + leaves.cumsum() - leaves
        parent = np.arange(total + leaves.sum())  # a root is its own
        for child in (listed("left_child", int), listed("right_child", int)):  # LightGBM writes leaf n as ~n
            node = np.where(child >= 0, first_split.repeat(splits) + child, first_leaf.repeat(splits) + ~child)
            parent[node] = np.arange(total)
        depth, node = np.zeros(len(parent), dtype=int), np.arange(len(parent))
        while (has_parent := parent[node] != node).any():
            depth, node = depth + has_parent, parent[node]
        vote = np.concatenate([listed("internal_value", float), listed("leaf_value", float)])
        reached = np.reshape(booster.predict(x, first_tree, pred_leaf=True, num_threads=1), (x.shape[0], -1))
        return cls(max_depth, parent, depth, vote, (first_leaf + reached).astype(np.int32))

    def votes(self, max_depth: int) -> np.ndarray:
        """Rows by trees, had the trees stopped at this depth."""
        node = np.arange(len(self.parent))
        while (too_deep := self.depth[node] > max_depth).any():
            node = np.where(too_deep, self.parent[node], node)
        return self.vote[node][self.reached]
