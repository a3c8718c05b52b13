"""Drops a trial once its first folds show that it will not win. It looks at one pair's trials and no others."""

from collections import defaultdict

import numpy as np

from hoofbeat.search.losses import clearly_worse

_ONE_IN_TEN = 1.28
_SHARE_THAT_GOES_ON = 1 / 3
_LEAST_TO_RANK_AMONG = 5


class Pruner:
    def __init__(self) -> None:
        self._seen: dict[int, list[float]] = defaultdict(list)

    def is_hopeless(self, losses: np.ndarray, leader: np.ndarray) -> bool:
        """Whether a trial with these losses so far should stop, given the leading trial's on all rows.

        It stops if it is behind the leader, and either has under one chance in ten of catching up, or is outside
        the best third of the trials that came this far (successive halving).
        """
        left, loss, peers = 1 - len(losses) / len(leader), losses.mean(), self._seen[len(losses)]
        peers.append(loss)
        leader = leader[: len(losses)]
        if not left or loss <= leader.mean() + 1e-12:
            return False
        outranked = sum(peer < loss - 1e-12 for peer in peers) >= _SHARE_THAT_GOES_ON * len(peers)
        if outranked and len(peers) >= _LEAST_TO_RANK_AMONG:
            return True
        return clearly_worse(losses, leader, _ONE_IN_TEN * np.sqrt(left))
