"""SHAP and LIME on held-out rows, each explained by a model that was not trained on it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from hoofbeat.cohort import VERY_WIDE, Cohort, Features
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.validation.held_out import FittedModel, Fold, HeldOut
from hoofbeat.validation.variables.columns import each_column
from hoofbeat.validation.variables.lime import lime_weights
from hoofbeat.validation.weights import quantile

T = TypeVar("T")
Work = Sequence[tuple[FittedModel, np.ndarray]]
"""Models, each with the rows that it is to explain."""

_SHARE_OF_SEARCH, _MOST_SECONDS = 0.05, 6.0
"""The time allowed for the learners' SHAP values, and again for the interactions. The model's own get twice that."""
_MOST_SPLITS, _BANDS = 10, 5
_ROUNDING_ERROR, _ROUNDING_ERROR_OF_A_GAP = 1e-12, 1e-5
"""In log-odds. A value that is not known takes on the error of the whole row, and boosters use single precision."""
_MOST_ROWS, _MOST_CELLS = 2000, 2_000_000
_FEWEST_ROWS, _FEWEST_TO_AVERAGE = 100, 20
_MOST_ROWS_BY_LEARNER, _MOST_INTERACTION_ROWS, _MOST_LIME_ROWS = 500, 200, 200
"""Only their means are shown, and 500 rows give a mean absolute value to about 5%."""


@dataclass(frozen=True)
class Explanations:
    shap: pd.DataFrame
    """Rows x variables in log-odds, indexed by position in the cohort. It is patient data."""
    base: pd.Series
    weight: np.ndarray
    """How much each of those rows counts. Every mean here is weighted."""
    lime: pd.Series
    """Each variable's mean absolute LIME weight. It is empty for a model with more inputs than LIME can tell apart."""
    by_learner: pd.DataFrame
    """Variables x learners: the mean absolute SHAP value in each learner's best pair."""
    interactions: pd.Series
    """The mean absolute SHAP interaction of each pair of variables, strongest first; empty without a tree model."""
    interaction_learner: str | None

    @property
    def importance(self) -> pd.Series:
        return _mean_size(self.shap, self.weight).sort_values(ascending=False, kind="stable")

    @property
    def has_lime(self) -> bool:
        return not self.lime.empty

    def scaled_by_learner(self, learners: Sequence[str]) -> pd.DataFrame:
        """From 0 to 1 within each of these learners, and in order of a last column, `mean`."""
        raw = self.by_learner.filter(learners)
        scaled = ((raw - raw.min()) / (raw.max() - raw.min())).fillna(raw.gt(0).astype(float))
        return scaled.assign(mean=scaled.mean(axis=1)).sort_values("mean", ascending=False, kind="stable")

    def dependence(self, cohort: Cohort, names: Sequence[str], policy: DisclosurePolicy) -> dict[str, pd.DataFrame]:
        """The mean and quartiles of each variable's SHAP values within bands, if at least two bands may be shown."""
        rows, frames = self.shap.index.to_numpy(), {}
        patients = cohort.rows["patient"].factorize()[0][rows]
        for name, values in each_column(cohort.features.take(rows), names):
            levels, shap, lines = policy.bands(values, patients, _BANDS), self.shap[name].to_numpy(), []
            for code, band in [*enumerate(levels.categories), (-1, "missing")]:
                within = levels.codes == code
                if not policy.is_small(len(np.unique(patients[within]))):
                    own, weight = shap[within], self.weight[within]
                    lines.append((band, np.average(own, weights=weight), *quantile(own, [0.25, 0.75], weight)))
            if len(lines) > 1:
                frames[name] = pd.DataFrame(lines, columns=["band", "mean", "lower", "upper"]).round(3)
        return frames


def explain(held_out: HeldOut, seed: int, search_seconds: float) -> Explanations:
    """`search_seconds` is an estimate from the data's size, never a clock's reading, so that results repeat."""
    cohort, splits, rng = held_out.cohort, held_out.first_repeat[:_MOST_SPLITS], np.random.default_rng(seed)
    seconds = min(_MOST_SECONDS, _SHARE_OF_SEARCH * search_seconds)
    models = [fold.model for fold in splits]
    count = _rows_for(2 * seconds, models, _FEWEST_ROWS)
    shuffled = [rng.permutation(fold.test) for fold in splits]
    shap, base = shap_values(cohort, _first(count, models, shuffled))
    return Explanations(
        shap,
        base,
        _weights(cohort, shap.index),
        _lime(cohort, splits, shuffled, rng),
        _by_learner(cohort, splits, shuffled, seconds),
        *_interactions(cohort, splits, shuffled, seconds),
    )


