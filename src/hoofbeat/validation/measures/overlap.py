"""How much wider cross-validation's intervals must be, because each row both tests one model and trains the others.

The usual variance (LeDell 2015) treats the folds' models as fixed, and so leaves out the covariance between folds
(Bates 2023). That covariance comes from the part of a row's score that depends on which other rows were trained on,
and is at most about as large as that part. If all of the score depends on them, the variance grows by the factor of
Nadeau and Bengio (2003). If none does, as in large cohorts, it needs no correction.
"""

import numpy as np

from hoofbeat.validation.measures.discrimination import pair_counts
from hoofbeat.validation.scored import Scored


def full_inflation(folds: int) -> float:
    """Nadeau and Bengio's variance, (1/k + 1/(k - 1)) s², over the usual s²/k.

    >>> full_inflation(5), full_inflation(1)
    (2.25, 1.0)
    """
    return 1 + folds / (folds - 1) if folds > 1 else 1.0


def measured_inflation(scored: Scored, other_risk: np.ndarray, folds: int, other_folds: int) -> float:
    """The factor for these rows. `other_risk` is their held-out risk from another partition, into `other_folds`."""
    if scored.lacking_pairs:
        return full_inflation(folds)
    first, second = (_influence(scored, risk) for risk in (scored.risk, other_risk))
    total, changed = np.square(first).sum(), np.square(first - second).sum()
    # The two training sets share most rows, so their scores differ by only this share of what the training adds.
    unshared = 1 / folds + 1 / other_folds
    unsteady = min(1.0, changed / unshared / total) if total and changed else 1.0
    return 1 + unsteady * (full_inflation(folds) - 1)


def _influence(scored: Scored, risk: np.ndarray) -> np.ndarray:
    """What each row adds to the AUC of all folds together, up to a constant factor."""
    won, pairs = pair_counts(scored.outcome, risk, scored.stratum, scored.weight)
    return won - pairs * (won.sum() / pairs.sum())
