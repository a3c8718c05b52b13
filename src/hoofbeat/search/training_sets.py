"""Prepares a training set once, for every pair and trial that will use it."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Features
from hoofbeat.methods.folds import assign_folds, class_clusters
from hoofbeat.methods.learners.base import Sample
from hoofbeat.methods.preparation.pipeline import Preparation, Prepared
from hoofbeat.methods.preparation.resampling import resample
from hoofbeat.methods.selectors.base import Context
from hoofbeat.methods.selectors.columns import is_flag
from hoofbeat.search.failures import Failure, attempt
from hoofbeat.search.feasibility import full_enough
from hoofbeat.search.seeds import seed_for
from hoofbeat.search.site_effects import SiteEffects
from hoofbeat.search.tuning.choices import learner_choice, selector_choice
from hoofbeat.study.recipe import Recipe, Resampling

_MOST_ROWS_FOR_IMPORTANCE = 3_000
_SECONDS_FOR_IMPORTANCE = 0.1


@dataclass(frozen=True)
class Rows:
    """All that a worker is told of some rows. Patients, sites and sets are numbered, so no name or ID is sent."""

    features: Features
    outcome: np.ndarray
    weights: np.ndarray
    """How many people of the population each row stands for."""
    sites: np.ndarray | None
    """None if there is one site, or the sites are to be taken as one."""
    patients: np.ndarray
    clusters: np.ndarray
    """Shared by rows that must stay in one fold: those of one patient or one matched set."""
    sets: np.ndarray | None

    @classmethod
    def of(cls, cohort: Cohort, by_site: bool = True) -> Self:
        sites, patients, sets = (pd.factorize(cohort.rows[name])[0] for name in ("site", "patient", "matched_set"))
        outcome, weights = cohort.outcome.astype(int), cohort.rows["weight"].to_numpy(float)
        several = sites if by_site and sites.any() else None
        matched = sets if (sets >= 0).any() else None
        return cls(cohort.features, outcome, weights, several, patients, cohort.clusters(), matched)

    def __len__(self) -> int:
        return len(self.outcome)

    def take(self, rows: np.ndarray) -> Self:
        arrays = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, features=self.features.take(rows), **arrays)

    def to_train_on(self, recipe: Recipe) -> Self:
        """Leaves out the rows with too many missing values, unless only one class would remain."""
        kept = full_enough(self.features, recipe.max_missing.row)
        return self if kept.all() or len(np.unique(self.outcome[kept])) < 2 else self.take(kept)

    @property
    def smaller_class(self) -> int:
        """How many clusters hold a case, or a control if those are fewer."""
        return min(class_clusters(self.outcome, self.clusters))

    def inner_folds(self, recipe: Recipe, seed: int) -> np.ndarray:
        count = recipe.inner_fold_count(self.smaller_class)
        return assign_folds(self.outcome, self.clusters, count, seed_for(seed, "inner"), self.sites)


@dataclass(frozen=True)
class PreparedFold:
    """A fold's training and test rows, encoded, imputed and scaled, with each selector's ranking of the columns."""

    preparation: Preparation
    train: Prepared
    outcome: np.ndarray
    sets: np.ndarray | None
    site_effects: SiteEffects | None
    test: Prepared
    rankings: dict[str, np.ndarray | Failure]
    seed: int
    synthetic: dict[bytes, tuple[Any, str | None]] = field(default_factory=dict)
    """What `resampled` gave for each selector's first panel. Every learner starts with that panel."""

    @property
    def weights(self) -> np.ndarray | None:
        """For the training rows, if they are not all equal."""
        return self.site_effects.weights() if self.site_effects else None

    @property
    def typical(self) -> np.ndarray:
        return np.asarray(self.train.matrix().mean(axis=0)).ravel()

    def resampled(self, columns: np.ndarray, asked: Resampling) -> tuple[Any, str | None]:
        """Synthetic rows of the smaller class in these columns, and a note if the plan had to change."""
        if known := self.synthetic.get(columns.tobytes()):
            return known
        method: Any = asked.method
        x = self.train.matrix(columns)
        stays_a_flag = is_flag(x) & (self.preparation.impute == "median")  # other imputers fill in fractions
        rows, note = resample(x, self.outcome, method, asked.neighbours, asked.ratio, self.seed, exempt=stays_a_flag)
        return rows.astype(np.float32), note


