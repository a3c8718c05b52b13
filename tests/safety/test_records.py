"""Dated records put no patient into what is shared, and a small file does not fill the memory."""

import gzip
import json
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.errors import InputError
from hoofbeat.study.loading import load_study
from tests.flows.studies import run_here

IDS = np.arange(700_001, 700_201)
STUDY = """
name: records
people: {path: people.csv, patient: id, birth: born, sex: sex}
events:
  dx: {path: dx.csv, patient: id, date: day, code: code, label: text}
  %s
cases: {of: {dx: ["253.0"]}}
index: 2019-01-01
horizon: 30d
"""
MEMORY_CAP = 2_500_000_000


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"id": IDS, "born": 1950 + IDS % 30, "sex": np.where(IDS % 2, "F", "M")}).to_csv("people.csv")
    write_diagnoses()
    Path("study.yaml").write_text(STUDY % "")
    Path("expectations").mkdir()
    Path("expectations/records.json").write_text('{"expectations": []}')


def write_diagnoses(earlier=IDS[::3], text="Hypertension"):
    cases = pd.DataFrame({"id": IDS[:50], "day": "2019-01-10", "code": "253.0", "text": "Acromegaly"})
    pd.concat([cases, pd.DataFrame({"id": earlier, "day": "2018-12-28", "code": "401", "text": text})]).to_csv("dx.csv")


def check():
    """What `hoofbeat check` prints under a memory cap."""
    done = subprocess.run(
        [Path(sys.executable).with_name("hoofbeat"), "check", "study.yaml"],
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP)),
    )
    return " ".join((done.stdout + done.stderr).split())


def test_a_code_that_gives_the_outcome_away_stops_the_run():
    write_diagnoses(earlier=IDS[:50])
    with pytest.raises(InputError, match="'dx:401': its values alone tell cases from controls"):
        run_here("check", "study.yaml")


def test_free_text_about_one_patient_is_no_label():
    write_diagnoses(text=[f"ADMITTED, patient {IDS[0]}", *["Hypertension"] * 66])
    cohort, rules = build_cohort(load_study("study.yaml"))
    assert str(IDS[0]) not in rules.model_dump_json()
    assert cohort.variables[-1].label == "Hypertension"


def test_a_failed_expectation_does_not_quote_its_list_of_patients():
    kwargs = {"column": "patient", "value_set": [str(IDS[7])]}
    withdrawn = {"type": "expect_column_values_to_not_be_in_set", "kwargs": kwargs, "severity": "warning"}
    Path("expectations/records.json").write_text(json.dumps({"expectations": [withdrawn]}))
    printed = run_here("check", "study.yaml")
    assert "Fails expect_column_values_to_not_be_in_set" in printed
    assert str(IDS[7]) not in printed


def test_a_long_comment_repeated_among_lab_results_does_not_fill_the_memory():
    rows = np.arange(150_000)
    results = pa.DictionaryArray.from_arrays((rows % 10 < 3).astype("i4"), ["1.5", "See the report. " * 4500])
    columns = {"id": IDS[rows % 199], "day": ["2018-06-01"] * len(rows), "code": ["marker"] * len(rows)}
    parquet.write_table(pa.table(columns | {"result": results}), "labs.parquet")
    assert Path("labs.parquet").stat().st_size < 500_000  # and 3.2 GB unpacked
    Path("study.yaml").write_text(
        STUDY % "labs: {path: labs.parquet, patient: id, date: day, code: code, value: result}"
    )
    assert "records passed" in check()


def test_a_small_gzipped_file_that_unpacks_to_a_large_one_is_streamed():
    lines = "".join(f"{patient},2018-06-01,A10,{'x' * 5000}\n" for patient in IDS[::2])
    Path("drugs.csv.gz").write_bytes(gzip.compress(b"id,day,code,comment\n") + gzip.compress(lines.encode()) * 2400)
    assert Path("drugs.csv.gz").stat().st_size < 4_000_000  # and 1.2 GB unpacked
    Path("study.yaml").write_text(STUDY % "drugs: {path: drugs.csv.gz, patient: id, date: day, code: code}")
    assert "records passed" in check()
