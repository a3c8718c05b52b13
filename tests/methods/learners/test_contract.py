"""What every learner in the catalogue must do."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from hoofbeat.methods.catalogue import LEARNERS, method_class
from hoofbeat.methods.learners.base import Sample
from hoofbeat.model.fitted_format import load_fitted, save_fitted
from hoofbeat.search.tuning.choices import learner_choice
from hoofbeat.study.recipe import Recipe

X, Y = make_classification(260, 6, n_informative=3, n_clusters_per_class=1, class_sep=1.5, random_state=0)
X = ((X - X.min(axis=0)) / np.ptp(X, axis=0)).round(3)
TRAIN, TEST = slice(200), slice(200, None)
RECOMBINED = np.random.default_rng(0).permuted(X[TRAIN], axis=0)[:60]
"""New rows of old values. Between two training values, a finished tree may have its cut elsewhere than a trial's."""


@pytest.fixture(params=LEARNERS)
def choice(request):
    return learner_choice(request.param, Recipe())


@pytest.fixture
def learner(choice):
    built = choice.build(choice.start(), seed=0)
    return built.set_params(n_estimators=30) if "n_estimators" in built.get_params() else built


def test_scikit_learns_checks(learner):
    check_estimator(learner, on_skip=None)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_it_learns_saves_and_explains(learner, kind, tmp_path):
    learner.fit(kind(X[TRAIN]), Y[TRAIN])
    scores = learner.log_odds(kind(X[TEST]))
    assert roc_auc_score(Y[TEST], scores) > 0.85
    save_fitted(learner, tmp_path)
    np.testing.assert_allclose(load_fitted(tmp_path).log_odds(X[TEST]), scores, atol=1e-9)
    values = learner.contributions(kind(X[TEST]), X[TRAIN].mean(axis=0))
    assert values.shape == X[TEST].shape
    assert np.ptp(scores - values.sum(axis=1)) < 1e-4


def test_shared_work_and_paths_equal_separate_plain_fits(choice, learner):
    sample, scored = Sample(X[TRAIN], Y[TRAIN]), RECOMBINED
    clone(learner).score_rows(sample, scored)  # leaves its work in the sample, as an earlier trial would
    setting, values = choice.path or ("random_state", (0, 1))
    values = values[:4]
    plain = [
        clone(learner).set_params(**{setting: v}).fit(X[TRAIN], Y[TRAIN]).decision_function(scored) for v in values
    ]
    if setting == learner.overfits_with:
        shared = list(learner.score_path(sample, scored, values))
    else:
        shared = [clone(learner).set_params(**{setting: v}).score_rows(sample, scored) for v in values]
    np.testing.assert_allclose(shared, plain, atol=5e-3)


@pytest.mark.parametrize("choice", [n for n in LEARNERS if method_class(LEARNERS[n]).works_in_rounds], indirect=True)
def test_scoring_the_first_rounds_changes_nothing(learner):
    sample, setting = Sample(X[TRAIN], Y[TRAIN]), learner.overfits_with
    _, after_a_pause = clone(learner).score_path(sample, RECOMBINED, (5, 20))
    plain = learner.set_params(**{setting: 20}).fit(X[TRAIN], Y[TRAIN])
    np.testing.assert_allclose(after_a_pause, plain.decision_function(RECOMBINED), atol=1e-5)


def test_weights_raise_the_heavier_classs_scores(learner):
    if learner.needs_sets:
        pytest.skip("matched sets take the place of class weights")
    noisy = np.where(np.arange(200) % 3 == 0, 1 - Y[TRAIN], Y[TRAIN])
    even, uneven = (clone(learner).score_rows(Sample(X[TRAIN], noisy, w), X[TEST]) for w in (None, 1 + 3.0 * noisy))
    assert uneven.mean() > even.mean()
