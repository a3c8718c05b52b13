"""Files of SPSS, Stata, SAS and R. All data is simulated."""

from datetime import date

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from hoofbeat.data.extracts.cohort import read_extracts
from hoofbeat.data.harmonising import harmonise
from hoofbeat.data.reading import read_table
from hoofbeat.errors import InputError
from hoofbeat.study.loading import load_study
from tests.data.extracts.studies import read_file, table

ROWS = table(40, sex=[1, 2], pain=[0, 3, 10, 99], crp=[1.2, 35.5, np.nan], seen=[date(2018, 9, 1)], town=["Bern", ""])
LABELS = {"sex": {1: "Male", 2: "Female"}, "pain": {0: "None", 10: "Worst", 99: "Unknown"}}
ABOUT = {"column_labels": {"crp": "C-reactive protein"}}


def write(folder, suffix, rows=ROWS, labels=LABELS, **settings):
    writer = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport}[suffix]
    settings |= {} if suffix == "xpt" else {"variable_value_labels": labels}
    writer(rows, folder / f"a.{suffix}", **ABOUT, **settings)
    return folder / f"a.{suffix}"


@pytest.mark.parametrize(
    ("suffix", "settings"), [("sav", {}), ("sav", {"compress": True}), ("dta", {}), ("dta", {"version": 12})]
)
def test_labels_and_dates(tmp_path, suffix, settings):
    cohort = read_file(write(tmp_path, suffix, **settings), "date: seen")
    found = cohort.features.dense
    assert found["sex"][:2].tolist() == ["male", "female"]
    np.testing.assert_array_equal(found["pain"][:4], [0, 3, 10, np.nan])
    assert found["town"].isna().sum() == 20
    assert cohort.rows["date"][0] == pd.Timestamp("2018-09-01")
    assert {variable.name: variable.label for variable in cohort.variables}["crp"] == "C-reactive protein"


def test_sas(tmp_path):
    cohort = read_file(write(tmp_path, "xpt"), "date: seen\nvariables: {pain: {missing: [99]}}")
    np.testing.assert_array_equal(cohort.features.dense["crp"][:3], [1.2, 35.5, np.nan])
    assert cohort.rows["date"][0] == pd.Timestamp("2018-09-01")


def test_declared_codes_for_missing(tmp_path):
    rows = table(40, crp=[5, -9, 998, 7])
    path = write(tmp_path, "sav", rows, {}, missing_ranges={"crp": [-9, {"lo": 997, "hi": 999}]})
    assert read_table(path)["crp"].isna().sum() == 20
    path = write(tmp_path, "dta", table(40, crp=[5.0, "a"]), {}, missing_user_values={"crp": ["a"]})
    assert read_table(path)["crp"].isna().sum() == 20


def test_a_short_float_stays_as_it_was_typed(tmp_path):
    pd.DataFrame({"crp": np.float32([1.2, 3])}).to_stata(tmp_path / "a.dta", write_index=False)
    assert read_table(tmp_path / "a.dta")["crp"].tolist() == [1.2, 3]


@pytest.mark.parametrize(
    ("labels", "outcome", "case"),
    [
        ({0: "Healthy", 1: "Lupus"}, "y", 1),
        ({0: "Healthy", 1: "Lupus"}, "{column: y, positive: [1]}", 1),
        ({0: "Healthy", 1: "Lupus"}, "{column: y, positive: [lupus]}", 1),
        ({0: "Case", 1: "Control"}, "y", 0),
    ],
)
def test_the_outcome_goes_by_its_labels_or_its_numbers(tmp_path, labels, outcome, case):
    cohort = read_file(write(tmp_path, "sav", labels=LABELS | {"y": labels}), outcome=outcome)
    assert cohort.outcome.tolist() == (ROWS["y"] == case).tolist()


def test_a_new_file_with_only_labelled_values_still_gives_numbers(tmp_path):
    read_file(write(tmp_path, "sav"))
    rules = read_extracts(load_study(tmp_path / "study.yaml"))[1]
    assert harmonise(read_table(write(tmp_path, "sav", ROWS.iloc[[0, 2]])), rules).values["pain"].tolist() == [0, 10]


@pytest.mark.parametrize("suffix", ["sav", "dta", "xpt"])
def test_a_cut_off_file_is_refused(tmp_path, suffix):
    path = write(tmp_path, suffix)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match="damaged"):
        read_table(path)


@pytest.mark.parametrize(
    "content",
    [
        '"age" "town" "y"\n"1" 50 "Bern, old town" 1\n"2" NA "Chur" 0\n"7" 61 "Sion" 0\n',
        '"age"\t"town"\t"y"\n"P9"\t50\t"Bern, old town"\t1\n"P2"\tNA\t"Chur"\t0\n"P7"\t61\t"Sion"\t0\n',
        "age;town;y\n1;50;Bern, old town;1\n2;NA;Chur;0\n7;61;Sion;0\n",
        "age town y\n1 50 Bern 1\n2 NA Chur 0\n7 61 Sion 0\n",
    ],
)
def test_row_names_from_r(tmp_path, content):
    (tmp_path / "a.txt").write_text(content)
    found = read_table(tmp_path / "a.txt")
    assert list(found.columns) == ["Unnamed: 0", "age", "town", "y"]
    assert found.iloc[2, 1:].tolist() == ["61", "Sion", "0"]
