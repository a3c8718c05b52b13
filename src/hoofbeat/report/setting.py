"""One set of rows that the model is judged on, and its measures there."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hoofbeat.cohort import SMALLEST_COUNT
from hoofbeat.validation.estimates import Estimate, undefined
from hoofbeat.validation.measures.calibration import calibration_intercept
from hoofbeat.validation.measures.catalogue import Measures, measure, unmeasured
from hoofbeat.validation.measures.discrimination import auc, auc_difference
from hoofbeat.validation.measures.population import predictive_values, shift_risk
from hoofbeat.validation.scored import Scored

TOO_FEW = f"there are fewer than {SMALLEST_COUNT} patients"


@dataclass(frozen=True)
class Setting:
    """Rows that the model had not seen when it scored them: the held-out development rows, or one site's."""

    name: str
    rows: np.ndarray
    """Positions in the cohort."""
    scored: Scored
    baselines: dict[str, Scored]
    assumed_share: float
    """The share of cases that the risks in `scored` assume."""
    too_small: bool = False
    """A mean over so few patients would be close to one patient's own figure."""
    corrected: bool = False
    """Whether the risks were moved to the study's `prevalence`."""

    @property
    def case_share(self) -> float:
        return float(self.scored.outcome.mean())

    @property
    def size(self) -> tuple[int, int]:
        """Rows and cases, in one repeat."""
        return round(len(self.scored) / self.scored.repeats), round(self.scored.outcome.sum() / self.scored.repeats)

    @cached_property
    def measures(self) -> Measures:
        return unmeasured(TOO_FEW) if self.too_small else measure(self.scored)

    @property
    def has_curves(self) -> bool:
        return self.measures["auc"].value is not None

    @cached_property
    def against_baselines(self) -> dict[str, tuple[Estimate, Estimate]]:
        """Each baseline's AUC, and the model's lead over it."""
        if self.too_small:
            return dict.fromkeys(self.baselines, (undefined(TOO_FEW), undefined(TOO_FEW)))
        return {
            name: (
                auc(replace(baseline, inflation=self.scored.inflation)),
                auc_difference(replace(self.scored, inflation=baseline.inflation), baseline),
            )
            for name, baseline in self.baselines.items()
        }

    def assuming(self, share: float) -> Scored:
        """The rows, with risks moved to assume another share of cases."""
        return replace(self.scored, risk=shift_risk(self.scored.risk, self.assumed_share, share))

    @cached_property
    def on_sample_scale(self) -> Scored:
        """The rows, less the gap that a study's `prevalence` puts between its risks and a sample of another share."""
        return self.assuming(self.case_share) if self.corrected and not self.scored.lacking else self.scored

    @cached_property
    def intercept_on_sample_scale(self) -> Estimate:
        if self.corrected and self.has_curves:
            return calibration_intercept(self.on_sample_scale)
        return self.measures["calibration_intercept"]

    def at_prevalence(self, prevalence: float | None) -> Measures:
        """PPV and NPV where this share of people are cases; nothing if it is unknown."""
        if prevalence is None:
            return {}
        if self.too_small:
            return dict.fromkeys(("ppv", "npv"), undefined(TOO_FEW))
        return predictive_values(self.scored, prevalence)
