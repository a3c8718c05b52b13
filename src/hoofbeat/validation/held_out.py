"""The risks that each split's models gave to the rows that they were not trained on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Features
from hoofbeat.validation.absent import absent_at_sites, has_any
from hoofbeat.validation.bands import RiskBands
from hoofbeat.validation.estimates import Estimate
from hoofbeat.validation.existing_scores import ExistingScore, JudgedScore, Training
from hoofbeat.validation.measures.catalogue import Measures, measure
from hoofbeat.validation.measures.discrimination import auc, auc_difference, fold_aucs
from hoofbeat.validation.measures.overlap import full_inflation, measured_inflation
from hoofbeat.validation.scored import Scored

MODEL = "model"
"""The candidate that the whole procedure chose in each split."""
OTHER_AUCS = {"auc_pooled": "Pooled AUC", "auc_across_sites": "AUC across sites"}


class FittedModel(Protocol):
    @property
    def threshold(self) -> float: ...
    @property
    def bands(self) -> RiskBands | None: ...
    @property
    def case_share(self) -> float: ...
    @property
    def inputs(self) -> list[str]: ...
    @property
    def explain_cost(self) -> float: ...
    def risk(self, features: Features) -> np.ndarray: ...
    def log_odds(self, features: Features) -> np.ndarray: ...
    def explain(self, features: Features) -> tuple[pd.DataFrame, float]: ...
    def interactions(self, features: Features) -> np.ndarray | None: ...


@dataclass(frozen=True)
class Fold:
    """One split of the cohort's rows, and what was fitted on its training rows."""

    name: str
    repeat: int
    train: np.ndarray
    test: np.ndarray
    model: FittedModel
    by_learner: Mapping[str, FittedModel]
    variables: Mapping[str, Sequence[str]]
    thresholds: Mapping[str, float]
    """Each candidate's variables and threshold."""
    inner_risk: np.ndarray
    """The training rows' out-of-fold risks."""


@dataclass(frozen=True)
class HeldOut:
    """One scheme of splits. Every candidate's scored rows are in the same order, that of `rows`."""

    cohort: Cohort
    scheme: str
    """`cv`, `holdout` or `site`."""
    splits: Sequence[Fold]
    predictions: pd.DataFrame
    """Columns: repeat, fold, row (a position in the cohort), candidate and risk. Sorted by repeat and row."""
    baselines: Sequence[str]
    case_share: float
    """Of all development rows."""
    inner_risk: np.ndarray
    inner_folds: int
    """The development rows' held-out risks from a second partition, and its number of folds."""
    within_sites: bool = True

    @property
    def first_repeat(self) -> list[Fold]:
        return [fold for fold in self.splits if fold.repeat == self.splits[0].repeat]

    @property
    def assumed_share(self) -> float:
        """The share of cases that the risks assume. Before a hold-out's date, it may be far from that of all rows."""
        own = [fold.model.case_share for fold in self.splits]
        return float(np.mean(own)) if self.scheme == "holdout" else self.case_share

    @property
    def folds(self) -> int:
        return len(self.first_repeat) if self.scheme == "cv" else 1

    @cached_property
    def rows(self) -> np.ndarray:
        return self.predictions["row"].to_numpy()[self._lines[MODEL]]

    @cached_property
    def split_of_row(self) -> np.ndarray:
        place = {(fold.repeat, fold.name): at for at, fold in enumerate(self.splits)}
        model = self.predictions.iloc[self._lines[MODEL]]
        return np.array([place[key] for key in zip(model["repeat"], model["fold"], strict=True)])

    def __contains__(self, candidate: str) -> bool:
        return candidate in self._lines

    def scored(self, candidate: str = MODEL) -> Scored:
        """With the widest correction for overlapping training sets, which differences between candidates need."""
        risk = self.predictions["risk"].to_numpy(float)[self._lines[candidate]]
        flagged = risk >= np.array([fold.thresholds[candidate] for fold in self.splits])[self.split_of_row]
        return replace(self._unscored, risk=risk, flagged=flagged, inflation=full_inflation(self.folds))

    @cached_property
    def model_scored(self) -> Scored:
        """The model's rows, with only as much correction as its risks' dependence on the training set calls for."""
        scored, other = self.scored(), self.inner_risk[self.cohort.positions("development").searchsorted(self.rows)]
        return replace(scored, inflation=measured_inflation(scored, other, self.folds, self.inner_folds))

    @cached_property
    def band(self) -> np.ndarray | None:
        """Each row's band, by the thresholds that its split chose. None if the study has none."""
        risk, band = self.scored().risk, np.empty(len(self.rows), dtype=object)
        for at, fold in enumerate(self.splits):
            if not fold.model.bands:
                return None
            band[self.split_of_row == at] = fold.model.bands.of(risk[self.split_of_row == at])
        return band

    def judged(self, score: ExistingScore) -> JudgedScore:
        trainings = [Training(fold.train, fold.inner_risk) for fold in self.splits]
        return score.judge(self.cohort, self.rows, self.scored(), trainings, self.split_of_row)

    def measures(self, candidate: str) -> Measures:
        """With `OTHER_AUCS`: that of all folds' rows taken together, and that of pairs from any sites."""
        scored = replace(self.scored(candidate), inflation=self.model_scored.inflation)
        if candidate in self.baselines:
            scored = scored.take(self.has_inputs(candidate))
        measures = measure(scored)
        across = auc(scored.across_sites()) if scored.has_sites else measures["auc"]
        return measures | {"auc_pooled": auc(scored.pooled()), "auc_across_sites": across}

    def has_inputs(self, baseline: str) -> np.ndarray:
        """Whether each row's site has any of the variables that the baseline used in that row's split."""
        by_split = np.array([has_any(self._absent, fold.variables[baseline]) for fold in self.splits])
        return by_split[self.split_of_row, self._unscored.site]

    def fold_aucs(self, candidate: str) -> pd.Series:
        """In the first repeat, by the fold's name."""
        aucs = fold_aucs(self.scored(candidate).take(self._unscored.repeat == 0))
        return aucs.rename(lambda at: self.splits[at].name)

    def against(self, other: "HeldOut") -> tuple[Estimate, Estimate]:
        """The model's AUC, and its gain over the other's. Both must have the same rows and splits."""
        scored = self.scored()
        return auc(replace(scored, inflation=other.model_scored.inflation)), auc_difference(scored, other.scored())

    def selection_frequency(self, *candidates: str) -> pd.Series:
        """The share of training sets in which these candidates, or else the model, used each variable ever used."""
        panels = [fold.variables[candidate] for candidate in candidates or [MODEL] for fold in self.splits]
        counts = Counter(name for panel in panels for name in panel)
        return (pd.Series(counts, dtype=float) / len(panels)).sort_values(ascending=False, kind="stable")

    @cached_property
    def _lines(self) -> dict:
        return self.predictions.groupby("candidate", observed=True).indices

    @cached_property
    def _unscored(self) -> Scored:
        repeat = self.predictions["repeat"].to_numpy()[self._lines[MODEL]]
        keys = {"repeat": repeat, "fold": self.split_of_row, "within_sites": self.within_sites}
        return Scored.in_cohort(self.cohort, self.rows, np.zeros(len(self.rows)), **keys)

    @cached_property
    def _absent(self) -> pd.DataFrame:
        return absent_at_sites(self.cohort.features, self.rows, self._unscored.site)
