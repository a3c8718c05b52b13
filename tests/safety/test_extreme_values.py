"""A model that is not treated as patient data must not hold one patient's extreme value."""

import pickle

import numpy as np

import hoofbeat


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
