"""A user's own classifier, from the study file to the search."""

import sys

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from pydantic import ValidationError
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import hoofbeat
from hoofbeat.errors import InputError
from hoofbeat.model.classifier_check import check_classifiers
from hoofbeat.search.tuning.choices import learner_choice
from hoofbeat.study.loading import load_study
from hoofbeat.study.recipe import Recipe
from tests.search.cohorts import assert_same, mean_auc, search, simulate

FOREST = "sklearn.ensemble.RandomForestClassifier"


@pytest.fixture
def recipe_from(tmp_path):
    def read(entry, more=""):
        file = tmp_path / "study.yaml"
        head = "name: s\nextracts: [a.csv]\noutcome: y\nlearners:\n  - logistic\n"
        file.write_text(f"{head}  - {entry}\n{more}")
        return load_study(file).search

    return read


def test_settings_get_the_types_that_they_are_written_in(recipe_from):
    settings = "{max_features: 1.0, min_samples_leaf: 5, bootstrap: false, max_depth: None, class_weight: {0: 1, 1: 4}}"
    space = "spaces: {learners: {mine: {max_features: {choice: [sqrt, 1, 0.5, null]}, ccp_alpha: {log: [1e-4, 1]}}}}"
    recipe = recipe_from(f"{{name: mine, class: {FOREST}, settings: {settings}}}", space)
    given = recipe.learner("mine").estimator.get_params()
    assert recipe.learners == ("logistic", "mine")
    names = ("max_features", "min_samples_leaf", "bootstrap", "max_depth", "class_weight")
    assert repr([given[name] for name in names]) == "[1.0, 5, False, None, {0: 1, 1: 4}]"
    assert learner_choice("mine", recipe).sampled["max_features"].choice == ("sqrt", 1, 0.5, None)


def test_a_setting_may_be_another_classifier(recipe_from):
    inner = "{class: sklearn.svm.SVC, settings: {C: 2}}"
    recipe = recipe_from(f"{{class: sklearn.calibration.CalibratedClassifierCV, settings: {{estimator: {inner}}}}}")
    learner = recipe.learner("CalibratedClassifierCV")
    assert (learner.estimator.estimator.C, learner.holds_rows) == (2, True)
    assert "SVC(C=2)" in learner.summary


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{class: sklearn.ensemble.RandomForestClasifier}", "Did you mean 'RandomForestClassifier'"),
        ("{class: sklearn.ensembel.RandomForestClassifier}", "cannot be imported"),
        ("{class: RandomForestClassifier}", "with its module"),
        ("{class: sklearn.ensemble.RandomForestRegressor}", "no scikit-learn classifier"),
        ("{class: sklearn.datasets.make_classification}", "no scikit-learn classifier"),
        ("{class: collections.Counter}", "HOOFBEAT_TRUST=collections.Counter"),
        ("{class: sklearn.ensemble.VotingClassifier}", "needs `estimators`"),
        (f"{{class: {FOREST}, settings: {{min_sample_leaf: 5}}}}", "Did you mean 'min_samples_leaf'"),
        (f"{{class: {FOREST}, settings: {{min_samples_leaf: 0}}}}", "'min_samples_leaf' parameter"),
        (f"{{class: {FOREST}, setings: {{min_samples_leaf: 5}}}}", "write a classifier like"),
        (f"{{name: knn, class: {FOREST}}}", "built-in learner"),
        ("{name: mine}", "write a classifier like"),
    ],
)
def test_a_wrong_class_or_setting_gets_one_message_with_its_line(recipe_from, entry, message):
    with pytest.raises(InputError, match=message) as refusal:
        recipe_from(entry)
    assert "line 6" in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_a_users_module_is_imported_only_once_it_is_trusted(recipe_from, tmp_path, monkeypatch):
    (tmp_path / "our_lab.py").write_text("from sklearn.svm import SVC\nclass Ours(SVC): pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match="HOOFBEAT_TRUST"):
        recipe_from("{class: our_lab.Ours}")
    assert "our_lab" not in sys.modules
    monkeypatch.setenv("HOOFBEAT_TRUST", "our_lab.Ours")
    assert check_classifiers(simulate(), recipe_from("{class: our_lab.Ours}")) == ["our_lab.Ours"]


@pytest.mark.parametrize(
    ("learners", "message"),
    [([LinearRegression()], "no scikit-learn classifier"), ([RidgeClassifier(), RidgeClassifier(2)], "two class")],
)
def test_wrong_objects_are_refused(learners, message):
    with pytest.raises(ValidationError, match=message):
        Recipe(learners=learners)


@pytest.mark.parametrize(
    ("space", "message"),
    [({"depth": 3}, "no setting 'depth'"), ({"max_depth": {"uniform": [2, 8]}}, "'max_depth' parameter")],
)
def test_a_wrong_space_is_refused(space, message):
    recipe = Recipe(learners=[("mine", DecisionTreeClassifier())], spaces={"learners": {"mine": space}})
    with pytest.raises(InputError, match=message):
        learner_choice("mine", recipe)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (LogisticRegression(l1_ratio=1, solver="lbfgs"), "cannot be fitted"),
        (make_pipeline(PCA(50), LogisticRegression()), "cannot be fitted"),
        (make_pipeline(FunctionTransformer(lambda x: x), LogisticRegression()), "could not be opened"),
    ],
)
def test_what_would_fail_in_training_or_once_saved_is_refused_first(estimator, message):
    with pytest.raises(InputError, match=message):
        check_classifiers(simulate(), Recipe(learners=[estimator]))


