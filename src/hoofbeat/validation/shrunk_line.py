"""A new intercept and slope for a model's log-odds, shrunk towards no change, and their cross-fitted risks."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

PRIOR_SCALES = (0.35, 0.2)
"""Of Student's t priors on the change of level, at a typical patient, and on the change of slope."""
PRIOR_DEGREES = 4
"""Heavy tails let a few dozen patients prove a large change, while a small one is mostly taken for chance."""
LEAST_SLOPE = 0.05
FOLDS = 10


@dataclass(frozen=True)
class LocalRows:
    outcome: np.ndarray
    log_odds: np.ndarray
    offset: np.ndarray
    """What the sampling of cases and controls adds to each row's log-odds. It is known, so it is not fitted."""
    weight: np.ndarray
    patient: np.ndarray

    @classmethod
    def of(cls, outcome: np.ndarray, log_odds: np.ndarray) -> Self:
        """A simple random sample, with one row for each patient."""
        return cls(outcome, log_odds, np.zeros(len(outcome)), np.ones(len(outcome)), np.arange(len(outcome)))

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))


def fit_line(rows: LocalRows) -> tuple[float, float]:
    """The intercept and the slope at the posterior's mode."""
    # Weights add up to Kish's effective number of patients, so that repeated rows add no evidence.
    by_patient = np.bincount(pd.factorize(rows.patient)[0], rows.weight)
    weight = rows.weight * by_patient.sum() / (by_patient @ by_patient)
    unchanged = rows.log_odds + rows.offset
    # About this point, the errors of the level and of the slope are uncorrelated.
    centre = np.average(rows.log_odds, weights=weight * expit(unchanged) * expit(-unchanged))
    design = np.column_stack([np.ones(len(weight)), rows.log_odds - centre])
    spread = PRIOR_DEGREES * np.square(PRIOR_SCALES)

    def loss_and_gradient(change: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = unchanged + design @ change
        loss = weight @ (np.logaddexp(0, log_odds) - rows.outcome * log_odds)
        penalty = (PRIOR_DEGREES + 1) / 2 * np.log1p(change**2 / spread).sum()
        gradient = (weight * (expit(log_odds) - rows.outcome)) @ design
        return loss + penalty, gradient + (PRIOR_DEGREES + 1) * change / (spread + change**2)

    bounds = [(None, None), (LEAST_SLOPE - 1, None)]
    level, tilt = minimize(loss_and_gradient, np.zeros(2), jac=True, bounds=bounds, tol=1e-12).x
    return float(level - tilt * centre), float(1 + tilt)


def cross_fitted(rows: LocalRows, cluster: np.ndarray) -> np.ndarray:
    """Each row's risk in this sample, by a line that was fitted without its cluster."""
    fold, log_odds = deal_clusters(cluster, rows.outcome, FOLDS), rows.offset.copy()
    for held_out in (fold == index for index in np.unique(fold)):
        intercept, slope = fit_line(rows.take(~held_out))
        log_odds[held_out] += intercept + slope * rows.log_odds[held_out]
    return expit(log_odds)


def deal_clusters(cluster: np.ndarray, outcome: np.ndarray, folds: int) -> np.ndarray:
    """Each row's fold. The clusters that hold a case are spread evenly, and so are the others."""
    holds_case = np.bincount(cluster, outcome) > 0
    dealt = np.empty(len(holds_case), dtype=int)
    dealt[np.argsort(holds_case, kind="stable")] = np.arange(len(holds_case)) % folds
    return dealt[cluster]
