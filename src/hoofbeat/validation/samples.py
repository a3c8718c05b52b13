"""One set of rows that the model is judged on, and its measures there."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.validation.bands import RiskBands
from hoofbeat.validation.disclosed_bands import Band, DisclosedBands
from hoofbeat.validation.drift.disclosed import disclosed_calibration
from hoofbeat.validation.estimates import Estimate, undefined
from hoofbeat.validation.existing_scores import JudgedScore
from hoofbeat.validation.measures import calibration
from hoofbeat.validation.measures.catalogue import AT_THRESHOLD, Measures, measure, unmeasured
from hoofbeat.validation.measures.classification import confusion, observed_risk, sensitivity, specificity
from hoofbeat.validation.measures.discrimination import auc, auc_difference
from hoofbeat.validation.measures.population import (
    net_benefit,
    observed_over_expected_at,
    predictive_values,
    shift_risk,
)
from hoofbeat.validation.scored import Scored

GIVES_AWAY = undefined("it would give away a hidden count")
_NO_INPUTS = undefined("the site lacks it")


@dataclass(frozen=True)
class ScoredBaseline:
    scored: Scored
    has_inputs: np.ndarray
    """Whether each row has the score, or its site any of the variables. It and the model are compared only there."""
    score: JudgedScore | None = None
    """None if the search fitted it."""

    @classmethod
    def of_score(cls, score: JudgedScore) -> Self:
        return cls(score.alone, score.known, score)

    @property
    def judged(self) -> Scored:
        return self.scored.take(self.has_inputs)


@dataclass(frozen=True)
class Sample:
    """Rows that the model had not seen when it scored them: the held-out development rows, or one site's.

    All that it works out is fit to share. `rows`, `scored` and `baselines` are patient data.
    """

    name: str
    rows: np.ndarray
    """Positions in the cohort."""
    scored: Scored
    assumed_share: float
    """The share of cases that the risks in `scored` assume."""
    policy: DisclosurePolicy
    baselines: dict[str, ScoredBaseline] = field(default_factory=dict)
    corrected: bool = False
    """Whether the risks were moved to the study's `prevalence`."""
    hidden: str | None = None
    """Why nothing may be said about these rows, if so."""
    hides_counts: bool = False
    """Whether its exact counts, taken from the development data's, would give away those of a hidden site."""
    bands: RiskBands | None = None
    band: np.ndarray | None = None
    """The name of each row's band, which is patient data. In cross-validation, each split has its own thresholds."""
    is_case_control: bool = False
    """Whether its own study says so. `assumed_share` is then the share in its population, whatever the model's."""

    @property
    def case_share(self) -> float:
        return self.scored.average(self.scored.outcome)

    @property
    def size(self) -> tuple[int | None, int | None]:
        """Rows and cases in one repeat, or None where hidden."""
        if self.hidden or self.hides_counts:
            return None, None
        rows, cases = (round(count / self.scored.repeats) for count in (len(self.scored), self.scored.outcome.sum()))
        return rows, None if self.policy.hides_split(cases, rows - cases) else cases

    @property
    def observed_risk(self) -> Estimate:
        """The share of cases, unless it would give away a count that `size` hides."""
        if self.size[1] is None:
            return undefined(self.hidden) if self.hidden else GIVES_AWAY
        return observed_risk(self.scored)

    @property
    def confusion(self) -> dict[str, float | None] | None:
        if self.hidden or self.hides_counts:
            return None
        cells: dict[str, float | None] = {}
        four = confusion(self.scored)
        for one, other in (("tp", "fn"), ("fp", "tn")):
            is_hidden = self.policy.hides_split(four[one], four[other])
            cells |= {name: None if is_hidden else four[name] for name in (one, other)}
        return cells

    @cached_property
    def measures(self) -> Measures:
        if self.hidden:
            return unmeasured(self.hidden)
        if self.hides_counts:  # a share gives away its denominator
            return {key: GIVES_AWAY if key in AT_THRESHOLD else e.rounded() for key, e in measure(self.scored).items()}
        return measure(self.scored)

    @cached_property
    def auc_across_sites(self) -> Estimate:
        """Over all pairs of a case and a control, and so partly a measure of how the sites differ."""
        return auc(self.scored.across_sites()) if self.scored.has_sites and not self.hidden else self.measures["auc"]

    @cached_property
    def auc_within_sites(self) -> Estimate:
        """The headline, unless the study ignores sites."""
        return self.measures["auc"] if self.scored.within_sites else auc(replace(self.scored, within_sites=True))

    @property
    def has_curves(self) -> bool:
        return self.measures["auc"].value is not None

    @cached_property
    def against_baselines(self) -> dict[str, tuple[Estimate, Estimate]]:
        """Each baseline's AUC, and the model's lead over it."""
        if self.hidden:
            return dict.fromkeys(self.baselines, (undefined(self.hidden), undefined(self.hidden)))
        return {name: self._against(baseline) for name, baseline in self.baselines.items()}

    def _against(self, baseline: ScoredBaseline) -> tuple[Estimate, Estimate]:
        if not baseline.has_inputs.any():
            return _NO_INPUTS, _NO_INPUTS
        model, other = self.scored.take(baseline.has_inputs), baseline.judged
        fewest = min(model.clusters_among(side) for side in (model.outcome, ~model.outcome))
        if baseline.score and not baseline.has_inputs.all() and self.policy.is_small(fewest):
            too_few = undefined(f"under {self.policy.smallest_count} cases or controls have it")
            return too_few, too_few
        lead = auc_difference(replace(model, inflation=other.inflation), other)
        return auc(replace(other, inflation=model.inflation)), lead

    def by_band(self, prevalence: float | None) -> dict[str, Band]:
        """From the lowest band to the highest; nothing if the model has none, or the sample is hidden."""
        if not self.bands or self.band is None or self.hidden or self.hides_counts:
            return {}
        return DisclosedBands(self.scored.at_prevalence(prevalence), self.policy).of(self.band, self.bands.names)

    def assuming(self, share: float) -> Scored:
        """The rows, with risks moved to assume another share of cases."""
        return replace(self.scored, risk=shift_risk(self.scored.risk, self.assumed_share, share))

    @cached_property
    def on_sample_scale(self) -> Scored:
        """The rows, with risks that assume a study's `prevalence` moved back to this sample's share of cases."""
        return self.assuming(self.case_share) if self.corrected and not self.scored.lacking else self.scored

    @cached_property
    def intercept_on_sample_scale(self) -> Estimate:
        if self.corrected and self.has_curves:
            return calibration.calibration_intercept(self.on_sample_scale)
        return self.measures["calibration_intercept"]

    @cached_property
    def observed_over_expected_on_sample_scale(self) -> Estimate:
        return calibration.observed_over_expected(self.on_sample_scale)

    @cached_property
    def calibration(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The smoothed curve, and the groups by risk."""
        scored, policy = self.on_sample_scale, self.policy
        groups = disclosed_calibration(scored, policy) if policy.is_strict else calibration.calibration_groups(scored)
        return calibration.calibration_curve(scored, policy.smallest_count), groups.astype(float)

    def histogram(self, edges: np.ndarray) -> np.ndarray:
        """Of the risks in `calibration`."""
        return calibration.risk_histogram(self.on_sample_scale, edges, self.policy)

    def at_prevalence(self, prevalence: float | None) -> Measures:
        """PPV and NPV where this share of people are cases; nothing if it is unknown."""
        if prevalence is None:
            return {}
        if self.hidden or self.hides_counts:
            return {key: self.measures[key] for key in ("ppv", "npv")}
        return predictive_values(self.scored, prevalence)

    @cached_property
    def observed_over_expected_in_population(self) -> Estimate:
        """With the rows weighted so that `assumed_share` of them are cases."""
        if reason := self.hidden or self.scored.lacking:
            return undefined(reason)
        return observed_over_expected_at(self.scored, self.assumed_share)

    @property
    def measures_to_pool(self) -> Measures:
        """A case-control sample's own observed ÷ expected says only how it was drawn."""
        if not self.is_case_control:
            return self.measures
        return self.measures | {"observed_over_expected": self.observed_over_expected_in_population}

    @cached_property
    def weighted(self) -> Measures:
        """The sensitivity and specificity behind `at_prevalence`, if rows stand for unequal numbers of people."""
        if not np.ptp(self.scored.population_weight):
            return {}
        ways = {"sensitivity": sensitivity, "specificity": specificity}
        if self.hidden or self.hides_counts:
            return {key: self.measures[key] for key in ways}
        return {key: way(self.scored.in_population()) for key, way in ways.items()}

    def decision_curve(self, prevalence: float | None, cuts: np.ndarray) -> pd.DataFrame:
        """Net benefit of the model and of flagging everyone."""
        scored = self.assuming(prevalence) if prevalence else self.scored
        share = prevalence or self.case_share
        benefits = [(b.value, b.low, b.high) for b in net_benefit(scored, cuts.tolist(), prevalence)]
        frame = pd.DataFrame(benefits, columns=["model", "low", "high"], dtype=float)
        return frame.assign(threshold=cuts, everyone=share - (1 - share) * cuts / (1 - cuts))

    def recalibrations(self) -> dict[str, Measures | None]:
        """For each way to recalibrate: `ici`, `brier` and the `gain` in Brier score. None if it cannot be fitted."""
        before = self.on_sample_scale if self.is_case_control else self.scored
        may_move = self.corrected and not self.is_case_control
        ways = {
            "none": before,
            **({"moved to its share of cases": self.on_sample_scale} if may_move else {}),
            "new intercept": calibration.recalibrated(before, slope=False),
            "new intercept and slope": calibration.recalibrated(before, slope=True),
        }
        return {way: None if after is None else self._gain(before, after) for way, after in ways.items()}

    def _gain(self, before: Scored, after: Scored) -> Measures:
        ici, brier = calibration.smoothed_errors(after)["ici"], calibration.brier(after)
        found = {"ici": Estimate(ici.value), "brier": Estimate(brier.value)}
        if after is not before:
            found["gain"] = after.mean((before.risk - after.outcome) ** 2 - (after.risk - after.outcome) ** 2)
        return {key: estimate.rounded(3) for key, estimate in found.items()} if self.hides_counts else found
