"""The search's table of predictions, as rows that can be measured."""

from dataclasses import replace

import numpy as np

from hoofbeat.cohort import Cohort
from hoofbeat.methods.folds import class_clusters
from hoofbeat.search.results import MODEL, SearchResult
from hoofbeat.study.recipe import Recipe
from hoofbeat.validation.measures.overlap import full_inflation, measured_inflation
from hoofbeat.validation.scored import Scored


class HeldOut:
    """The predictions of one scheme of splits. Every candidate's rows are in the same order, that of `rows`."""

    def __init__(self, cohort: Cohort, search: SearchResult, clusters: np.ndarray, *, by_site: bool = False) -> None:
        self.splits = [result for result in search.splits if (result.split.scheme == "site") == by_site]
        self.scheme = self.splits[0].split.scheme
        self.first_repeat = [result for result in self.splits if result.split.repeat == self.splits[0].split.repeat]
        self.folds = len(self.first_repeat) if self.scheme == "cv" else 1

        predictions = search.predictions[search.predictions["scheme"] == self.scheme].sort_values(["repeat", "row"])
        by_candidate = predictions.groupby("candidate", observed=True).indices
        self._risks = {name: predictions["risk"].to_numpy(float)[at] for name, at in by_candidate.items()}
        model = predictions.iloc[by_candidate[MODEL]]
        self.rows = model["row"].to_numpy()
        place = {(result.split.repeat, result.split.fold): at for at, result in enumerate(self.splits)}
        self.split_of_row = np.array([place[key] for key in zip(model["repeat"], model["fold"], strict=True)])

        self._rows_scored = Scored.of(
            cohort.outcome[self.rows],
            self._risks[MODEL],
            cluster=clusters[self.rows],
            weight=cohort.rows["weight"].to_numpy()[self.rows],
            repeat=model["repeat"].to_numpy(),
            fold=self.split_of_row,
        )
        development = cohort.positions("development")
        self._second_opinion = search.development_risk[development.searchsorted(self.rows)]
        self.smaller_class = min(class_clusters(cohort.outcome[development], clusters[development]))

    def __contains__(self, candidate: str) -> bool:
        return candidate in self._risks

    def scored(self, candidate: str = MODEL) -> Scored:
        """With the widest correction for overlapping training sets, which differences between candidates need."""
        risk = self._risks[candidate]
        thresholds = np.array([result.thresholds[candidate] for result in self.splits])
        flagged = risk >= thresholds[self.split_of_row]
        return replace(self._rows_scored, risk=risk, flagged=flagged, inflation=full_inflation(self.folds))

    def model_scored(self, recipe: Recipe) -> Scored:
        """The model's rows, with only the correction that its own steadiness calls for."""
        scored, inner_folds = self.scored(), recipe.inner_fold_count(self.smaller_class)
        return replace(scored, inflation=measured_inflation(scored, self._second_opinion, self.folds, inner_folds))
