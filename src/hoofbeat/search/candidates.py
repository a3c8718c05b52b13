"""From tuned pairs to a split's model. Every choice here rests on inner out-of-fold predictions alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np
from scipy.special import expit

from hoofbeat.cohort import Features
from hoofbeat.methods.preparation.pipeline import Preparation
from hoofbeat.methods.weights import by_information
from hoofbeat.search.losses import auc_losses, case_share, clearly_worse, log_losses, shift_to_mean_risk
from hoofbeat.search.risk_model import RiskModel
from hoofbeat.search.site_effects import balancing_weights
from hoofbeat.search.stacking import blend
from hoofbeat.search.training_sets import Rows, new_preparation
from hoofbeat.search.tuning.pair import TunedPair
from hoofbeat.study.recipe import Recipe
from hoofbeat.validation.measures.thresholds import choose_threshold

STANDARD_ERRORS_TO_BEAT_THE_STACK = 2
_MOST_ROWS_TO_RECENTRE = 2_000


@dataclass(frozen=True)
class FittedCandidate:
    """A pair, stack or baseline, fitted and calibrated on one training set."""

    model: RiskModel
    features: tuple[str, ...]
    inner_risk: np.ndarray
    """Out-of-fold risks of the training rows. `losses` has each of those rows' loss."""
    outer_risk: np.ndarray
    losses: np.ndarray
    trials: int

    @property
    def settings(self) -> dict[str, Any]:
        """Those of a pair's best trial, or the weight of each pair in a stack."""
        members = self.model.members
        weights = {name: sum(member.weight for member in own) for name, own in groupby(members, attrgetter("name"))}
        return weights if len(weights) > 1 else members[0].settings


@dataclass(frozen=True)
class ModelBuilder:
    """Makes candidates from the pairs that were tuned on these rows, and chooses the model among them."""

    rows: Rows
    test: Features
    recipe: Recipe
    preparation: Preparation
    typical: np.ndarray

    @cached_property
    def _balance(self) -> np.ndarray | None:
        return balancing_weights(self.rows.outcome, self.rows.sites, self.rows.fit_weights)

    def combine(self, pairs: Sequence[TunedPair]) -> FittedCandidate:
        """Calibrates one pair, or stacks several."""
        outcome, inner = self.rows.outcome, np.column_stack([pair.inner for pair in pairs])
        weights = by_information(outcome, self.rows.weights)
        fitted = blend(outcome, inner, self.rows.sites, weights)
        blended, outer = fitted.apply(inner), fitted.apply(np.column_stack([pair.outer for pair in pairs]))
        weighted = [
            replace(member, weight=float(weight * member.weight))
            for pair, weight in zip(pairs, fitted.weights, strict=True)
            for member in pair.members
        ]
        members = tuple(member for member in weighted if member.weight > 0) or tuple(weighted[:1])
        # A required sensitivity concerns the cases alone, so their sites cannot confound it.
        balance = weights if self.recipe.sensitivity else self._balance
        threshold = choose_threshold(outcome, expit(blended), self.recipe.sensitivity, balance)
        model = RiskModel(
            self.preparation, members, fitted.intercept, threshold, case_share(outcome, weights), self.typical
        )
        used = np.unique(np.concatenate([member.columns for member in members]))
        features = tuple(dict.fromkeys(self.preparation.sources_[column] for column in used))
        if self.recipe.objective == "log_loss":
            losses = log_losses(outcome, blended + fitted.offsets, weights)
        else:
            losses = auc_losses(outcome, blended, self._balance)
        return FittedCandidate(
            model, features, expit(blended), expit(outer), losses, sum(pair.trials for pair in pairs)
        )

    def choose(
        self, tuned: Mapping[str, TunedPair], calibrated: Mapping[str, FittedCandidate]
    ) -> tuple[FittedCandidate, FittedCandidate | None]:
        """Returns the model and the best stack. A stack's members share a selector, so it needs only one panel."""
        eligible = [name for name in tuned if tuned[name].member.selector in self.recipe.choose_from] or list(tuned)
        # A selector may keep columns in the inner folds but none in the final fit. Its inner loss then misleads.
        eligible = [name for name in eligible if len(tuned[name].member.columns)] or eligible
        ranked = sorted(eligible, key=lambda name: calibrated[name].losses.mean())
        best = calibrated[ranked[0]]

        def selector(name: str) -> str:
            return tuned[name].member.selector

        groups = [list(names)[: self.recipe.stack] for _, names in groupby(sorted(ranked, key=selector), selector)]
        stacks = [self.combine([tuned[name] for name in group]) for group in groups if len(group) > 1]
        if not stacks:
            return self.finish(best), None
        stack = self.finish(min(stacks, key=lambda candidate: candidate.losses.mean()))
        # The best of many pairs is partly lucky, so it has to beat the stack clearly.
        stack_loses = clearly_worse(stack.losses, best.losses, STANDARD_ERRORS_TO_BEAT_THE_STACK)
        return self.finish(best) if stack_loses else stack, stack

    def finish(self, candidate: FittedCandidate) -> FittedCandidate:
        """Makes a candidate ready for new patients, and scores the test rows as they would be."""
        rows = self.rows.to_train_on(self.recipe)
        model = self._restricted_to_panel(candidate, rows)
        model = model.with_averaging(rows.features, rows.outcome, rows.sites, rows.weights)
        return replace(candidate, model=model, outer_risk=model.risk(self.test))

    def _restricted_to_panel(self, candidate: FittedCandidate, rows: Rows) -> RiskModel:
        """Refits the preparation on the candidate's own variables, so that imputing needs no other test."""
        if len(candidate.features) == len(self.preparation.variables):
            return candidate.model
        preparation = new_preparation(self.recipe, self.preparation.random_state)
        preparation.fit(rows.features, rows.patients, only=set(candidate.features))
        kept = np.flatnonzero(np.isin(self.preparation.sources_, candidate.features))
        members = tuple(
            replace(member, columns=kept.searchsorted(member.columns)) for member in candidate.model.members
        )
        model = replace(candidate.model, preparation=preparation, members=members, typical=self.typical[kept])
        if self.recipe.impute != "median":
            # The calibration saw gaps filled from all variables. Filled from the panel alone, they shift the risks.
            sample = self.rows.take(np.random.default_rng(0).permutation(len(self.rows))[:_MOST_ROWS_TO_RECENTRE])
            mean_risk = np.average(candidate.model.risk(sample.features), weights=sample.weights)
            shift = shift_to_mean_risk(model.log_odds(sample.features), mean_risk, sample.weights)
            model = replace(model, intercept=model.intercept + shift)
        return model