def new_preparation(recipe: Recipe, seed: int) -> Preparation:
    keep_gaps = recipe.keep_gaps and not recipe.resample.adds_rows  # SMOTE cannot interpolate a missing value
    return Preparation(recipe.impute, recipe.scale, recipe.max_missing.column, keep_gaps, seed)


def prepare_inner(rows: Rows, held: np.ndarray, recipe: Recipe, seed: int) -> PreparedFold:
    return prepare(rows.take(~held), rows.features.take(held), recipe, seed)


def prepare(rows: Rows, test: Features, recipe: Recipe, seed: int) -> PreparedFold:
    rows = rows.to_train_on(recipe)
    preparation = new_preparation(recipe, seed).fit(rows.features, rows.patients)
    train, scored = preparation.for_learning(rows.features, rows.outcome, rows.sites, test)
    effects, ranked = None, (train, rows)
    if rows.sites is not None:
        effects = SiteEffects.estimate(train.matrix(with_gaps=True), rows.outcome, rows.sites, seed)
        kept = effects.subsample()  # selectors take no weights
        ranked = train.take(kept), rows.take(kept)
    rankings = _rank(*ranked, preparation.sources_, recipe, seed)
    fold = PreparedFold(preparation, train, rows.outcome, rows.sets, effects, scored, rankings, seed)
    for name, ranking in rankings.items():
        if recipe.resample.adds_rows and not isinstance(ranking, Failure) and len(ranking):
            choice = selector_choice(name, recipe)
            columns = panel(ranking, choice.build(choice.start(), 0).k, preparation.sources_, recipe.max_features)
            fold.synthetic[columns.tobytes()] = fold.resampled(columns, recipe.resample)
    return fold


def panel(ranking: np.ndarray, k: int | None, sources: list[str], max_features: int | None) -> np.ndarray:
    """The first `k` columns of a ranking, from no more than `max_features` variables, in the matrix's order."""
    columns = ranking[:k]
    if max_features is not None:
        columns = columns[pd.factorize(np.array(sources, dtype=object)[columns])[0] < max_features]
    return np.sort(columns)


def _rank(
    train: Prepared, rows: Rows, sources: list[str], recipe: Recipe, seed: int
) -> dict[str, np.ndarray | Failure]:
    if not sources:
        return dict.fromkeys(recipe.selectors, np.arange(0))
    x, rankings = train.matrix(), dict[str, np.ndarray | Failure]()
    choices = [selector_choice(name, recipe) for name in recipe.selectors]
    new_context = partial(Context, rows.clusters, sources, recipe.expert, recipe.max_features)
    kept: dict[str, np.ndarray] = {}
    for choice in sorted(choices, key=lambda choice: choice.method.needs_others):
        selector = choice.build(choice.start(), seed_for(seed, choice.name))
        context = (
            new_context(dict(kept), _importances(train, rows, recipe, seed)) if selector.needs_others else new_context()
        )
        ranking = rankings[choice.name] = attempt(partial(selector.rank, x, rows.outcome, context))
        if not isinstance(ranking, Failure):
            rankings[choice.name] = np.asarray(ranking, dtype=int)
            kept[choice.name] = np.asarray(ranking[: selector.k], dtype=int)
    return rankings


def _importances(train: Prepared, rows: Rows, recipe: Recipe, seed: int) -> dict[str, np.ndarray]:
    """Each learner's mean absolute SHAP values, at its first trial's settings, on a bounded sample of the rows."""
    rng = np.random.default_rng(seed)
    by_class = [rng.permutation(np.flatnonzero(rows.outcome == kind)) for kind in (0, 1)]
    fitted = np.sort(np.concatenate([members[: _MOST_ROWS_FOR_IMPORTANCE // 2] for members in by_class]))
    x = train.take(fitted).matrix()
    sample = Sample(x, rows.outcome[fitted], sets=None if rows.sets is None else rows.sets[fitted])
    typical = np.asarray(x.mean(axis=0)).ravel()

    def importance(name: str) -> np.ndarray:
        choice = learner_choice(name, recipe)
        learner = choice.build(choice.start(), seed_for(seed, name))
        learner.learn(sample)
        count = int(np.clip(_SECONDS_FOR_IMPORTANCE / (learner.explain_cost * x.shape[1]), 8, 200))
        return np.abs(learner.contributions(x[rng.permutation(len(fitted))[:count]], typical)).mean(axis=0)

    # A learner that fails here fails again when it is tuned, and is reported then.
    found = {name: attempt(partial(importance, name)) for name in recipe.learners}
    return {name: values for name, values in found.items() if not isinstance(values, Failure)}
