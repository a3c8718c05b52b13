"""What may leave the hospital: nothing that points to a patient, and no text that runs."""

import csv
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from hoofbeat.cohort import FlowStep, Note
from hoofbeat.report.writing import write_report
from tests.report.simulated import cohort_of, findings_of, hospitals

MARKUP, FORMULA, MATHS = "<img src=x onerror=alert(1)>", "=1+cmd|' /C calc'!A0", r"$\frac{a$ 血糖" + "\x07"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    base = hospitals({"north": 150, f"{MARKUP} east": 90}, external=[f"{MARKUP} east"])
    table = base.features.dense.rename(columns={"globulin": MARKUP, "noise": FORMULA, "creatinine": MATHS})
    table.loc[3, "age"], table.loc[200, "age"] = 117.4321, 3.8765
    table["ward"] = pd.Categorical(np.select([table.index < 3, table.index % 2 == 0], ["ZEBRAWARD", "=A1"], "<b>"))
    rows = {name: base.rows[name] for name in ("site", "role")}
    cohort = replace(
        cohort_of(table, base.outcome, patient=[f"MRN{number}X" for number in range(240)], **rows),
        flow=(
            FlowStep("Read", "north", 173),
            FlowStep("Adults", "north", 153),
            FlowStep("Known outcome", "north", 150),
        ),
        notes=(
            Note("Impossible, so left missing.", "warning", "north", "age", 2, "rows 4, 77"),
            Note("Converted", count=148),
        ),
    )
    findings, folder = findings_of(cohort, subgroups=["ward"], baselines=[MARKUP]), tmp_path_factory.mktemp("shared")
    write_report(findings, folder, 1)
    (folder / "summary.json").write_text(json.dumps(findings.summary()))
    return folder


def table(folder, name):
    return pd.read_csv(folder / "tables" / f"{name}.csv", dtype=str, keep_default_na=False)


def test_no_id_extreme_value_or_rare_label_is_outside_the_patients_folder(folder):
    shared = [file for file in folder.rglob("*.*") if "patients" not in file.parts and file.suffix != ".png"]
    assert len(shared) > 30
    for file in shared:
        text = re.sub(r'base64,[^"]+| d="[^"]+"', "", file.read_text())
        assert not re.search(r"MRN\d|ZEBRAWARD|\b117\.43|\b3\.876", text), file.name
    assert "MRN3X" in (folder / "patients" / "risks.csv").read_text()


def test_small_counts_are_masked_and_cannot_be_subtracted_out(folder):
    assert table(folder, "flow")["north"].tolist() == ["173", "151–154", "150"]
    assert table(folder, "notes")["Rows"].tolist() == ["<5", "≈150"]
    assert table(folder, "notes")["Note"][0] == "Warning: Impossible, so left missing."
    ward = table(folder, "table_one").query("Variable == 'ward'").set_index("Value")
    assert ward.iloc[:, 1:3].loc["(rarer values)"].tolist() == ["<5", "<5"]
    assert ward.iloc[:, 1:3].apply(lambda cells: cells.str.startswith("≥").sum()).tolist() == [1, 1]
    assert ward["p"].iloc[0] == "≥0.05"
    counts = table(folder, "subgroups")["Cases / controls"].str.extractall(r"(\d+)")[0].astype(int)
    assert (counts % 5 == 0).all()
    assert counts.min() >= 5


def test_names_stay_text_in_the_page_and_the_figures(folder):
    page = (folder / "report.html").read_text()
    assert "<img src=x" not in page
    assert "&lt;img src=x onerror=alert(1)&gt;" in page
    texts = {
        text for file in (folder / "figures").glob("*.svg") for text in ElementTree.parse(file).getroot().itertext()
    }
    assert {FORMULA, MATHS.removesuffix("\x07")} <= texts


def test_no_cell_is_a_formula(folder):
    cells = [
        cell for file in folder.rglob("*.csv") for row in csv.reader(file.read_text().splitlines()) for cell in row
    ]
    assert f"'{FORMULA}" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]
