"""One selector x learner pair on one training set: it scores a fold with given settings, and makes the final fit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hoofbeat.methods.learners.base import Learner
from hoofbeat.search.failures import Failure
from hoofbeat.search.losses import auc_losses, log_losses
from hoofbeat.search.risk_model import Member
from hoofbeat.search.seeds import seed_for
from hoofbeat.search.site_effects import balancing_weights
from hoofbeat.search.stacking import platt
from hoofbeat.search.training_sets import PreparedFold
from hoofbeat.search.tuning.choices import Choice, Path
from hoofbeat.search.tuning.learner_data import LearnerData, learner_data
from hoofbeat.study.recipe import Recipe, Resampling

_MOST_CACHED_CELLS = 10_000_000
_TIE_BREAK = 1e-6


@dataclass(frozen=True)
class PreparedFolds:
    """One training set's folds. `inner[k]` tests the rows whose `assignment` is k, and `whole` the outer test rows."""

    inner: list[PreparedFold]
    whole: PreparedFold
    assignment: np.ndarray
    outcome: np.ndarray
    sites: np.ndarray | None
    weights: np.ndarray | None = None

    def site_offsets(self, number: int) -> np.ndarray | float:
        """What its site adds to each test row of an inner fold, going by that fold's training rows."""
        effects = self.inner[number].site_effects
        return (
            0.0 if effects is None or self.sites is None else effects.offsets_at(self.sites[self.assignment == number])
        )


@dataclass(frozen=True)
class TunedPair:
    members: tuple[Member, ...]
    """One for each trial that was kept, the best first. Their weights add up to 1."""
    inner: np.ndarray
    """Out-of-fold log-odds of the training rows."""
    outer: np.ndarray
    """Log-odds of the outer test rows."""
    trials: int
    notes: tuple[str, ...]

    @property
    def member(self) -> Member:
        return self.members[0]


