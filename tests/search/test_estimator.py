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


def test_sites_are_allowed_for_and_only_their_own_rows_compared():
    rng, site = np.random.default_rng(0), np.repeat(["referral", "general"], 300)
    outcome = rng.random(600) < np.where(site == "referral", 0.8, 0.1)
    x = rng.normal(size=(600, 2)) + 2 * (site == "referral")[:, None]
    assert QUICK.fit(x, outcome).cv_auc_ > 0.8
    search = QUICK.fit(x, outcome, sites=site)
    held = search.predictions_.query("scheme == 'cv' and candidate == 'model'")
    held = held.assign(y=outcome[held["row"]], site=site[held["row"]])
    pairs = held[held["y"]].merge(held[~held["y"]], on=["fold", "site"])
    won = (np.sign(pairs["risk_x"] - pairs["risk_y"]) + 1) / 2
    assert search.cv_auc_ == pytest.approx(won.groupby(pairs["fold"]).mean().mean())
    assert search.cv_auc_ == pytest.approx(0.5, abs=0.08)
    assert np.ptp(pd.Series(search.predict_proba(x)[:, 1]).groupby(site).mean()) < 0.1
    with pytest.raises(hoofbeat.InputError, match="`sites` has missing values"):
        QUICK.fit(x, outcome, sites=[None, *site[1:]])
