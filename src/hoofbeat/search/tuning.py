"""Tunes one selector x learner pair on a training set's inner folds, then fits it on the whole set."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hoofbeat.methods.space import Range
from hoofbeat.search.choices import Choice, distinct_settings, every_setting
from hoofbeat.search.failures import Failure
from hoofbeat.search.losses import auc_losses, log_losses
from hoofbeat.search.parts import Part, panel
from hoofbeat.search.pruning import Pruner
from hoofbeat.search.risk_model import Member
from hoofbeat.search.samples import View, view
from hoofbeat.search.seeds import seed_for
from hoofbeat.search.stacking import platt
from hoofbeat.study.recipe import Recipe, Resampling

_MOST_KEPT_CELLS = 10_000_000


@dataclass(frozen=True)
class Folds:
    """A training set, prepared: `inner[k]` scores the rows whose `assignment` is k, and `whole` the outer test rows."""

    inner: list[Part]
    whole: Part
    assignment: np.ndarray
    outcome: np.ndarray


@dataclass(frozen=True)
class Tuned:
    member: Member
    inner: np.ndarray
    """Out-of-fold log-odds of the training rows."""
    outer: np.ndarray
    """Log-odds of the outer test rows."""
    trials: int
    notes: tuple[str, ...]


@dataclass
class _Trial:
    settings: dict[str, Any]
    scores: list[np.ndarray] = field(default_factory=list)
    """For each fold so far, its test rows' scores at the best point of the path."""
    losses: np.ndarray = field(default_factory=lambda: np.zeros(0))
    loss: float = np.inf


def tune(folds: Folds, selector: Choice, learner: Choice, recipe: Recipe, trials: int, prune: bool = True) -> Tuned:
    return _Pair(folds, selector, learner, recipe, prune).tune(trials)


def _better(best: _Trial, trial: _Trial) -> _Trial:
    return trial if trial.loss < best.loss - 1e-12 else best


