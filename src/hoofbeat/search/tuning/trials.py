"""Tries settings for one pair on a training set's inner folds, and keeps the best."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hoofbeat.methods.space import Range
from hoofbeat.search.tuning.choices import Choice, Path, distinct_settings, every_setting
from hoofbeat.search.tuning.pair import Pair, PreparedFolds, TunedPair
from hoofbeat.search.tuning.pruning import Pruner, is_past_its_best
from hoofbeat.study.recipe import Recipe

_EARLY_STOPPING_DIVISOR = 4  # a trial is first judged after a quarter of its rounds
_LEAST_ROWS_TO_PRUNE = 300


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


def tune(
    folds: PreparedFolds, selector: Choice, learner: Choice, recipe: Recipe, trials: int, prune: bool = True
) -> TunedPair:
    # On small folds early stopping drops some good trials, so there it is used only for slow learners.
    prune = prune and (learner.method.works_in_rounds or len(folds.outcome) >= _LEAST_ROWS_TO_PRUNE)
    pair, pruner = Pair(folds, selector, learner, recipe), Pruner() if prune else None
    ranges, first = selector.sampled | learner.sampled, selector.start() | learner.start()
    best = _run(pair, first, pruner)
    if trials >= distinct_settings(ranges):  # TPE would spend some of the trials on repeats, and miss settings
        others = [settings for settings in every_setting(ranges) if settings != first]
        for settings in others:
            best = _better(best, _run(pair, settings, pruner, best))
        trials = 1 + len(others)
    elif trials > 1:
        best = _search_with_tpe(pair, ranges, best, trials, pruner)
    return pair.refit(best.settings, best.scores, trials)


def _search_with_tpe(
    pair: Pair, ranges: Mapping[str, Range], best: _Trial, trials: int, pruner: Pruner | None
) -> _Trial:
    from hoofbeat.search.tuning.sampler import minimise

    first = best.settings
    known = {tuple(first[name] for name in ranges): best.loss}

    def loss(settings: dict[str, Any]) -> float:
        nonlocal best
        if (key := tuple(settings.values())) not in known:
            trial = _run(pair, settings, pruner, best)
            known[key], best = trial.loss, _better(best, trial)
        return known[key]

    minimise(loss, ranges, first, trials, pair.seed)
    return best


def _run(pair: Pair, settings: dict[str, Any], pruner: Pruner | None, leader: _Trial | None = None) -> _Trial:
    """Scores a trial fold by fold, at each point of its path. `leader` is the pair's best trial so far."""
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
