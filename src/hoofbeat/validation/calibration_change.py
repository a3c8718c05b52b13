"""How one scale of a model's risks does against another on the same rows. Their AUC cannot differ."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hoofbeat.validation.estimates import Estimate, undefined
from hoofbeat.validation.measures.calibration import log_odds
from hoofbeat.validation.scored import Scored

_KEY = "log_loss_change"


@dataclass(frozen=True)
class Change:
    log_loss: Estimate
    """The new risks' less the old ones'."""
    cases: int
    controls: int

    @classmethod
    def between(cls, old: Scored, new: Scored) -> Self:
        cases, controls = (round(new.clusters_among(side)) for side in (new.outcome, ~new.outcome))
        return cls(new.mean(_log_losses(new) - _log_losses(old)), cases, controls)

    def as_json(self, smallest_count: int, is_masked: bool) -> dict[str, Any]:
        """Nothing is said of fewer patients than `smallest_count`. Masked counts are rounded down to its multiples."""
        is_small = self.cases + self.controls < smallest_count
        step = smallest_count if is_masked or is_small else 1
        change = undefined(f"there are fewer than {smallest_count} patients") if is_small else self.log_loss
        counts = {"cases_at_least": self.cases, "controls_at_least": self.controls}
        return change.as_json(_KEY) | {key: count - count % step for key, count in counts.items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(Estimate.from_json(stored, _KEY), stored["cases_at_least"], stored["controls_at_least"])


def _log_losses(scored: Scored) -> np.ndarray:
    return np.logaddexp(0, (1 - 2.0 * scored.outcome) * log_odds(scored.risk))
