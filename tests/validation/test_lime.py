import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from hoofbeat.cohort import Features
from hoofbeat.validation.variables.lime import _local_fit, lime_weights


def test_the_local_model_is_scikit_learns_weighted_ridge():
    rng = np.random.default_rng(0)
    same, risk = rng.random((300, 6)) < 0.3, rng.random(300)
    kernel = np.sqrt(np.exp(-(~same).sum(axis=1) / (0.75 * np.sqrt(6)) ** 2))
    assert _local_fit(same, risk) == pytest.approx(Ridge(alpha=1).fit(same, risk, sample_weight=kernel).coef_)


def test_it_recovers_the_effects_of_flags_categories_gaps_and_codes():
    rng = np.random.default_rng(0)
    dense = pd.DataFrame(
        {
            "usual": (rng.random(800) < 0.85).astype(float),
            "sex": pd.Categorical(rng.choice(["f", "m"], 800)),
            "lab": np.where(rng.random(800) < 0.3, np.nan, rng.normal(size=800)),
        }
    )
    dense["copy"] = dense["usual"]
    codes = sparse.csr_array(rng.random((800, 100)) < 0.1, dtype=float)
    features = Features(dense, codes, tuple(f"c{number}" for number in range(100)))

    def risk_of(rows):
        table = rows.to_frame(["usual", "sex", "lab", "c77"])
        return (
            0.1 * table["usual"] + 0.2 * (table["sex"] == "f") + 0.3 * table["lab"].isna() + 0.4 * table["c77"]
        ).to_numpy()

    row = np.flatnonzero(
        (dense["usual"] == 1) & (dense["sex"] == "m") & dense["lab"].isna() & (codes[:, [77]].toarray()[:, 0] == 1)
    )
    before = codes.toarray()
    weights = lime_weights(risk_of, features, features.take(row[:1]), features.names, rng).iloc[0]
    expected = pd.Series({"usual": 0.1, "sex": -0.2, "lab": 0.3, "c77": 0.4}).reindex(weights.index, fill_value=0)
    assert weights.to_numpy() == pytest.approx(expected.to_numpy(), abs=0.01)
    assert {"usual", "sex", "lab", "c77"} <= set(weights.index)
    assert (codes.toarray() == before).all()
