"""Losses row by row, so that two trials can be compared on the same rows."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit


def log_losses(outcome: np.ndarray, log_odds: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    losses = np.logaddexp(0, (1 - 2.0 * outcome) * log_odds)
    return losses if weights is None else weights * losses


def case_share(outcome: np.ndarray, weights: np.ndarray | None) -> float:
    return float(np.average(outcome, weights=weights))


def shift_to_case_share(log_odds: np.ndarray, outcome: np.ndarray, weights: np.ndarray | None) -> float:
    """The intercept with the least log loss."""
    return shift_to_mean_risk(log_odds, case_share(outcome, weights), weights)


def shift_to_mean_risk(log_odds: np.ndarray, mean_risk: float, weights: np.ndarray | None = None) -> float:
    """The intercept that gives this mean risk."""
    reach = np.abs(log_odds).max() + 40
    return brentq(lambda shift: np.average(expit(log_odds + shift), weights=weights) - mean_risk, -reach, reach)


def auc_losses(outcome: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """A value for each row. Their mean is 1 - AUC, and their spread gives DeLong's standard error."""
    is_case, weights = outcome == 1, np.ones(len(scores)) if weights is None else weights
    cases, controls, wrongly_ordered = scores[is_case], scores[~is_case], np.empty(len(scores))
    wrongly_ordered[is_case] = 1 - _share_below(controls, weights[~is_case], cases)
    wrongly_ordered[~is_case] = _share_below(cases, weights[is_case], controls)
    loss = np.average(wrongly_ordered[is_case], weights=weights[is_case])
    share = (weights * is_case).mean()
    return loss + weights * (wrongly_ordered - loss) / np.where(is_case, share, weights.mean() - share)


def column_aucs(outcome: np.ndarray, x: Any, weights: np.ndarray | None = None) -> np.ndarray:
    """Each column's AUC. Zeros are counted and not sorted, so a rare code costs next to nothing."""
    x, weights = sparse.csc_array(x), np.ones(len(outcome)) if weights is None else weights
    total, cases, rank_sums = weights.sum(), weights @ outcome, []
    for start, stop in pairwise(x.indptr):
        stored = start + np.flatnonzero(x.data[start:stop])
        values, weight = x.data[stored], weights[x.indices[stored]]
        as_case, zeros = weight * outcome[x.indices[stored]], total - weight.sum()
        ranks = _share_below(values, weight, values) * weight.sum() + 0.5
        rank_of_zero = weight @ (values < 0) + (zeros + 1) / 2
        rank_sums.append(as_case @ (ranks + zeros * (values > 0)) + (cases - as_case.sum()) * rank_of_zero)
    return (np.array(rank_sums) - cases * (cases + 1) / 2) / (cases * (total - cases))


def clearly_worse(losses: np.ndarray, rival: np.ndarray, standard_errors: float) -> bool:
    difference = losses - rival
    return bool(difference.mean() > standard_errors * difference.std() / np.sqrt(len(difference)))


def _share_below(others: np.ndarray, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    order = np.argsort(others)
    ordered, below = others[order], np.r_[0, weights[order].cumsum()]
    left, right = ordered.searchsorted(values, "left"), ordered.searchsorted(values, "right")
    return (below[left] + below[right]) / (2 * below[-1])
