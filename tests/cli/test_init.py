from pathlib import Path

import pyreadstat
import pytest

from hoofbeat.cli.init import init
from hoofbeat.data.extracts.cohort import read_extracts
from hoofbeat.errors import InputError
from hoofbeat.study.loading import load_study
from tests.data.extracts.studies import table

pytestmark = pytest.mark.usefixtures("empty_workspace")


def saved(rows, name="my data #1.csv"):
    Path(name).parent.mkdir(exist_ok=True)
    rows.to_csv(name, index=False)
    return Path(name)


def test_the_draft_runs_unedited_and_marks_its_doubts():
    rows = table(
        120,
        patient_id=[f"SECRET{n}" for n in range(90)],
        hospital="aab",
        PCT=[0.21, 0.5],
        pain=[1, 2, 3, 4],
        crea=[71.5, 90],
    )
    init(
        [saved(rows.assign(**{"stage #": rows["y"].where(rows["y"] == 1)}))],
        "Y",
        external=["b"],
        out=Path("studies/s.yaml"),
    )
    text = Path("studies/s.yaml").read_text()
    cohort, _ = read_extracts(load_study("studies/s.yaml"))
    assert cohort.features.names == ["age", "PCT", "pain", "crea"]
    assert cohort.rows["patient"].nunique() == 90
    assert set(cohort.rows["role"]) == {"development", "external"}
    assert all(
        any(name in line and "CHECK" in line for line in text.splitlines())
        for name in ("PCT", "pain", "crea", "stage #")
    )
    assert "secret" not in text.lower()


def test_an_unclear_outcome_is_asked_about(capsys):
    init([saved(table(y=["benign", "malignant"], copy=[0, 1]))], "y")
    assert "benign, malignant" in capsys.readouterr().out
    path = Path("study.yaml")
    path.write_text(path.read_text().replace("positive:\n", "positive: [malignant]\n"))
    assert read_extracts(load_study(path))[0].outcome.sum() == 30


def test_files_of_one_name_are_different_sites():
    init([saved(table(seed=seed), f"{site}/labs.csv") for seed, site in enumerate("ab")], "y")
    assert [extract.site for extract in load_study("study.yaml").data.extracts] == ["a", "b"]


def test_a_file_without_a_header_still_gets_a_draft(capsys):
    table().to_csv("old.data", header=False, index=False)
    init([Path("old.data")], "y")
    assert "header:" in capsys.readouterr().out
    assert load_study("study.yaml").data.extracts[0].site == "old"


def test_refusals_write_nothing():
    with pytest.raises(InputError, match="no column 'diagnosis'"):
        init([saved(table())], "diagnosis")
    assert not Path("study.yaml").exists()
    Path("study.yaml").write_text("mine")
    with pytest.raises(InputError, match="never overwritten"):
        init([saved(table())], "y")
    assert Path("study.yaml").read_text() == "mine"


def test_only_a_choice_between_units_that_differ_is_a_doubt():
    init([saved(table(sodium=[136, 141, 144], crea=[71.5, 90]))], "y")
    text = Path("study.yaml").read_text()
    assert "# sodium: {unit: mmol/L} # the usual unit" in text
    assert "CHECK: creatinine, in umol/L or mg/dL" in text


def test_a_statistics_packages_label_names_a_yes_or_no_outcome():
    pyreadstat.write_sav(table(), "trial.sav", column_labels={"y": "Dead or dependent: six months"})
    init([Path("trial.sav")], "y")
    assert load_study("study.yaml").data.outcome.label == "Dead or dependent: six months"
