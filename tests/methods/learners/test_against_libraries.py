"""Learners against scikit-learn's own, and explanations against shap's."""

import numpy as np
import pytest
import shap
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from hoofbeat.methods.explainers import permutation_values
from hoofbeat.methods.learners.adaboost import AdaBoost
from hoofbeat.methods.learners.base import Sample
from hoofbeat.methods.learners.lightgbm import ExtraTrees, LightGBM, RandomForest
from hoofbeat.methods.learners.linear import Logistic
from hoofbeat.methods.learners.logistic_boost import LogisticBoost
from hoofbeat.methods.learners.mlp import MLP
from hoofbeat.methods.learners.naive_bayes import NaiveBayes
from hoofbeat.methods.learners.neighbours import Neighbours
from hoofbeat.methods.learners.svm import MOST_EXACT_ROWS, SVM
from hoofbeat.methods.learners.tree import Tree
from hoofbeat.methods.learners.xgboost import XGBoost


def data(rows=300, columns=8):
    x, y = make_classification(rows + 500, columns, n_informative=4, flip_y=0.1, random_state=1)
    return x[:rows], y[:rows], x[rows:], y[rows:]


@pytest.mark.parametrize(
    ("ours", "theirs", "shape"),
    [
        (Logistic(C=0.3), LogisticRegression(C=0.3, tol=1e-9), (300, 8)),
        (Logistic(C=0.3), LogisticRegression(C=0.3, tol=1e-9), (40, 500)),
        (SVM(C=2, gamma=0.1), SVC(C=2, gamma=0.1), (300, 8)),
        (SVM(C=0.5, kernel="linear"), SVC(C=0.5, kernel="linear"), (300, 8)),
    ],
)
def test_scores_equal_scikit_learns(ours, theirs, shape):
    x, y, fresh, _ = data(*shape)
    expected = theirs.fit(x, y).decision_function(fresh)
    np.testing.assert_allclose(ours.fit(x, y).decision_function(fresh), expected, atol=5e-3)


@pytest.mark.parametrize(
    ("ours", "theirs", "margin"),
    [
        (Tree(max_depth=5), DecisionTreeClassifier(max_depth=5, min_samples_leaf=5, random_state=0), 0.005),
        (Neighbours(9), KNeighborsClassifier(9), 0.05),
        (Neighbours(9, "distance", p=1), KNeighborsClassifier(9, weights="distance", p=1), 0.05),
    ],
)
def test_votes_equal_scikit_learns(ours, theirs, margin):
    x, y, fresh, _ = data()
    expected = margin + (1 - 2 * margin) * theirs.fit(x, y).predict_proba(fresh)[:, 1]
    np.testing.assert_allclose(ours.fit(x, y).predict_proba(fresh)[:, 1], expected, atol=1e-6)


def test_naive_bayes_equals_scikit_learns_before_compression():
    x, y, fresh, _ = data()
    expected = np.diff(GaussianNB(var_smoothing=0.01).fit(x, y).predict_joint_log_proba(fresh))[:, 0]
    np.testing.assert_allclose(8 * np.sinh(NaiveBayes(0.01).fit(x, y).log_odds(fresh) / 8), expected)


def network_errors(kind, epochs, seed):
    """How far our risks lie from scikit-learn's, and how many more epochs ours ran."""
    x, y, fresh, _ = data(150)
    theirs = MLPClassifier((16,), alpha=0.5, learning_rate_init=0.01, max_iter=epochs, random_state=seed).fit(x, y)
    ours = MLP(16, alpha=0.5, max_iter=epochs, random_state=seed).fit(kind(x), y)
    return np.abs(ours.predict_proba(fresh) - theirs.predict_proba(fresh))[:, 1], ours.n_iter_ - theirs.n_iter_


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_the_network_equals_scikit_learns(kind):
    errors, more_epochs = network_errors(kind, 60, seed=3)
    assert errors.max() < 1e-5
    assert more_epochs == 0


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_the_network_stops_where_scikit_learns_does(kind):
    """In some long fits, a rounding error sends the two apart, as it does scikit-learn's own two precisions."""
    fits = [network_errors(kind, 2000, seed) for seed in range(12)]
    assert sum(errors.max() < 1e-4 and more_epochs == 0 for errors, more_epochs in fits) >= 3
    assert np.mean([errors for errors, _ in fits]) < 0.003


