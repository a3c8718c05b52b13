"""SHAP values for learners whose libraries have none of their own."""

from collections.abc import Callable

import numpy as np
from scipy.special import logit

_CELLS_A_BATCH = 4_000_000
_STEPS_A_ROW = 512


def permutation_values(log_odds: Callable[[np.ndarray], np.ndarray], x: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """Shapley values against one typical row, from orders of the columns walked in both directions.

    This is shap's permutation method with all its evaluations in one call, which a calculator's reply cannot
    wait for otherwise. The values sum exactly to the row's log-odds less the typical row's, and are exact where
    no more than two columns interact. Every row takes the same orders, so its values do not depend on the batch.
    """
    width = x.shape[1]
    orders = int(np.clip(_STEPS_A_ROW // (2 * width), 1, 8))
    turns = np.random.default_rng(0).permuted(np.tile(np.arange(width), (orders, 1)), axis=1)
    turns = np.vstack([turns, width - 1 - turns])
    revealed = turns[:, None, :] < np.arange(width + 1)[None, :, None]
    batch = max(1, _CELLS_A_BATCH // revealed.size)
    values = np.empty(x.shape)
    for start in range(0, len(x), batch):
        rows = x[start : start + batch]
        walked = log_odds(np.where(revealed, rows[:, None, None, :], typical).reshape(-1, width))
        gains = np.diff(walked.reshape(len(rows), len(turns), width + 1), axis=2)
        values[start : start + batch] = np.take_along_axis(gains, turns[None], axis=2).mean(axis=1)
    return values


def vote_log_odds(share: np.ndarray, margin: float = 0.005) -> np.ndarray:
    """Log-odds from a share of votes, kept finite when the votes are unanimous."""
    return logit(margin + (1 - 2 * margin) * np.clip(share, 0, 1))


def votes_to_log_odds(values: np.ndarray, base: float) -> np.ndarray:
    """Rescales SHAP values of a share of votes, row by row, so that they sum to the change in its log-odds."""
    change = values.reshape(len(values), -1).sum(axis=1)
    change = np.where(np.abs(change) < 1e-9, 1e-9, change)
    slope = (vote_log_odds(base + change) - vote_log_odds(np.asarray(base))) / change
    return values * slope.reshape(-1, *[1] * (values.ndim - 1))
