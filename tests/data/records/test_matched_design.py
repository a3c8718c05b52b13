"""Matched sets with a horizon, and how they hold as extracts arrive."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest

from hoofbeat.cohort import Cohort, Features
from hoofbeat.data.records.backtest import past_dates, rows_on_dates
from hoofbeat.data.records.cohort import build_cohort, choose_rows
from hoofbeat.data.records.design.lots import kept_for_gate
from hoofbeat.data.records.design.strata import _smoothed
from hoofbeat.data.records.opening import open_records
from hoofbeat.errors import InputError
from hoofbeat.registry.holdout import set_gate_aside
from hoofbeat.search.splits import plan_splits
from tests.data.records.studies import PEOPLE, source, write_study
from tests.data.records.work_ups import MATCHED, WorkUps

WORLD = WorkUps(3000)


def test_a_case_is_met_on_any_day_of_the_horizon_and_its_controls_stay_undiagnosed_through_it():
    cohort, _ = build_cohort(WORLD.study("2012", **MATCHED))
    rows, is_case = cohort.rows, cohort.outcome == 1
    wait = (rows["patient"].map(WORLD.diagnosed) - rows["date"]).dt.days
    assert wait[is_case].between(0, 365).all()
    assert kstest(wait[is_case] / 365, "uniform").pvalue > 0.01
    assert not (wait[~is_case] <= 365).any()
    assert rows["date"].max() <= pd.Timestamp("2011-01-01")
    assert rows["patient"][~is_case].is_unique
    assert rows["patient"].duplicated().sum() > 5  # later cases, whom no fold may part from their own sets
    assert (rows.groupby(cohort.clusters())["patient"].nunique().sum()) == rows["patient"].nunique()
    assert cohort.accounts[0].used == rows["patient"].nunique()

    known = WORLD.records[WORLD.records["day"] < "2012"].reset_index(drop=True)
    pairs = known.reset_index().merge(rows, left_on="id", right_on="patient")
    used = pairs[(pairs["date"] - pairs["day"]).dt.days.between(1, 730) | (pairs["code"] == "disease")]
    assert cohort.accounts[1].used == used["index"].nunique()


def test_index_diagnosis_is_the_design_without_a_horizon():
    rows = build_cohort(WORLD.study(**MATCHED, index="diagnosis"))[0].rows
    assert (rows["patient"].map(WORLD.diagnosed) == rows["date"]).eq(rows["outcome"] == 1).all()
    assert not rows["patient"][rows["outcome"] == 0].isin(WORLD.diagnosed.index).any()
    without = build_cohort(WORLD.study(controls=MATCHED["controls"]))[0].rows
    assert without[["patient", "date"]].equals(rows[["patient", "date"]])
    with pytest.raises(InputError, match="needs `controls`"):
        WORLD.study(index="diagnosis", horizon="1y")
    with pytest.raises(InputError, match="shorten `horizon` or add `index: diagnosis`"):
        build_cohort(WORLD.study("2003", **MATCHED | {"horizon": "2y"}))


@pytest.mark.parametrize("index", [None, "diagnosis"])
def test_a_month_of_new_records_and_people_leaves_nearly_all_sets_as_they_were(index):
    def sets(before, people):
        world = WorkUps(3000)
        world.people = world.people[people]
        rows = build_cohort(world.study(before, **MATCHED, index=index))[0].rows
        return set(rows.groupby("matched_set")["patient"].agg(frozenset))

    old, new = sets("2010-01-01", np.arange(3000) % 200 > 0), sets("2010-02-01", np.ones(3000, bool))
    assert len(old & new) > 0.9 * len(old)


def test_after_three_years_of_monthly_extracts_the_gate_has_lost_no_patient():
    world, trained, kept, cases = WorkUps(1000), set(), set(), set()
    for month in pd.date_range("2009-01-01", periods=37, freq="MS"):
        study = world.study(month, **MATCHED, gate={"fraction": 0.3})
        with open_records(study) as records:
            rows = choose_rows(records).described
            rows = set_gate_aside(Cohort(Features(rows[[]]), (), rows), study).rows
            trained |= set(rows["patient"][rows["role"] == "development"])
            tested = rows_on_dates(records, kept_for_gate(records), past_dates(records))
            patients = pd.Series(records.patients(tested["person"].to_numpy()))
        assert not trained & set(patients)
        assert kept <= set(patients)
        assert cases <= set(patients[tested["outcome"]])
        kept, cases = set(patients), set(patients[tested["outcome"]])
    assert len(cases) > 20


def test_the_stays_of_one_person_share_a_fold_and_never_judge_a_model_that_they_trained():
    stays = pd.DataFrame({"id": range(240), "born": "1960-01-01", "sex": "F", "who": np.arange(240) // 3})
    stays["site"] = np.where((stays["id"] >= 200) | (stays["id"] == 0), "away", "home")
    records = pd.DataFrame({"id": range(0, 240, 2), "day": "2019-06-01", "code": "ill"})
    design = {
        "events": {"dx": source("dx.csv")},
        "cases": {"of": {"dx": "ill"}},
        "index": "2019-01-01",
        "horizon": "1y",
    }
    people = PEOPLE | {"person": "who", "site": "site"}
    study = write_study({"people.csv": stays, "dx.csv": records}, people=people, external="away", **design)
    cohort, _ = build_cohort(study)
    who = cohort.rows["stay"].astype(int).to_numpy() // 3
    assert set(range(240)) - set(cohort.rows["stay"].astype(int)) == {0, 200}
    for split in plan_splits(cohort, study.search):
        assert not set(who[split.train]) & set(who[split.test])


def test_rates_that_differ_only_by_chance_are_evened_out_and_a_real_peak_is_kept():
    sexes, ages, at_risk = ["female"] * 6 + ["male"] * 6, [*range(30, 60, 5)] * 2, np.full(12, 1000)
    by_chance = np.random.default_rng(0).poisson(30, 12).astype(float)
    assert _smoothed(by_chance, at_risk, sexes, ages).std() < 0.7 * by_chance.std()
    peaked = np.array([20.0, 20, 200, 200, 20, 20] * 2)
    assert _smoothed(peaked, at_risk, sexes, ages) == pytest.approx(peaked, rel=0.15)
