"""Whether learners' scores differ over the same folds. Folds share training rows, so this only describes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats


@dataclass(frozen=True)
class Ranking:
    mean: pd.Series
    deviation: pd.Series
    mean_rank: pd.Series
    """1 is best."""
    shapiro_p: pd.Series
    """NaN for a learner with the same score in every fold."""
    friedman_p: float | None
    """None with fewer than three learners, or if all of them tie in every fold."""
    nemenyi_p: pd.DataFrame


def rank_learners(scores: pd.DataFrame) -> Ranking:
    """`scores` is folds x learners, higher being better, with at least three folds and two learners."""
    folds, learners = scores.shape
    ranks = scores.rank(axis=1, ascending=False)
    mean_rank = ranks.mean()
    shapiro = scores.apply(lambda column: stats.shapiro(column).pvalue if np.ptp(column) > 1e-12 else np.nan)
    testable = learners >= 3 and ranks.std(axis=1).any()
    friedman = float(stats.friedmanchisquare(*scores.to_numpy().T).pvalue) if testable else None
    gaps = np.abs(np.subtract.outer(mean_rank.to_numpy(), mean_rank.to_numpy()))
    distinct, position = np.unique(gaps.round(12), return_inverse=True)
    tail = stats.studentized_range.sf(distinct / np.sqrt(learners * (learners + 1) / (12 * folds)), learners, np.inf)
    nemenyi = pd.DataFrame(tail[position].reshape(gaps.shape), index=scores.columns, columns=scores.columns)
    return Ranking(scores.mean(), scores.std(), mean_rank, shapiro, friedman, nemenyi)
