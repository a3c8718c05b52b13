"""Thresholds for ruling a condition out and for ruling it in, and the bands of risk that they make."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hoofbeat.methods.weights import effective_count
from hoofbeat.validation.measures.thresholds import choose_threshold

RULE_OUT, INTERMEDIATE, RULE_IN = "rule_out", "intermediate", "rule_in"
NOT_RULED_OUT, NOT_RULED_IN = "not_ruled_out", "not_ruled_in"
WORDS = {
    RULE_OUT: "Ruled out",
    INTERMEDIATE: "Intermediate",
    RULE_IN: "Ruled in",
    NOT_RULED_OUT: "Not ruled out",
    NOT_RULED_IN: "Not ruled in",
}
_DIGITS = 12  # risks that differ by less are tied, as those of one total of points are


@dataclass(frozen=True)
class RiskBands:
    """A risk below `rule_out` rules out, and one at or above `rule_in` rules in. One of the two may be None.

    >>> RiskBands(0.1, 0.6).of([0.05, 0.1, 0.6]).tolist()
    ['rule_out', 'intermediate', 'rule_in']
    """

    rule_out: float | None = None
    rule_in: float | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    """What `rule_out`, and `rule_in`, was chosen to reach. None where the study stated the risk itself."""

    @property
    def names(self) -> tuple[str, ...]:
        """From the lowest band to the highest."""
        if self.rule_out is None:
            return NOT_RULED_IN, RULE_IN
        return (RULE_OUT, NOT_RULED_OUT) if self.rule_in is None else (RULE_OUT, INTERMEDIATE, RULE_IN)

    def of(self, risk: Any) -> np.ndarray:
        """Each risk's band. A missing risk has an empty one."""
        cuts = [cut for cut in (self.rule_out, self.rule_in) if cut is not None]
        return np.where(np.isnan(risk), "", np.array(self.names)[np.searchsorted(cuts, risk, side="right")])

    def moved(self, to_scale: Callable[[float], Any], digits: int = _DIGITS) -> Self:
        """The same bands of patients on another scale. Rounding brings a stated risk back exactly as it was stated."""
        rule_out, rule_in = (
            None if cut is None else float(f"{to_scale(cut):.{digits}g}") for cut in (self.rule_out, self.rule_in)
        )
        return replace(self, rule_out=rule_out, rule_in=rule_in)

    def recalibrated(self, to_scale: Callable[[float], Any]) -> Self:
        """For corrected risks. A chosen threshold keeps its patients, and a stated risk stays as it was stated."""
        moved = self.moved(to_scale)
        rule_out, rule_in = (
            (moved if self.sensitivity else self).rule_out,
            (moved if self.specificity else self).rule_in,
        )
        return replace(self, rule_out=rule_out, rule_in=rule_in)._uncrossed()

    def chosen(self, outcome: np.ndarray, held_out: np.ndarray, own: np.ndarray, weights: np.ndarray | None) -> Self:
        """With the thresholds that reach `sensitivity` and `specificity` in a model's training rows.

        A threshold must do so for their `held_out` risks, and also for the model's `own`. A score of whole points
        has only a few risks, and a threshold from other folds' scores could fall just beyond one of them.
        """
        bands, weights = self, np.ones(len(outcome)) if weights is None else weights
        if self.sensitivity:
            bands = replace(bands, rule_out=_highest_to_find(self.sensitivity, outcome, held_out, own, weights))
        if self.specificity:
            mirrored = _highest_to_find(self.specificity, 1 - outcome, 1 - held_out, 1 - own, weights)
            bands = replace(bands, rule_in=1 - mirrored)
        return bands._uncrossed()

    def _uncrossed(self) -> Self:
        """Where the thresholds cross, any one risk between them meets both aims. A stated risk is kept."""
        if self.rule_out is None or self.rule_in is None or self.rule_out <= self.rule_in:
            return self
        if self.sensitivity and self.specificity:
            cut = (self.rule_out + self.rule_in) / 2
        else:
            cut = self.rule_in if self.sensitivity else self.rule_out
        return replace(self, rule_out=cut, rule_in=cut)


def _highest_to_find(
    share: float, outcome: np.ndarray, held_out: np.ndarray, own: np.ndarray, weights: np.ndarray
) -> float:
    """A threshold that finds k of n cases finds k / (n + 1) of new ones on average, so it must find a little more."""
    raised = min(1.0, share * (1 + 1 / effective_count(weights[outcome == 1])))
    aims = ((held_out, raised), (own, share))
    return min(choose_threshold(outcome, risk.round(_DIGITS), aim, weights) for risk, aim in aims)
