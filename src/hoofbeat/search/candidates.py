"""From tuned pairs to a split's model. Every choice here rests on inner out-of-fold predictions alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
from scipy.special import expit

from hoofbeat.cohort import Features
from hoofbeat.methods.preparation.pipeline import Preparation
from hoofbeat.search.losses import auc_losses, clearly_worse, log_losses
from hoofbeat.search.risk_model import RiskModel
from hoofbeat.search.stacking import blend, shift_to_mean_risk
from hoofbeat.search.training_sets import Rows, new_preparation
from hoofbeat.search.tuning.pair import Tuned
from hoofbeat.study.recipe import Recipe
from hoofbeat.validation.measures.thresholds import choose_threshold

STANDARD_ERRORS_TO_BEAT_THE_STACK = 2
_MOST_ROWS_TO_RECENTRE = 2_000


@dataclass(frozen=True)
class Entry:
    """A candidate in one split."""

    model: RiskModel
    features: tuple[str, ...]
    inner_risk: np.ndarray
    outer_risk: np.ndarray
    losses: np.ndarray
    trials: int

    @property
    def settings(self) -> dict[str, Any]:
        members = self.model.members
        return members[0].settings if len(members) == 1 else {member.name: member.weight for member in members}


@dataclass(frozen=True)
class Judge:
    """Calibrates and compares pairs that were tuned on these rows, behind this preparation."""

    rows: Rows
    test: Features
    recipe: Recipe
    preparation: Preparation
    typical: np.ndarray

    def combine(self, pairs: Sequence[Tuned]) -> Entry:
        """One pair calibrated, or several stacked."""
        outcome, inner = self.rows.outcome, np.column_stack([pair.inner for pair in pairs])
        fitted = blend(outcome, inner)
        blended, outer = fitted.apply(inner), fitted.apply(np.column_stack([pair.outer for pair in pairs]))
        weighted = [replace(pair.member, weight=float(w)) for pair, w in zip(pairs, fitted.weights, strict=True)]
        members = tuple(member for member in weighted if member.weight > 0) or tuple(weighted[:1])
        threshold = choose_threshold(outcome, expit(blended), self.recipe.sensitivity)
        model = RiskModel(self.preparation, members, fitted.intercept, threshold, float(outcome.mean()), self.typical)
        used = np.unique(np.concatenate([member.columns for member in members]))
        features = tuple(dict.fromkeys(self.preparation.sources_[column] for column in used))
        losses = (log_losses if self.recipe.objective == "log_loss" else auc_losses)(outcome, blended)
        return Entry(model, features, expit(blended), expit(outer), losses, sum(pair.trials for pair in pairs))

    def choose(self, tuned: Mapping[str, Tuned], entries: Mapping[str, Entry]) -> tuple[Entry, Entry | None]:
        """The model and the stack. A stack's members share a selector, so that it needs only one panel."""
        eligible = [name for name in tuned if tuned[name].member.selector in self.recipe.choose_from] or list(tuned)
        # A selector can keep columns in every inner fold and none of all the rows. Its inner score is then no guide.
        eligible = [name for name in eligible if len(tuned[name].member.columns)] or eligible
        ranked = sorted(eligible, key=lambda name: entries[name].losses.mean())
        best = self.on_own_panel(entries[ranked[0]])

        def selector(name: str) -> str:
            return tuned[name].member.selector

        teams = [list(names)[: self.recipe.stack] for _, names in groupby(sorted(ranked, key=selector), selector)]
        stacks = [self.combine([tuned[name] for name in team]) for team in teams if len(team) > 1]
        if not stacks:
            return best, None
        stack = self.on_own_panel(min(stacks, key=lambda entry: entry.losses.mean()))
        # The best of many pairs is partly lucky, so it has to beat the stack clearly.
        return best if clearly_worse(stack.losses, best.losses, STANDARD_ERRORS_TO_BEAT_THE_STACK) else stack, stack

    def on_own_panel(self, entry: Entry) -> Entry:
        """The entry with a preparation that knows only its variables, so that it needs no other test to impute."""
        if len(entry.features) == len(self.preparation.variables):
            return entry
        rows = self.rows.to_train_on(self.recipe)
        preparation = new_preparation(self.recipe, self.preparation.random_state)
        preparation.fit(rows.features, rows.patients, only=set(entry.features))
        kept = np.flatnonzero(np.isin(self.preparation.sources_, entry.features))
        members = tuple(replace(member, columns=kept.searchsorted(member.columns)) for member in entry.model.members)
        model = replace(entry.model, preparation=preparation, members=members, typical=self.typical[kept])
        if self.recipe.impute != "median":
            # The calibration saw gaps filled from all variables. Filled from the panel alone, they shift the risks.
            some = self.rows.features.take(
                np.random.default_rng(0).permutation(len(self.rows))[:_MOST_ROWS_TO_RECENTRE]
            )
            shift = shift_to_mean_risk(model.log_odds(some), entry.model.risk(some).mean())
            model = replace(model, intercept=model.intercept + shift)
        return replace(entry, model=model, outer_risk=model.risk(self.test))
