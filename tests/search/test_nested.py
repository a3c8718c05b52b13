from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hoofbeat.cohort import Features
from hoofbeat.methods.learners.naive_bayes import NaiveBayes
from hoofbeat.methods.selectors.univariate import ChiSquared
from hoofbeat.search.failures import SearchFailed
from hoofbeat.search.results import BEST_VARIABLE, PLAIN_LOGISTIC
from hoofbeat.search.stacking import blend
from tests.search.cohorts import cohort_of, mean_auc, search, simulate


def named(result):
    return {candidate.name: candidate for candidate in result.candidates}


def test_baselines_rank_as_scikit_learn_and_the_bare_variables_do():
    cohort = simulate(300)
    result, x, y = search(cohort, baselines=["x1"]), cohort.features.dense, cohort.outcome
    assert named(result)[BEST_VARIABLE].features == ("x0",)
    for split in (each.split for each in result.splits):
        plain = make_pipeline(StandardScaler(), LogisticRegression()).fit(x.iloc[split.train], y[split.train])
        expected = {PLAIN_LOGISTIC: plain.decision_function(x), "x1 alone": -x["x1"].to_numpy()}
        for name, scores in expected.items():
            held = result.predictions.groupby(["candidate", "fold"]).get_group((name, split.fold))
            auc = roc_auc_score(y[split.test], scores[split.test])
            assert roc_auc_score(y[held["row"]], held["risk"]) == pytest.approx(auc, abs=1e-3)


@pytest.mark.parametrize("stray", [999, -999, 4_401_234_567])
@pytest.mark.parametrize("outcome", [0, 1])
def test_one_stray_value_does_not_spoil_the_baselines(stray, outcome):
    clean = simulate(200)
    x = clean.features.dense.to_numpy(copy=True)
    x[np.argmax(clean.outcome == outcome), 0] = stray
    results = [search(cohort) for cohort in (clean, cohort_of(x, clean.outcome))]
    for name in (BEST_VARIABLE, PLAIN_LOGISTIC):
        expected, found = (mean_auc(clean, result, name) for result in results)
        assert found == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("learner", ["knn", "svm", "naive_bayes"])
@pytest.mark.parametrize("scale", ["min_max", "z_score"])
def test_one_stray_value_does_not_erase_its_variable(learner, scale):
    clean = simulate(200)
    x = clean.features.dense.to_numpy(copy=True)
    x[7, 0] = 4_401_234_567
    cohorts = (clean, cohort_of(x, clean.outcome))
    expected, found = (mean_auc(clean, search(one, learners=[learner], scale=scale), "model") for one in cohorts)
    assert found == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("keys", [{}, {"selectors": ["chi2", "logistic"], "max_features": 2, "impute": "knn"}])
def test_held_out_risks_are_those_of_each_splits_finished_model(keys):
    cohort = simulate(gaps=0.1)
    result = search(cohort, learners=["logistic", "lightgbm", "svm"], **keys)
    for each in result.splits:
        held = result.predictions.query("candidate == 'model' and fold == @each.split.fold")
        panel = Features(cohort.features.dense[each.model.inputs]).take(each.split.test)
        np.testing.assert_allclose(each.model.risk(panel), held["risk"], atol=1e-9)
        assert len(each.model.inputs) == keys.get("max_features", 6)


@pytest.mark.parametrize("resample", ["none", "smote", "adasyn", "class_weights"])
def test_risks_on_fresh_rows_match_a_rare_outcomes_rate(resample):
    cohort, fresh = simulate(2000, intercept=-4.3), simulate(20_000, seed=1, intercept=-4.3)
    keys = {"learners": ["logistic", "random_forest", "xgboost"], "holdout": {"fraction": 0.3}}
    model = search(cohort, resample=resample, **keys).model
    assert fresh.outcome.mean() == pytest.approx(0.05, abs=0.01)
    assert model.risk(fresh.features).mean() == pytest.approx(fresh.outcome.mean(), rel=0.25)


def test_a_heavily_shrunk_score_is_calibrated():
    cohort, fresh = simulate(600), simulate(10_000, seed=1)
    model = search(cohort, objective="auc", spaces={"learners": {"logistic": {"C": 1e-4}}}).model
    refitted = LogisticRegression(C=np.inf).fit(model.log_odds(fresh.features)[:, None], fresh.outcome)
    assert (refitted.coef_[0, 0], refitted.intercept_[0]) == pytest.approx((1, 0), abs=0.25)


