"""What one learner meets of a prepared training set: a selector's columns, rebalanced if the recipe says so."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from hoofbeat.methods.learners.base import Sample
from hoofbeat.methods.preparation.resampling import smaller_class
from hoofbeat.methods.selectors.columns import bounds, count_equal
from hoofbeat.search.training_sets import Part
from hoofbeat.study.recipe import Resampling

_LEAST_ANCHORS = 400
_ANCHORS_OF_THE_RAREST_KIND = 20


@dataclass(frozen=True)
class View:
    """`scored` holds the part's test rows and, below them, its anchors.

    Anchors are real training rows. The mean and spread of their scores put the fits of different folds on one
    scale, which a margin, a vote or a heavily shrunk score does not have by itself.
    """

    sample: Sample
    scored: Any
    tested: int
    note: str | None

    def standardiser(self, scores: np.ndarray) -> tuple[float, float]:
        anchors = scores[self.tested :]
        if not len(anchors):
            return 0.0, 1.0
        spread = float(anchors.std())
        return float(anchors.mean()), spread if spread > 1e-9 else 1.0


def view(part: Part, columns: np.ndarray, with_gaps: bool, resampling: Resampling | None, anchored: bool) -> View:
    x, scored = part.train.matrix(columns, with_gaps), part.test.matrix(columns, with_gaps)
    tested = scored.shape[0]
    if anchored:
        scored = _above(scored, x[_anchor_rows(part.train.matrix(columns), part.outcome)])
    if resampling is None:
        return View(Sample(x, part.outcome, sets=part.sets), scored, tested, None)
    if resampling.method == "class_weights":
        weight = (len(part.outcome) / (2 * np.bincount(part.outcome)))[part.outcome]
        return View(Sample(x, part.outcome, weight, part.sets), scored, tested, None)
    new, note = part.resampled(columns, resampling)
    outcome = np.concatenate([part.outcome, np.full(new.shape[0], smaller_class(part.outcome))])
    return View(Sample(_above(x, new), outcome), scored, tested, note)


def _above(upper: Any, lower: Any) -> Any:
    return sparse.vstack([upper, lower], format="csr") if sparse.issparse(upper) else np.vstack([upper, lower])


def _anchor_rows(x: Any, outcome: np.ndarray) -> np.ndarray:
    """Enough rows to hold the rarer class and the rarest flag, since a score may vary with nothing else."""
    rows = len(outcome)
    if rows <= _LEAST_ANCHORS:
        return np.arange(rows)
    unusual = rows - np.maximum(*(count_equal(x, bound) for bound in bounds(x)))
    rarest = unusual[unusual > 0].min(initial=np.bincount(outcome).min())
    count = np.clip(_ANCHORS_OF_THE_RAREST_KIND * rows // rarest, _LEAST_ANCHORS, rows)
    return np.argsort(outcome, kind="stable")[np.linspace(0, rows - 1, count).round().astype(int)]
