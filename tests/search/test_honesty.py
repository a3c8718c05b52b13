"""Nothing learned from a row is used to score that row."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hoofbeat.cohort import Features
from hoofbeat.search.training_sets import Rows
from tests.search.cohorts import assert_same, cohort_of, mean_auc, recipe_of, search, simulate


def test_wide_pure_noise_scores_about_a_half():
    aucs = []
    for seed in range(3):
        cohort = cohort_of(np.random.default_rng(seed).normal(size=(120, 800)), np.arange(120) % 2)
        aucs.append(mean_auc(cohort, search(cohort, selectors=["all", "logistic"], learners=["logistic", "knn"])))
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.07)


def test_repeated_patients_with_arbitrary_labels_score_about_a_half():
    aucs, inner = [], []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        patient = np.repeat(np.arange(60), 4)
        x = rng.normal(size=(60, 10))[patient] + rng.normal(0, 0.01, (240, 10))
        cohort = cohort_of(x, patient % 2, patient=patient)
        result = search(cohort, learners=["knn", "tree"])
        aucs.append(mean_auc(cohort, result))
        inner.append(result.development_risk.std())
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.08)
    assert max(inner) < 0.2  # an inner split that tore patients apart would make risks of 0 and 1
    folds = Rows.of(cohort).inner_folds(recipe_of(), seed=0)
    assert (pd.Series(folds).groupby(patient).nunique() == 1).all()
    leaky = cohort_of(x, patient % 2)
    assert mean_auc(leaky, search(leaky, learners=["knn", "tree"])) > 0.8


def test_a_folds_own_outcomes_and_neighbours_do_not_move_its_risks():
    cohort = simulate(gaps=0.1, fold=(np.arange(200) % 3).astype(str))
    in_fold = (cohort.rows["fold"] == "0").to_numpy()
    others = in_fold & (np.arange(200) >= 100)
    changed = replace(
        cohort,
        rows=cohort.rows.assign(outcome=np.where(in_fold, 1 - cohort.outcome, cohort.outcome)),
        features=Features(cohort.features.dense.mul(np.where(others, 50, 1), axis=0)),
    )
    keys = {"folds": "fold", "selectors": ["all", "chi2"], "learners": ["logistic", "lightgbm"], "baselines": ["x1"]}
    before, after = (search(c, **keys).predictions.query("fold == '0' and row < 100") for c in (cohort, changed))
    pd.testing.assert_frame_equal(before, after, check_exact=True)


def test_external_rows_change_nothing():
    alone = simulate(150)
    alone = replace(alone, features=Features(alone.features.dense.assign(ward=pd.Categorical(list("bc") * 75))))
    external = simulate(50, seed=1).features.dense.mul(9).assign(ward="a")
    table = pd.concat([external, alone.features.dense], ignore_index=True).astype({"ward": "category"})
    role = np.repeat(["external", "development"], [50, 150])
    both = search(cohort_of(table, np.r_[np.ones(50), alone.outcome], role=role), learners=["logistic", "xgboost"])
    both.predictions["row"] -= 50
    assert_same(both, search(alone, learners=["logistic", "xgboost"]), alone.features)


def test_rows_too_empty_to_train_on_are_still_scored():
    cohort = simulate(gaps=0.4)
    result = search(cohort, max_missing={"row": 0.5})
    assert sorted(result.predictions.query("candidate == 'model'")["row"]) == list(range(200))
    assert result.notes[0].count == (cohort.features.dense.isna().sum(axis=1) > 3).sum()
