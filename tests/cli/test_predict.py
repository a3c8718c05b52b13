import json
import stat
from pathlib import Path

import pandas as pd
import pytest

from tests.model.hospital import CREATININE_FACTOR, STUDY, make_champion, run, simulate, workspace, write_study


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with workspace(tmp_path_factory.mktemp("workspace")):
        yield make_champion()


@pytest.fixture
def new(model):
    write_study()
    Path("risks.csv").write_text("earlier")
    return simulate(40, seed=1).drop(columns="diagnosis")


def predict(capsys, table, *options):
    table.to_csv("new.csv", index=False)
    return run(capsys, "predict", "study.yaml", "new.csv", "--out", "risks.csv", *options)


def test_one_row_comes_out_for_each_row_in(model, new, capsys):
    new.loc[3, "ward"] = "moon"
    new.loc[5, ["age", "creatinine", "albumin", "ward", "smoker"]] = None
    new.loc[6, "id"] = "=cmd()"
    status, printed = predict(capsys, new)
    risks = pd.read_csv("risks.csv")
    assert status == 0
    assert risks["row"].tolist() == list(range(2, 42))
    assert risks["patient"].tolist() == new["id"].replace("=cmd()", "'=cmd()").tolist()
    assert risks["risk"].to_numpy() == pytest.approx(model.predict(new)["risk"], rel=1e-12)
    assert "unseen" in risks["note"][3]
    assert risks["note"][5] == "all inputs are missing"
    assert risks["assumed_prevalence"].to_numpy() == pytest.approx(model.contract.case_share)
    assert model.assumption in printed
    assert stat.S_IMODE(Path("risks.csv").stat().st_mode) == 0o600


def test_editing_the_dictionary_after_training_changes_no_risk(new, capsys):
    predict(capsys, new)
    before = Path("risks.csv").read_text()
    edited = {"creatinine": {"unit": "mg/dL", "molar_mass": 50, "max": 2}, "smoker": {"missing": [0]}}
    write_study(variables=edited, ignore=["albumin"], prevalence=0.01)
    assert predict(capsys, new)[0] == 0
    assert Path("risks.csv").read_text() == before


def test_a_site_added_after_training_describes_its_file(model, new, capsys):
    east = {"path": "east.csv", "rename": {"Kr": "creatinine"}, "units": {"creatinine": "mg/dL"}}
    write_study(extracts=[*STUDY["extracts"], east])
    theirs = new.assign(Kr=new["creatinine"] / CREATININE_FACTOR).drop(columns="creatinine")
    assert predict(capsys, theirs, "--site", "east")[0] == 0
    assert pd.read_csv("risks.csv")["risk"].to_numpy() == pytest.approx(model.predict(new)["risk"], rel=1e-4)


def test_a_site_is_needed_unless_the_file_says_which_it_is_like(model, new, capsys):
    east = {"path": "east.csv", "units": {"creatinine": "mg/L"}}
    write_study(extracts=[*STUDY["extracts"], east, {"path": "west.csv", "rename": {"Alb_W": "albumin"}}])
    theirs = new.assign(creatinine=new["creatinine"] * 10 / CREATININE_FACTOR)
    for table in (new, theirs, theirs.head(1)):
        status, printed = predict(capsys, table)
        assert (status, Path("risks.csv").read_text()) == (2, "earlier")
        assert "north and east write creatinine differently" in printed
    assert "Did you mean 'east'" in predict(capsys, theirs, "--site", "easr")[1]
    for table, options in [
        (new, ["--site", "NORTH"]),
        (theirs, ["--site", "east"]),
        (theirs.rename(columns={"creatinine": "creatinine (mg/L)"}), []),
        (new.rename(columns={"albumin": "Alb_W"}), []),
    ]:
        assert predict(capsys, table, *options)[0] == 0
        assert pd.read_csv("risks.csv")["risk"].to_numpy() == pytest.approx(model.predict(new)["risk"], rel=1e-4)


def test_an_absent_input_is_refused_unless_it_is_allowed(new, capsys):
    status, printed = predict(capsys, new.drop(columns="albumin"))
    assert (status, Path("risks.csv").read_text()) == (2, "earlier")
    assert "no column for albumin" in printed
    assert predict(capsys, new.drop(columns="albumin"), "--allow-absent")[0] == 0
    assert pd.read_csv("risks.csv")["note"].str.contains("no column for albumin").all()


def test_the_expectations_are_applied_again(new, capsys):
    path = Path("expectations/kidney.json")
    drafted = path.read_text()
    status, printed = predict(capsys, new.assign(albumin=None))
    assert status == 0
    assert "albumin: Missing in every row" in printed

    suite = json.loads(drafted)
    own = {"type": "expect_column_values_to_be_between", "kwargs": {"column": "age", "max_value": 50}}
    path.write_text(json.dumps(suite | {"expectations": [*suite["expectations"], own]}))
    status, printed = predict(capsys, new)
    path.write_text(drafted)
    assert status == 2
    assert "max_value 50" in printed


def test_a_whole_column_in_an_undeclared_unit_is_refused(new, capsys):
    status, printed = predict(capsys, new.assign(creatinine=new["creatinine"] / CREATININE_FACTOR))
    assert (status, Path("risks.csv").read_text()) == (2, "earlier")
    assert "creatinine" in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "risks.csv"], "either a FILE"),
        (["--as-of", "2020-01-01", "--out", "risks.csv"], "uses extracts"),
        (["north.csv", "--out", "north.csv"], "overwritten"),
        (["nowhere.csv", "--out", "north.csv"], "overwritten"),
        (["north.csv", "--out", "risks.xlsx"], "written as CSV"),
        (["nowhere.csv", "--out", "risks.csv"], "nowhere.csv"),
        (["north.csv", "--out", "risks.csv", "--model", "challenger"], "no challenger"),
    ],
)
def test_bad_arguments_get_one_message_and_change_nothing(new, capsys, arguments, message):
    data = Path("north.csv").read_text()
    status, printed = run(capsys, "predict", "study.yaml", *arguments)
    assert (status, Path("risks.csv").read_text(), Path("north.csv").read_text()) == (2, "earlier", data)
    assert message in printed
