"""What a learner is given from one fold: a selector's columns, with the classes rebalanced if the recipe says so."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances_argmin

from hoofbeat.methods.learners.base import Learner, Sample
from hoofbeat.methods.preparation.resampling import smaller_class
from hoofbeat.methods.selectors.columns import bounds, correlations, count_equal, deviations
from hoofbeat.methods.weights import product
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
    fold: PreparedFold, columns: np.ndarray, learner: Learner, resampling: Resampling | None, standardise: bool
) -> LearnerData:
    x, scored = (rows.matrix(columns, learner.takes_gaps) for rows in (fold.train, fold.test))
    test_rows = scored.shape[0]
    if standardise:
        scored = _vstack(scored, x[_reference_rows(fold.train.matrix(columns), fold.outcome)])
    sample, effects, note = Sample(x, fold.outcome, fold.row_weights, fold.sets), fold.site_effects, None
    if resampling and resampling.adds_rows:
        (new, note), smaller = fold.resampled(columns, resampling), smaller_class(fold.outcome)
        sample = Sample(_vstack(x, new), np.concatenate([fold.outcome, np.full(new.shape[0], smaller)]))
        sample.weight = fold.row_weights
        if new.shape[0] and (effects or sample.weight is not None):
            # A synthetic row has the site and the weight of the nearest real one.
            real = np.flatnonzero(fold.outcome == smaller)
            nearest = real[pairwise_distances_argmin(new, x[real])]
            effects = effects and effects.with_rows_like(nearest)
            sample.weight = None if sample.weight is None else np.r_[sample.weight, sample.weight[nearest]]
    if effects:
        sample = _without_site_effects(sample, effects, learner)
    if resampling and resampling.method == "class_weights":
        weight = np.ones(len(sample.y)) if sample.weight is None else sample.weight
        sample.weight = weight * (weight.sum() / (2 * np.bincount(sample.y, weight)))[sample.y]
    return LearnerData(sample, scored, test_rows, note)


def _without_site_effects(sample: Sample, effects: SiteEffects, learner: Learner) -> Sample:
    if learner.takes_uneven_weights:
        return replace(
            sample, weight=product(sample.weight, effects.weights()), site_offsets=effects.offsets[effects.sites]
        )
    kept = effects.subsample()
    weight, sets = (None if each is None else each[kept] for each in (sample.weight, sample.sets))
    return Sample(sample.x[kept], sample.y[kept], weight, sets)


def _vstack(upper: Any, lower: Any) -> Any:
    return sparse.vstack([upper, lower], format="csr") if sparse.issparse(upper) else np.vstack([upper, lower])


def _reference_rows(x: Any, outcome: np.ndarray) -> np.ndarray:
    """Enough rows to include the rarer class and the rarest flag, since a score may depend on that flag alone.

    They are evenly spaced along a rough score. The error in a random sample's mean would shift all of a model's risks.
    """
    rows = len(outcome)
    if rows <= _LEAST_REFERENCE_ROWS:
        return np.arange(rows)
    unusual = rows - np.maximum(*(count_equal(x, bound) for bound in bounds(x)))
    rarest = unusual[unusual > 0].min(initial=np.bincount(outcome).min())
    count = np.clip(_REFERENCE_ROWS_OF_THE_RAREST_KIND * rows // rarest, _LEAST_REFERENCE_ROWS, rows)
    spread = deviations(x)
    order = np.lexsort([x @ (correlations(x, outcome, spread) / np.where(spread > 0, spread, 1)), outcome])
    return order[((np.arange(count) + 0.5) * rows / count).astype(int)]
