import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from hoofbeat import check as check_study
from hoofbeat.cli.check import check
from hoofbeat.errors import InputError
from tests.conftest import ROOT
from tests.data.extracts.studies import table, write_study
from tests.flows.studies import hospital, run_here

pytestmark = pytest.mark.usefixtures("empty_workspace")


def hoofbeat(*arguments):
    return subprocess.run([Path(sys.executable).with_name("hoofbeat"), *arguments], capture_output=True, text=True)


def test_the_table(tmp_path, capsys):
    rows = table(
        id=[f"{n:03d}" for n in range(60)], site=["in", "out"], **{"Crea (mg/dL)": [1, None], "=sex": ["M", "F"]}
    )
    check(write_study(tmp_path, "patient: id\nvariables: {creatinine: {unit: umol/L}}", north=rows), Path("out.csv"))
    found = pd.read_csv("out.csv", dtype={"patient": str})
    assert list(found.columns) == ["patient", "site", "outcome", "age", "site (variable)", "creatinine", "'=sex"]
    assert found[["patient", "outcome", "age"]].to_numpy().tolist() == rows[["id", "y", "age"]].to_numpy().tolist()
    assert found["creatinine"][:2].tolist() == pytest.approx([88.4, float("nan")], rel=1e-3, nan_ok=True)
    assert "expectations/test.json" in capsys.readouterr().out


def test_it_never_writes_over_an_extract(tmp_path):
    with pytest.raises(InputError, match="overwritten"):
        check(write_study(tmp_path, north=table()), Path("north.csv"))


def test_a_refusal_exits_2_and_leaves_nothing(tmp_path):
    rows = table()
    done = hoofbeat("check", write_study(tmp_path, north=rows.assign(copy=rows["y"])), "--out", "out.csv")
    assert done.returncode == 2
    assert "`ignore: [copy]`" in done.stderr
    assert "Traceback" not in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["north.csv", "study.yaml"]


def test_an_edited_expectation_stops_train(tmp_path):
    study = write_study(tmp_path, north=table())
    check(study)
    suite = tmp_path / "expectations" / "test.json"
    content = json.loads(suite.read_text())
    content["expectations"][-1]["kwargs"]["max_value"] = 60
    suite.write_text(json.dumps(content))
    done = hoofbeat("train", study, "--effort", "quick")
    assert done.returncode == 2
    assert "expect_column_values_to_be_between" in done.stderr
    assert not (tmp_path / "results" / "test" / "summary.json").exists()


def test_the_covid_example_takes_the_san_raffaele_rows(public_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples" / "covid.yaml", tmp_path)
    (tmp_path / "data").symlink_to(public_data)
    found = re.findall(r"san_raffaele (development|gate) ([\d,]+) [\d,]+ (\d+)", run_here("check", "covid.yaml"))
    assert sorted(role for role, _, _ in found) == ["development", "gate"]
    assert [sum(int(line[at].replace(",", "")) for line in found) for at in (1, 2)] == [1624, 786]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"folds": 90}, "Too few"),
        ({"spaces": {"learners": {"logistic": {"Cc": 1}}}}, "no setting 'Cc'"),
        ({"learners": ["conditional_logistic"]}, "matched sets"),
        ({"gate": {"sites": ["west"]}}, "`gate.sites` names 'west'"),
        ({"holdout": {"since": "2020-01-01"}}, "needs a date"),
    ],
)
def test_it_refuses_what_training_would_and_leaves_nothing_behind(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        check_study({"name": "s", "extracts": hospital("p", 80, 0), "outcome": "ill"} | keys, workspace=tmp_path)
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]


def test_a_data_frame_gives_the_table_that_its_file_does(tmp_path):
    rows = hospital("p", 300, 0)
    rows.to_csv(tmp_path / "north.csv", index=False)
    keys = {"name": "s", "outcome": "ill", "patient": "id"}
    from_frame = check_study(keys | {"extracts": [{"table": rows, "site": "north"}]}, workspace=tmp_path)
    from_file = check_study(keys | {"extracts": tmp_path / "north.csv"}, workspace=tmp_path)
    pd.testing.assert_frame_equal(from_frame.table, from_file.table)
    assert from_frame.table["strong"].tolist() == rows["strong"].tolist()
    assert from_frame.sites.loc["north", "development"].tolist() == [300, 300, rows["ill"].sum(), rows["ill"].mean()]
    assert (tmp_path / "expectations" / "s.json").exists()
