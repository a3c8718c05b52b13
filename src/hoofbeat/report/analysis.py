"""The results that several sections of the report share, each worked out once."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from hoofbeat.cohort import SMALLEST_COUNT, Cohort, Features
from hoofbeat.errors import counted
from hoofbeat.report.held_out import HeldOut
from hoofbeat.report.plots.canvas import MUTED, SERIES
from hoofbeat.report.results.explaining import Explanations, explain
from hoofbeat.report.setting import Setting
from hoofbeat.search.results import MODEL, SearchResult
from hoofbeat.study.schema import Study
from hoofbeat.validation.drift.comparison import Drift
from hoofbeat.validation.estimates import undefined
from hoofbeat.validation.measures.catalogue import Measures, measure, unmeasured
from hoofbeat.validation.measures.discrimination import auc
from hoofbeat.validation.measures.pooling import Pooled, pool_aucs
from hoofbeat.validation.measures.population import shift_risk
from hoofbeat.validation.scored import Scored

T = TypeVar("T")
LEFT_OUT, ALL_SITES = "Left-out sites", "All sites"


@dataclass(frozen=True)
class Analysis:
    study: Study
    cohort: Cohort
    search: SearchResult
    risk_of: Callable[[Features], np.ndarray]
    """The finished model's risks, as `predict` gives them."""
    drift: Mapping[str, Drift]
    _results: dict[Callable, Any] = field(default_factory=dict, repr=False)

    def once(self, work: Callable[["Analysis"], T]) -> T:
        """The result of `work`, which is kept for the next section that asks."""
        if work not in self._results:
            self._results[work] = work(self)
        return self._results[work]

    @cached_property
    def clusters(self) -> np.ndarray:
        return self.cohort.clusters()

    @cached_property
    def patients(self) -> np.ndarray:
        return self.cohort.rows["patient"].factorize()[0]

    @cached_property
    def development(self) -> np.ndarray:
        return self.cohort.positions("development")

    @cached_property
    def held_out(self) -> HeldOut:
        return HeldOut(self.cohort, self.search, self.clusters)

    @cached_property
    def internal(self) -> Setting:
        """Cross-validation, or the hold-out that takes its place. Risks are on the sample's scale."""
        held_out = self.held_out
        scored = held_out.model_scored(self.study.search)
        baselines = {name: held_out.scored(name) for name in self._baseline_names if name in held_out}
        name = "Cross-validation" if held_out.scheme == "cv" else "Hold-out"
        return Setting(name, held_out.rows, scored, baselines, self.search.model.case_share)

    @cached_property
    def external(self) -> list[Setting]:
        """Each external site, with the risks that `predict` gives."""
        rows = self.cohort.positions("external")
        sites = self.cohort.rows["site"].iloc[rows]
        return [self._external_site(str(site), rows[(sites == site).to_numpy()]) for site in sites.unique()]

    @cached_property
    def left_out(self) -> list[Setting]:
        """Each development site, scored by the procedure as trained on the others."""
        if not any(result.split.scheme == "site" for result in self.search.splits):
            return []
        held_out = HeldOut(self.cohort, self.search, self.clusters, by_site=True)
        scored, settings = held_out.scored(), []
        for at, result in enumerate(held_out.splits):
            own = held_out.split_of_row == at
            if self.count_patients(rows := held_out.rows[own]) >= SMALLEST_COUNT:
                settings.append(Setting(result.split.fold, rows, scored.take(own), {}, result.model.case_share))
        return settings

    @cached_property
    def pools(self) -> dict[str, Pooled]:
        """The left-out development sites pooled, and with the external sites too, where there are at least two."""
        groups = {LEFT_OUT: self.left_out, ALL_SITES: [*self.left_out, *self.external] if self.external else []}
        pooled = {name: pool_aucs([site.measures["auc"] for site in sites]) for name, sites in groups.items()}
        return {name: pool for name, pool in pooled.items() if pool.sites}

    @property
    def settings(self) -> list[Setting]:
        return [self.internal, *self.external]

    @property
    def drawn(self) -> list[Setting]:
        """The settings that get a curve and a colour of their own."""
        return [setting for setting in self.settings if setting.has_curves][: len(SERIES)]

    def colour(self, setting: Setting) -> str:
        return next((colour for drawn, colour in zip(self.drawn, SERIES, strict=False) if drawn is setting), MUTED)

    @cached_property
    def candidates(self) -> dict[str, Measures]:
        """Each candidate's held-out measures, with `auc_pooled` for the AUC of all folds' rows taken together."""
        measured = {}
        for candidate in self.search.candidates:
            if candidate.name in self.held_out:
                scored = replace(self.held_out.scored(candidate.name), inflation=self.internal.scored.inflation)
                measures = self.internal.measures if candidate.name == MODEL else measure(scored)
                measured[candidate.name] = measures | {"auc_pooled": auc(scored.pooled())}
            else:
                reason = f"it failed: {candidate.failure}"
                measured[candidate.name] = unmeasured(reason) | {"auc_pooled": undefined(reason)}
        return measured

    @cached_property
    def prevalence(self) -> float | None:
        """The population's share of cases, if the study gives it or the rows' weights imply it."""
        weight = self.cohort.rows["weight"].to_numpy(float)[self.development]
        if self.study.prevalence or not np.ptp(weight):
            return self.study.prevalence
        return float(np.average(self.cohort.outcome[self.development], weights=weight))

    @property
    def assumed_share(self) -> float:
        """The share of cases that the finished model's risks assume."""
        return self.study.prevalence or self.search.model.case_share

    @property
    def threshold(self) -> float:
        """On the scale of the finished model's risks."""
        return float(shift_risk(self.search.model.threshold, self.search.model.case_share, self.assumed_share))

    @cached_property
    def explanations(self) -> Explanations:
        return explain(self.cohort, self.search, self.held_out, self.study.search)

    @cached_property
    def labels(self) -> dict[str, str]:
        """What a table calls each variable."""
        return {v.name: f"{v.label} [{v.name}]" if v.label else v.name for v in self.cohort.variables}

    @cached_property
    def short_labels(self) -> dict[str, str]:
        """What a figure calls each variable: its label alone, unless another has the same."""
        short = {variable.name: variable.label or variable.name for variable in self.cohort.variables}
        uses = Counter(short.values())
        return {name: label if uses[label] == 1 else self.labels[name] for name, label in short.items()}

    @cached_property
    def units(self) -> dict[str, str]:
        return {variable.name: variable.unit for variable in self.cohort.variables if variable.unit}

    def with_unit(self, name: str, *, short: bool = False) -> str:
        label, unit = (self.short_labels if short else self.labels)[name], self.units.get(name)
        return f"{label} ({unit})" if unit and f"({unit})" not in label and f"[{unit}]" not in label else label

    def by_importance(self, names: Iterable[str]) -> list[str]:
        """The variables in the order of their mean absolute SHAP values."""
        importance = self.explanations.importance.to_dict()
        return sorted(names, key=lambda name: -importance.get(name, 0.0))

    def count_patients(self, rows: np.ndarray) -> int:
        return len(np.unique(self.patients[rows]))

    def described(self, rows: np.ndarray) -> str:
        """How many patients and cases these are, in words."""
        patients, cases = self.count_patients(rows), int(self.cohort.outcome[rows].sum())
        if patients < SMALLEST_COUNT:
            return f"fewer than {SMALLEST_COUNT} patients"
        if patients == len(rows):
            return f"{patients:,} patients ({counted(cases, 'case')})"
        return f"{len(rows):,} rows ({counted(cases, 'case')}) of {patients:,} patients"

    @property
    def _baseline_names(self) -> list[str]:
        return [candidate.name for candidate in self.search.candidates if candidate.kind == "baseline"]

    def _external_site(self, site: str, rows: np.ndarray) -> Setting:
        features = self.cohort.features.take(rows)
        scored = Scored.of(
            self.cohort.outcome[rows],
            self.risk_of(features),
            threshold=self.threshold,
            cluster=self.clusters[rows],
            weight=self.cohort.rows["weight"].to_numpy()[rows],
        )
        baselines = {name: replace(scored, risk=model.risk(features)) for name, model in self.search.baselines.items()}
        too_small = self.count_patients(rows) < SMALLEST_COUNT
        return Setting(site, rows, scored, baselines, self.assumed_share, too_small, bool(self.study.prevalence))
