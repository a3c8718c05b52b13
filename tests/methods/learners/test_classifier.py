"""Any scikit-learn classifier as a learner."""

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_resampling_pipeline
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import (
    BaggingClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import SelectKBest
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.impute import KNNImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from hoofbeat.methods.learners.base import Sample
from hoofbeat.methods.learners.classifier import Classifier
from hoofbeat.model.fitted_format import load_fitted, save_fitted

X, Y = make_classification(
    200, 5, n_informative=3, n_clusters_per_class=1, class_sep=1.5, weights=[0.7], random_state=0
)
TRAIN, TEST = slice(150), slice(150, None)
KEEP_NO_ROWS = [
    RandomForestClassifier(8),
    GradientBoostingClassifier(n_estimators=8),
    RidgeClassifier(),  # it has only decision_function
    SGDClassifier(),
    GaussianNB(),  # it takes no sparse matrix
    LinearDiscriminantAnalysis(),  # it takes no weights
    MLPClassifier(8, learning_rate_init=0.05, max_iter=30),
    CalibratedClassifierCV(cv=2),
    VotingClassifier([("a", LogisticRegression()), ("b", GaussianNB())], voting="soft"),
    make_pipeline(StandardScaler(), SelectKBest(k=4), LogisticRegression()),
    make_resampling_pipeline(SMOTE(), LogisticRegression()),
]
KEEP_ROWS = [
    HistGradientBoostingClassifier(max_iter=8),
    KNeighborsClassifier(),
    SVC(),
    GaussianProcessClassifier(optimizer=None),
    BaggingClassifier(KNeighborsClassifier(), 2),
    make_pipeline(KNNImputer(), LogisticRegression()),
    make_pipeline(MinMaxScaler(), LogisticRegression()),  # it keeps each column's extremes
]
EACH = pytest.mark.parametrize("estimator", KEEP_NO_ROWS + KEEP_ROWS, ids=lambda each: type(each).__name__)


@EACH
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_it_learns_repeats_saves_and_explains(estimator, kind, tmp_path):
    learner, again = (Classifier(estimator, 3).fit(kind(X[TRAIN]), Y[TRAIN]) for _ in range(2))
    scores = learner.log_odds(kind(X[TEST]))
    assert roc_auc_score(Y[TEST], scores) > 0.8
    np.testing.assert_array_equal(again.log_odds(kind(X[TEST])), scores)
    save_fitted(learner, tmp_path)
    loaded = load_fitted(tmp_path)
    np.testing.assert_allclose(loaded.log_odds(kind(X[TEST])), scores, atol=1e-12)
    assert (loaded.holds_rows, loaded.takes_gaps) == (estimator in KEEP_ROWS, learner.takes_gaps)
    assert np.ptp(scores[:5] - loaded.contributions(kind(X[TEST][:5]), X.mean(axis=0)).sum(axis=1)) < 1e-6


@EACH
def test_weights_raise_the_heavier_classs_scores(estimator):
    if "smote" in getattr(estimator, "named_steps", ()):
        pytest.skip("SMOTE evens the classes again")
    noisy = np.where(np.arange(150) % 3 == 0, 1 - Y[TRAIN], Y[TRAIN])
    light, heavy = (
        Classifier(estimator).score_rows(Sample(X[TRAIN], noisy, 1 + 5.0 * heavier), X[TEST])
        for heavier in (1 - noisy, noisy)
    )
    assert heavy.mean() > light.mean()


def test_scores_are_the_classifiers_own_and_the_users_object_is_untouched():
    mine = LogisticRegression(C=0.1)
    scores = Classifier(mine).fit(X, Y).log_odds(X)
    assert (mine.random_state, hasattr(mine, "coef_")) == (None, False)
    np.testing.assert_array_equal(scores, mine.fit(X, Y).decision_function(X))


def test_a_users_seed_is_kept_and_a_shuffled_split_gets_one():
    def scores(estimator, seed):
        return Classifier(estimator, seed).fit(X, Y).log_odds(X)

    seeded = RandomForestClassifier(3, random_state=7)
    np.testing.assert_array_equal(scores(seeded, 0), scores(seeded, 1))
    shuffled = CalibratedClassifierCV(cv=KFold(2, shuffle=True))
    np.testing.assert_array_equal(scores(shuffled, 0), scores(shuffled, 0))
    assert (scores(shuffled, 0) != scores(shuffled, 1)).any()


def test_a_forest_takes_gaps_in_a_sparse_matrix():
    x = sparse.csr_array(np.where(np.eye(200, 5, dtype=bool), np.nan, X))
    assert np.isfinite(Classifier(RandomForestClassifier(3)).fit(x, Y).log_odds(x)).all()


def test_an_unknown_or_hidden_estimator_is_assumed_to_hold_rows():
    class Mine(LogisticRegression):
        pass

    hidden = GridSearchCV(make_pipeline(LogisticRegression()), {"logisticregression": [SVC()]})
    nested = BaggingClassifier(make_resampling_pipeline(SMOTE(), LogisticRegression()))
    assert all(Classifier(estimator).holds_rows for estimator in (Mine(), hidden, nested))


def test_lightgbms_own_classifier_prints_nothing(capfd):
    Classifier(LGBMClassifier(n_estimators=3)).fit(X, Y).log_odds(X)
    assert capfd.readouterr() == ("", "")
