"""How long a search should take, and how far it has come."""

from threading import Lock
from typing import Protocol

from hoofbeat.search.tuning.choices import Choice, distinct_settings

_SECONDS_A_FIT = 0.01
_CELLS_THAT_DOUBLE_A_FIT = 40_000
_SHARE_OF_FOLDS_RUN = 0.35


class Progress(Protocol):
    def expect(self, seconds: float) -> None:
        """Called once, before the work starts, with an estimate that is good to a factor of about three."""

    def advance(self, share_done: float) -> None: ...


class ProgressMeter:
    """Adds up the expected seconds of finished tasks, from any thread."""

    def __init__(self, total: float, progress: Progress | None) -> None:
        self.total, self._done, self._progress, self._lock = total, 0.0, progress, Lock()

    def add(self, seconds: float) -> None:
        with self._lock:
            self._done += seconds
            if self._progress:
                self._progress.advance(min(1.0, self._done / self.total))


def fit_seconds(cost: float, cells: float) -> float:
    return cost * _SECONDS_A_FIT * (1 + cells / _CELLS_THAT_DOUBLE_A_FIT)


def tuning_seconds(selector: Choice, learner: Choice, trials: int, kept: int, folds: int, cells: float) -> float:
    trials = int(min(trials, distinct_settings(selector.sampled | learner.sampled)))
    kept = min(kept, trials)
    return fit_seconds(learner.method.cost, cells) * (kept + folds * (kept + _SHARE_OF_FOLDS_RUN * (trials - kept)))
