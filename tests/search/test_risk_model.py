from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hoofbeat.cohort import Features
from hoofbeat.model.fitted_format import load_fitted, save_fitted
from tests.search.cohorts import search, simulate

EXTREME, RARE = 9876.54321, "ward-of-one-patient"


@pytest.fixture(scope="module")
def cohort():
    drawn = simulate(gaps=0.1, patient=np.r_[[0] * 6, 1:195])
    table = drawn.features.dense.assign(ward=pd.Categorical([RARE] * 6 + ["north", "south"] * 97))
    table.loc[10, "x0"] = EXTREME
    return replace(drawn, features=Features(table))


@pytest.fixture(scope="module")
def model(cohort):
    from hoofbeat.study.recipe import Recipe

    return search(cohort, learners=Recipe().learners, holdout={"fraction": 0.3}).model


def test_a_saved_model_gives_the_same_risks_one_row_at_a_time(cohort, model, tmp_path):
    save_fitted(model, tmp_path)
    loaded = load_fitted(tmp_path)
    np.testing.assert_array_equal(loaded.risk(cohort.features), model.risk(cohort.features))
    singly = [loaded.risk(cohort.features.take([row]))[0] for row in range(20)]
    np.testing.assert_allclose(singly, model.risk(cohort.features)[:20], atol=1e-12)


def test_the_default_model_holds_no_extreme_value_and_no_rare_category(cohort, model, tmp_path):
    save_fitted(model, tmp_path)
    text = (tmp_path / "risk_model.json").read_text()
    scaled = model.preparation.transform(cohort.features).complete[10, 0]
    assert not model.holds_rows
    assert not [secret for secret in (RARE, str(EXTREME)[:6], str(scaled)[:7]) if secret in text]


def test_explanations_add_up_to_the_log_odds(cohort, model):
    values, base = model.explain(cohort.features)
    np.testing.assert_allclose(base + values.sum(axis=1), model.log_odds(cohort.features), atol=1e-4)
    assert values.abs().mean().idxmax() == "x0"
    assert model.interactions(cohort.features.take(np.arange(3))).shape == (3, 7, 7)
