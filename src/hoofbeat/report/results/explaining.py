"""SHAP and LIME on held-out rows, each explained by a model that was not trained on it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from hoofbeat.cohort import Cohort, Features
from hoofbeat.report.held_out import HeldOut
from hoofbeat.search.procedure import task_seconds
from hoofbeat.search.results import SearchResult, SplitResult
from hoofbeat.search.risk_model import RiskModel
from hoofbeat.search.training_sets import Rows
from hoofbeat.study.recipe import Recipe
from hoofbeat.validation.variables.lime import lime_weights

T = TypeVar("T")
Work = Sequence[tuple[RiskModel, np.ndarray]]
"""Models, each with the rows that it is to explain."""

_SHARE_OF_SEARCH, _MOST_SECONDS = 0.05, 6.0
"""For the values by learner, again for the interactions, and twice over for the model's own. Times come from sizes."""
_MOST_SPLITS = 10
_MOST_ROWS, _MOST_CELLS = 2000, 2_000_000
_FEWEST_ROWS, _FEWEST_TO_AVERAGE = 100, 20
_MOST_ROWS_BY_LEARNER, _MOST_INTERACTION_ROWS, _MOST_LIME_ROWS = 500, 200, 200
"""Only their means are shown, and 500 rows give a mean absolute value to about 5%."""


@dataclass(frozen=True)
class Explanations:
    shap: pd.DataFrame
    """Rows x variables in log-odds, indexed by position in the cohort. It is patient data."""
    base: pd.Series
    lime: pd.Series
    """Each variable's mean absolute LIME weight."""
    by_learner: pd.DataFrame
    """Variables x learners: the mean absolute SHAP value in each learner's best pair."""
    interactions: pd.Series
    """The mean absolute SHAP interaction of each pair of variables, strongest first; empty without a tree model."""
    interaction_learner: str | None

    @property
    def importance(self) -> pd.Series:
        return self.shap.abs().mean().sort_values(ascending=False, kind="stable")


def explain(cohort: Cohort, search: SearchResult, held_out: HeldOut, recipe: Recipe) -> Explanations:
    splits, rng = held_out.first_repeat[:_MOST_SPLITS], np.random.default_rng(recipe.seed)
    seconds = _seconds_to_spend(cohort, search, recipe)
    models = [result.model for result in splits]
    count = _rows_for(2 * seconds, models, _FEWEST_ROWS)
    shuffled = [rng.permutation(result.split.test) for result in splits]
    return Explanations(
        *shap_values(cohort, _first(count, models, shuffled)),
        _lime(cohort, splits, shuffled, rng),
        _by_learner(cohort, splits, shuffled, seconds),
        *_interactions(cohort, splits, shuffled, seconds),
    )


def shap_values(cohort: Cohort, work: Work) -> tuple[pd.DataFrame, pd.Series]:
    """Each model's values for its rows, with 0 for a variable that it does not use, and each row's base value."""
    tables, bases = [], []
    for (values, base), (_, rows) in zip(_each(RiskModel.explain, cohort, work), work, strict=True):
        tables.append(values.set_axis(rows))
        bases.append(pd.Series(base, rows))
    names = pd.Index(list(dict.fromkeys(name for table in tables for name in table.columns)))
    aligned = [table.reindex(columns=names, fill_value=0.0) for table in tables]
    return pd.concat(aligned), pd.concat(bases)


def _each(ask: Callable[[RiskModel, Features], T], cohort: Cohort, work: Work) -> list[T]:
    """On as many threads as `joblib.parallel_config` allows. The boosters explain without Python's lock."""
    return Parallel(require="sharedmem")(delayed(ask)(model, cohort.features.take(rows)) for model, rows in work)