def test_adaboost_equals_scikit_learns():
    x, y, fresh, _ = data()
    x, fresh = (x * 4).round(), (fresh * 4).round()  # few enough values that every cut is tried
    theirs = AdaBoostClassifier(n_estimators=40, learning_rate=0.5).fit(x, y)
    expected = theirs.decision_function(fresh) * theirs.estimator_weights_.sum() / 2
    np.testing.assert_allclose(AdaBoost(40, 0.5).fit(x, y).log_odds(fresh), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("ours", "theirs", "rows"),
    [
        (RandomForest(), RandomForestClassifier(150, max_depth=10, min_samples_leaf=3, random_state=0), 300),
        (ExtraTrees(), ExtraTreesClassifier(150, max_depth=10, min_samples_leaf=3, random_state=0), 300),
        (SVM(gamma=0.05), SVC(gamma=0.05), MOST_EXACT_ROWS + 500),
    ],
)
def test_quicker_forms_discriminate_as_well_as_scikit_learns(ours, theirs, rows):
    x, y, fresh, truth = data(rows)
    theirs.fit(x, y)
    expected = theirs.decision_function(fresh) if isinstance(theirs, SVC) else theirs.predict_proba(fresh)[:, 1]
    assert roc_auc_score(truth, ours.fit(x, y).log_odds(fresh)) > roc_auc_score(truth, expected) - 0.015


@pytest.mark.parametrize("learner", [RandomForest(30), XGBoost(60, 0.2), Tree(3), LogisticBoost()])
def test_shap_values_are_rows_by_columns_for_the_cases_and_add_up(learner):
    x = np.random.default_rng(0).normal(size=(100, 2))
    learner.fit(x, x[:, 1] + 0.1 * x[:, 0] > 0)
    values, interactions = learner.contributions(x, x.mean(axis=0)), learner.interactions(x)
    assert (values.shape, interactions.shape) == ((100, 2), (100, 2, 2))
    assert np.corrcoef(values[:, 1], x[:, 1])[0, 1] > 0.7
    assert np.ptp(learner.log_odds(x) - values.sum(axis=1)) < 1e-4
    np.testing.assert_allclose(interactions.sum(axis=2), values, atol=1e-4)


def test_permutation_values_equal_exact_shapley_values():
    def log_odds(x):
        return x[:, 0] * x[:, 1] + expit(x[:, 2] - x[:, 3]) + x[:, 1] ** 2

    x, typical = np.random.default_rng(0).normal(size=(5, 4)), np.full(4, 0.3)
    exact = shap.KernelExplainer(log_odds, typical[None]).shap_values(x, silent=True, l1_reg=0)
    np.testing.assert_allclose(permutation_values(log_odds, x, typical), exact, atol=1e-9)


@pytest.mark.parametrize("p", [1, 2])
def test_equally_near_rows_are_a_fair_sample_in_a_sorted_file_and_in_any_batch(p):
    x, y = np.random.default_rng(0).integers(0, 2, (2000, 2)) * 0.3, np.arange(2000) < 500
    learner = Neighbours(50, p=p).fit(x, y)
    risks = learner.predict_proba(x)[:, 1]
    np.testing.assert_allclose(risks, 0.25, atol=0.15)
    np.testing.assert_array_equal([learner.predict_proba(row[None])[0, 1] for row in x[:8]], risks[:8])


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_xgboost_keeps_no_extreme_value_and_never_takes_a_wild_one_for_missing(kind):
    rng = np.random.default_rng(0)
    x, missing = rng.uniform(0.2, 0.8, (400, 1)), rng.random(400) < 0.3
    y, x[missing] = rng.random(400) < np.where(missing, 0.8, 0.2), np.nan
    learner = XGBoost(30).fit(kind(x), y)
    highest, wild = learner.decision_function(kind(np.array([[np.nanmax(x)], [50]])))
    assert wild == highest
    with_extremes = XGBoost(30).score_rows(Sample(kind(x), y.astype(int)), kind(x))
    np.testing.assert_array_equal(learner.decision_function(kind(x)), with_extremes)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("weighted", [False, True])
