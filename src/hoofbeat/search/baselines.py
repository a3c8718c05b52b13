"""What the model has to beat: plain logistic regression, the best single variable, and any that the study names."""

from dataclasses import replace

import numpy as np

from hoofbeat.cohort import Features
from hoofbeat.search.candidates import Entry, Judge
from hoofbeat.search.losses import column_aucs
from hoofbeat.search.results import BEST_VARIABLE, PLAIN_LOGISTIC, marker_name
from hoofbeat.search.training_sets import Part, Rows, prepare, prepare_inner
from hoofbeat.search.tuning.choices import learner_choice, selector_choice
from hoofbeat.search.tuning.pair import Folds
from hoofbeat.search.tuning.trials import tune
from hoofbeat.study.recipe import Recipe


def fit_baselines(rows: Rows, test: Features, assignment: np.ndarray, study: Recipe, seed: int) -> dict[str, Entry]:
    """Each is an untuned logistic regression on z-scores with medians for gaps, whatever the study's recipe."""
    plain = {"logistic": {"C": 1.0, "inputs": "standard"}}
    recipe = Recipe.model_validate(
        {"learners": list(plain), "spaces": {"learners": plain}, "keep_gaps": False, "sensitivity": study.sensitivity}
    )
    parts = [prepare_inner(rows, assignment == fold, recipe, seed) for fold in range(assignment.max() + 1)]
    whole = prepare(rows, test, recipe, seed)
    judge = Judge(rows, test, recipe, whole.preparation, whole.typical)

    def fit(name: str, *columns: np.ndarray) -> Entry:
        *inner, last = (replace(part, rankings={name: kept}) for part, kept in zip(every, columns, strict=True))
        selector = replace(selector_choice("all", recipe), name=name)
        folds = Folds(inner, last, assignment, rows.outcome)
        return judge.on_own_panel(judge.combine([tune(folds, selector, learner_choice("logistic", recipe), recipe, 1)]))

    every = [*parts, whole]
    return {
        PLAIN_LOGISTIC: fit("all", *(np.arange(len(part.preparation.sources_)) for part in every)),
        BEST_VARIABLE: fit(BEST_VARIABLE, *(_columns_of(part, _strongest(part)) for part in every)),
        **{marker_name(name): fit(name, *(_columns_of(part, name) for part in every)) for name in study.baselines},
    }


def _columns_of(part: Part, variable: str | None) -> np.ndarray:
    return np.flatnonzero([source == variable for source in part.preparation.sources_])


def _strongest(part: Part) -> str | None:
    """The variable with the column whose AUC lies furthest from a half."""
    aucs, sources = column_aucs(part.outcome, part.train.complete), part.preparation.sources_
    return sources[int(np.argmax(np.abs(aucs - 0.5)))] if sources else None
