"""Selectors against scikit-learn, or against their definitions written out slowly."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_selection import RFE, SelectFpr, SelectFromModel, chi2, f_classif, mutual_info_classif
from sklearn.linear_model import LassoCV, LogisticRegression, RidgeClassifier, RidgeCV

from hoofbeat.methods.folds import deal_folds
from hoofbeat.methods.selectors.base import Context
from hoofbeat.methods.selectors.linear import (
    RIDGE_PENALTIES,
    LassoSelector,
    LogisticSelector,
    RecursiveElimination,
    RidgeSelector,
)
from hoofbeat.methods.selectors.mrmr import MRMR
from hoofbeat.methods.selectors.relieff import ReliefF
from hoofbeat.methods.selectors.univariate import ChiSquared, MutualInformation, information, level_counts
from tests.methods.selectors.tables import flags, labs

KINDS = pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])


def support(selector, x, y):
    return selector.fit(x, y).get_support(indices=True).tolist()


def half_z_scores(x):
    return (x - x.mean(axis=0)) / (2 * x.std(axis=0))


@KINDS
def test_chi2(kind):
    x, y, _ = flags()
    assert support(ChiSquared(), kind(x), y) == support(SelectFpr(chi2, alpha=0.05), x, y)


def test_chi2_keeps_the_measurements_that_an_analysis_of_variance_keeps():
    x, y, _ = labs()
    assert support(ChiSquared(), x, y) == support(SelectFpr(f_classif, alpha=0.05), x, y)


@KINDS
def test_mutual_information_of_discrete_columns(kind):
    x, y, _ = flags(columns=60)
    x[:, :8] = np.random.default_rng(0).integers(-2, np.arange(1, 9), (len(y), 8))
    x[:, 8] = 3 - 5 * x[:, 9]
    expected = mutual_info_classif(x.astype(int), y, discrete_features=True)
    np.testing.assert_allclose(information(level_counts(kind(x), y)), expected, atol=1e-12)
    ranking = MutualInformation().rank(kind(x[:, 8:]), y, Context())
    assert (np.diff(expected[8:][ranking]) < 1e-8).all()


def test_mutual_information_sees_a_value_that_matters_at_both_ends():
    x = np.random.default_rng(0).normal(size=(300, 20))
    assert MutualInformation().rank(x, (np.abs(x[:, 7]) > 1).astype(int), Context())[0] == 7


@pytest.mark.parametrize(("rows", "columns"), [(106, 300), (3000, 22)])
def test_lasso(rows, columns):
    x, y, _ = flags(rows, columns)
    assert support(LassoSelector(), x, y) == support(SelectFromModel(LassoCV(cv=deal_folds(y, None), alphas=30)), x, y)


def test_lasso_is_not_blinded_by_one_wild_value():
    x, y, signal = labs()
    x[:, signal] = np.where(np.arange(len(y))[:, None] == 0, 1, x[:, signal] / 10)
    assert set(signal) <= set(support(LassoSelector(), x, y))


@pytest.mark.parametrize("selector", [LogisticSelector, RidgeSelector, RecursiveElimination])
def test_rare_counts_compete_fairly_with_rare_flags(selector):
    random = np.random.default_rng(0)
    used = random.random((4000, 60)) < 0.02
    x = sparse.csr_array(used * np.where(np.arange(60) % 2, 1, random.integers(1, 4, used.shape)), dtype=float)
    y = (3 * used[:, :10].sum(axis=1) + random.logistic(size=4000) > 2).astype(int)
    assert support(selector(k=10), x, y) == list(range(10))


def test_logistic():
    x, y, _ = flags()
    twin = SelectFromModel(LogisticRegression(), threshold=-np.inf, max_features=20)
    assert support(LogisticSelector(k=20), x, y) == support(twin, x, y)


def test_ridge():
    x, y, _ = labs(columns=30)
    twin = RidgeCV(RIDGE_PENALTIES, cv=deal_folds(y, None), scoring="neg_mean_squared_error").fit(half_z_scores(x), y)
    assert RidgeSelector().rank(x, y, Context()).tolist() == np.argsort(-np.abs(twin.coef_)).tolist()


def test_recursive_elimination():
    x, y, _ = labs(rows=40, columns=50)
    twin = RFE(RidgeClassifier(alpha=10), n_features_to_select=1).fit(half_z_scores(x), y)
    assert RecursiveElimination().rank(x, y, Context()).tolist() == np.argsort(twin.ranking_).tolist()


def test_mrmr():
    x, y, _ = labs(columns=25)
    x[:, 1:6] += x[:, [0]]
    relevance, related = f_classif(x, y)[0], np.abs(np.corrcoef(x.T))
    expected = [relevance.argmax()]
    while left := [column for column in range(25) if column not in expected]:
        expected.append(max(left, key=lambda column: relevance[column] / max(related[column, expected].mean(), 1e-3)))
    assert MRMR().rank(x, y, Context()).tolist() == expected


def test_relieff_with_repeated_patients():
    x, y, _ = labs(rows=80, columns=12)
    patient = np.arange(80) // 2
    expected = np.zeros(12)
    for row in range(80):
        by_distance = np.argsort(np.abs(x - x[row]).sum(axis=1))
        others = by_distance[patient[by_distance] != patient[row]]
        hits, misses = others[y[others] == y[row]][:10], others[y[others] != y[row]][:10]
        expected += np.abs(x[misses] - x[row]).mean(axis=0) - np.abs(x[hits] - x[row]).mean(axis=0)
    np.testing.assert_allclose(ReliefF().scores(x, y, Context(groups=patient)), expected)


def test_relieff_sees_an_interaction_in_a_table_that_it_samples():
    x = np.random.default_rng(0).random((6000, 12))
    y = ((x[:, 3] > 0.5) ^ (x[:, 8] > 0.5)).astype(int)
    assert support(ReliefF(k=2), x, y) == [3, 8]