def _seconds_to_spend(cohort: Cohort, search: SearchResult, recipe: Recipe) -> float:
    trials = max(candidate.trials for candidate in search.candidates if candidate.kind == "pair")
    one_split = sum(task_seconds(recipe, trials, Rows.of(cohort.take(search.splits[0].split.train))).values())
    return min(_MOST_SECONDS, _SHARE_OF_SEARCH * one_split * (len(search.splits) + 1))


def _rows_for(seconds: float, models: Sequence[RiskModel], fewest: int, most: int = _MOST_ROWS) -> int:
    """How many rows each of the models gets. `fewest` and `most` are for all of them together."""
    affordable = seconds / np.mean([model.explain_cost for model in models])
    fitting = _MOST_CELLS // (max(len(model.inputs) for model in models) + 1)
    return -(-int(max(fewest, min(affordable, fitting, most))) // len(models))


def _first(count: int, models: Sequence[RiskModel], shuffled: Sequence[np.ndarray]) -> Work:
    return [(model, rows[:count]) for model, rows in zip(models, shuffled, strict=True)]


def _lime(
    cohort: Cohort, splits: Sequence[SplitResult], shuffled: Sequence[np.ndarray], rng: np.random.Generator
) -> pd.Series:
    tables = [
        lime_weights(
            result.model.risk,
            cohort.features.take(rng.choice(result.split.train, min(len(result.split.train), 1000), replace=False)),
            cohort.features.take(rows[: _MOST_LIME_ROWS // len(splits)]),
            result.model.inputs,
            rng,
        )
        for result, rows in zip(splits, shuffled, strict=True)
    ]
    return pd.concat(tables).fillna(0.0).abs().mean().sort_values(ascending=False, kind="stable")


def _models_by_learner(splits: Sequence[SplitResult]) -> dict[str, list[RiskModel]]:
    models = defaultdict(list)
    for result in splits:
        for model in result.candidates.values():
            models[model.members[0].learner].append(model)
    return models


def _by_learner(
    cohort: Cohort, splits: Sequence[SplitResult], shuffled: Sequence[np.ndarray], seconds: float
) -> pd.DataFrame:
    learners, columns = _models_by_learner(splits), {}
    for learner, models in learners.items():
        count = _rows_for(seconds / len(learners), models, _FEWEST_TO_AVERAGE, _MOST_ROWS_BY_LEARNER)
        values, _ = shap_values(cohort, _first(count, models, shuffled))
        columns[learner] = values.abs().mean()
    return pd.DataFrame(columns).fillna(0.0)


def _interactions(
    cohort: Cohort, splits: Sequence[SplitResult], shuffled: Sequence[np.ndarray], seconds: float
) -> tuple[pd.Series, str | None]:
    """From the first tree learner that can be afforded and has any. They take two passes of SHAP a variable."""
    by_learner = _models_by_learner(splits)
    for learner in sorted(by_learner, key=lambda name: (name != "xgboost", name != "catboost")):
        models = by_learner[learner]  # those two come first, as the others need shap, which takes seconds to load
        passes = 2 * max(len(model.inputs) for model in models) + 1
        if _FEWEST_TO_AVERAGE * passes * models[0].explain_cost > _MOST_SECONDS:
            continue
        count = _rows_for(seconds / passes, models, _FEWEST_TO_AVERAGE, _MOST_INTERACTION_ROWS)
        means = _each(_mean_interactions, cohort, _first(count, models, shuffled))
        if any(mean is None for mean in means):
            continue
        mean = pd.concat(means).groupby(level=[0, 1]).sum() / len(means)
        pairs = 2 * mean[[first < second for first, second in mean.index]]  # each is split between two cells
        if len(pairs := pairs[pairs > 1e-6]):
            return pairs.sort_values(ascending=False, kind="stable"), learner
    return pd.Series(dtype=float), None


def _mean_interactions(model: RiskModel, features: Features) -> pd.Series | None:
    values = model.interactions(features)
    return None if values is None else pd.DataFrame(np.abs(values).mean(axis=0), model.inputs, model.inputs).stack()
