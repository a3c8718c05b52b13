"""A large cohort's codes are built a batch at a time, and only for those who stay."""

import numpy as np
import pandas as pd
import pytest

from hoofbeat.cohort import Cohort, Features, describe_rows
from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.data.records.features import table
from tests.data.records.studies import PEOPLE, cohort_of, source, write_study


def test_each_person_who_stays_keeps_their_own_codes(monkeypatch):
    monkeypatch.setattr(table, "PEOPLE_PER_BATCH", 37)
    random = np.random.default_rng(0)
    people = pd.DataFrame({"id": range(200), "born": "1960-01-01", "sex": "F"})
    people["left"] = np.where(random.random(200) < 0.3, "2019-06-01", None)
    dx = pd.DataFrame({"id": random.integers(200, size=500), "day": "2018-01-01", "code": random.choice([*"abc"], 500)})
    later = pd.DataFrame({"id": range(40), "day": ["2019-02-01", "2020-02-01"] * 20, "code": "ill"})
    study = write_study(
        {"people.parquet": people, "dx.parquet": pd.concat([dx, later])},
        people=PEOPLE | {"path": "people.parquet", "end": "left"},
        events={"dx": source("dx.parquet", features="count")},
        cases={"of": {"dx": "ill"}},
        index="2019-01-01",
        horizon="1y",
    )
    cohort, _ = build_cohort(study)
    expected = pd.crosstab(dx["id"], dx["code"]).reindex(cohort.rows["patient"].astype(int), fill_value=0)
    assert 100 < len(cohort) < 170
    assert cohort.features.codes.toarray().tolist() == expected.to_numpy().tolist()


@pytest.mark.parametrize(("count", "size"), [(255, 1), (256, 2)])
def test_counts_take_one_byte_until_a_later_batch_needs_more(monkeypatch, count, size):
    monkeypatch.setattr(table, "PEOPLE_PER_BATCH", 2)
    days = pd.date_range("2018-01-01", periods=count).strftime("%Y-%m-%d")
    dx = pd.DataFrame({"id": [1, *[5] * count], "day": [days[0], *days], "code": "a"})
    dx.loc[len(dx)] = 2, "2019-01-02", "E22.0"
    cohort, _ = cohort_of(dx, keys={"features": "count"}, horizon="1d")
    assert cohort.features.codes.toarray().ravel().tolist() == [1, 0, 0, 0, count, 0]
    assert cohort.features.codes.dtype.itemsize == size


@pytest.mark.parametrize("patients", ["abc", "cab", "abb", "bab"])
def test_a_large_cohort_numbers_its_patients_as_a_small_one_does(monkeypatch, patients):
    monkeypatch.setattr("hoofbeat.cohort._MOST_TO_HASH", 0)
    rows = describe_rows([0, 1, 0], patient=pd.array([*patients], dtype="str"))
    assert Cohort(Features(rows[[]]), (), rows).patient_numbers().tolist() == [patients.index(one) for one in patients]
