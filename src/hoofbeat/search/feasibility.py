"""Refuses a recipe that cannot run on these development rows."""

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Features
from hoofbeat.errors import InputError, counted, suggest
from hoofbeat.search.tuning.choices import learner_choice, selector_choice
from hoofbeat.study.recipe import Recipe

LEAST_SHARED = 10
_MOST_SITES_NAMED = 3


def check_feasible(development: Cohort, recipe: Recipe) -> None:
    names = development.features.names
    if not names:
        raise InputError("No variable is left to predict from. Check `ignore`, and the notes of `hoofbeat check`.")
    for key, listed in {"expert": recipe.expert, **recipe.panel_variables}.items():
        if unknown := [name for name in listed if name not in names]:
            fix = " List it under `predictors` too, or take it from here." * (unknown[0] in development.extras)
            raise InputError(f"`{key}` names {unknown[0]!r}, which is no predictor.{fix or suggest(unknown[0], names)}")
    asked = recipe.thresholds
    states_a_risk = asked and any(each and each.risk for each in (asked.rule_out, asked.rule_in))
    if states_a_risk and (development.rows["population_weight"] != 1).any():
        raise InputError(
            "`thresholds` cannot state a risk in a matched design, whose risks are judged within sex and age. "
            "Give a `sensitivity` or a `specificity`."
        )
    if taken := [group for group, own in recipe.ordered_together.items() if group in names and group not in own]:
        raise InputError(f"`ordered_together` calls a group {taken[0]!r}, which is a predictor's name. Choose another.")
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


def too_few_shared(outcome: np.ndarray, sites: np.ndarray) -> list[int]:
    """The classes of which under ten rows share a site with the other class, unless that is all that there are."""
    return [kind for kind in (1, 0) if _shared(outcome, sites, kind) < min(LEAST_SHARED, (outcome == kind).sum())]


def check_sites_overlap(outcome: np.ndarray, sites: pd.Categorical) -> None:
    if not (kinds := too_few_shared(outcome, sites.codes)):
        return
    kind = kinds[0]
    own, other = ("case", "control") if kind else ("control", "case")
    count = _shared(outcome, sites.codes, kind)
    found = f"Only {counted(count, own)} {'shares' if count == 1 else 'share'}" if count else f"No {own} shares"
    alone = [repr(str(site)) for site in sorted(set(sites) - set(sites[outcome != kind]))]
    named = ", ".join(alone[:_MOST_SITES_NAMED]) + ", ..." * (len(alone) > _MOST_SITES_NAMED)
    raise InputError(
        f"{found} a site with {other}s, and at least {LEAST_SHARED} must: there are no {other}s at {named}. "
        "A model would learn to tell the sites apart, and not the disease. "
        "If the files come from one hospital, give them all the same `site:`, since each otherwise counts as a site. "
        f"If not, add {other}s from the {own}s' sites. "
        "`site_effects: ignore` goes on regardless, but its figures may then reflect the sites alone."
    )


def _shared(outcome: np.ndarray, sites: np.ndarray, kind: int) -> int:
    """`sites` are numbers from 0."""
    has_other_kind = np.zeros(int(sites.max(initial=0)) + 1, dtype=bool)
    has_other_kind[sites[outcome != kind]] = True
    return int(has_other_kind[sites[outcome == kind]].sum())


def full_enough(features: Features, limit: float | None) -> np.ndarray:
    """Whether each row has no more than this share of its values missing."""
    if limit is None or features.dense.empty:
        return np.ones(len(features), dtype=bool)
    return features.dense.isna().to_numpy().mean(axis=1) <= limit
