"""Risks stay right where a learner's scores are odd."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from hoofbeat.search.candidates import ModelBuilder
from hoofbeat.search.nested import run_search
from hoofbeat.search.stacking import platt
from hoofbeat.search.training_sets import Rows, prepare, prepare_inner
from hoofbeat.search.tuning.choices import learner_choice, selector_choice
from hoofbeat.search.tuning.pair import PreparedFolds
from hoofbeat.search.tuning.trials import tune
from tests.search.cohorts import cohort_of, recipe_of, simulate


def final_model(cohort, **keys):
    return run_search(cohort, [], recipe_of(**keys), "quick", jobs=1).model


@pytest.mark.parametrize("seed", range(4))
def test_a_score_that_varies_only_with_a_rare_flag_gives_that_flags_rate(seed):
    rng = np.random.default_rng(seed)
    flag = rng.permutation(30_000) < 60
    cohort = cohort_of(flag[:, None] * 1.0, rng.random(30_000) < np.where(flag, 0.5, 0.05))
    risk = final_model(cohort, learners=["tree"]).risk(cohort.features)
    assert risk[flag].mean() == pytest.approx(cohort.outcome[flag].mean(), abs=0.1)
    assert risk[~flag].mean() == pytest.approx(0.05, abs=0.005)


def test_a_score_that_never_varied_out_of_fold_is_not_trusted():
    intercept, slope = platt(np.arange(20) < 5, np.zeros(20))
    np.testing.assert_allclose(expit(intercept + slope * np.array([-2, 0, 2])), 0.25, atol=0.01)


@pytest.mark.parametrize("method", ["smote", "adasyn"])
def test_after_resampling_trees_do_not_take_an_imputed_value_for_a_case(method):
    drawn = simulate(3000, intercept=-3.5)
    cohort = cohort_of(drawn.features.dense.mul(2).round(), drawn.outcome)
    spaces = {"learners": {"lightgbm": {"n_estimators": 60, "learning_rate": 0.1}}}
    model = final_model(cohort, learners=["lightgbm"], resample=method, impute="forest", spaces=spaces)
    unmeasured = replace(cohort.features, dense=cohort.features.dense.assign(x3=np.nan, x4=np.nan, x5=np.nan))
    assert model.risk(unmeasured).mean() == pytest.approx(cohort.outcome.mean(), rel=0.25)


def test_a_pair_left_with_no_column_does_not_become_the_model():
    cohort, recipe = simulate(), recipe_of(selectors=["all", "chi2"], stack=0)
    rows = Rows.of(cohort)
    assignment = rows.inner_folds(recipe, 0)
    inner = [prepare_inner(rows, assignment == fold, recipe, 0) for fold in range(3)]
    whole = prepare(rows, cohort.features, recipe, 0)
    for prepared in [*inner, whole]:
        prepared.rankings["all"] = np.array([2])
    whole.rankings["chi2"] = np.arange(0)
    folds, learner = (
        PreparedFolds(inner, whole, assignment, rows.outcome, rows.sites),
        learner_choice("logistic", recipe),
    )
    tuned = {name: tune(folds, selector_choice(name, recipe), learner, recipe, 1) for name in recipe.selectors}
    builder = ModelBuilder(rows, cohort.features, recipe, whole.preparation, whole.typical)
    calibrated = {name: builder.combine([pair]) for name, pair in tuned.items()}
    assert calibrated["chi2"].losses.mean() < calibrated["all"].losses.mean()
    assert builder.choose(tuned, calibrated)[0].features == ("x2",)


def test_a_panels_own_imputer_leaves_the_mean_risk_at_the_rate():
    rng = np.random.default_rng(0)
    marker = rng.normal(size=2000)
    outcome = rng.random(2000) < expit(2 * marker - 3.5)
    x = np.column_stack([np.where(rng.random(2000) < 0.6, np.nan, marker), marker + rng.normal(0, 0.1, 2000)])
    cohort = cohort_of(x, outcome)
    model = final_model(cohort, selectors=["expert"], expert=["x0"], impute="knn", keep_gaps=False)
    assert model.inputs == ["x0"]
    assert model.risk(cohort.features).mean() == pytest.approx(outcome.mean(), rel=0.1)
