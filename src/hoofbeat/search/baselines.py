"""What the model has to beat: plain logistic regression, the best single variable, any variable that the study names,
and the mere fact of which tests were done.

Each is an untuned logistic regression on z-scores. It sees the gaps if the model does, and like the model it averages
over values that are not known and withstands a stray value. Otherwise the model could win merely by that.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from hoofbeat.cohort import Features
from hoofbeat.methods.learners.base import Sample, dense
from hoofbeat.methods.learners.linear import Logistic, sum_by_source
from hoofbeat.methods.preparation.imputers import MedianImputer
from hoofbeat.search.candidates import FittedCandidate, ModelBuilder
from hoofbeat.search.existing_scores import marker_name
from hoofbeat.search.losses import column_aucs
from hoofbeat.search.results import BEST_VARIABLE, PLAIN_LOGISTIC, TESTS_DONE
from hoofbeat.search.training_sets import PreparedFold, Rows, new_preparation, prepare, prepare_inner
from hoofbeat.search.tuning.choices import learner_choice, selector_choice
from hoofbeat.search.tuning.pair import PreparedFolds
from hoofbeat.search.tuning.trials import tune
from hoofbeat.study.recipe import Recipe

_KEYS_THAT_SHAPE_A_FOLD = {"impute", "scale", "max_missing", "keep_gaps", "resample", "max_features", "forced"}


def fit_baselines(
    rows: Rows, test: Features, assignment: np.ndarray, study: Recipe, seed: int, prepared: Sequence[PreparedFold] = ()
) -> dict[str, FittedCandidate]:
    """`prepared` are the model's folds, which serve the baselines too if the study prepares its rows as they do."""
    fitter_for = partial(_Fitter, rows, test, assignment, study, seed, prepared)
    with_gaps, sees_gaps = fitter_for(keep_gaps=True), new_preparation(study, seed).keep_gaps
    is_complete = not rows.features.dense.isna().any(axis=None)
    fitter = with_gaps if sees_gaps or is_complete else fitter_for(keep_gaps=False)
    # Among drawn values, a test that few patients had would look as useful as if all had had it.
    strongest = [_strongest(fold, sees_gaps) for fold in with_gaps.folds]
    baselines = {
        PLAIN_LOGISTIC: fitter.fit("all", [np.arange(len(fold.preparation.sources_)) for fold in fitter.folds]),
        BEST_VARIABLE: fitter.fit(BEST_VARIABLE, map(_columns_of, strongest, fitter.folds)),
    }
    for name in filter(set(rows.features.names).__contains__, study.baselines):
        baselines[marker_name(name)] = fitter.fit(name, [_columns_of(name, fold) for fold in fitter.folds])
    if len(with_gaps.folds[-1].preparation.shown):
        baselines[TESTS_DONE] = with_gaps.fit(TESTS_DONE, map(_columns_with_gaps, with_gaps.folds), GapsAlone)
    return baselines


class WithGaps(Logistic):
    """A column with gaps gets its median there, and a flag beside it."""

    @property
    def takes_gaps(self) -> bool:
        return True

    def learn(self, sample: Sample) -> None:
        self.gappy_ = np.flatnonzero(np.isnan(sample.x.sum(axis=0)))
        self.complete_ = np.delete(np.arange(sample.x.shape[1]), self.gappy_)
        self.medians_ = MedianImputer().fit(dense(sample.x[:, self.gappy_])).fills_
        super().learn(replace(sample, x=self._expanded(sample.x), shared={}))

    def log_odds(self, x: Any) -> np.ndarray:
        return super().log_odds(self._expanded(x))

    def contributions(self, x: Any, typical: np.ndarray) -> np.ndarray:
        terms = super().contributions(self._expanded(x), typical)
        sources = np.r_[self.complete_, self.gappy_, self.gappy_][: terms.shape[1]]
        return sum_by_source(terms, sources, x.shape[1])

    def _expanded(self, x: Any) -> Any:
        blocks = [x[:, self.complete_], self._of_gappy(dense(x[:, self.gappy_]))]
        return sparse.hstack(blocks, format="csr") if sparse.issparse(x) else np.hstack(blocks)

    def _of_gappy(self, values: np.ndarray) -> np.ndarray:
        return np.hstack([np.where(np.isnan(values), self.medians_, values), np.isnan(values)])


