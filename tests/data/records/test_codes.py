"""Codes as hospitals write them: several in a cell, padded, or stored as numbers."""

from datetime import date

import pandas as pd
import pytest

from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.data.records.screening import population
from hoofbeat.errors import InputError
from hoofbeat.study.loading import load_study
from tests.data.records.studies import cases_of, codes_of, cohort_of, source, table_of


def records(*rows):
    return pd.DataFrame(rows, columns=["id", "day", "code"])


@pytest.mark.parametrize(
    ("cell", "system"),
    [("{}, {}", None), ("{} {}", None), ("{};{}", "icd10"), ("['{}', '{}']", "icd10"), ("{}+{}*", "icd10")],
)
def test_each_code_in_a_cell_is_a_record(cell, system):
    rows = records(
        (1, "2019-03-01", "E22.0"),
        (2, "2019-03-01", cell.format("I10", "E22.0")),
        (3, "2018-03-01", cell.format("I10", "E11.9")),
        (4, "2018-03-01", "I10"),
    )
    cohort, _ = cohort_of(rows, keys={"system": system, "levels": "code"})
    assert cases_of(cohort) == ["1", "2"]
    assert codes_of(cohort) == {"3": {"dx:I10", "dx:E11.9"}, "4": {"dx:I10"}}
    assert [(one.unit, one.read, one.used) for one in cohort.accounts[1:]] == [("row", 4, 4), ("record", 6, 5)]


def test_the_last_code_of_a_long_cell_counts_and_a_name_with_a_comma_stays_whole():
    long = ", ".join([*(f"K{number}.9" for number in range(10, 90)), "E22.0"])
    cohort, _ = cohort_of(records((1, "2019-03-01", long), (2, "2018-03-01", "Diabetes, type 2")))
    assert (cases_of(cohort), codes_of(cohort)) == (["1"], {"2": {"dx:Diabetes, type 2"}})


@pytest.mark.parametrize(
    ("system", "listed", "written", "other"),
    [
        ("icd10", "G35", "G35X", "G35.1"),
        ("icd10", "G35X", "G35", "G36X"),
        ("icd10", "G35", "g35.x-", "G35.X1"),
        ("icd10", "G35", "G35XD", "G53X"),
        ("icd9cm", "340", "340XX", "3400"),
        ("icd10", "G35", "G35 - Multiple sclerosis", "G36 - Other demyelination"),
        ("icd9cm", "253.0", "253,0", "253,1"),
    ],
)
def test_a_filler_or_a_description_is_no_part_of_a_code(system, listed, written, other):
    rows = records((1, "2019-03-01", listed), (2, "2019-03-01", written), (3, "2019-03-01", other))
    assert cases_of(cohort_of(rows, keys={"system": system}, cases={"of": {"dx": listed}})[0]) == ["1", "2"]


def test_a_filler_in_a_source_of_no_system_stops_the_run():
    with pytest.raises(InputError, match="give the source its `system`"):
        cohort_of(records((1, "2019-03-01", "G35"), (2, "2019-03-01", "G35X")), cases={"of": {"dx": "G35"}})


@pytest.mark.parametrize(
    ("path", "system", "listed", "numbers", "feature"),
    [
        ("dx.parquet", "icd9cm", "038*", [389, 4019], "dx:4019"),
        ("dx.parquet", "icd9cm", "253.0", [253.0, 38.9], "dx:038.9"),
        ("dx.csv", "icd9cm", "038.9", [389, 88, 4019], "dx:0088"),
        ("dx.parquet", None, "001", [1, 48], "dx:48"),
    ],
)
def test_codes_stored_as_numbers_get_their_zeros_back(path, system, listed, numbers, feature):
    rows = records((1, "2019-03-01", numbers[0]), (2, "2018-03-01", numbers[1]), (3, "2020-03-01", numbers[-1]))
    cohort, _ = cohort_of(rows, keys={"path": path, "system": system, "levels": "code"}, cases={"of": {"dx": listed}})
    assert (cases_of(cohort), codes_of(cohort)) == (["1"], {"2": {feature}})


def test_a_number_that_may_or_may_not_be_a_case_stops_the_run():
    with pytest.raises(InputError, match="1120 cannot be told from 01120"):
        cohort_of(
            records((1, "2019-03-01", 1120)),
            keys={"path": "dx.parquet", "system": "icd9cm"},
            cases={"of": {"dx": "011*"}},
        )


@pytest.mark.parametrize(("system", "kept"), [(None, {}), ("local", {"2": {"visits:E220"}})])
def test_a_code_like_one_that_defines_a_case_is_no_feature_unless_it_is_said_to_differ(system, kept):
    events = {
        "dx": source("dx.csv", system="icd10"),
        "visits": source("visits.csv", system=system, features="presence"),
    }
    files = {"visits.csv": records((2, "2018-03-01", "E220"))}
    assert codes_of(cohort_of(records((1, "2019-03-01", "E22.0")), files=files, events=events)[0]) == kept


def test_a_released_model_keeps_its_own_features():
    rows = records((1, "2019-03-01", "E22.0"), (2, "2018-03-01", "I10X"), (3, "2018-03-01", "J45;K21"))
    people = "id,born,sex \n 1,1960,F \n 2,1718,F \n 3,1960,F"
    _, rules = cohort_of(rows, people, keys={"system": "icd10", "levels": "code"})
    keys = {"dx:I10X": "I10.X", "dx:J45;K21": "J45.;K21", "dx:K21": "K21"}  # as the release spelt them
    features = [{"name": name, "summary": "presence", "source": "dx", "key": key} for name, key in keys.items()]
    saved = rules.model_dump(exclude={"reading"}) | {"features": [{"name": "age", "summary": "person"}, *features]}
    released, study = type(rules).model_validate(saved), load_study("study.yaml")

    cohort = build_cohort(study, rules=released)[0]
    assert codes_of(cohort) == {"2": {"dx:I10X"}, "3": {"dx:J45;K21"}}
    assert table_of(cohort)["age"].isna().tolist() == [False, True, False]
    with population(study, released, date(2019, 1, 1), []) as screened:
        (batch,) = screened.batches()
    pd.testing.assert_frame_equal(batch.features.to_frame(), cohort.features.to_frame())
