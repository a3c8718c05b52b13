from datetime import date

import pandas as pd
import pytest

from hoofbeat.errors import InputError
from tests.data.records.studies import cases_of, cohort_of


def records_until(last):
    """Person 1 is diagnosed in March 2019 and person 2 in March 2020. Person 3 has a visit every day."""
    visits = pd.DataFrame({"id": 3, "day": pd.date_range("2018-01-01", last), "code": "I10"})
    cases = pd.DataFrame({"id": [1, 2], "day": pd.to_datetime(["2019-03-10", "2020-03-10"]), "code": "E22.0"})
    return pd.concat([visits, cases[cases["day"] <= last]])


@pytest.mark.parametrize(
    ("last", "index", "cases"),
    [
        ("2019-12-31", date(2019, 1, 1), ["1"]),
        ("2020-02-20", date(2019, 2, 1), ["1"]),
        ("2020-06-30", date(2019, 7, 1), ["2"]),
    ],
)
def test_the_index_date_rolls_forward_with_the_records(last, index, cases):
    cohort, rules = cohort_of(records_until(last), index="latest")
    assert rules.index.date == index
    assert set(cohort.rows["date"]) == {pd.Timestamp(index)}
    assert cases_of(cohort) == cases


def test_a_mistyped_year_does_not_move_it():
    stray = pd.DataFrame({"id": [4], "day": [pd.Timestamp("2025-05-05")], "code": "I10"})
    assert cohort_of(pd.concat([records_until("2019-12-31"), stray]), index="latest")[1].index.date == date(2019, 1, 1)


def test_it_is_for_a_cohort_design():
    with pytest.raises(InputError, match="either `controls`"):
        cohort_of(records_until("2019-12-31"), index="latest", controls={"per_case": 1})
