import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from hoofbeat.cohort import Features
from hoofbeat.validation.matched.meta_score import chosen_predictors, fit_meta_score

COUNTS = np.random.default_rng(0).poisson(0.4, (600, 4))
NAMES = (*"abcd", *(f"{code}:count" for code in "abcd"))
FEATURES = Features(pd.DataFrame(index=range(600)), sparse.csr_array(np.hstack([COUNTS > 0, COUNTS]) * 1.0), NAMES)
OUTCOME = np.random.default_rng(1).random(600) < 0.1 + 0.4 * (COUNTS[:, 0] > 0)


def linear(weights):
    return lambda features: features.to_frame(list(weights)).to_numpy() @ np.array(list(weights.values()))


def test_a_models_choice_is_its_strong_predictors_whether_by_presence_or_count():
    assert chosen_predictors(linear({"b": 1.0, "a:count": -3.0, "c": 0.01}), FEATURES) == ["a", "b"]
    assert chosen_predictors(linear({"b": 0.0}), FEATURES) == []


def test_the_score_is_logistic_regression_on_the_presence_of_what_two_models_chose():
    models = {"one": linear({"a": 1, "b": 1}), "two": linear({"a:count": 1, "c": 1}), "three": linear({"c": 1})}
    score = fit_meta_score(models, FEATURES, OUTCOME, votes=2)
    assert score.chosen_by == {"a": ["one", "two"], "c": ["two", "three"]}
    plain = LogisticRegression(C=np.inf).fit(COUNTS[:, [0, 2]] > 0, OUTCOME)
    assert score.risk(FEATURES) == pytest.approx(plain.predict_proba(COUNTS[:, [0, 2]] > 0)[:, 1], abs=0.005)
    assert fit_meta_score(models, FEATURES, OUTCOME, votes=3) is None
