"""The model beside one baseline that the study names, on the rows that have both."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hoofbeat.validation.estimates import Estimate, undefined, wald
from hoofbeat.validation.existing_scores import CLOSEST_TO_CERTAIN
from hoofbeat.validation.measures.catalogue import Measures, measure
from hoofbeat.validation.measures.classification import sensitivity, specificity, threshold_measures
from hoofbeat.validation.measures.discrimination import auc, auc_difference
from hoofbeat.validation.measures.population import net_benefit, observed_over_expected_at, shift_risk
from hoofbeat.validation.samples import Sample, ScoredBaseline
from hoofbeat.validation.scored import Scored

OF_RISKS = ("observed_over_expected", "calibration_intercept", "calibration_slope", "ici", "brier")
_AT_CUTOFF = ("sensitivity", "specificity", "ppv", "npv")
_RESAMPLES = 200


@dataclass(frozen=True)
class BesideBaseline:
    """All that it works out is fit to share. What does not apply to the baseline is empty."""

    sample: Sample
    name: str
    prevalence: float | None
    """The population's share of cases, where it is not the sample's."""

    @property
    def baseline(self) -> ScoredBaseline:
        return self.sample.baselines[self.name]

    @property
    def can_be_shown(self) -> bool:
        return self.sample.against_baselines[self.name][0].value is not None

    @property
    def is_partial(self) -> bool:
        return not self.baseline.has_inputs.all()

    @property
    def rows(self) -> int:
        """In one repeat. Rounded if some lack the baseline, since they may be few."""
        count = round(len(self._model) / self._model.repeats)
        return self.sample.policy.rounded_count(count) if self.is_partial else count

    @cached_property
    def aucs(self) -> Measures:
        """The model's on these rows; for an existing score, also that of both together and its gain over the score."""
        found = {"model_auc": auc(self._model)}
        if score := self.baseline.score:
            both = score.with_model.take(score.known)
            found["with_model_auc"] = auc(replace(both, inflation=self._model.inflation))
            found["added_auc"] = auc_difference(both, self.baseline.judged)
        return found

    @cached_property
    def at_cutoff(self) -> Measures:
        """The score's measures at its cut-off, and the model's at the highest threshold that finds as many cases."""
        if not self.baseline.score or self.baseline.score.cutoff is None:
            return {}
        score, model = (each.at_prevalence(self.prevalence) for each in (self._fixed, self._model))
        own = threshold_measures(score)
        found = {key: own[key] for key in _AT_CUTOFF} | _at_same_sensitivity(model, score.flagged)
        everyone, lacking = self.sample.scored, ~self.baseline.has_inputs
        missed = (everyone.clusters_among(lacking & side) for side in (everyone.outcome, ~everyone.outcome))
        if any(map(self.sample.policy.is_a_few, missed)):  # a share gives away its denominator
            return {key: estimate.rounded() for key, estimate in found.items()}
        return found

    @cached_property
    def as_written(self) -> dict[str, Sample]:
        """A published risk and the model, as two samples of the same rows, weighted to any `prevalence`."""
        if not self.baseline.score or not self.baseline.score.as_written:
            return {}
        published = replace(self._fixed, risk=self._fixed.risk.clip(CLOSEST_TO_CERTAIN, 1 - CLOSEST_TO_CERTAIN))
        rows, share = self.sample.rows[self.baseline.has_inputs], self.prevalence or self.sample.assumed_share
        return {
            side: Sample(side, rows, scored.at_prevalence(self.prevalence), share, self.sample.policy)
            for side, scored in {"published": published, "model": self._for_population(self._model)}.items()
        }

    @cached_property
    def calibration(self) -> dict[str, Measures]:
        measured = {side: measure(sample.scored) for side, sample in self.as_written.items()}
        for side, sample in self.as_written.items():
            if self.prevalence and not sample.scored.lacking:
                measured[side]["observed_over_expected"] = observed_over_expected_at(sample.scored, self.prevalence)
        return {side: {key: measures[key] for key in OF_RISKS} for side, measures in measured.items()}

    def decision_curve(self, cuts: np.ndarray) -> pd.DataFrame:
        """Net benefit by threshold. The columns that apply of: model, baseline, at_cutoff, with_model, everyone."""
        score, own = self.baseline.score, self.baseline.judged
        ways = {"model": self._for_population(self._model)}
        if not score or score.gives_risks:
            ways["baseline"] = own if score and score.as_written else self._for_population(own)
        if score and score.cutoff is not None:
            ways["at_cutoff"] = replace(own, risk=own.flagged.astype(float))
        if score:
            both = score.with_model.take(score.known)
            ways["with_model"] = self._for_population(both, None if score.is_trained else both.average(both.outcome))
        ways["everyone"] = replace(own, risk=np.ones(len(own)))
        benefits = {
            way: [benefit.value for benefit in net_benefit(scored, cuts.tolist(), self.prevalence)]
            for way, scored in ways.items()
        }
        return pd.DataFrame(benefits, pd.Index(cuts, name="threshold"))

    @cached_property
    def _model(self) -> Scored:
        return self.sample.scored.take(self.baseline.has_inputs)

    @cached_property
    def _fixed(self) -> Scored:
        """For figures that owe nothing to a training set, and so need no correction for cross-validation."""
        return replace(self.baseline.judged.pooled(), inflation=1.0)

    def _for_population(self, scored: Scored, share: float | None = None) -> Scored:
        """With risks moved to any `prevalence`. `share` is the share of cases that they assume, if not the model's."""
        if not self.prevalence:
            return scored
        return replace(scored, risk=shift_risk(scored.risk, share or self.sample.assumed_share, self.prevalence))


def _at_same_sensitivity(model: Scored, positive: np.ndarray) -> Measures:
    """The threshold depends on these rows, so the intervals come from a bootstrap of clusters that finds it anew."""
    case, level = model.outcome, np.unique(-model.risk, return_inverse=True)[1]

    def matched(weight: np.ndarray) -> tuple[int, float, float]:
        """The lowest level that is flagged, the model's specificity, and the score's."""
        found, alarms = (np.bincount(level, weight * side).cumsum() for side in (case, ~case))
        last = int(found.searchsorted(weight @ (case & positive) * (1 - 1e-9)))
        return last, 1 - alarms[last] / alarms[-1], weight @ (~case & ~positive) / alarms[-1]

    if not (case & positive).any():
        return dict.fromkeys(
            ("model_sensitivity", "model_specificity", "specificity_gain"), undefined("it finds no case")
        )
    last, own, other = matched(model.weight)
    rng, cluster = np.random.default_rng(0), np.unique(model.cluster, return_inverse=True)[1]
    weights = (model.weight * rng.poisson(size=cluster.max() + 1)[cluster] for _ in range(_RESAMPLES))
    _, owns, others = np.array([matched(weight) for weight in weights if weight[~case].any()]).T
    at_threshold = replace(model, flagged=level <= last)
    cleared, found = specificity(at_threshold), wald(own, owns.var() * model.inflation, 0, 1)
    return {
        "model_sensitivity": Estimate(sensitivity(at_threshold).value),
        "model_specificity": replace(
            cleared,
            low=min(cleared.low or 0, found.low or 0),
            high=max(cleared.high or 0, found.high or 0),
            se=found.se,
        ),
        "specificity_gain": wald(own - other, (owns - others).var() * model.inflation, -1, 1),
    }
