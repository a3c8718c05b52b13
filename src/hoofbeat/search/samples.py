"""What one learner meets of a prepared training set: a selector's columns, rebalanced if the recipe says so."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from hoofbeat.methods.learners.base import Sample
from hoofbeat.search.parts import Part
from hoofbeat.study.recipe import Resampling

_MOST_ANCHORS = 400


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
        return (float(anchors.mean()), float(anchors.std()) + 1e-9) if len(anchors) else (0.0, 1.0)


def view(part: Part, columns: np.ndarray, with_gaps: bool, resampling: Resampling | None, anchored: bool) -> View:
    x, scored = part.train.matrix(columns, with_gaps), part.test.matrix(columns, with_gaps)
    tested = scored.shape[0]
    if anchored:
        evenly = np.linspace(0, len(part.outcome) - 1, min(len(part.outcome), _MOST_ANCHORS)).round().astype(int)
        anchors = x[np.argsort(part.outcome, kind="stable")[evenly]]
        scored = sparse.vstack([scored, anchors], format="csr") if sparse.issparse(x) else np.vstack([scored, anchors])
    if resampling is None:
        return View(Sample(x, part.outcome, sets=part.sets), scored, tested, None)
    if resampling.method == "class_weights":
        weight = (len(part.outcome) / (2 * np.bincount(part.outcome)))[part.outcome]
        return View(Sample(x, part.outcome, weight, part.sets), scored, tested, None)

    from hoofbeat.methods.preparation.resampling import resample

    method: Any = resampling.method
    x, outcome, note = resample(x, part.outcome, method, resampling.neighbours, resampling.ratio, part.seed)
    return View(Sample(x, outcome), scored, tested, note)
