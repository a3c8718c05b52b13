"""A cohort with its risks, divided into the samples that a model is judged on."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Features
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.validation.absent import absent_at_sites, has_any
from hoofbeat.validation.bands import RiskBands
from hoofbeat.validation.drift.comparison import Drift
from hoofbeat.validation.existing_scores import ExistingScore, JudgedScore, Training
from hoofbeat.validation.held_out import HeldOut
from hoofbeat.validation.measures.pooling import ALL_SITES, LEFT_OUT, Pools, SiteFigures, pool_sites
from hoofbeat.validation.samples import Sample, ScoredBaseline
from hoofbeat.validation.scored import Scored

RiskFunction = Callable[[Features], np.ndarray]
ALL_EXTERNAL, OTHER_SITES = "External sites", "other sites"
_MOST_SITES_NAMED = 12


class Baseline(Protocol):
    @property
    def inputs(self) -> list[str]: ...
    def risk(self, features: Features) -> np.ndarray: ...


@dataclass(frozen=True)
class Validation:
    """Without `held_out`, the model is a frozen one, and only the external rows are judged.

    An external site that is too small to show is in no total, so that nothing about it follows by subtraction.
    """

    cohort: Cohort
    risk_of: RiskFunction
    threshold: float
    assumed_share: float
    """The finished model's risks as `predict` gives them, its threshold, and the share of cases that they assume."""
    policy: DisclosurePolicy
    stated_prevalence: float | None = None
    external_sites: Collection[str] = ()
    baselines: Mapping[str, Baseline] = field(default_factory=dict)
    drift_by_site: Mapping[str, Drift] = field(default_factory=dict)
    held_out: HeldOut | None = None
    held_out_by_site: HeldOut | None = None
    within_sites: bool = True
    """False if the study has `site_effects: ignore`."""
    bands: RiskBands | None = None
    """The finished model's, on the scale of `risk_of`."""
    scores: Sequence[ExistingScore] = ()
    """The baselines that no search fitted."""

    @cached_property
    def patients(self) -> np.ndarray:
        return self.cohort.rows["patient"].factorize()[0]

    @cached_property
    def sites(self) -> np.ndarray:
        return self.cohort.rows["site"].to_numpy()

    @cached_property
    def main_rows(self) -> np.ndarray:
        """The rows that Table 1 describes: the development data or, for a frozen model, the external sites."""
        return self.cohort.positions("development") if self.held_out else self.main.rows

    @cached_property
    def shown_rows(self) -> np.ndarray:
        """All cases and controls that a shared table may count."""
        return np.unique(np.concatenate([self.main_rows, *(site.rows for site in self.shown_sites)]))

    @cached_property
    def main(self) -> Sample:
        """The headline's sample: cross-validation or the hold-out, or for a frozen model all external rows."""
        if not (held_out := self.held_out):
            return self.all_external
        name = "Cross-validation" if held_out.scheme == "cv" else "Hold-out"
        baselines = {
            name: ScoredBaseline(held_out.scored(name), held_out.has_inputs(name))
            for name in held_out.baselines
            if name in held_out
        }
        baselines |= {score.name: ScoredBaseline.of_score(held_out.judged(score)) for score in self.scores}
        sample = Sample(name, held_out.rows, held_out.model_scored, held_out.assumed_share, self.policy, baselines)
        return replace(sample, bands=self.bands, band=held_out.band)

    @cached_property
    def external(self) -> list[Sample]:
        """Each external site, hidden ones included."""
        rows = self.cohort.positions("external")
        return [self._external(site, rows[self.sites[rows] == site]) for site in dict.fromkeys(self.sites[rows])]

    @property
    def shown_sites(self) -> list[Sample]:
        return [site for site in self.external if not site.hidden]

    @cached_property
    def all_external(self) -> Sample:
        """The shown sites as one. There must be at least one."""
        sites = self.shown_sites
        return sites[0] if len(sites) == 1 else self._external(ALL_EXTERNAL, np.concatenate([s.rows for s in sites]))

    @property
    def samples(self) -> list[Sample]:
        return [self.main, *(site for site in self.external if site is not self.main)]

    @cached_property
    def left_out(self) -> list[Sample]:
        """Each development site that may be shown, scored by the procedure as trained on the others."""
        if not (held_out := self.held_out_by_site):
            return []
        scored, sites = held_out.scored(), []
        for at, fold in enumerate(held_out.splits):
            own = held_out.split_of_row == at
            if not self._why_hidden(rows := held_out.rows[own]):
                site = Sample(fold.name, rows, scored.take(own), fold.model.case_share, self.policy)
                sites.append(
                    replace(site, bands=self.bands, band=held_out.band[own]) if held_out.band is not None else site
                )
        hidden = [rows for rows in self._development_sites.values() if self._why_hidden(rows)]
        if sites and hidden and self.has_a_few(np.concatenate(hidden)):
            # The total less the listed sites would be the hidden ones. Prefer a site that the flow does not name.
            smallest = min(sites, key=lambda site: (site.name in self.site_groups, len(site.rows)))
            sites = [replace(site, hides_counts=site is smallest) for site in sites]
        return sites

    @cached_property
    def site_figures(self) -> list[SiteFigures]:
        """Of each site that the model had not seen."""
        left_out = [
            SiteFigures(s.name, "left out in turn", s.measures, not self.stated_prevalence) for s in self.left_out
        ]
        return left_out + [SiteFigures(site.name, "external", site.measures_to_pool) for site in self.external]

    @cached_property
    def pools(self) -> dict[str, Pools]:
        """The left-out development sites pooled, and with the external sites too, where there are at least two."""
        sites = self.site_figures
        groups = {LEFT_OUT: sites[: len(self.left_out)], ALL_SITES: sites if self.external else []}
        return {name: pools for name, sites in groups.items() if (pools := pool_sites(sites))}

    @property
    def drift(self) -> dict[str, Drift]:
        """How each site that may be shown differs from the development data."""
        return {
            site.name: self.drift_by_site[site.name] for site in self.shown_sites if site.name in self.drift_by_site
        }

    @cached_property
    def prevalence(self) -> float | None:
        """The population's share of cases, if the study gives it or a matched design's weights imply it."""
        rows = self.cohort.rows.iloc[self.main_rows]
        if self.stated_prevalence or rows["population_weight"].nunique() < 2:
            return self.stated_prevalence
        return float(np.average(rows["outcome"], weights=rows["weight"] * rows["population_weight"]))

    @property
    def decision_thresholds(self) -> np.ndarray:
        """Where decision curves are read: up to risks that hardly anyone reaches."""
        typical_risk = self.prevalence or self.main.assumed_share
        return np.linspace(0, min(0.8, float(f"{10 * typical_risk:.1g}")), 41)[1:]

    @cached_property
    def site_groups(self) -> dict[str, list[str]]:
        """Sites by the name that they are shown under. Tiny development sites, and all but the largest, go together."""
        policy, external = self.policy, {site.name for site in self.external}
        sites = [site for site in dict.fromkeys(self.sites) if site not in external]
        sizes = dict.fromkeys(sites, 0) | {s: self.count_patients(rows) for s, rows in self._development_sites.items()}
        largest = [site for site in sorted(sites, key=lambda site: -sizes[site]) if not policy.is_a_few(sizes[site])]
        named = largest[:_MOST_SITES_NAMED]
        if policy.is_a_few(sum(sizes[site] for site in sites if site not in named)):  # the total would give them away
            named = [site for site in named if sizes[site]][:-1]
        groups = {site: [site] for site in sites if site in named}
        if rest := [site for site in sites if site not in named]:
            groups.setdefault(OTHER_SITES, []).extend(rest)
        return groups | {site.name: [site.name] for site in self.shown_sites}

    @cached_property
    def pooled_sites(self) -> int:
        """How many of the headline's sites were too small to give pairs, and share a pool with another."""
        sites = pd.Series(self.sites[self.main.rows]).groupby(self.main.scored.site).nunique()
        return int(sites[sites > 1].sum())

    def absent_at(self, site: Sample, inputs: Sequence[str]) -> list[str]:
        """The inputs that no patient of the site has a value for."""
        values = self.cohort.features.dense.iloc[site.rows]
        absent = set(values.columns[values.isna().all()])
        return [name for name in inputs if name in absent]

    def count_patients(self, rows: np.ndarray) -> int:
        return len(np.unique(self.patients[rows]))

    def count_by_outcome(self, rows: np.ndarray) -> tuple[int, int]:
        """The patients among these rows who are cases, and who are controls."""
        is_case = self.cohort.outcome[rows] == 1
        return self.count_patients(rows[is_case]), self.count_patients(rows[~is_case])

    def has_a_few(self, rows: np.ndarray) -> bool:
        """Whether these rows hold some cases or some controls, but too few to show."""
        return any(self.policy.is_a_few(count) for count in self.count_by_outcome(rows))

    @cached_property
    def _development_sites(self) -> dict[str, np.ndarray]:
        rows = self.cohort.positions("development")
        return {site: rows[self.sites[rows] == site] for site in dict.fromkeys(self.sites[rows])}

    def _why_hidden(self, rows: np.ndarray) -> str | None:
        return self.policy.why_hidden(self.count_patients(rows), *self.count_by_outcome(rows))

    def _external(self, name: str, rows: np.ndarray) -> Sample:
        features = self.cohort.features.take(rows)
        keys = {"threshold": self.threshold, "within_sites": self.within_sites}
        scored = Scored.in_cohort(self.cohort, rows, self.risk_of(features), **keys)
        absent = absent_at_sites(self.cohort.features, rows, scored.site)
        baselines = {
            name: ScoredBaseline(replace(scored, risk=each.risk(features)), has_any(absent, each.inputs)[scored.site])
            for name, each in self.baselines.items()
        }
        corrected, hidden = bool(self.stated_prevalence), self._why_hidden(rows)
        for score in () if hidden else self.scores:
            baselines[score.name] = ScoredBaseline.of_score(self._judged(score, rows, scored))
        sample = Sample(name, rows, scored, self.assumed_share, self.policy, baselines, corrected, hidden)
        # A matched model's risks are for its sample, and not for a population.
        if self.stated_prevalence and not self.held_out and self.cohort.rows["matched_set"].isna().all():
            sample = replace(sample, assumed_share=self.stated_prevalence, is_case_control=True)
        return replace(sample, bands=self.bands, band=self.bands.of(scored.risk)) if self.bands else sample

    def _judged(self, score: ExistingScore, rows: np.ndarray, scored: Scored) -> JudgedScore:
        if not (held_out := self.held_out):
            return score.judge(self.cohort, rows, scored)
        training = Training(self.cohort.positions("development"), held_out.inner_risk)
        return score.judge(self.cohort, rows, scored, [training], shares=(held_out.case_share, self.assumed_share))
