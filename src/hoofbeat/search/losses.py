"""Losses row by row, so that two trials can be compared on the same rows."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse


def log_losses(outcome: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, (1 - 2.0 * outcome) * log_odds)


def auc_losses(outcome: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """A value for each row. Their mean is 1 - AUC, and their spread gives DeLong's standard error."""
    is_case = outcome == 1
    cases, controls, wrongly_ordered = scores[is_case], scores[~is_case], np.empty(len(scores))
    wrongly_ordered[is_case] = 1 - _share_below(np.sort(controls), cases)
    wrongly_ordered[~is_case] = _share_below(np.sort(cases), controls)
    loss = wrongly_ordered[is_case].mean()
    return loss + (wrongly_ordered - loss) / np.where(is_case, is_case.mean(), 1 - is_case.mean())


def column_aucs(outcome: np.ndarray, x: Any) -> np.ndarray:
    """Each column's AUC. Zeros are counted and not sorted, so a rare code costs next to nothing."""
    x, cases, rank_sums = sparse.csc_array(x), outcome.sum(), []
    for start, stop in pairwise(x.indptr):
        stored = start + np.flatnonzero(x.data[start:stop])
        values, is_case, zeros = x.data[stored], outcome[x.indices[stored]], len(outcome) - len(stored)
        ranks = _share_below(np.sort(values), values) * len(values) + 0.5
        rank_of_zero = (values < 0).sum() + (zeros + 1) / 2
        rank_sums.append(is_case @ (ranks + zeros * (values > 0)) + (cases - is_case.sum()) * rank_of_zero)
    return (np.array(rank_sums) - cases * (cases + 1) / 2) / (cases * (len(outcome) - cases))


def clearly_worse(losses: np.ndarray, rival: np.ndarray, standard_errors: float) -> bool:
    difference = losses - rival
    return bool(difference.mean() > standard_errors * difference.std() / np.sqrt(len(difference)))


def _share_below(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(ordered))
