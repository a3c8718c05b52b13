"""A large cohort's codes are built a batch at a time, and only for those who stay."""

import numpy as np
import pandas as pd

from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.data.records.features import table
from tests.data.records.studies import PEOPLE, source, write_study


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
