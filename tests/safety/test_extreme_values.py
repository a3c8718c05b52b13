"""A model that is not treated as patient data must not hold one patient's exact value."""

import json
import pickle
import re

import numpy as np
import pytest

import hoofbeat
from hoofbeat.methods.catalogue import LEARNERS, method_class
from hoofbeat.model.fitted_format import save_fitted


def test_xgboost_does_not_cut_at_the_highest_value_to_join_it_to_the_missing():
    rng = np.random.default_rng(0)
    is_case = np.arange(80) < 30
    ferritin = np.where(is_case, np.nan, rng.uniform(100, 600, 80))
    ferritin[0] = 876.5432
    search = hoofbeat.NestedSearch(learners=["xgboost"], effort="quick", folds=2, settings={"inner_folds": 2})
    model = search.fit(ferritin[:, None], is_case).model_
    scaled = (ferritin[0] - model.preparation.shift_) / model.preparation.scale_
    assert not model.holds_rows
    assert scaled.astype(">f4").tobytes() not in pickle.dumps(model)  # XGBoost's files are big-endian
    assert search.predict(np.array([[876.5432], [300], [np.nan]])).tolist() == [True, False, True]


@pytest.mark.parametrize(
    "settings",
    [{"learners": [name]} for name in LEARNERS if not method_class(LEARNERS[name]).holds_rows and "cond" not in name]
    + [{"learners": ["logistic"], "impute": "forest"}, {"learners": ["logistic"], "keep_gaps": False}],
    ids=lambda settings: str(list(settings.values())),
)
def test_no_number_in_a_saved_model_is_a_patients_value(settings, tmp_path):
    """Each column has an odd number of values, so its median is one of them. The last has only seven."""
    rng = np.random.default_rng(0)
    x = rng.lognormal(3, 0.5, (61, 3))
    is_case = np.log(x[:, 0] / x[:, 1]) + rng.normal(0, 0.3, len(x)) > 0
    x[:10, 1] = x[7:, 2] = np.nan
    search = hoofbeat.NestedSearch(effort="quick", folds=2, settings={"inner_folds": 2, "keep_gaps": True} | settings)
    model = search.fit(x, is_case).model_
    save_fitted(model, tmp_path)
    with np.load(tmp_path / "risk_model.npz") as stored:
        arrays = list(stored.values())
    boosters = [getattr(member.estimator, "model_", None) for member in model.members]
    binary = b"".join([*(one for one in boosters if isinstance(one, bytes)), *(one.tobytes() for one in arrays)])
    text = json.dumps([json.loads((tmp_path / "risk_model.json").read_text()), *(one.tolist() for one in arrays)])
    numbers = np.array(re.findall(r"-?\d\.\d+(?:e-?\d+)?", text), float).astype("f4")
    scaled = (x - model.preparation.shift_) / model.preparation.scale_
    values = scaled[~np.isnan(scaled)].astype("f4")
    assert not np.isin(values, numbers).any()
    assert not [value for value in values for order in "<>" if np.array(value, f"{order}f4").tobytes() in binary]
