"""Losses row by row, so that two trials can be compared on the same rows."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit

from hoofbeat.methods.ragged import column_batches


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
    loss = (wrongly_ordered[is_case] * weights[is_case]).sum() / weights[is_case].sum()
    share = (weights * is_case).mean()
    return loss + weights * (wrongly_ordered - loss) / np.where(is_case, share, weights.mean() - share)


def column_aucs(outcome: np.ndarray, x: Any, weights: np.ndarray | None = None) -> np.ndarray:
    """Each column's AUC. Zeros are counted and not sorted, so a rare code costs next to nothing."""
    weights = np.ones(len(outcome)) if weights is None else weights
    x = sparse.csc_array(x) if sparse.issparse(x) else x
    total, cases, rank_sums = weights.sum(), weights @ outcome, []
    for batch in column_batches(x.shape[1], x.size // max(x.shape[1], 1)):
        column, value, weight, as_case = _in_order(x[:, batch], weights, weights * outcome)
        ties = np.flatnonzero(np.r_[True, (column[1:] != column[:-1]) | (value[1:] != value[:-1])])
        column, weight, as_case = column[ties], np.add.reduceat(weight, ties), np.add.reduceat(as_case, ties)
        rank_sums.append(np.bincount(column, as_case * (weight.cumsum() - weight / 2 - column * total)))
    # Rounded, so that equal columns get equal AUCs wherever they stand.
    return ((np.concatenate(rank_sums) - cases**2 / 2) / (cases * (total - cases))).round(9)


def _in_order(x: Any, *by_row: np.ndarray) -> list[np.ndarray]:
    """Each cell's column, value and entries of `by_row`, by column and value. A sparse column's zeros are one cell."""
    columns = np.arange(x.shape[1])
    if not sparse.issparse(x):
        rows = np.argsort(by_column := np.ascontiguousarray(x.T))
        return [columns.repeat(len(x)), np.sort(by_column).ravel(), *(each[rows.ravel()] for each in by_row)]
    column = columns.repeat(np.diff(x.indptr))
    cells = [np.r_[column, columns], np.r_[x.data, np.zeros(len(columns))]]
    for each in by_row:
        cells.append(np.r_[each[x.indices], each.sum() - np.bincount(column, each[x.indices], len(columns))])
    order = np.lexsort((cells[1], cells[0]))
    return [each[order] for each in cells]


def clearly_worse(losses: np.ndarray, rival: np.ndarray, standard_errors: float) -> bool:
    difference = losses - rival
    return bool(difference.mean() > standard_errors * difference.std() / np.sqrt(len(difference)))


def _share_below(others: np.ndarray, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    order = np.argsort(others)
    ordered, below = others[order], np.concatenate([[0], weights[order].cumsum()])
    left, right = ordered.searchsorted(values, "left"), ordered.searchsorted(values, "right")
    return (below[left] + below[right]) / (2 * below[-1])