def variables_in_use(model: FittedModel, features: Features) -> list[str]:
    """The inputs that have any part in the model's risks. A small tree is given many more than it splits on.

    A few rows are enough: SHAP credits a variable in a row even for the branches that the row did not take.
    """
    some = features.take(np.arange(len(features))[:: -(-len(features) // _FEWEST_TO_AVERAGE)])
    values, is_gap = model.explain(some)[0], some.dense.isna()
    for name, marks in some.unknown.items():
        is_gap[name] |= marks != 0
    is_gap = is_gap.reindex(columns=values.columns, fill_value=False)
    error = np.where(is_gap, _ROUNDING_ERROR_OF_A_GAP, _ROUNDING_ERROR)
    return values.columns[(values.abs().to_numpy() > error).any(axis=0)].tolist()


def shap_values(cohort: Cohort, work: Work) -> tuple[pd.DataFrame, pd.Series]:
    """Each model's values for its rows, with 0 for a variable that it does not use, and each row's base value."""
    tables, bases = [], []
    for (values, base), (_, rows) in zip(
        _each(lambda model, features: model.explain(features), cohort, work), work, strict=True
    ):
        tables.append(values.set_axis(rows))
        bases.append(pd.Series(base, rows))
    names = pd.Index(list(dict.fromkeys(name for table in tables for name in table.columns)))
    aligned = [table.reindex(columns=names, fill_value=0.0) for table in tables]
    return pd.concat(aligned), pd.concat(bases)


def _weights(cohort: Cohort, rows: np.ndarray | pd.Index) -> np.ndarray:
    return cohort.rows["weight"].to_numpy(float)[rows]


def _mean_size(values: pd.DataFrame, weight: np.ndarray) -> pd.Series:
    return values.abs().mul(weight / weight.max(), axis=0).sum() / (weight / weight.max()).sum()


def _each(ask: Callable[[FittedModel, Features], T], cohort: Cohort, work: Work) -> list[T]:
    """On as many threads as `joblib.parallel_config` allows. The boosters explain without Python's lock."""
    return Parallel(require="sharedmem")(delayed(ask)(model, cohort.features.take(rows)) for model, rows in work)


def _rows_for(seconds: float, models: Sequence[FittedModel], fewest: int, most: int = _MOST_ROWS) -> int:
    """How many rows each of the models gets. `fewest` and `most` are for all of them together."""
    affordable = seconds / np.mean([model.explain_cost for model in models])
    fitting = _MOST_CELLS // (max(len(model.inputs) for model in models) + 1)
    return -(-int(max(fewest, min(affordable, fitting, most))) // len(models))


def _first(count: int, models: Sequence[FittedModel], shuffled: Sequence[np.ndarray]) -> Work:
    return [(model, rows[:count]) for model, rows in zip(models, shuffled, strict=True)]


def _lime(
    cohort: Cohort, splits: Sequence[Fold], shuffled: Sequence[np.ndarray], rng: np.random.Generator
) -> pd.Series:
    if any(cohort.features.dense.columns.isin(fold.model.inputs).sum() > VERY_WIDE for fold in splits):
        return pd.Series(dtype=float)
    explained = [rows[: _MOST_LIME_ROWS // len(splits)] for rows in shuffled]
    tables = [
        lime_weights(
            fold.model.risk,
            cohort.features.take(rng.choice(fold.train, min(len(fold.train), 1000), replace=False)),
            cohort.features.take(rows),
            fold.model.inputs,
            rng,
        )
        for fold, rows in zip(splits, explained, strict=True)
    ]
    weight = _weights(cohort, np.concatenate(explained))
    return _mean_size(pd.concat(tables).fillna(0.0), weight).sort_values(ascending=False, kind="stable")


def _models_by_learner(splits: Sequence[Fold]) -> dict[str, list[FittedModel]]:
    models = defaultdict(list)
    for fold in splits:
        for learner, model in fold.by_learner.items():
            models[learner].append(model)
    return models


def _by_learner(cohort: Cohort, splits: Sequence[Fold], shuffled: Sequence[np.ndarray], seconds: float) -> pd.DataFrame:
    learners, columns = _models_by_learner(splits), {}
    for learner, models in learners.items():
        count = _rows_for(seconds / len(learners), models, _FEWEST_TO_AVERAGE, _MOST_ROWS_BY_LEARNER)
        values, _ = shap_values(cohort, _first(count, models, shuffled))
        columns[learner] = _mean_size(values, _weights(cohort, values.index))
    return pd.DataFrame(columns).fillna(0.0)


def _interactions(
    cohort: Cohort, splits: Sequence[Fold], shuffled: Sequence[np.ndarray], seconds: float
) -> tuple[pd.Series, str | None]:
    """From the first tree learner that can be afforded and has any. They take two passes of SHAP a variable."""
    by_learner = _models_by_learner(splits)
    for learner in sorted(by_learner, key=lambda name: (name != "xgboost", name != "catboost")):
        models = by_learner[learner]  # those two come first, as the others need shap, which takes seconds to load
        passes = 2 * max(len(model.inputs) for model in models) + 1
        if _FEWEST_TO_AVERAGE * passes * models[0].explain_cost > _MOST_SECONDS:
            continue
        count = _rows_for(seconds / passes, models, _FEWEST_TO_AVERAGE, _MOST_INTERACTION_ROWS)
        work = _first(count, models, shuffled)
        asked = _each(lambda model, features: model.interactions(features), cohort, work)
        if len(found := [values for values in asked if values is not None]) < len(work):
            continue
        means = [
            pd.DataFrame(np.average(np.abs(values), 0, _weights(cohort, rows)), model.inputs, model.inputs).stack()
            for values, (model, rows) in zip(found, work, strict=True)
        ]
        mean = pd.concat(means).groupby(level=[0, 1]).sum() / len(means)
        pairs = 2 * mean[[first < second for first, second in mean.index]]  # each is split between two cells
        if len(pairs := pairs[pairs > 1e-6]):
            return pairs.sort_values(ascending=False, kind="stable"), learner
    return pd.Series(dtype=float), None
