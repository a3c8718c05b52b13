import json
from pathlib import Path

import pytest

from hoofbeat.data.records import expectations
from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.errors import InputError
from tests.data.records.studies import PEOPLE, source, write_study

SUITE = Path("expectations/test.json")


@pytest.fixture
def study():
    records = "id,day,code \n 1,2019-02-01,253.0 \n 2,2001-01-01,V58.6 \n" + " 2,2018-01-01,19 \n" * 200
    files = {"people.csv": "id,born,sex \n 1,1970,F \n 2,1980,M", "dx.csv": records}
    keys = {"cases": {"of": {"dx": "253.0"}}, "index": "2019-01-01", "horizon": "40d"}
    return write_study(files, people=PEOPLE, events={"dx": source("dx.csv", system="icd9cm")}, **keys)


def test_a_suite_is_drafted_and_reports_codes_that_lost_their_zeros(study):
    (note,) = build_cohort(study, SUITE)[0].notes
    assert (note.variable, note.level) == ("dx.code", "warning")
    assert "lost zeros" in note.text
    columns = [entry["kwargs"]["column"] for entry in json.loads(SUITE.read_text())["expectations"]]
    assert columns == ["people.sex", "people.birth", "dx.code"]


@pytest.mark.parametrize(
    ("kind", "passes", "fails"),
    [
        ("not_be_in_set", {"column": "dx.code", "value_set": ["V58.7"]}, {"value_set": ["V58.6"]}),
        ("be_between", {"column": "dx.date", "min_value": "2000-01-01"}, {"min_value": "2010-01-01"}),
        ("be_in_set", {"column": "people.sex", "value_set": ["female", "male"]}, {"value_set": ["female"]}),
        ("be_between", {"column": "age", "min_value": 18}, {"min_value": 40}),
    ],
)
def test_what_a_user_wrote_stops_the_run_even_for_one_row_of_a_sampled_source(study, monkeypatch, kind, passes, fails):
    monkeypatch.setattr(expectations, "SAMPLE", 2)
    SUITE.parent.mkdir()
    SUITE.write_text(json.dumps({"expectations": [{"type": f"expect_column_values_to_{kind}", "kwargs": passes}]}))
    assert not build_cohort(study, SUITE)[0].notes
    SUITE.write_text(
        json.dumps({"expectations": [{"type": f"expect_column_values_to_{kind}", "kwargs": passes | fails}]})
    )
    with pytest.raises(InputError, match=f"'{passes['column']}': 1 row fails"):
        build_cohort(study, SUITE)
