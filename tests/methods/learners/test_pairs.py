"""The learners that read pairs of measurements, on simulated patients whose true log-odds are known."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from hoofbeat.methods.learners.additive import Additive
from hoofbeat.methods.learners.base import Sample
from hoofbeat.methods.learners.lightgbm import LightGBMExtra
from hoofbeat.methods.learners.linear import Logistic
from hoofbeat.methods.learners.paired_trees import PairedTrees
from hoofbeat.methods.learners.pairs import PairedDesign

BOTH = pytest.mark.parametrize("method", [Additive, PairedTrees])


def patients(rows, seed, log_odds):
    """Eight skewed measurements, of which the first two go together."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, 8))
    z[:, 1] = 0.95 * z[:, 0] + 0.31 * z[:, 1]
    return np.exp(z), (rng.random(rows) < expit(log_odds(z))).astype(int), z


def ratio_off(z):
    return 8 * np.abs(z[:, 0] - z[:, 1]) - 2


def fitted(method, x, y, weight=None):
    (learner := method()).learn(Sample(x, y, weight))
    return learner


@BOTH
def test_a_ratio_that_is_off_either_way_is_found_where_other_learners_miss_it(method):
    (x, y, _), (new, outcome, z) = patients(1000, 0, ratio_off), patients(3000, 1, ratio_off)
    own, *others = (roc_auc_score(outcome, fitted(m, x, y).log_odds(new)) for m in (method, LightGBMExtra, Logistic))
    assert own > roc_auc_score(outcome, ratio_off(z)) - 0.05
    assert own > max(others) + 0.1


@BOTH
def test_a_pairs_effect_is_credited_to_its_two_variables_with_their_signs(method):
    x, y, z = patients(3000, 0, lambda z: 4 * (z[:, 0] - z[:, 1]))
    values = fitted(method, x, y).contributions(x, x.mean(axis=0))
    sizes = np.abs(values).mean(axis=0)
    assert sizes[:2].min() > 5 * sizes[2:].max()
    assert np.corrcoef(values[:, 0], z[:, 0])[0, 1] > 0.5
    assert np.corrcoef(values[:, 1], z[:, 1])[0, 1] < -0.5


def test_the_additive_model_follows_a_u_shape_and_learns_what_a_gap_means():
    x, _, z = patients(6000, 0, ratio_off)
    rng = np.random.default_rng(1)
    gap = rng.random(len(x)) < 0.2
    truth = np.where(gap, -2.0, 0.6 * z[:, 2].clip(-2, 2) ** 2 - 0.5)
    x[gap, 2] = np.nan
    found = fitted(Additive, x, (rng.random(len(x)) < expit(truth)).astype(int)).log_odds(x)
    assert np.abs(found - truth).mean() < 0.25


def test_weights_give_the_additive_model_the_risks_of_the_rows_that_they_stand_for():
    x, y, z = patients(8000, 0, lambda z: z[:, 2] ** 2 - 1)
    chance = np.where((y == 1) & (z[:, 2] > 0), 0.3, 1.0)
    kept = np.random.default_rng(1).random(len(y)) < chance
    whole = fitted(Additive, x, y).log_odds(x)
    weighted, plain = (fitted(Additive, x[kept], y[kept], w).log_odds(x) for w in (1 / chance[kept], None))
    assert np.abs(weighted - whole).mean() < 0.25 * np.abs(plain - whole).mean()


@BOTH
@pytest.mark.parametrize("seed", range(8))
def test_any_mix_of_columns_is_scored_row_by_row_and_its_contributions_add_up(method, seed):
    rng = np.random.default_rng(seed)
    rows, measured = rng.integers(30, 120), seed % 4
    x = np.hstack([rng.normal(size=(rows, measured)) + rng.normal(size=(rows, 1)), rng.random((rows, 3)) < 0.3])
    x[:, :measured][rng.random((rows, measured)) < 0.2] = np.nan
    x = np.hstack([x, x[:, :1], np.ones((rows, 1))])  # a copy, and a constant
    x, y = sparse.csr_array(x) if seed > 3 else x, rng.permutation(rows) % 3 == 0
    learner = fitted(method, x, y.astype(int))
    scores, values = learner.log_odds(x), learner.contributions(x, np.zeros(x.shape[1]))
    np.testing.assert_allclose([learner.log_odds(x[[row]])[0] for row in range(5)], scores[:5], atol=1e-9)
    assert np.ptp(scores - values.sum(axis=1)) < 1e-8
    assert np.abs(values[:, -1]).max() < 1e-8


def test_on_a_wide_table_the_additive_model_is_the_same_after_another_learner_has_used_the_sample():
    x = np.random.default_rng(0).normal(size=(30, 60))
    sample = Sample(x, (x[:, 0] > 0).astype(int))
    Logistic(inputs="ranks").learn(sample)
    (second := Additive()).learn(sample)
    np.testing.assert_allclose(second.log_odds(x), fitted(Additive, x, sample.y).log_odds(x))


def test_a_wide_table_gets_no_more_pairs_than_one_of_a_hundred_columns():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 3000)) + rng.normal(size=(60, 1))
    assert PairedDesign().fit_transform(x, np.arange(60) % 2).shape[1] == 3000 + 2 * 100 + 1
