"""Early stopping: ends a trial once its first rounds or folds show that it will not beat the pair's best trial."""

from collections import defaultdict, deque

import numpy as np

from hoofbeat.search.losses import clearly_worse

_Z_FOR_ONE_IN_TEN = 1.28
_SHARE_THAT_GOES_ON = 1 / 3
_LEAST_TO_RANK_AMONG = 5
_LEAST_SUMMED_LOSS = 1.0
_RECENT_TRIALS = 15  # TPE improves, so most late trials would outrank the early ones


def is_past_its_best(losses: np.ndarray, best: np.ndarray) -> bool:
    """Whether a learner overfits so clearly at this point of its path that the rest of the path can be left.

    The rise in the loss must be large as well as significant. While a strong penalty holds every score near zero, a
    tiny rise can be significant by chance, and would end the path before anything had been learned.
    """
    return (losses - best).sum() > _LEAST_SUMMED_LOSS and clearly_worse(losses, best, standard_errors=2)


class Pruner:
    def __init__(self) -> None:
        self._seen: dict[int, deque[float]] = defaultdict(lambda: deque(maxlen=_RECENT_TRIALS))

    def starts_badly(self, losses: np.ndarray) -> bool:
        """Whether a trial should stop, given its losses on the first fold after a part of its rounds."""
        return self._is_outranked(0, losses.mean())

    def is_hopeless(self, losses: np.ndarray, best: np.ndarray) -> bool:
        """Whether a trial with these losses so far should stop, given the best trial's losses on all rows.

        It stops if it is behind the best trial, and either has under one chance in ten of catching up, or is outside
        the best third of the latest trials that came this far (successive halving).
        """
        left, outranked = 1 - len(losses) / len(best), self._is_outranked(len(losses), losses.mean())
        best = best[: len(losses)]
        if not left or losses.mean() <= best.mean() + 1e-12:
            return False
        return outranked or clearly_worse(losses, best, _Z_FOR_ONE_IN_TEN * np.sqrt(left))

    def _is_outranked(self, rows_done: int, loss: float) -> bool:
        peers = self._seen[rows_done]
        peers.append(loss)
        ahead = sum(peer < loss - 1e-12 for peer in peers)
        return len(peers) >= _LEAST_TO_RANK_AMONG and ahead >= _SHARE_THAT_GOES_ON * len(peers)