class Pair:
    def __init__(self, folds: PreparedFolds, selector: Choice, learner: Choice, recipe: Recipe) -> None:
        self.folds, self.selector, self.learner, self.recipe = folds, selector, learner, recipe
        self.seed = seed_for(folds.whole.seed, selector.name, learner.name)
        self.resampling = self._resampling()
        self.gives_risks = learner.method.gives_risks and not self.resampling and recipe.objective == "log_loss"
        self._balance = None if self.gives_risks else balancing_weights(folds.outcome, folds.sites, folds.weights)
        self._cache: dict[tuple[int, bytes, bool], LearnerData] = {}
        self._panels: dict[tuple[int, int | None], np.ndarray] = {}
        self._first_drawn = list(learner.start().values())
        self.notes: dict[str, None] = {}

    def score(self, number: int, settings: Mapping[str, Any], path: Path | None) -> Iterator[np.ndarray]:
        """Yields the standardised scores of an inner fold's test rows, at each point of the path in turn."""
        if path and path.setting != self.learner.method.overfits_with:  # each point then needs a fit of its own
            for value in path.values:
                yield from self.score(number, {**settings, path.setting: value}, None)
            return
        fold = self.folds.inner[number]
        learner, columns = self._build(fold, settings)
        if not len(columns):
            points = len(path.values) if path else 1
            yield from np.full((points, fold.test.complete.shape[0]), self._constant_score(fold))
            return
        data = self._data(fold, columns, learner)
        rows = data.sample, data.scored
        for scores in learner.score_path(*rows, path.values) if path else [learner.score_rows(*rows)]:
            if not np.isfinite(scores).all():
                raise ArithmeticError("the learner's scores are not finite")
            centre, spread = data.mean_and_spread(scores)
            yield (scores[: data.test_rows] - centre) / spread

    def losses(self, number: int, scores: np.ndarray) -> np.ndarray:
        held = self.folds.assignment == number
        outcome, weights = self.folds.outcome[held], None if self.folds.weights is None else self.folds.weights[held]
        losses = log_losses(outcome, scores + self.folds.site_offsets(number), weights)
        if self.gives_risks:
            return losses
        # On a small fold many trials have the same AUC. The one that separates the classes more widely wins.
        return auc_losses(outcome, scores, None if self._balance is None else self._balance[held]) + _TIE_BREAK * losses

    def refit(self, kept: Sequence[tuple[Mapping[str, Any], Sequence[np.ndarray]]], trials: int) -> TunedPair:
        """Averages the log-odds of these trials, each given as its settings and its scores in the inner folds."""
        self._cache.clear()
        members, inner, outer = zip(*(self._refit_one(*trial) for trial in kept), strict=True)
        members = tuple(replace(member, weight=1 / len(kept)) for member in members)
        return TunedPair(members, np.mean(inner, axis=0), np.mean(outer, axis=0), trials, tuple(self.notes))

    def _refit_one(
        self, settings: Mapping[str, Any], by_fold: Sequence[np.ndarray]
    ) -> tuple[Member, np.ndarray, np.ndarray]:
        """Fits these settings on the whole training set, and calibrates them on their scores in the inner folds."""
        inner = np.empty(len(self.folds.outcome))
        for number, scores in enumerate(by_fold):
            inner[self.folds.assignment == number] = scores
        intercept, slope = (
            (0.0, 1.0) if self.gives_risks else platt(self.folds.outcome, inner, self.folds.sites, self.folds.weights)
        )
        inner = intercept + slope * inner

        fold = self.folds.whole
        learner, columns = self._build(fold, settings)
        if len(columns):
            data = self._data(fold, columns, learner)
            learner.learn(data.sample)
            scores = learner.log_odds(data.scored) if data.scored.shape[0] else np.zeros(0)
            centre, spread = data.mean_and_spread(scores)
            intercept, slope = intercept - slope * centre / spread, slope / spread
            outer = intercept + slope * scores[: data.test_rows]
        else:
            learner, intercept, slope = None, intercept + slope * self._constant_score(fold), 0.0
            outer = np.full(fold.test.complete.shape[0], intercept)
        settings = self.selector.fixed | self.learner.fixed | dict(settings)
        member = Member(self.selector.name, self.learner.name, settings, columns, learner, intercept, slope)
        return member, inner, outer

    def _build(self, fold: PreparedFold, settings: Mapping[str, Any]) -> tuple[Any, np.ndarray]:
        ranking = fold.rankings[self.selector.name]
        if isinstance(ranking, Failure):
            raise RuntimeError(f"the selector failed with {ranking.reason}")
        k = self.selector.build({"k": settings["k"]} if "k" in settings else {}, 0).k
        if (columns := self._panels.get((id(fold), k))) is None:
            columns = self._panels[id(fold), k] = fold.tests.panel(ranking[:k])
        # Trials that will be averaged each draw their own rows and columns, so that their errors differ.
        drawn = [settings[name] for name in self.learner.sampled] if self.recipe.averaged_trials > 1 else []
        seed = self.seed if drawn in ([], self._first_drawn) else seed_for(self.seed, *drawn)
        return self.learner.build({name: settings[name] for name in settings if name != "k"}, seed), columns

    def _data(self, fold: PreparedFold, columns: np.ndarray, learner: Learner) -> LearnerData:
        key = (id(fold), columns.tobytes(), learner.takes_gaps)
        if key not in self._cache:
            if sum(data.sample.x.size for data in self._cache.values()) > _MOST_CACHED_CELLS:
                self._cache = {other: data for other, data in self._cache.items() if other[1:] == key[1:]}
            self._cache[key] = learner_data(fold, columns, learner, self.resampling, standardise=not self.gives_risks)
            if note := self._cache[key].note:
                self.notes[note] = None
        return self._cache[key]

    def _constant_score(self, fold: PreparedFold) -> float:
        self.notes[f"The selector {self.selector.name} kept nothing, so its pairs predict the share of cases"] = None
        return float(np.log(fold.outcome.mean() / (1 - fold.outcome.mean()))) if self.gives_risks else 0.0

    def _resampling(self) -> Resampling | None:
        asked = self.recipe.resample
        applies = asked.method != "none" and self.learner.name in (asked.learners or [self.learner.name])
        return asked if applies and not self.learner.method.needs_sets else None
