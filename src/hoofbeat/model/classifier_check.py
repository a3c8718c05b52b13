"""Fits and saves each of the user's own classifiers once, so that one that cannot work is refused before the search."""

import sys
from functools import partial

import numpy as np

from hoofbeat.cohort import Cohort
from hoofbeat.errors import InputError
from hoofbeat.methods.learners.base import Sample
from hoofbeat.methods.preparation.pipeline import Preparation
from hoofbeat.model.fitted_format import dump_classifier, types_needing_trust
from hoofbeat.search.failures import Failure, attempt
from hoofbeat.search.tuning.choices import Choice, learner_choice
from hoofbeat.study.recipe import Recipe

_MOST_ROWS_OF_A_CLASS = 500


def check_classifiers(cohort: Cohort, recipe: Recipe) -> list[str]:
    """Returns the types that whoever opens this study's models will have to trust."""
    if not recipe.classifiers:
        return []
    development = np.random.default_rng(0).permutation(cohort.positions("development"))
    by_class = [development[cohort.outcome[development] == kind][:_MOST_ROWS_OF_A_CLASS] for kind in (0, 1)]
    some = cohort.take(np.sort(np.concatenate(by_class)))
    preparation = Preparation(scale=recipe.scale).fit(some.features, np.arange(len(some.outcome)))
    sample = Sample(preparation.transform(some.features).matrix(), some.outcome.astype(int))
    needed = {name for own in recipe.classifiers if own for name in _try(learner_choice(own.name, recipe), sample)}
    return sorted(needed)


def _try(choice: Choice, sample: Sample) -> list[str]:
    first_on_path = {choice.path.setting: choice.path.values[0]} if choice.path else {}
    learner = choice.build(choice.start() | first_on_path, seed=0)
    if isinstance(failure := attempt(partial(learner.score_rows, sample, sample.x[:2])), Failure):
        raise InputError(
            f"The learner {choice.name} cannot be fitted ({failure.reason}). Change its settings. It is given a matrix "
            "of scaled numbers and flags, with no column names."
        )
    needed = attempt(lambda: types_needing_trust(dump_classifier(learner.fitted_)))
    if isinstance(needed, Failure):
        raise InputError(
            f"The learner {choice.name} cannot be saved by skops ({needed.reason}). Keep its fitted attributes to "
            "arrays, numbers, lists, dicts and other estimators."
        )
    for name in needed:
        module, _, attribute = name.rpartition(".")
        if module in sys.modules and not hasattr(sys.modules[module], attribute):
            raise InputError(
                f"The learner {choice.name} could not be opened once saved, since {name} cannot be imported. Define "
                "that class or function, with a name, at the top level of a module."
            )
    return needed
