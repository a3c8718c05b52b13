"""What only a search knows. This is where its result becomes the plain tables that `validation` takes."""

from dataclasses import dataclass
from functools import cached_property

from hoofbeat.cohort import Cohort
from hoofbeat.methods.folds import class_clusters
from hoofbeat.search.odds_ratios import OddsRatio, odds_ratios
from hoofbeat.search.procedure import task_seconds
from hoofbeat.search.results import Candidate, SearchResult
from hoofbeat.search.training_sets import Rows
from hoofbeat.search.written_model import WrittenModel
from hoofbeat.study.recipe import Recipe
from hoofbeat.validation.estimates import Estimate, undefined
from hoofbeat.validation.held_out import OTHER_AUCS, Fold, HeldOut
from hoofbeat.validation.measures.catalogue import Measures, unmeasured
from hoofbeat.validation.variables.collinearity import panel_vifs
from hoofbeat.validation.variables.explanations import Explanations, explain, variables_in_use


@dataclass(frozen=True)
class SearchAccount:
    cohort: Cohort
    recipe: Recipe
    result: SearchResult

    @cached_property
    def held_out(self) -> HeldOut:
        """Cross-validation, or the hold-out that takes its place."""
        return self._held_out(next(each.split.scheme for each in self.result.splits if each.split.scheme != "site"))

    @cached_property
    def held_out_by_site(self) -> HeldOut | None:
        return self._held_out("site") if any(each.split.scheme == "site" for each in self.result.splits) else None

    @property
    def pairs(self) -> list[Candidate]:
        """The candidates that are one selector and one learner."""
        return [candidate for candidate in self.result.candidates if candidate.kind == "pair"]

    @cached_property
    def measures(self) -> dict[str, Measures]:
        """Each candidate's held-out measures."""
        measured = {}
        for candidate in self.result.candidates:
            if candidate.name in self.held_out:
                measured[candidate.name] = self.held_out.measures(candidate.name)
            else:
                reason = f"it failed: {candidate.failure}"
                measured[candidate.name] = unmeasured(reason) | dict.fromkeys(OTHER_AUCS, undefined(reason))
        return measured

    @cached_property
    def explanations(self) -> Explanations:
        training = Rows.of(self.cohort.take(self.result.splits[0].split.train))
        one_split = sum(
            task_seconds(self.recipe, max((pair.trials for pair in self.pairs), default=1), training).values()
        )
        return explain(self.held_out, self.recipe.seed, one_split * (len(self.result.splits) + 1))

    @cached_property
    def used(self) -> list[str]:
        return variables_in_use(self.result.model, self.cohort.features.take(self.cohort.positions("development")))

    @cached_property
    def odds_ratios(self) -> list[OddsRatio]:
        """Only a card or an equation has them."""
        if not isinstance(model := self.result.model, WrittenModel):
            return []
        development = self.cohort.take(self.cohort.positions("development"))
        return odds_ratios(model, Rows.of(development, self.recipe.site_effects == "adjust"), self.recipe)

    @cached_property
    def vifs(self) -> dict[str, Estimate]:
        return panel_vifs(self.cohort.features.take(self.cohort.positions("development")), self.result.model.inputs)

    def _held_out(self, scheme: str) -> HeldOut:
        cohort, result, development = self.cohort, self.result, self.cohort.positions("development")
        folds = [
            Fold(
                each.split.fold,
                each.split.repeat,
                each.split.train,
                each.split.test,
                each.model,
                {model.members[0].learner: model for model in each.candidates.values()},
                each.features,
                each.thresholds,
                each.inner_risk,
            )
            for each in result.splits
            if each.split.scheme == scheme
        ]
        smaller_class = min(class_clusters(cohort.outcome[development], cohort.clusters()[development]))
        return HeldOut(
            cohort,
            scheme,
            folds,
            result.predictions[result.predictions["scheme"] == scheme].sort_values(["repeat", "row"]),
            baselines=[candidate.name for candidate in result.candidates if candidate.kind == "baseline"],
            case_share=result.model.case_share,
            inner_risk=result.development_risk,
            inner_folds=self.recipe.inner_fold_count(smaller_class),
            within_sites=self.recipe.site_effects == "adjust",
        )
