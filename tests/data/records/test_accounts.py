"""Every row is used or left out for a reason, and no would-be case is lost in silence."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from hoofbeat.errors import InputError
from tests.data.records.studies import cases_of, codes_of, cohort_of, table_of

CASE = "id,day,code \n 1,2019-03-01,E22.0"
PEOPLE = "id,born,sex \n" + "\n".join(f"{number},1960-01-01,F" for number in range(1, 40))


def fate(row, in_cohort):
    """Why a record is left out, worked out one at a time."""
    reasons = {
        "its status does not meet `where`": row.status != "final",
        "its patient is left out of the people": row.id == 0,
        "its patient is not among the people": row.id >= 40,
        "it has no code": not row.code,
        "its date is blank, unreadable or impossible": not row.day.startswith("20"),
        "its patient is not in the cohort": str(row.id) not in in_cohort,
        "used": row.code == "E22.0",
        "it was not known before the index date": row.day >= "2019",
        "it is in the gap before the index date": row.day >= "2018-12-02",
        "it is older than the window": row.day < "2018",
        "no feature is made from its code": row.code == "K21",
    }
    return next((reason for reason, met in reasons.items() if met), "used")


@pytest.mark.parametrize("seed", range(3))
def test_each_record_is_used_or_counted_under_its_reason(seed):
    random, size = np.random.default_rng(seed), 400
    days = ["2016-05-01", "2018-05-01", "2018-12-15", "2019-05-01", "", "never", "1700-01-01"]
    records = pd.DataFrame(
        {
            "id": random.integers(44, size=size),
            "day": random.choice(days, size, p=[0.2, 0.3, 0.1, 0.3, 0.04, 0.03, 0.03]),
            "code": random.choice(["I10", "J45", "K21", "E22.0", ""], size, p=[0.3, 0.3, 0.25, 0.1, 0.05]),
            "status": random.choice(["final", "draft", ""], size, p=[0.8, 0.1, 0.1]),
        }
    )
    cohort, _ = cohort_of(
        records,
        PEOPLE + "\n 0,1960-01-01,M",
        keys={"where": {"status": "Final"}, "window": "1y", "gap": "30d", "features": "count"},
        people_keys={"where": {"sex": {"not": "m"}}},
        ignore="dx:K21*",
        max_bad_records=1,
        max_dropped_cases=40,
    )
    people, source = cohort.accounts
    fates = pd.Series([fate(row, set(cohort.rows["patient"])) for row in records.itertuples()])
    assert (source.read, {**source.left_out, "used": source.used}) == (size, Counter(fates))
    assert (people.read, people.used, people.left_out["its sex does not meet `where`"]) == (40, len(cohort), 1)
    defining = ((records["code"] == "E22.0") & (fates == "used")).sum()
    assert table_of(cohort).filter(like=":count").to_numpy().sum() == source.used - defining


@pytest.mark.parametrize(
    ("record", "person", "keys", "message"),
    [
        ("2,,E22.0", "", {}, "Row 3 of dx.csv: its date is blank"),
        ("SECRET,2019-03-01,E22.0", "", {}, "Row 3 of dx.csv: its patient is not among the people"),
        ("SECRET,2019-03-01,E22.0", "SECRET,31/02/1960,F", {}, "Row 3 of dx.csv: its patient's own row is faulty"),
        ("SECRET,2019-03-01,E22.0", "SECRET,1850,F", {"include": {"age": {"min": 18}}}, "Row 41 of people.csv.*age"),
        (
            "SECRET,2019-03-01,E22.0",
            "SECRET,1960,",
            {"index": None, "controls": {"match": {"sex": "exact"}}},
            "Row 41 of people.csv.*sex",
        ),
    ],
)
def test_losing_a_would_be_case_stops_the_run(record, person, keys, message):
    study = {"records": f"{CASE} \n {record}", "people": f"{PEOPLE} \n {person}", "max_bad_records": 1} | keys
    with pytest.raises(InputError, match=f"(?s)1 person.*{message}.*max_dropped_cases: 1") as error:
        cohort_of(**study)
    assert "SECRET" not in str(error.value)
    cohort, _ = cohort_of(**study, max_dropped_cases=1)
    assert cases_of(cohort) == ["1"]
    assert record.split(",")[0] not in set(cohort.rows["patient"])


@pytest.mark.parametrize("record", ["1,,E22.0", "2,,I10", "99,2010-01-01,E22.0", "99,2023-01-01,E22.0"])
def test_a_faulty_row_that_costs_no_case_does_not(record):
    assert cases_of(cohort_of(f"{CASE} \n {record}", max_bad_records=1)[0]) == ["1"]


def test_where_finds_a_value_however_it_is_typed():
    typed = ["final", "Final.", "\uff46inal", "finally"]
    records = "id,day,code,status" + "".join(f"\n {n},2019-03-01,E22.0,{text}" for n, text in enumerate(typed, 1))
    assert cases_of(cohort_of(records, keys={"where": {"status": "final"}})[0]) == ["1", "2", "3"]


def test_where_takes_bounds_and_reports_values_that_no_row_has():
    records = "id,day,code,rank \n 1,2019-03-01,E22.0,1 \n 2,2019-03-01,E22.0,3 \n 3,2019-03-01,E22.0,"
    assert cases_of(cohort_of(records, keys={"where": {"rank": {"max": 2}}})[0]) == ["1"]
    cohort, _ = cohort_of(records, keys={"where": {"rank": [3, 4]}}, horizon="60d")
    assert cases_of(cohort) == ["2"]
    assert [note.text for note in cohort.notes] == ["No row of dx.csv has 4, listed in `where.rank`."]
    with pytest.raises(InputError, match=r"No row of .*dx.csv meets `where.rank`"):
        cohort_of(records, keys={"where": {"rank": "first"}})


@pytest.mark.parametrize(
    ("column", "value"), [("birth", "1718-12-20"), ("birth", "1625-01-01"), ("age", "300"), ("age", "90+")]
)
def test_an_age_that_is_hidden_for_being_over_89_counts_as_90(column, value):
    people = f"id,born,sex \n 1,{value},F \n 2,{'1960' if column == 'birth' else 59},F"
    keys = {"birth": None} | {column: "born"}
    cohort, _ = cohort_of(CASE, people, people_keys=keys, include={"age": {"min": 18}})
    assert (cases_of(cohort), table_of(cohort)["age"]["1"]) == (["1"], 90)


@pytest.mark.parametrize(
    ("before", "after"), [("21428", "21700"), ("43344", "43616"), ("17775", "18047"), ("2018-09-01", "21700")]
)
def test_day_numbers_are_counted_from_the_origin_that_the_other_dates_show(before, after):
    """They are 2018-09-01 and 2019-05-31, as SAS, Excel and R count."""
    events = {name: {"path": f"{name}.csv", "patient": "id", "date": "day", "code": "code"} for name in ("rx", "dx")}
    files = {"rx.csv": f"id,day,code \n 1,{before},early \n 2,{after},late"}
    events["rx"] |= {"window": "123d", "features": "presence"}
    assert codes_of(cohort_of(CASE, files=files, events=events)[0]) == {"1": {"rx:early"}}


def test_people_and_records_come_from_statistics_packages_too(workspace):
    import pyreadstat

    (workspace / "dx").mkdir()
    records = pd.DataFrame(
        {"id": [1, 2], "day": pd.to_datetime(["2019-03-01", "2018-03-01"]), "code": ["E22.0", "I10"]}
    )
    records.to_stata("dx/all.dta", write_index=False, convert_dates={"day": "td"})
    people = pd.DataFrame({"id": [1.0, 2.0], "born": pd.to_datetime(["1959-01-01"] * 2), "sex": [1.0, 2.0]})
    pyreadstat.write_sav(people, "people.sav", variable_value_labels={"sex": {1: "Male", 2: "Female"}})
    cohort, _ = cohort_of(None, keys={"path": "dx"}, people_keys={"path": "people.sav"})
    assert (cases_of(cohort), codes_of(cohort)) == (["1"], {"2": {"dx:I10"}})
    assert table_of(cohort)[["age", "sex"]].to_numpy().tolist() == [[60, "male"], [60, "female"]]


def test_predictors_are_features_codes_or_beginnings_and_a_baseline_stays_readable():
    records = CASE + "".join(f"\n 2,2018-03-01,{code}" for code in ("I10", "J44", "J45", "K21"))
    keys = {"features": ["presence", "count"]}
    cohort, _ = cohort_of(records, keys=keys, predictors=["sex", "dx:I10", "dx:J*"], ignore="dx:J44*", baselines="age")
    assert cohort.features.names == ["sex", "dx:I10", "dx:I10:count", "dx:J45", "dx:J45:count"]
    assert cohort.extras["age"].tolist() == [59] * 6
    with pytest.raises(InputError, match=r"`predictors` names 'dx:I11'.*Did you mean"):
        cohort_of(records, predictors="dx:I11")