class _Pair:
    def __init__(self, folds: Folds, selector: Choice, learner: Choice, recipe: Recipe, prune: bool) -> None:
        self.folds, self.selector, self.learner, self.recipe = folds, selector, learner, recipe
        self.pruner = Pruner() if prune else None
        self.seed = seed_for(folds.whole.seed, selector.name, learner.name)
        self.resampling = self._resampling()
        self.gives_risks = learner.method.gives_risks and not self.resampling and recipe.objective == "log_loss"
        self.views: dict[tuple[int, bytes, bool], View] = {}
        self.notes: dict[str, None] = {}

    def tune(self, budget: int) -> Tuned:
        ranges: dict[str, Range] = self.selector.sampled | self.learner.sampled
        first = self.selector.start() | self.learner.start()
        best = self._run(first, None)
        if budget >= distinct_settings(ranges):  # TPE would spend some of the trials on repeats, and miss settings
            others = [settings for settings in every_setting(ranges) if settings != first]
            for settings in others:
                best = _better(best, self._run(settings, best))
            return self._refit(best, 1 + len(others))
        return self._refit(self._sample(ranges, first, best, budget) if budget > 1 else best, budget)

    def _sample(self, ranges: Mapping[str, Range], first: dict[str, Any], best: _Trial, budget: int) -> _Trial:
        from hoofbeat.search.sampler import Sampler

        sampler, seen = Sampler(ranges, budget, self.seed), {tuple(first.values()): best.loss}
        sampler.tell(first, best.loss)
        for _ in range(budget - 1):
            settings = sampler.ask()
            if (key := tuple(settings.values())) not in seen:
                trial = self._run(settings, best)
                seen[key], best = trial.loss, _better(best, trial)
            sampler.tell(settings, seen[key])
        return best

    def _run(self, settings: dict[str, Any], rival: _Trial | None) -> _Trial:
        """Scores a trial fold by fold. One that is dropped gets the loss that it was heading for."""
        scores, losses = [], []
        for fold, part in enumerate(self.folds.inner):
            scores.append(self._score_path(part, settings))
            outcome = self.folds.outcome[self.folds.assignment == fold]
            losses.append((log_losses if self.gives_risks else auc_losses)(outcome, scores[-1]))
            so_far = np.hstack(losses)
            point = int(np.argmin(so_far.mean(axis=1).round(12)))
            if rival and self.pruner and self.pruner.is_hopeless(so_far[point], rival.losses):
                behind = so_far[point].mean() - rival.losses[: so_far.shape[1]].mean()
                return _Trial(settings, loss=rival.loss + float(behind))
        chosen = {self.learner.path[0]: self.learner.path[1][point]} if self.learner.path else {}
        return _Trial(settings | chosen, [fold[point] for fold in scores], so_far[point], float(so_far[point].mean()))

    def _score_path(self, part: Part, settings: Mapping[str, Any]) -> np.ndarray:
        """Standardised scores of the part's test rows, for each point of the learner's path."""
        learner, columns = self._build(part, settings)
        if not len(columns):
            points = len(self.learner.path[1]) if self.learner.path else 1
            return np.full((points, part.test.complete.shape[0]), self._constant(part))
        seen = self._view(part, columns, learner.takes_gaps)
        if self.learner.path:
            scores = learner.score_path(seen.sample, seen.scored, *self.learner.path)
        else:
            scores = learner.score_rows(seen.sample, seen.scored)[None]
        if not np.isfinite(scores).all():
            raise ArithmeticError("the learner's scores are not finite")
        centre, spread = np.array([seen.standardiser(row) for row in scores]).T
        return (scores[:, : seen.tested] - centre[:, None]) / spread[:, None]

    def _refit(self, best: _Trial, trials: int) -> Tuned:
        self.views.clear()
        inner = np.empty(len(self.folds.outcome))
        for fold, scores in enumerate(best.scores):
            inner[self.folds.assignment == fold] = scores
        intercept, slope = (0.0, 1.0) if self.gives_risks else platt(self.folds.outcome, inner)
        inner = intercept + slope * inner

        part = self.folds.whole
        learner, columns = self._build(part, best.settings)
        if len(columns):
            seen = self._view(part, columns, learner.takes_gaps)
            learner.learn(seen.sample)
            scores = learner.log_odds(seen.scored) if seen.scored.shape[0] else np.zeros(0)
            centre, spread = seen.standardiser(scores)
            intercept, slope = intercept - slope * centre / spread, slope / spread
            outer = intercept + slope * scores[: seen.tested]
        else:
            learner, intercept, slope = None, intercept + slope * self._constant(part), 0.0
            outer = np.full(part.test.complete.shape[0], intercept)
        settings = self.selector.fixed | self.learner.fixed | best.settings
        member = Member(self.selector.name, self.learner.name, settings, columns, learner, intercept, slope)
        return Tuned(member, inner, outer, trials, tuple(self.notes))

    def _build(self, part: Part, settings: Mapping[str, Any]) -> tuple[Any, np.ndarray]:
        ranking = part.rankings[self.selector.name]
        if isinstance(ranking, Failure):
            raise RuntimeError(f"the selector failed with {ranking.reason}")
        k = self.selector.build({"k": settings["k"]} if "k" in settings else {}, 0).k
        columns = panel(ranking, k, part.preparation.sources_, self.recipe.max_features)
        return self.learner.build({name: settings[name] for name in settings if name != "k"}, self.seed), columns

    def _view(self, part: Part, columns: np.ndarray, with_gaps: bool) -> View:
        key = (id(part), columns.tobytes(), with_gaps)
        if key not in self.views:
            if sum(seen.sample.x.size for seen in self.views.values()) > _MOST_KEPT_CELLS:
                self.views = {other: seen for other, seen in self.views.items() if other[1:] == key[1:]}
            self.views[key] = view(part, columns, with_gaps, self.resampling, anchored=not self.gives_risks)
            if note := self.views[key].note:
                self.notes[note] = None
        return self.views[key]

    def _constant(self, part: Part) -> float:
        self.notes[f"The selector {self.selector.name} kept nothing, so its pairs predict the share of cases"] = None
        return float(np.log(part.outcome.mean() / (1 - part.outcome.mean()))) if self.gives_risks else 0.0

    def _resampling(self) -> Resampling | None:
        asked = self.recipe.resample
        applies = asked.method != "none" and self.learner.name in (asked.learners or [self.learner.name])
        return asked if applies and not self.learner.method.needs_sets else None
