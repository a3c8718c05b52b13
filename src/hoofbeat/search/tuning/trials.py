"""Tries settings for one pair on a training set's inner folds, and keeps the best, or the mean of the best few."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hoofbeat.methods.space import Range
from hoofbeat.search.losses import clearly_worse
from hoofbeat.search.tuning.choices import Choice, Path, distinct_settings, every_setting
from hoofbeat.search.tuning.pair import Pair, PreparedFolds, TunedPair
from hoofbeat.search.tuning.pruning import Pruner, is_past_its_best
from hoofbeat.study.recipe import Recipe

_EARLY_STOPPING_DIVISOR = 4  # a trial is first judged after a quarter of its rounds
_LEAST_ROWS_TO_PRUNE = 300
STANDARD_ERRORS_TO_LEAVE_OUT = 2


@dataclass
class _Trial:
    settings: dict[str, Any]
    scores: list[np.ndarray] = field(default_factory=list)
    """For each fold so far, its test rows' scores."""
    losses: np.ndarray = field(default_factory=lambda: np.zeros(0))
    loss: float = np.inf

    def add(self, scores: np.ndarray, losses: np.ndarray) -> None:
        self.scores.append(scores)
        self.losses = np.concatenate([self.losses, losses])
        self.loss = float(self.losses.mean())

    def stopped_rival(self, settings: dict[str, Any], losses: np.ndarray) -> "_Trial":
        """A trial that was stopped early with these losses. TPE is told this trial's loss plus the gap so far."""
        return _Trial(settings, loss=self.loss + max(1e-9, float(losses.mean() - self.losses[: len(losses)].mean())))


class _Ranking:
    """Runs a pair's trials, and holds the best so far in order. Of equal ones, the earlier comes first."""

    def __init__(self, pair: Pair, pruner: Pruner | None) -> None:
        self.pair, self.pruner, self.best = pair, pruner, list[_Trial]()

    def run(self, settings: dict[str, Any]) -> float:
        """Returns the trial's loss. Once all places are taken, it has to beat the last of the best."""
        places = self.pair.recipe.averaged_trials
        trial = _run(self.pair, settings, self.pruner, self.best[-1] if len(self.best) == places else None)
        self.best.insert(sum(_better(other, trial) is other for other in self.best), trial)
        del self.best[places:]
        return trial.loss

    def kept(self) -> list[_Trial]:
        first = self.best[0].losses
        return [trial for trial in self.best if not clearly_worse(trial.losses, first, STANDARD_ERRORS_TO_LEAVE_OUT)]


def tune(
    folds: PreparedFolds, selector: Choice, learner: Choice, recipe: Recipe, trials: int, prune: bool = True
) -> TunedPair:
    # On small folds early stopping drops some good trials, so there it is used only for slow learners.
    prune = prune and (learner.method.works_in_rounds or len(folds.outcome) >= _LEAST_ROWS_TO_PRUNE)
    ranking = _Ranking(Pair(folds, selector, learner, recipe), Pruner() if prune else None)
    ranges, first = selector.sampled | learner.sampled, selector.start() | learner.start()
    ranking.run(first)
    if trials >= distinct_settings(ranges):  # TPE would spend some of the trials on repeats, and miss settings
        others = [settings for settings in every_setting(ranges) if settings != first]
        for settings in others:
            ranking.run(settings)
        trials = 1 + len(others)
    elif trials > 1:
        _search_with_tpe(ranking, ranges, trials)
    return ranking.pair.refit([(trial.settings, trial.scores) for trial in ranking.kept()], trials)


def _search_with_tpe(ranking: _Ranking, ranges: Mapping[str, Range], trials: int) -> None:
    from hoofbeat.search.tuning.sampler import minimise

    first = ranking.best[0]
    known = {tuple(first.settings[name] for name in ranges): first.loss}

    def loss(settings: dict[str, Any]) -> float:
        if (key := tuple(settings.values())) not in known:
            known[key] = ranking.run(settings)
        return known[key]

    minimise(loss, ranges, first.settings, trials, ranking.pair.seed)


def _run(pair: Pair, settings: dict[str, Any], pruner: Pruner | None, leader: _Trial | None = None) -> _Trial:
    """Scores a trial fold by fold, at each point of its path. `leader` is the trial that it has to beat."""
    path = pair.learner.path
    points = [_Trial(settings | {path.setting: value}) for value in path.values] if path else [_Trial(settings)]
    may_end_early = pruner and _shows_overfitting(pair)
    for fold in range(len(pair.folds.inner)):
        early_path = _early_stopping_path(pair.learner, settings) if pruner and leader and fold == 0 else None
        scored = pair.score(fold, settings, path._replace(values=path.values[: len(points)]) if path else early_path)
        if pruner and leader and early_path and pruner.starts_badly(early := pair.losses(fold, next(scored))):
            return leader.stopped_rival(settings, early)
        best = points[0]
        for at, scores in enumerate(scored):
            points[at].add(scores, pair.losses(fold, scores))
            best = _better(best, points[at])
            if may_end_early and is_past_its_best(points[at].losses, best.losses):
                del points[at:]
                break
        if pruner and leader and pruner.is_hopeless(best.losses, leader.losses):
            return leader.stopped_rival(settings, best.losses)
    return best


def _shows_overfitting(pair: Pair) -> bool:
    """Whether a rising loss along the path means overfitting. Not so for a penalty tuned by AUC, which can dip."""
    path, method = pair.learner.path, pair.learner.method
    return bool(path and path.setting == method.overfits_with and (pair.gives_risks or method.works_in_rounds))


def _early_stopping_path(learner: Choice, settings: Mapping[str, Any]) -> Path | None:
    """For a learner that works in rounds and has no path: a quarter of the trial's rounds, then all of them."""
    if learner.path or not learner.method.works_in_rounds:
        return None
    setting = learner.method.overfits_with
    rounds = getattr(learner.build({}, 0), setting) if setting not in settings else settings[setting]
    return Path(setting, (rounds // _EARLY_STOPPING_DIVISOR, rounds)) if rounds >= _EARLY_STOPPING_DIVISOR else None


def _better(best: _Trial, trial: _Trial) -> _Trial:
    return trial if trial.loss < best.loss - 1e-12 else best
