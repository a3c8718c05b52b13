"""Prepares a training set once, for every pair and trial that will use it."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Features
from hoofbeat.methods.folds import assign_folds, class_clusters
from hoofbeat.methods.learners.base import Sample
from hoofbeat.methods.panels import Tests, forward_order
from hoofbeat.methods.preparation.pipeline import Preparation, Prepared
from hoofbeat.methods.preparation.resampling import resample
from hoofbeat.methods.selectors.base import Context
from hoofbeat.methods.selectors.columns import is_flag
from hoofbeat.methods.weights import product, relative, representative_rows, within_classes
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
    weights: np.ndarray | None
    """How much of the population each row stands for, or None if all alike. The risks are for that population."""
    fit_weights: np.ndarray | None
    """The same within each class, for learners and selectors. They work at the rows' own share of cases."""
    sites: np.ndarray | None
    """None if there is one site, or the sites are to be taken as one."""
    patients: np.ndarray
    clusters: np.ndarray
    """Shared by rows that must stay in one fold: those of one patient or one matched set."""
    sets: np.ndarray | None

    @classmethod
    def of(cls, cohort: Cohort, by_site: bool = True) -> Self:
        sites, patients, sets = (pd.factorize(cohort.rows[name])[0] for name in ("site", "patient", "matched_set"))
        outcome, weights = cohort.outcome.astype(int), relative(cohort.training_weights())
        several = sites if by_site and sites.any() else None
        matched = sets if (sets >= 0).any() else None
        return cls(
            cohort.features,
            outcome,
            weights,
            within_classes(outcome, weights),
            several,
            patients,
            cohort.clusters(),
            matched,
        )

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
    row_weights: np.ndarray | None
    sets: np.ndarray | None
    tests: Tests
    site_effects: SiteEffects | None
    test: Prepared
    rankings: dict[str, np.ndarray | Failure]
    seed: int
    synthetic: dict[bytes, tuple[Any, str | None]] = field(default_factory=dict)
    """What `resampled` gave for each selector's first panel. Every learner starts with that panel."""

    @property
    def weights(self) -> np.ndarray | None:
        """For the training rows, with their sites' offsets cancelled."""
        return product(self.row_weights, self.site_effects.weights() if self.site_effects else None)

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
        effects = SiteEffects.estimate(train.matrix(with_gaps=True), rows.outcome, rows.sites, seed, rows.fit_weights)
        kept = effects.subsample()  # most selectors take no weights
        ranked = train.take(kept), rows.take(kept)
    sources, forced = preparation.sources_, set(recipe.forced_variables)
    tests = Tests.of(recipe.tests_of(sources), [name in forced for name in sources], recipe.costs, recipe.max_features)
    rankings = _rank(*ranked, sources, tests, recipe, seed)
    fold = PreparedFold(
        preparation, train, rows.outcome, rows.fit_weights, rows.sets, tests, effects, scored, rankings, seed
    )
    for name, ranking in rankings.items():
        if recipe.resample.adds_rows and not isinstance(ranking, Failure) and len(ranking):
            choice = selector_choice(name, recipe)
            columns = tests.panel(ranking[: choice.build(choice.start(), 0).k])
            fold.synthetic[columns.tobytes()] = fold.resampled(columns, recipe.resample)
    return fold


def _rank(
    train: Prepared, rows: Rows, sources: list[str], tests: Tests, recipe: Recipe, seed: int
) -> dict[str, np.ndarray | Failure]:
    if not sources:
        return dict.fromkeys(recipe.selectors, np.arange(0))
    x, rankings = train.matrix(), dict[str, np.ndarray | Failure]()
    drawn = slice(None) if rows.fit_weights is None else representative_rows(rows.outcome, rows.fit_weights, seed)
    choices = [selector_choice(name, recipe) for name in recipe.selectors]
    kept: dict[str, np.ndarray] = {}
    for choice in sorted(choices, key=lambda choice: choice.method.needs_others):
        selector = choice.build(choice.start(), seed_for(seed, choice.name))
        seen, weight = (slice(None), rows.fit_weights) if selector.takes_weights else (drawn, None)
        context = Context(rows.clusters[seen], sources, recipe.expert, tests, weight=weight)
        if selector.needs_others:
            context = replace(context, rankings=dict(kept), importances=_importances(train, rows, recipe, seed))
        ranking = rankings[choice.name] = attempt(partial(selector.rank, x[seen], rows.outcome[seen], context))
        if not isinstance(ranking, Failure):
            ranking = np.asarray(ranking, dtype=int)
            kept[choice.name] = ranking[: selector.k]
            rankings[choice.name] = _by_worth(ranking, selector.k, x, rows, tests) if recipe.costs else ranking
    return rankings


def _by_worth(ranking: np.ndarray, k: int | None, x: Any, rows: Rows, tests: Tests) -> np.ndarray:
    """A selector knows no costs. Where it keeps more tests than the cap allows, they are put in order of worth."""
    kept = tests.panel(ranking[:k], capped=False)
    if not tests.take(kept).must_choose:
        return ranking
    return pd.unique(np.r_[kept[forward_order(x[:, kept], rows.outcome, rows.fit_weights, tests.take(kept))], ranking])


def _importances(train: Prepared, rows: Rows, recipe: Recipe, seed: int) -> dict[str, np.ndarray]:
    """Each learner's mean absolute SHAP values, at its first trial's settings, on a bounded sample of the rows."""
    rng = np.random.default_rng(seed)
    by_class = [rng.permutation(np.flatnonzero(rows.outcome == kind)) for kind in (0, 1)]
    fitted = np.sort(np.concatenate([members[: _MOST_ROWS_FOR_IMPORTANCE // 2] for members in by_class]))
    x = train.take(fitted).matrix()
    some = rows.take(fitted)
    sample = Sample(x, some.outcome, some.fit_weights, some.sets)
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
