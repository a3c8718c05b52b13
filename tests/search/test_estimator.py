from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import hoofbeat
from tests.search.cohorts import simulate

QUICK = hoofbeat.NestedSearch(learners=["logistic"], effort="quick", settings={"inner_folds": 2})


@parametrize_with_checks([QUICK])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked():
    check_dataframe_column_names_consistency("NestedSearch", QUICK)


def test_a_frame_with_categories_gaps_and_named_classes():
    cohort = simulate(gaps=0.1)
    grade = pd.Categorical(np.where(cohort.outcome == 1, 3, np.arange(200) % 3))
    x = cohort.features.dense.assign(grade=grade, ward=["north", None] * 100).set_axis(range(500, 700))
    original = x.copy()
    search = hoofbeat.NestedSearch(learners=["logistic"], settings={"max_features": 1})
    search.fit(x, np.where(cohort.outcome == 1, "sick", "healthy"), groups=np.arange(200) // 2)
    pd.testing.assert_frame_equal(x, original)
    assert (search.features_, search.cv_auc_) == (["grade"], 1)
    assert list(search.predict(x.head(2).assign(grade=[3.0, 1.0]))) == ["sick", "healthy"]


@pytest.mark.parametrize(("kind", "gap"), [(int, pd.NA), (float, pd.NA), (Decimal, None)])
def test_numbers_held_as_objects_are_numbers(kind, gap):
    cohort = simulate()
    plain = cohort.features.dense.mul(100).round().mask(np.eye(200, 6, dtype=bool))
    held = pd.DataFrame([[gap if np.isnan(v) else kind(v) for v in row] for row in plain.to_numpy()], dtype=object)
    expected = QUICK.fit(plain, cohort.outcome).predict_proba(plain)
    np.testing.assert_array_equal(QUICK.fit(held, cohort.outcome).predict_proba(held), expected)


def test_dates_are_refused():
    cohort = simulate()
    with pytest.raises(hoofbeat.InputError, match="'seen' holds dates"):
        QUICK.fit(cohort.features.dense.assign(seen=pd.Timestamp("2020-01-01")), cohort.outcome)
