"""Calibrates and combines out-of-fold log-odds.

With few cases, a freely fitted meta-learner adds more noise than it removes. The weights are therefore drawn
towards each other and their sum towards 1, while the intercept is always fitted in full.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, logit

from hoofbeat.search.losses import log_losses

_PULL_TOGETHER = 60.0
_PULL_TO_ONE = 3.0
_WEAK_PULL = 0.1
_LEAST_SLOPE = 0.01  # a useless score flattens towards the share of cases, yet keeps its order


@dataclass(frozen=True)
class Blend:
    intercept: float
    weights: np.ndarray

    def apply(self, log_odds: np.ndarray) -> np.ndarray:
        return self.intercept + log_odds @ self.weights


def blend(outcome: np.ndarray, log_odds: np.ndarray, pull_to_one: float = _PULL_TO_ONE) -> Blend:
    """Logistic regression on members' log-odds (rows by members), with weights that cannot be negative."""
    members, centre = log_odds.shape[1], log_odds.mean(axis=0)
    centred = log_odds - centre

    def penalised(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights = parameters[1:]
        blended = parameters[0] + centred @ weights
        residual, apart, excess = expit(blended) - outcome, weights - weights.mean(), weights.sum() - 1
        loss = log_losses(outcome, blended).sum() + _PULL_TOGETHER * apart @ apart + pull_to_one * excess**2
        slopes = residual @ centred + 2 * _PULL_TOGETHER * apart + 2 * pull_to_one * excess
        return loss, np.concatenate([[residual.sum()], slopes])

    bounds = [(None, None), *[(_LEAST_SLOPE if members == 1 else 0, None)] * members]
    start = np.concatenate([[centre.mean()], np.full(members, 1 / members)])
    weights = minimize(penalised, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-12}).x[1:]
    return Blend(shift_to_mean_risk(log_odds @ weights, outcome.mean()), weights)


def shift_to_mean_risk(log_odds: np.ndarray, mean_risk: float) -> float:
    reach = np.abs(log_odds).max() + 40
    return brentq(lambda shift: expit(log_odds + shift).mean() - mean_risk, -reach, reach)


def platt(outcome: np.ndarray, scores: np.ndarray) -> tuple[float, float]:
    """The intercept and slope that make log-odds of scores on any scale."""
    spread = float(scores.std())
    if spread < 1e-6:  # a score that never varied out of fold cannot be trusted when it does
        return float(logit(outcome.mean()) - _LEAST_SLOPE * scores.mean()), _LEAST_SLOPE
    fitted = blend(outcome, scores[:, None] / spread, _WEAK_PULL)
    return fitted.intercept, float(fitted.weights[0] / spread)
