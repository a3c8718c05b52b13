"""Existing scores, published risks and published equations beside the model, and what the model adds to each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, logit
from scipy.stats import rankdata

from hoofbeat.cohort import Cohort
from hoofbeat.methods.folds import assign_folds
from hoofbeat.methods.weights import by_information, relative
from hoofbeat.validation.measures.population import shift_risk
from hoofbeat.validation.scored import Scored, site_pools

CLOSEST_TO_CERTAIN = 1e-4  # a published risk of 0 or 1 has no log-odds
_FOLDS = 10
_LEAST_SLOPE = 0.01  # a useless score flattens towards the share of cases, yet keeps its order
_PENALTY = 0.5  # on z-scores
_SITE_PENALTY = 0.05


class Training(NamedTuple):
    """The rows that a model was trained on, as positions in the cohort, and their out-of-fold risks."""

    rows: np.ndarray
    risk: np.ndarray


@dataclass(frozen=True)
class JudgedScore:
    """`alone` and `with_model` have all of a sample's rows, but only the `known` ones may be judged."""

    name: str
    known: np.ndarray
    alone: Scored
    """`flagged` is at the cut-off, if there is one."""
    with_model: Scored
    """From a logistic regression on the score and the model's log-odds, which was fitted on other rows."""
    cutoff: float | None
    as_written: bool
    """Whether `alone` has the published risks. They assume their own share of cases, and are never shifted."""
    is_trained: bool
    """Whether training rows had the score. If not, `with_model` assumes the known rows' own share of cases."""

    @property
    def gives_risks(self) -> bool:
        """False for a bare score with no training rows to learn its risks from. Only its order then means anything."""
        return self.as_written or self.is_trained


@dataclass(frozen=True)
class ExistingScore:
    name: str
    values: np.ndarray
    """For each row of the cohort, or missing. A higher value points to the outcome. If `as_written`, it is a risk."""
    as_written: bool = False
    cutoff: float | None = None
    """As the study wrote it."""
    positive: np.ndarray | None = None
    """Whether each row is at the cut-off or worse."""
    has_direction: bool = True
    """If not, lower values may be the worse ones, and the training rows decide."""

    def judge(
        self,
        cohort: Cohort,
        rows: np.ndarray,
        scored: Scored,
        trainings: Sequence[Training] = (),
        which: np.ndarray | None = None,
        shares: tuple[float, float] | None = None,
    ) -> JudgedScore:
        """On the rows at these positions, to which the model gave the risks in `scored`.

        `which` says which of `trainings` made each risk. `shares` has the share of cases that the trainings' risks
        assume, and that which `scored` does, if they differ. Without trainings that have the score, as for a frozen
        model, the rows are divided into folds, and each is scored from the others.
        """
        values, (before, after) = self.values[rows], shares or (0.5, 0.5)
        known, risk = ~np.isnan(values), shift_risk(scored.risk, after, before)
        which = np.zeros(len(rows), dtype=int) if which is None else which
        trainings = [self._where_known(each) for each in trainings]
        is_trained = any(len(np.unique(cohort.outcome[each.rows])) == 2 for each in trainings)
        if not is_trained:
            after = before  # what is fitted on these rows is already at their own share of cases
            which = assign_folds(scored.outcome.astype(int), scored.cluster, _FOLDS, 0, scored.site)
            trainings = [self._where_known(Training(rows[which != k], risk[which != k])) for k in range(_FOLDS)]

        sites = site_pools(cohort) if scored.within_sites else np.zeros(len(cohort), dtype=int)
        place = rankdata(values, nan_policy="omit") / (known.sum() + 1) - 0.5
        alone, combined = np.full(len(rows), 0.5), np.full(len(rows), 0.5)
        least = [_LEAST_SLOPE if self.has_direction else None, 0.0]
        for number, training in enumerate(trainings):
            if not (own := known & (which == number)).any() or not len(training.rows):
                continue
            terms, new = self._terms(*training), self._terms(rows[own], risk[own])
            weights = relative(cohort.take(training.rows).training_weights())
            given = (cohort.outcome[training.rows].astype(float), weights, sites[training.rows])
            intercept, slope = _regression(terms[:, :1], *given, least[:1])
            alone[own] = expit(intercept + new[:, :1] @ slope) if is_trained else 0.5 + np.sign(slope) * place[own]
            intercept, slopes = _regression(terms, *given, least)
            combined[own] = expit(intercept + new @ slopes)
        alone = np.where(known, values, 0.5) if self.as_written else shift_risk(alone, before, after)
        flagged = np.zeros(len(rows), dtype=bool) if self.positive is None else self.positive[rows]
        return JudgedScore(
            self.name,
            known,
            replace(scored, risk=alone, flagged=flagged),
            replace(scored, risk=shift_risk(combined, before, after)),
            self.cutoff,
            self.as_written,
            is_trained,
        )

    def _where_known(self, training: Training) -> Training:
        known = ~np.isnan(self.values[training.rows])
        return Training(training.rows[known], training.risk[known])

    def _terms(self, rows: np.ndarray, risk: np.ndarray) -> np.ndarray:
        values = self.values[rows]
        score = logit(values.clip(CLOSEST_TO_CERTAIN, 1 - CLOSEST_TO_CERTAIN)) if self.as_written else values
        return np.column_stack([score, logit(risk.clip(1e-12, 1 - 1e-12))])


def _regression(
    terms: np.ndarray, outcome: np.ndarray, weights: np.ndarray | None, sites: np.ndarray, least: Sequence[float | None]
) -> tuple[float, np.ndarray]:
    """A logistic regression's intercept and slopes. The slopes are those within sites, and not below `least`."""
    weights = by_information(outcome, weights if np.ptp(outcome) else None)
    weights = np.ones(len(outcome)) if weights is None else weights
    centre, spread = terms.mean(axis=0), np.where(np.ptp(terms, axis=0) > 0, terms.std(axis=0), 1)
    scaled, width, site = (terms - centre) / spread, terms.shape[1], np.unique(sites, return_inverse=True)[1]
    share = np.clip(np.average(outcome, weights=weights), 1e-9, 1 - 1e-9)
    penalty = np.r_[np.full(width, _PENALTY), np.full(site.max() + 1, _SITE_PENALTY)]

    def penalised(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = logit(share) + scaled @ parameters[:width] + parameters[width:][site]
        residual = weights * (expit(log_odds) - outcome)
        loss = weights @ np.logaddexp(0, (1 - 2 * outcome) * log_odds) + penalty @ parameters**2 / 2
        return loss, np.r_[residual @ scaled, np.bincount(site, residual)] + penalty * parameters

    bounds = [(low, None) for low in (*least, *[None] * (site.max() + 1))]
    slopes = minimize(penalised, np.zeros(len(penalty)), jac=True, method="L-BFGS-B", bounds=bounds).x[:width]
    reach = np.abs(scaled @ slopes).max() + 40
    level = brentq(lambda shift: np.average(expit(shift + scaled @ slopes), weights=weights) - share, -reach, reach)
    return level - centre / spread @ slopes, slopes / spread