class GapsAlone(WithGaps):
    def _of_gappy(self, values: np.ndarray) -> np.ndarray:
        return np.isnan(values).astype(float)


class _Fitter:
    """Prepares the folds once for all baselines. The last of `folds` is the whole training set."""

    def __init__(
        self,
        rows: Rows,
        test: Features,
        assignment: np.ndarray,
        study: Recipe,
        seed: int,
        prepared: Sequence[PreparedFold],
        keep_gaps: bool,
    ) -> None:
        plain = {"logistic": {"C": 1.0, "inputs": "bounded"}}
        settings = {"keep_gaps": keep_gaps, "sensitivity": study.sensitivity}
        self.recipe = Recipe.model_validate({"learners": list(plain), "spaces": {"learners": plain}} | settings)
        self.rows, self.test, self.assignment = rows, test, assignment
        if prepared and all(getattr(study, key) == getattr(self.recipe, key) for key in _KEYS_THAT_SHAPE_A_FOLD):
            self.folds = list(prepared)
        else:
            inner = (prepare_inner(rows, assignment == k, self.recipe, seed) for k in range(assignment.max() + 1))
            self.folds = [*inner, prepare(rows, test, self.recipe, seed)]

    def fit(self, name: str, columns: Iterable[np.ndarray], method: type[Logistic] = WithGaps) -> FittedCandidate:
        """`columns` has those to use in each of the folds."""
        rows, recipe = self.rows, self.recipe
        *inner, last = (replace(fold, rankings={name: own}) for fold, own in zip(self.folds, columns, strict=True))
        selector = replace(selector_choice("all", recipe), name=name)
        learner = replace(learner_choice("logistic", recipe), method=method)
        tuned = tune(
            PreparedFolds(inner, last, self.assignment, rows.outcome, rows.sites, rows.fit_weights),
            selector,
            learner,
            recipe,
            1,
        )
        builder = ModelBuilder(rows, self.test, recipe, last.preparation, last.typical)
        return builder.finish(builder.combine([tuned]))


def _columns_of(variable: str | None, fold: PreparedFold) -> np.ndarray:
    return np.flatnonzero([source == variable for source in fold.preparation.sources_])


def _columns_with_gaps(fold: PreparedFold) -> np.ndarray:
    """A variable's last column: a number's only one, and a category's flag for a gap."""
    names = fold.preparation.plain_variables
    last = {name: column for column, name in enumerate(fold.preparation.sources_)}
    return np.array([last[names[at]] for at in fold.preparation.shown], dtype=int)


def _strongest(fold: PreparedFold, sees_gaps: bool) -> str | None:
    """The variable with the column whose AUC lies furthest from a half, with gaps at the median or, if seen, an end."""
    if not (sources := fold.preparation.sources_):
        return None
    leads = np.abs(column_aucs(fold.outcome, fold.train.complete, fold.weights) - 0.5)
    if not sees_gaps:
        flags = _columns_with_gaps(fold)
        leads[flags[flags >= len(fold.preparation.shift_)]] = 0
    elif (gaps := fold.train.gaps) is not None:
        gappy = np.flatnonzero(gaps.any(axis=0))
        values = dense(fold.train.complete[:, gappy])
        for end in (values.min() - 1, values.max() + 1):
            aucs = column_aucs(fold.outcome, np.where(gaps[:, gappy], end, values), fold.weights)
            leads[gappy] = np.maximum(leads[gappy], np.abs(aucs - 0.5))
    return sources[int(np.argmax(leads))]
