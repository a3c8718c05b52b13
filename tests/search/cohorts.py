"""Simulated cohorts, and one short way to search them."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from hoofbeat.cohort import Cohort, Features, describe_rows
from hoofbeat.search.nested import run_search
from hoofbeat.search.splits import plan_splits
from hoofbeat.study.recipe import Recipe


def cohort_of(x, outcome, **rows):
    table = x if isinstance(x, pd.DataFrame) else pd.DataFrame(x).add_prefix("x")
    return Cohort(Features(table), (), describe_rows(outcome, **rows))


def simulate(rows=200, columns=6, seed=0, intercept=0.0, gaps=0.0, **described):
    """The first three columns carry the signal."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    outcome = rng.random(rows) < expit(intercept + x[:, :3] @ [1.5, -1.0, 0.7])
    x[rng.random(x.shape) < gaps] = np.nan
    return cohort_of(x, outcome, **described)


def recipe_of(**keys):
    return Recipe.model_validate({"learners": ["logistic"], "folds": 3, "inner_folds": 3} | keys)


def search(cohort, effort="quick", options=None, **keys):
    recipe = recipe_of(**keys)
    return run_search(cohort, plan_splits(cohort, recipe), recipe, effort, **{"jobs": 1} | (options or {}))


def mean_auc(cohort, result, candidate="model"):
    held = result.predictions.query("candidate == @candidate and scheme != 'site'").groupby(["repeat", "fold"])
    return np.mean([roc_auc_score(cohort.outcome[fold["row"]], fold["risk"]) for _, fold in held])


def assert_same(one, other, features):
    pd.testing.assert_frame_equal(one.predictions, other.predictions, check_exact=True)
    np.testing.assert_array_equal(one.model.risk(features), other.model.risk(features))
    assert one.candidates == other.candidates
