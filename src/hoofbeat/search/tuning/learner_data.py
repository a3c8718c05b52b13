"""What a learner is given from one fold: a selector's columns, with the classes rebalanced if the recipe says so."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances_argmin

from hoofbeat.methods.learners.base import Sample
from hoofbeat.methods.preparation.resampling import smaller_class
from hoofbeat.methods.selectors.columns import bounds, count_equal
from hoofbeat.search.site_effects import SiteEffects
from hoofbeat.search.training_sets import PreparedFold
from hoofbeat.study.recipe import Resampling

_LEAST_REFERENCE_ROWS = 400
_REFERENCE_ROWS_OF_THE_RAREST_KIND = 20


@dataclass(frozen=True)
class LearnerData:
    """The learner is fitted on `sample`. `scored` holds the fold's test rows, followed by any reference rows.

    Reference rows are real training rows. Margins, votes and heavily shrunk scores have another scale in each fold,
    so they are standardised by the mean and spread of the reference rows' scores.
    """

    sample: Sample
    scored: Any
    test_rows: int
    note: str | None

    def mean_and_spread(self, scores: np.ndarray) -> tuple[float, float]:
        reference = scores[self.test_rows :]
        if not len(reference):
            return 0.0, 1.0
        spread = float(reference.std())
        return float(reference.mean()), spread if spread > 1e-9 else 1.0


def learner_data(
    fold: PreparedFold, columns: np.ndarray, with_gaps: bool, resampling: Resampling | None, standardise: bool
) -> LearnerData:
    x, scored = fold.train.matrix(columns, with_gaps), fold.test.matrix(columns, with_gaps)
    test_rows = scored.shape[0]
    if standardise:
        scored = _vstack(scored, x[_reference_rows(fold.train.matrix(columns), fold.outcome)])
    outcome, weight, effects = fold.outcome, fold.weights, fold.site_effects
    if resampling and resampling.adds_rows:
        new, note = fold.resampled(columns, resampling)
        weight = _weights_with(new, x, outcome, effects) if effects and new.shape[0] else weight
        outcome = np.concatenate([outcome, np.full(new.shape[0], smaller_class(outcome))])
        return LearnerData(Sample(_vstack(x, new), outcome, weight), scored, test_rows, note)
    if resampling:
        weight = np.ones(len(outcome)) if weight is None else weight
        weight = weight * (weight.sum() / (2 * np.bincount(outcome, weight)))[outcome]
    offsets = effects.offsets_at(effects.sites) if effects else None
    return LearnerData(Sample(x, outcome, weight, fold.sets, site_offsets=offsets), scored, test_rows, None)


def _weights_with(new: Any, x: Any, outcome: np.ndarray, effects: SiteEffects) -> np.ndarray:
    """The weights of the real rows, then of synthetic ones, which take the site and weight of the nearest real row.

    ADASYN makes most rows where the smaller class is rarest. So each site keeps its share of that class's weight.
    """
    real = np.flatnonzero(outcome == smaller_class(outcome))
    source = np.concatenate([np.arange(len(outcome)), real[pairwise_distances_argmin(new, x[real])]])
    weight, sites, is_smaller = effects.weights[source], effects.sites[source], np.isin(source, real)
    before, after = (np.bincount(sites[rows], weight[rows]) for rows in (real, is_smaller))
    weight[is_smaller] *= before[sites[is_smaller]] / after[sites[is_smaller]] * is_smaller.sum() / len(real)
    return weight


def _vstack(upper: Any, lower: Any) -> Any:
    return sparse.vstack([upper, lower], format="csr") if sparse.issparse(upper) else np.vstack([upper, lower])


def _reference_rows(x: Any, outcome: np.ndarray) -> np.ndarray:
    """Enough rows to include the rarer class and the rarest flag, since a score may depend on that flag alone."""
    rows = len(outcome)
    if rows <= _LEAST_REFERENCE_ROWS:
        return np.arange(rows)
    unusual = rows - np.maximum(*(count_equal(x, bound) for bound in bounds(x)))
    rarest = unusual[unusual > 0].min(initial=np.bincount(outcome).min())
    count = np.clip(_REFERENCE_ROWS_OF_THE_RAREST_KIND * rows // rarest, _LEAST_REFERENCE_ROWS, rows)
    return np.argsort(outcome, kind="stable")[np.linspace(0, rows - 1, count).round().astype(int)]