def test_the_dumped_recipe_changes_with_any_setting_however_deep_and_with_nothing_else():
    def dumped(last_weight):
        inner = DecisionTreeClassifier(monotonic_cst=np.r_[np.zeros(2000), last_weight])
        return Recipe(learners=[make_pipeline(PCA(), inner)]).model_dump_json()

    assert dumped(1) == dumped(1) != dumped(-1)


def test_objects_are_tuned_alike_on_workers_and_resume(tmp_path):
    cohort = simulate(150, gaps=0.05, intercept=-1)
    balanced = Pipeline([("smote", SMOTE()), ("model", LogisticRegression())])
    keys = {
        "learners": [("balanced", balanced), DecisionTreeClassifier(max_features=0.5)],
        "spaces": {"learners": {"balanced": {"model__C": {"choice": [1e-9, 1.0]}}}},
        "holdout": {"fraction": 0.4},
        "effort": "standard",
    }
    here = search(cohort, **keys)
    assert not [candidate.failure for candidate in here.candidates if candidate.failure]
    assert mean_auc(cohort, here, "all + balanced") > 0.75
    for jobs in (2, 1):
        assert_same(here, search(cohort, options={"jobs": jobs, "store": tmp_path}, **keys), cohort.features)
    values, base = here.model.explain(cohort.features)
    np.testing.assert_allclose(base + values.sum(axis=1), here.model.log_odds(cohort.features), atol=1e-6)


def test_nested_search_tunes_a_classifier_with_only_a_decision_function_into_risks():
    cohort = simulate(400, intercept=-2)
    spaces = {"RidgeClassifier": {"alpha": {"log": [0.01, 1]}}}
    fitted = clone(hoofbeat.NestedSearch(learners=[RidgeClassifier()], spaces=spaces, folds=2))
    fitted.fit(cohort.features.dense, cohort.outcome)
    assert fitted.candidates_.loc["all + RidgeClassifier", "trials"] == 3
    assert fitted.predict_proba(cohort.features.dense)[:, 1].mean() == pytest.approx(cohort.outcome.mean(), abs=0.02)


def test_null_is_a_value_to_a_users_classifier_and_unset_elsewhere(recipe_from):
    spaces = "spaces: {selectors: null, learners: {tree: null, xgboost: {max_depth: null}}}"
    recipe = recipe_from(f"{{name: mine, class: {FOREST}, settings: {{max_features: null}}}}", spaces)
    assert recipe.learner("mine").summary.endswith("RandomForestClassifier(max_features=None).")
    assert learner_choice("xgboost", recipe).build({}, 0).max_depth == 2
    assert learner_choice("tree", recipe).sampled
