"""One selector x learner pair on one training set: it scores a fold with given settings, and makes the final fit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hoofbeat.search.failures import Failure
from hoofbeat.search.losses import auc_losses, log_losses
from hoofbeat.search.risk_model import Member
from hoofbeat.search.seeds import seed_for
from hoofbeat.search.stacking import platt
from hoofbeat.search.training_sets import Part, panel
from hoofbeat.search.tuning.choices import Choice, Path
from hoofbeat.search.tuning.samples import View, view
from hoofbeat.study.recipe import Recipe, Resampling

_MOST_KEPT_CELLS = 10_000_000
_TIE_BREAK = 1e-6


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


class Pair:
    def __init__(self, folds: Folds, selector: Choice, learner: Choice, recipe: Recipe) -> None:
        self.folds, self.selector, self.learner, self.recipe = folds, selector, learner, recipe
        self.seed = seed_for(folds.whole.seed, selector.name, learner.name)
        self.resampling = self._resampling()
        self.gives_risks = learner.method.gives_risks and not self.resampling and recipe.objective == "log_loss"
        self.views: dict[tuple[int, bytes, bool], View] = {}
        self.notes: dict[str, None] = {}

    def score(self, fold: int, settings: Mapping[str, Any], path: Path | None) -> Iterator[np.ndarray]:
        """Standardised scores of an inner fold's rows, at each point of the path. Each is worked out when asked for."""
        if path and path.setting != self.learner.method.overfits_with:  # such as `inputs`, which decides on gaps
            for value in path.values:
                yield from self.score(fold, {**settings, path.setting: value}, None)
            return
        part = self.folds.inner[fold]
        learner, columns = self._build(part, settings)
        if not len(columns):
            yield from np.full((len(path.values) if path else 1, part.test.complete.shape[0]), self._constant(part))
            return
        seen = self._view(part, columns, learner.takes_gaps)
        rows = seen.sample, seen.scored
        for scores in learner.score_path(*rows, path.values) if path else [learner.score_rows(*rows)]:
            if not np.isfinite(scores).all():
                raise ArithmeticError("the learner's scores are not finite")
            centre, spread = seen.standardiser(scores)
            yield (scores[: seen.tested] - centre) / spread

    def losses(self, fold: int, scores: np.ndarray) -> np.ndarray:
        outcome = self.folds.outcome[self.folds.assignment == fold]
        if self.gives_risks:
            return log_losses(outcome, scores)
        # On a small fold many trials have the same AUC. The one that parts the classes more widely is then ahead.
        return auc_losses(outcome, scores) + _TIE_BREAK * log_losses(outcome, scores)

    def refit(self, settings: Mapping[str, Any], by_fold: Sequence[np.ndarray], trials: int) -> Tuned:
        """Fitted on the whole training set, and calibrated on these settings' scores in the inner folds."""
        self.views.clear()
        inner = np.empty(len(self.folds.outcome))
        for fold, scores in enumerate(by_fold):
            inner[self.folds.assignment == fold] = scores
        intercept, slope = (0.0, 1.0) if self.gives_risks else platt(self.folds.outcome, inner)
        inner = intercept + slope * inner

        part = self.folds.whole
        learner, columns = self._build(part, settings)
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
        settings = self.selector.fixed | self.learner.fixed | dict(settings)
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