def test_xgboost_scores_rare_flags_the_same_without_those_too_rare_to_split(kind, weighted):
    rng = np.random.default_rng(0)
    x = (rng.random((80, 60)) < np.linspace(0, 0.12, 60)).astype(float)
    y, weight = np.arange(80) % 2, np.where(np.arange(80) < 10, 5.0, 0.6) if weighted else None
    x[:, 1], x[:, 2], x[:, 3] = 0, 0, 0
    x[[1, 3, 5, 7], 1], x[[0, 2], 2], x[[10, 12, 14, 16], 3] = 1, 1, np.nan  # each only just fills a leaf
    learner, sample = XGBoost(30, 0.1, 4, subsample=1, colsample_bytree=1), Sample(kind(x), y, weight)
    scores = learner.score_rows(sample, kind(x))
    learner.learn(sample)
    np.testing.assert_allclose(scores, learner.log_odds(kind(x)), atol=1e-6)


@pytest.mark.parametrize("ours", [SVM(gamma=0.1), SVM(kernel="linear"), Logistic()])
def test_a_trial_scores_the_same_whatever_trials_came_before(ours):
    x, y, fresh, _ = data()
    sample = Sample(x, y)
    for strength in (30, 0.001, 1, 1.01, 0.02):
        scores = ours.set_params(C=strength).score_rows(sample, fresh)
        np.testing.assert_allclose(scores, ours.fit(x, y).decision_function(fresh), atol=1e-4)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("depth", [1, 2, 4, 9])
def test_a_deeper_trials_trees_cut_short_equal_a_shallower_forest(kind, depth):
    x, y, fresh, _ = data(120)
    sample, fresh = Sample(kind(x), y, np.linspace(0.5, 2, 120)), kind(fresh)
    RandomForest(40, 9, max_features=1).score_rows(sample, fresh)  # offered every column, only its rows are drawn
    shallow = RandomForest(25, depth, max_features=1)
    borrowed = shallow.score_rows(sample, fresh)
    shallow.learn(sample)
    np.testing.assert_allclose(borrowed, shallow.log_odds(fresh), atol=1e-3)


def test_a_forest_borrows_only_trees_of_its_kind_and_adds_new_ones():
    x, y, fresh, _ = data(120)
    sample = Sample(x, y)
    for other in (RandomForest(20, 2), RandomForest(20, 9, 10), RandomForest(20, 9, random_state=1), ExtraTrees(20, 9)):
        other.score_rows(sample, fresh)
    first = RandomForest(20, 5).score_rows(sample, fresh)
    assert np.array_equal(RandomForest(20, 5).score_rows(sample, fresh), first)
    expected = RandomForest(400, 5).fit(x, y).log_odds(fresh)
    errors = [np.std(expit(RandomForest(n, 5).score_rows(sample, fresh)) - expit(expected)) for n in range(20, 201, 20)]
    assert errors[-1] < errors[0] / 2 < 0.04


def test_a_forest_that_cannot_split_scores_as_its_plain_fit():
    x, y = np.ones((30, 3)), np.arange(30) % 2
    for rows, learner in [(x, RandomForest(10)), (x * np.arange(30)[:, None], RandomForest(10, 3, 10))]:
        np.testing.assert_allclose(learner.score_rows(Sample(rows, y), rows), learner.fit(rows, y).log_odds(rows))


@pytest.mark.parametrize("bent", [False, True])
def test_logistic_boost_keeps_up_with_the_regression_on_many_small_effects_and_with_trees_on_a_bend(bent):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4500, 20))
    y = (2 * np.abs(x[:, 0]) - 1.6 if bent else 0.3 * x.sum(axis=1)) + rng.logistic(size=len(x)) > 0
    boost, linear, trees = (
        roc_auc_score(y[500:], learner.fit(x[:500], y[:500]).decision_function(x[500:]))
        for learner in (LogisticBoost(), LogisticRegression(), LightGBM())
    )
    assert boost > max(linear, trees) - 0.02
    assert boost > min(linear, trees) + 0.02
