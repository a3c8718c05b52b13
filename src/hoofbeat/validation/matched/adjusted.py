"""Several predictors together against the outcome, in matched sets of one case each."""

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.validation.estimates import Estimate, wald
from hoofbeat.validation.matched.meta_score import MetaScore

_RIDGE = 1e-6
"""Too weak to move an estimate that exists. One that does not stays finite, with a huge error that marks it."""
_LARGEST_ERROR = 50


def adjusted_odds_ratios(score: MetaScore, held_out: Cohort, policy: DisclosurePolicy) -> dict[str, Estimate]:
    """For the score's codes that may be shown. In the rows that chose the codes, the ratios would be too strong."""
    flags, outcome = score.flags(held_out.features), held_out.outcome
    log_ratios, errors = conditional_logistic(flags, outcome, held_out.rows["matched_set"].to_numpy())
    fewest = np.min([(flags[outcome == group] == has).sum(axis=0) for group in (0, 1) for has in (0, 1)], axis=0)
    return {
        name: wald(log_ratio, error**2).mapped(np.exp)
        for name, log_ratio, error, count in zip(score.chosen_by, log_ratios, errors, fewest, strict=True)
        if not policy.is_small(count) and not np.isnan(error)
    }


def conditional_logistic(x: np.ndarray, outcome: np.ndarray, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log odds ratios and their standard errors, by Newton's method.

    Both are NaN for a column that repeats others, never varies within a set, or alone tells cases from controls.
    """
    order = np.argsort(sets, kind="stable")
    x, outcome, set_of = x[order].astype(float), outcome[order], pd.factorize(sets[order])[0]
    starts = np.flatnonzero(np.diff(set_of, prepend=-1))
    beta = np.zeros(x.shape[1])
    for _ in range(200):
        scores = x @ beta
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[set_of])
        share = (odds / np.add.reduceat(odds, starts)[set_of])[:, None]
        centred = x - np.add.reduceat(share * x, starts)[set_of]
        covariance = np.linalg.inv(centred.T @ (share * centred) + _RIDGE * np.eye(len(beta)))
        step = covariance @ (outcome @ centred - _RIDGE * beta)
        beta += step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-7:
            break
    errors = np.sqrt(np.diag(covariance))
    known = errors < _LARGEST_ERROR
    return np.where(known, beta, np.nan), np.where(known, errors, np.nan)
