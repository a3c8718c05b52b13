"""Calibrates and combines out-of-fold log-odds.

With few cases, a freely fitted meta-learner adds more noise than it removes. The weights are therefore drawn
towards each other and their sum towards 1, while the intercept is always fitted in full.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from hoofbeat.search.losses import case_share, log_losses, shift_to_case_share
from hoofbeat.search.site_effects import shrunk_offsets

_PULL_TOGETHER = 60.0
_PULL_TO_ONE = 3.0
_WEAK_PULL = 0.1
_LEAST_SLOPE = 0.01  # a useless score flattens towards the share of cases, yet keeps its order


@dataclass(frozen=True)
class Blend:
    intercept: float
    weights: np.ndarray
    offsets: np.ndarray | float = 0.0
    """What its site adds to each fitted row's log-odds. The model leaves it out."""

    def apply(self, log_odds: np.ndarray) -> np.ndarray:
        return self.intercept + log_odds @ self.weights


def blend(
    outcome: np.ndarray,
    log_odds: np.ndarray,
    sites: np.ndarray | None = None,
    row_weights: np.ndarray | None = None,
    pull_to_one: float = _PULL_TO_ONE,
) -> Blend:
    """Logistic regression on members' log-odds (rows by members), with weights that cannot be negative.

    The weights are fitted beside a shrunk intercept for each site. One intercept then replaces those, and makes the
    mean risk equal the share of cases.
    """
    members, centre = log_odds.shape[1], log_odds.mean(axis=0)
    centred, counted = log_odds - centre, np.ones(len(outcome)) if row_weights is None else row_weights

    def penalised(parameters: np.ndarray, offsets: np.ndarray | float = 0.0) -> tuple[float, np.ndarray, np.ndarray]:
        weights = parameters[1:]
        blended = parameters[0] + centred @ weights + offsets
        residual, apart, excess = counted * (expit(blended) - outcome), weights - weights.mean(), weights.sum() - 1
        loss = (
            log_losses(outcome, blended, row_weights).sum() + _PULL_TOGETHER * apart @ apart + pull_to_one * excess**2
        )
        slopes = residual @ centred + 2 * _PULL_TOGETHER * apart + 2 * pull_to_one * excess
        return loss, np.concatenate([[residual.sum()], slopes]), residual

    def solve(objective: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray) -> np.ndarray:
        bounds: list[tuple[float | None, None]] = [(None, None)] * len(start)
        bounds[1 : members + 1] = [(_LEAST_SLOPE if members == 1 else 0, None)] * members
        return minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-12}).x

    start = np.concatenate([[centre.mean()], np.full(members, 1 / members)])
    if sites is None:
        weights = solve(lambda parameters: penalised(parameters)[:2], start)[1:]
        return Blend(shift_to_case_share(log_odds @ weights, outcome, row_weights), weights)

    first, precision = shrunk_offsets(outcome, log_odds.mean(axis=1), sites, row_weights)
    level = np.average(first, weights=precision)
    variance = np.average((outcome - case_share(outcome, row_weights)) ** 2, weights=row_weights)
    # L-BFGS converges slowly unless the loss curves about equally in every parameter.
    scale = np.sqrt(counted.sum() / (np.bincount(sites, counted) + precision / variance))

    def with_sites(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        offsets = parameters[members + 1 :] * scale
        loss, slopes, residual = penalised(parameters[: members + 1], offsets[sites])
        by_site = (np.bincount(sites, residual) + precision * offsets) * scale
        return loss + precision @ offsets**2 / 2, np.concatenate([slopes, by_site])

    fitted = solve(with_sites, np.r_[start[0] + level, start[1:], (first - level) / scale])
    weights, offsets = fitted[1 : members + 1], fitted[members + 1 :] * scale
    intercept = shift_to_case_share(log_odds @ weights, outcome, row_weights)
    return Blend(intercept, weights, fitted[0] - centre @ weights - intercept + offsets[sites])


def platt(
    outcome: np.ndarray, scores: np.ndarray, sites: np.ndarray | None = None, row_weights: np.ndarray | None = None
) -> tuple[float, float]:
    """The intercept and slope that make log-odds of scores on any scale."""
    spread = float(scores.std())
    if spread < 1e-6:  # a score that never varied out of fold cannot be trusted when it does
        return float(logit(case_share(outcome, row_weights)) - _LEAST_SLOPE * scores.mean()), _LEAST_SLOPE
    fitted = blend(outcome, scores[:, None] / spread, sites, row_weights, _WEAK_PULL)
    return fitted.intercept, float(fitted.weights[0] / spread)
