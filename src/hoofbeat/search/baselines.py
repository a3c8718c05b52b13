"""What the model has to beat: plain logistic regression, the best single variable, and any that the study names."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from hoofbeat.cohort import Features
from hoofbeat.search.candidates import FittedCandidate, ModelBuilder
from hoofbeat.search.losses import column_aucs
from hoofbeat.search.results import BEST_VARIABLE, PLAIN_LOGISTIC, marker_name
from hoofbeat.search.training_sets import PreparedFold, Rows, prepare, prepare_inner
from hoofbeat.search.tuning.choices import learner_choice, selector_choice
from hoofbeat.search.tuning.pair import PreparedFolds
from hoofbeat.search.tuning.trials import tune
from hoofbeat.study.recipe import Recipe


def fit_baselines(
    rows: Rows, test: Features, assignment: np.ndarray, study: Recipe, seed: int
) -> dict[str, FittedCandidate]:
    """Each is an untuned logistic regression on z-scores with medians for gaps, whatever the study's recipe."""
    plain = {"logistic": {"C": 1.0, "inputs": "standard"}}
    recipe = Recipe.model_validate(
        {"learners": list(plain), "spaces": {"learners": plain}, "keep_gaps": False, "sensitivity": study.sensitivity}
    )
    folds = [prepare_inner(rows, assignment == k, recipe, seed) for k in range(assignment.max() + 1)]
    folds.append(whole := prepare(rows, test, recipe, seed))
    builder = ModelBuilder(rows, test, recipe, whole.preparation, whole.typical)

    def fit(name: str, columns: Callable[[PreparedFold], np.ndarray]) -> FittedCandidate:
        *inner, last = (replace(fold, rankings={name: columns(fold)}) for fold in folds)
        selector, learner = replace(selector_choice("all", recipe), name=name), learner_choice("logistic", recipe)
        tuned = tune(PreparedFolds(inner, last, assignment, rows.outcome), selector, learner, recipe, 1)
        return builder.restrict_to_panel(builder.combine([tuned]))

    return {
        PLAIN_LOGISTIC: fit("all", lambda fold: np.arange(len(fold.preparation.sources_))),
        BEST_VARIABLE: fit(BEST_VARIABLE, lambda fold: _columns_of(_strongest(fold), fold)),
        **{marker_name(name): fit(name, partial(_columns_of, name)) for name in study.baselines},
    }


def _columns_of(variable: str | None, fold: PreparedFold) -> np.ndarray:
    return np.flatnonzero([source == variable for source in fold.preparation.sources_])


def _strongest(fold: PreparedFold) -> str | None:
    """The variable with the column whose AUC lies furthest from a half."""
    aucs, sources = column_aucs(fold.outcome, fold.train.complete), fold.preparation.sources_
    return sources[int(np.argmax(np.abs(aucs - 0.5)))] if sources else None
