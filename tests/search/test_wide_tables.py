"""What is done for many columns at once gives what it would give for each column alone."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from hoofbeat.cohort import Features
from hoofbeat.methods import ragged
from hoofbeat.methods.learners.design import Design
from hoofbeat.methods.learners.linear import LinearLearner, Logistic
from hoofbeat.methods.preparation import averaging
from hoofbeat.methods.preparation.margin import Margins
from hoofbeat.search.losses import column_aucs
from hoofbeat.search.procedure import TaskRunner, run_procedure
from hoofbeat.search.training_sets import Rows
from tests.search.cohorts import recipe_of, simulate


@pytest.fixture
def x(monkeypatch):
    """Columns with few and many values, some with gaps, which fall in several batches."""
    monkeypatch.setattr(ragged, "_CELLS_A_BATCH", 500)
    rng = np.random.default_rng(0)
    values = np.round(rng.normal(size=(120, 30)) * np.geomspace(0.3, 1000, 30))
    values[rng.random(values.shape) < rng.choice([0, 0.2, 0.95], 30)] = np.nan
    values[:, 7] = np.nan
    return values


def candidates(cohort, **keys):
    return run_procedure(Rows.of(cohort), cohort.features, recipe_of(**keys), 1, 0, TaskRunner()).candidates


def test_a_columns_normal_scores_owe_nothing_to_its_neighbours(x):
    design, new = Design("ranks").fit(x), 1.5 * x[::-1]
    for column, scores in zip(design.measured_, design.transform(new).T, strict=False):
        alone = Design("ranks").fit(x[:, [column]])
        expected = np.interp(new[:, column], alone.knots_[0], alone.scores_[0])
        np.testing.assert_allclose(scores, np.where(np.isnan(new[:, column]), 0, expected), atol=1e-12)


def test_each_margin_has_the_weight_of_the_values_nearest_its_points(x):
    weights = np.linspace(1, 3, len(x))
    margins = Margins.fit(x, np.zeros(x.shape[1], bool), np.zeros(len(x)), weights)
    for column in np.flatnonzero(~np.isnan(x).all(axis=0)):
        margin, has = margins[column], ~np.isnan(x[:, column])
        nearest = np.abs(x[has, column, None] - margin.points).argmin(axis=1)
        np.testing.assert_allclose(margin.shares, np.bincount(nearest, weights[has]) / weights[has].sum())
        np.testing.assert_allclose(margins.score(x)[:, column], margin.score(x[:, column]))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_each_column_gets_scikit_learns_auc(x, form):
    x, outcome, weights = np.nan_to_num(x), np.arange(len(x)) % 3 // 2, np.linspace(1, 3, len(x))
    expected = [roc_auc_score(outcome, values, sample_weight=weights) for values in x.T]
    np.testing.assert_allclose(column_aucs(outcome, form(x), weights), expected, atol=1e-8)


def test_ridge_regression_on_more_columns_than_rows_has_scikit_learns_coefficients():
    rng = np.random.default_rng(0)
    x, outcome = rng.normal(size=(30, 200))[np.arange(40) % 30], np.arange(40) % 3 // 2
    x -= x.mean(axis=0)
    expected = LogisticRegression(tol=1e-10, max_iter=1000).fit(x, outcome).coef_[0]
    np.testing.assert_allclose(Logistic().fit(x, outcome).coef_, expected, atol=1e-4)


@pytest.mark.parametrize("keep_gaps", [True, False])
def test_an_additive_model_learns_the_same_effects_at_once_as_in_turn(keep_gaps, monkeypatch):
    cohort = simulate(gaps=0.15)
    ward = pd.Categorical(np.random.default_rng(0).choice(["north", "south", "east", None], len(cohort)))
    cohort = replace(cohort, features=Features(cohort.features.dense.assign(ward=ward)))
    keys = {"learners": ["logistic", "hinge_logistic"], "keep_gaps": keep_gaps}
    at_once = candidates(cohort, **keys)
    monkeypatch.setattr(LinearLearner, "is_additive", False)
    for name, in_turn in candidates(cohort, **keys).items():
        if expected := in_turn.model.averaging:
            found = at_once[name].model.averaging
            np.testing.assert_allclose(found.effects.values, expected.effects.values, atol=1e-10)
            np.testing.assert_allclose(found.gap_shifts, expected.gap_shifts, atol=1e-10)
        np.testing.assert_allclose(at_once[name].outer_risk, in_turn.outer_risk, atol=1e-10)


def test_the_cells_that_are_scored_grow_no_faster_than_the_width(monkeypatch):
    transform, cells = Design.transform, []
    monkeypatch.setattr(Design, "transform", lambda self, x: cells.append(x.size) or transform(self, x))

    def scored(width):
        cells.clear()
        candidates(simulate(rows=100, columns=width, gaps=0.1))
        return sum(cells)

    assert scored(400) < 4.5 * scored(100)


def test_so_do_those_of_a_model_with_interactions(monkeypatch):
    monkeypatch.setattr(averaging, "_ALL_IN_TURN", 40)
    monkeypatch.setattr(LinearLearner, "is_additive", False)
    test_the_cells_that_are_scored_grow_no_faster_than_the_width(monkeypatch)
