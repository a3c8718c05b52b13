"""Refuses a recipe that cannot run on these development rows."""

import numpy as np

from hoofbeat.cohort import Cohort, Features
from hoofbeat.errors import InputError, suggest
from hoofbeat.search.tuning.choices import learner_choice, selector_choice
from hoofbeat.study.recipe import Recipe


def check_feasible(development: Cohort, recipe: Recipe) -> None:
    names = development.features.names
    if not names:
        raise InputError("No variable is left to predict from. Check `ignore`, and the notes of `hoofbeat check`.")
    for key, listed in (("expert", recipe.expert), ("baselines", recipe.baselines)):
        if unknown := [name for name in listed if name not in names]:
            raise InputError(f"`{key}` names {unknown[0]!r}, which is no predictor.{suggest(unknown[0], names)}")
    for name in recipe.selectors:
        selector_choice(name, recipe)
    for name in recipe.learners:
        if learner_choice(name, recipe).method.needs_sets and development.rows["matched_set"].isna().all():
            raise InputError(f"The learner {name} needs matched sets, and this study has none. List other `learners`.")

    kept = development.outcome[full_enough(development.features, recipe.max_missing.row)]
    if len(np.unique(kept)) < 2:
        raise InputError(
            f"With `max_missing.row` at {recipe.max_missing.row}, {kept.sum():,} cases and "
            f"{len(kept) - kept.sum():,} controls are left to train on. Raise the limit, or `ignore` empty columns."
        )


def full_enough(features: Features, limit: float | None) -> np.ndarray:
    """Whether each row has no more than this share of its values missing."""
    if limit is None or features.dense.empty:
        return np.ones(len(features), dtype=bool)
    return features.dense.isna().to_numpy().mean(axis=1) <= limit
