from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoofbeat.data.dates import parse_dates
from hoofbeat.errors import InputError
from tests.data.extracts.studies import cohort_of, refusal, table

FORMS = {"%Y-%m-%d": None, "%Y/%m/%d": None, "%Y%m%d": None, "%d %b %Y": None, "%B %d, %Y": None, "%d%b%Y": None}
FORMS |= {"%d.%m.%Y": None, "%d/%m/%Y": "day_first", "%m/%d/%y": "month_first", "%Y-%m-%dT00:00:00+02:00": None}


@given(st.dates(date(1970, 1, 1), date(2060, 1, 1)), st.sampled_from(list(FORMS)))
def test_any_spelling_reads_back(day, form):
    assert parse_dates(pd.Series([day.strftime(form)]), FORMS[form])[0] == pd.Timestamp(day)


def test_a_column_settles_its_own_order_or_is_refused():
    assert parse_dates(pd.Series(["03/04/2018", "04/13/2018 2:30 PM"])).tolist() == [
        pd.Timestamp("2018-03-04"),
        pd.Timestamp("2018-04-13 14:30"),
    ]
    with pytest.raises(InputError, match="day_first"):
        parse_dates(pd.Series(["13/04/2018", "04/13/2018"]))


def test_serials_ambiguous_and_impossible_dates_in_a_study(tmp_path):
    rows = table(8, seen=["43301", "2018-07-21", "03/04/2018", "31/11/2018"])
    assert "dates: day_first" in refusal(tmp_path, "date: seen", a=rows)
    cohort = cohort_of(tmp_path, "date: seen", {"a": "dates: day_first"}, a=rows)
    assert cohort.rows["date"][:3].dt.strftime("%F").tolist() == ["2018-07-20", "2018-07-21", "2018-04-03"]
    assert pd.isna(cohort.rows["date"][3])
    assert any(note.where == "rows 5, 9" for note in cohort.notes)
    assert cohort.features.names == ["age"]


SPAN_2018 = (np.datetime64("2017-01-01"), np.datetime64("2018-12-31"))


@pytest.mark.parametrize(
    ("cells", "settings"),
    [
        (["21428", "2018-06-01"], {}),
        (["17775", "2018-06-01"], {}),
        (["43344"], {}),  # by SAS's or R's count it would lie far in the future
        (["21428"], {"near": SPAN_2018}),
        (["21428"], {"order": "stata"}),
        (["21428", "03/04/2018"], {"order": ("day_first", "sas")}),
        (["1851379200"], {"order": "sas"}),
        (["1851379200000"], {"order": "stata"}),
    ],
)
def test_day_numbers_of_excel_sas_stata_and_r(cells, settings):
    assert parse_dates(pd.Series(cells), **settings)[0] == pd.Timestamp("2018-09-01")


def test_day_numbers_that_fit_two_origins_need_one_stated():
    for cells in (["21428"], ["21428", "1950-01-01", "2020-01-01"]):
        with pytest.raises(InputError, match="1958 with `dates: excel` or 2018 with `dates: sas`"):
            parse_dates(pd.Series(cells))
    assert parse_dates(pd.Series(["-365", "366"]), "sas").dt.strftime("%F").tolist() == ["1959-01-01", "1961-01-01"]