def test_the_threshold_reaches_a_required_sensitivity_on_fresh_rows():
    model, fresh = search(simulate(1000), sensitivity=0.95).model, simulate(5000, seed=1)
    assert recall_score(fresh.outcome, model.risk(fresh.features) >= model.threshold) == pytest.approx(0.95, abs=0.03)


def test_the_stack_stays_near_the_average_with_few_rows_and_follows_the_data_with_many():
    rng = np.random.default_rng(0)
    members = rng.normal(size=(50_000, 2))
    outcome = (rng.random(50_000) < expit(-2 + 1.5 * members[:, 0])).astype(int)
    few, many = blend(outcome[:40], members[:40]), blend(outcome, members)
    assert abs(few.weights[0] - few.weights[1]) < 0.3
    assert expit(few.apply(members[:40])).mean() == pytest.approx(outcome[:40].mean())
    assert [many.intercept, *many.weights] == pytest.approx([-2, 1.5, 0], abs=0.06)


def test_a_selector_that_keeps_nothing_predicts_the_share_of_cases(monkeypatch):
    monkeypatch.setattr(ChiSquared, "rank", lambda *_: np.arange(0))
    cohort = simulate(100, 20)
    result = search(cohort, selectors=["chi2"], learners=["logistic", "svm"])
    assert mean_auc(cohort, result) == 0.5
    assert len(result.predictions.query("candidate == 'model'")) == 100
    np.testing.assert_allclose(result.model.risk(cohort.features), cohort.outcome.mean(), atol=0.01)
    assert any("chi2 kept nothing" in note.text for note in result.notes)


def test_seven_cases_are_enough_for_smote_with_fewer_neighbours():
    cohort = cohort_of(np.random.default_rng(0).normal(size=(100, 4)), np.arange(100) < 7)
    result = search(cohort, folds=5, resample="smote")
    assert any("in place of 5" in note.text for note in result.notes)
    assert not any(candidate.failure for candidate in result.candidates)


def test_a_pair_that_fails_in_one_fold_is_marked_and_unranked(monkeypatch):
    calls, learn = iter(range(10_000)), NaiveBayes.learn

    def fails_once(self, sample):
        if next(calls) == 30:
            raise FloatingPointError("overflow")
        learn(self, sample)

    monkeypatch.setattr(NaiveBayes, "learn", fails_once)
    result = search(simulate(), learners=["logistic", "naive_bayes"])
    assert named(result)["all + naive_bayes"].failure == "FloatingPointError: overflow"
    assert "all + naive_bayes" not in set(result.predictions["candidate"])


def test_the_search_fails_if_every_pair_does(monkeypatch):
    monkeypatch.setattr(NaiveBayes, "log_odds", lambda self, x: np.full(len(x), np.nan))
    with pytest.raises(SearchFailed, match="scores are not finite"):
        search(simulate(), learners=["naive_bayes"])


def test_lab_names_do_not_break_the_boosters():
    names = ["Hb [g/dL]", "age<65", "Na, serum", "Na: serum"]
    cohort = simulate(100, 4)
    cohort = replace(cohort, features=Features(cohort.features.dense.set_axis(names, axis=1)))
    result = search(cohort, learners=["xgboost", "lightgbm", "catboost"], holdout={"fraction": 0.3})
    assert not any(candidate.failure for candidate in result.candidates)
    assert list(result.model.explain(cohort.features)[0]) == names


def test_sparse_codes_beside_categories_and_gaps():
    rng = np.random.default_rng(0)
    codes = sparse.csr_array((rng.random((400, 60)) < 0.1).astype(float))
    ward = pd.Categorical(rng.choice(["a", "b", "c", None], 400))
    truth = expit(-1.5 + 4 * codes[:, 0].toarray() + 2.5 * (ward == "b"))
    outcome = rng.random(400) < truth
    dense = simulate(400, 3, gaps=0.2).features.dense.assign(ward=ward)
    cohort = replace(cohort_of(dense, outcome), features=Features(dense, codes, tuple(f"c{i}" for i in range(60))))
    result = search(cohort, learners=["logistic", "lasso_logistic", "xgboost", "tree"])
    assert sparse.issparse(result.model.preparation.transform(cohort.features).complete)
    assert mean_auc(cohort, result) > roc_auc_score(outcome, truth) - 0.06
    assert set(result.model.explain(cohort.features)[0].abs().mean().nlargest(2).index) == {"ward", "c0"}
