"""The selectors that search among subsets, and the score that they search by."""

from itertools import product

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict

from hoofbeat.methods.folds import deal_folds
from hoofbeat.methods.selectors.base import Context
from hoofbeat.methods.selectors.bat import Bat
from hoofbeat.methods.selectors.bees import RQBSO, BeeSwarm, flipped, search_area
from hoofbeat.methods.selectors.fitness import PENALTY, Fitness
from hoofbeat.methods.selectors.genetic import Genetic
from hoofbeat.methods.selectors.linear import RidgeSelector
from tests.methods.selectors.tables import labs

SWARMS = pytest.mark.parametrize("swarm", [Genetic, Bat, BeeSwarm, RQBSO])
X, Y, _ = labs(rows=90, columns=10, signals=4)
X[:, 1] += X[:, 0]
FOLDS = deal_folds(Y, np.arange(90) // 2)


@pytest.mark.parametrize("share", [0.3, 0.7, 1])
def test_the_score_is_that_of_a_cross_validated_ridge_regression(share):
    subset = np.random.default_rng(0).random(10) < share
    predicted = cross_val_predict(Ridge(PENALTY), (X / X.std(axis=0))[:, subset], Y, cv=FOLDS)
    expected = 1 - np.mean((predicted - Y) ** 2) - subset.sum() * Y.var() / len(Y)
    assert Fitness(X, Y, FOLDS)(subset) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("share", [0, 0.3, 0.7, 1])
def test_all_neighbours_from_one_fit_score_as_they_do_alone(share):
    subset = np.random.default_rng(1).random(10) < share
    alone = [Fitness(X, Y, FOLDS)(flipped(subset, column)) for column in range(10)]
    np.testing.assert_allclose(Fitness(X, Y, FOLDS).of_neighbours(subset), alone, atol=1e-12)


def test_no_subset_is_fitted_twice(monkeypatch):
    fitness, fitted = Fitness(X, Y, FOLDS), []
    error = fitness._error
    monkeypatch.setattr(fitness, "_error", lambda kept, weights: fitted.append(tuple(kept)) or error(kept, weights))
    Genetic().search(fitness, np.random.default_rng(0))
    assert 30 < len(fitted) == len(set(fitted))


@SWARMS
def test_finds_the_best_of_all_subsets(swarm):
    fitness = Fitness(X, Y, FOLDS)
    best = max(np.array(list(product([False, True], repeat=10))), key=fitness)
    assert swarm().search(fitness, np.random.default_rng(0)).tolist() == best.tolist()


@SWARMS
def test_the_strongest_column_comes_first(swarm):
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 12))
    y = (x[:, [9, 2, 5]] @ [4, 2, 1] + random.normal(size=400) > 0).astype(int)
    assert swarm().rank(x, y, Context())[:3].tolist() == [9, 2, 5]


def test_the_search_area_is_that_of_the_nec_study():
    area = search_area(np.zeros(20, bool), flip=5, bees=10, random=np.random.default_rng(0))
    spaced = [[0, 5, 10, 15], [1, 6, 11, 16], [2, 7, 12, 17], [3, 8, 13, 18], [4, 9, 14, 19]]
    runs = [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11], [12, 13, 14, 15], [16, 17, 18, 19]]
    assert [start.nonzero()[0].tolist() for start in area] == spaced + runs


def test_rqbso_searches_only_what_the_ridge_screen_keeps():
    x, y, _ = labs(columns=40, signals=12)
    screened = RidgeSelector().rank(x, y, Context())[:10]
    assert set(screened[:5]) <= set(RQBSO(keep=0.25).rank(x, y, Context())) <= set(screened)
