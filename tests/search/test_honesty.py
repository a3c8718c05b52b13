"""Nothing learned from a row is used to score that row."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hoofbeat.cohort import Features
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.search.existing_scores import read_scores
from hoofbeat.search.training_sets import Rows
from hoofbeat.validation.existing_scores import Training
from hoofbeat.validation.measures.discrimination import auc_difference
from hoofbeat.validation.scored import Scored
from tests.data import test_follow_up
from tests.data.extracts import studies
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


def test_a_folds_own_outcomes_and_weights_move_neither_its_bands_nor_its_panel_nor_its_baselines():
    rng = np.random.default_rng(0)
    cohort = simulate(fold=(np.arange(200) % 3).astype(str), weight=rng.uniform(1, 5, 200))
    cohort = replace(cohort, extras=pd.DataFrame({"score": cohort.features.dense["x0"].round()}))
    in_fold = (cohort.rows["fold"] == "0").to_numpy()
    changed = cohort.rows.assign(
        outcome=np.where(in_fold, rng.permutation(cohort.outcome), cohort.outcome),
        weight=cohort.rows["weight"] * np.where(in_fold, 40, 1),
    )
    keys = {"folds": "fold", "max_features": 2, "costs": {"x0": 2}, "baselines": [{"column": "score"}]}
    keys["thresholds"] = {"rule_out": {"sensitivity": 0.9}, "rule_in": {"specificity": 0.9}}

    def learned(cohort, fold):
        result = search(cohort, **keys)
        held, split = SearchAccount(cohort, recipe_of(**keys), result).held_out, result.splits[fold]
        trainings = [Training(each.split.train, each.inner_risk) for each in result.splits]
        (score,) = read_scores(cohort, recipe_of(**keys))
        judged, own = (
            score.judge(cohort, held.rows, held.scored(), trainings, held.split_of_row),
            held.split_of_row == fold,
        )
        risks = (each.risk[own].tolist() for each in (held.scored(), judged.alone, judged.with_model))
        return split.model.bands, *risks, split.model.inputs

    assert learned(cohort, 0) == learned(replace(cohort, rows=changed), 0)
    trained_on_it = zip(learned(cohort, 1)[:4], learned(replace(cohort, rows=changed), 1), strict=False)
    assert all(before != after for before, after in trained_on_it)


def test_a_folds_own_follow_up_does_not_move_its_risks(tmp_path):
    table = test_follow_up.simulate(600)[0].assign(part=np.arange(600) % 3)
    diagnosed_sooner = table.assign(
        years=np.where(
            (table["part"] == 0) & (table["status"] == 1) & (table["years"] < 5), table["years"] / 9, table["years"]
        )
    )
    models = []
    for name, extract in {"before": table, "after": diagnosed_sooner}.items():
        (tmp_path / name).mkdir()
        cohort = studies.cohort_of(tmp_path / name, "folds: part", outcome=test_follow_up.AT_FIVE, north=extract)
        models.append([each.model for each in search(cohort, folds="part").splits])
    risks = [[model.risk(cohort.features).tolist() for model in each] for each in models]
    assert risks[0][0] == risks[1][0]
    assert risks[0][1] != risks[1][1]


def test_a_short_panel_of_wide_pure_noise_scores_about_a_half():
    aucs = []
    for seed in range(3):
        cohort = cohort_of(np.random.default_rng(seed).normal(size=(120, 300)), np.arange(120) % 2)
        aucs.append(mean_auc(cohort, search(cohort, options={"only_model": True}, max_features=3)))
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.07)


def test_a_frozen_model_of_noise_adds_nothing_to_a_score():
    rng, gains = np.random.default_rng(0), []
    for seed in range(20):
        cohort = simulate(60, seed=seed)
        (score,) = read_scores(cohort, recipe_of(baselines=[{"column": "x1", "worse": "lower"}]), frozen=True)
        judged = score.judge(cohort, np.arange(60), Scored.of(cohort.outcome, rng.random(60)))
        gains.append(auc_difference(judged.with_model, judged.alone).value)
    assert -0.04 < np.mean(gains) < 0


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
