"""An exported model: what it holds, and the commands that take it in another workspace."""

import json
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from fastapi.testclient import TestClient

import hoofbeat
from hoofbeat.flows.loading import study_and_choice
from hoofbeat.model import exported
from hoofbeat.report.card import write_card
from hoofbeat.report.card_figures import card_figures
from hoofbeat.serving.app import create_app
from hoofbeat.serving.following import Follower
from tests.flows.studies import files_in
from tests.model.hospital import STUDY, fit, make_champion, register, run, simulate, write_study
from tests.model.hospital import workspace as working_in


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with working_in(tmp_path_factory.mktemp("home")) as folder:
        make_champion()
        hoofbeat.export("study.yaml", "sent")
    return folder


@pytest.fixture
def sent(home, tmp_path, monkeypatch):
    """A copy of the folder, in an empty workspace."""
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(home / "sent", tmp_path / "sent")


def risks_at_home(home, table):
    return hoofbeat.load_model("kidney", workspace=home).predict(table)["risk"].to_list()


def test_it_keeps_its_risks_and_digest_and_holds_no_code_or_path(home, sent):
    model, new = hoofbeat.load_model(sent), simulate(50, seed=1)
    assert model.predict(new)["risk"].to_list() == risks_at_home(home, new)
    assert model.digest == hoofbeat.load_model("kidney", workspace=home).digest
    assert {name.suffix for name in files_in(sent)} == {".json", ".npz", ".html", ".csv"}
    assert not [name for name, content in files_in(sent).items() if str(home).encode() in content]
    card = (sent / "model-card.html").read_text()
    assert all(text in card for text in ("diagnosis = ill", "umol/L", "general, renal or surgical", model.digest))


def test_the_card_gives_a_high_threshold_in_full_and_allows_for_sampled_cases(sent):
    model, card = hoofbeat.load_model(sent), sent / "model-card.html"
    model = replace(model, contract=model.contract.model_copy(update={"threshold": 0.99962}))
    site = {"rows": 200, "cases": 100, "observed_over_expected": 5.0, "observed_over_expected_ci": [4.0, 6.0]}
    for sampled, ending in (({}, "."), ({"ppv_at_prevalence": 0.2}, ", unless the share of cases there was set")):
        write_card(model, 1, card_figures({"external": {"south": site | sampled}}), card)
        assert f"too high or too low at south{ending}" in card.read_text()
    assert "Its threshold is a risk of 99.962%." in card.read_text()


@pytest.mark.parametrize("arguments", [("sent", "new.csv"), ("new.csv", "--model", "sent")])
def test_predict_needs_no_study_and_no_registry(home, sent, capsys, monkeypatch, arguments):
    (new := simulate(50, seed=1)).to_csv("new.csv", index=False)
    expected = risks_at_home(home, new)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{sent.parent}/store.db")
    assert run(capsys, "predict", *arguments, "--out", "risks.csv")[0] == 0
    risks = pd.read_csv("risks.csv")
    assert risks["risk"].to_list() == pytest.approx(expected)
    assert risks["patient"].to_list() == new["id"].to_list()
    assert {entry.name for entry in Path().iterdir()} == {"sent", "new.csv", "risks.csv"}


def test_a_hospitals_own_study_says_how_predict_and_monitor_read_its_file(home, sent, capsys):
    new = simulate(200, seed=1)
    theirs = new.assign(albumin=(new["albumin"] / 10).fillna(-9), sick=(new["diagnosis"] == "ill").astype(int))
    theirs.drop(columns="diagnosis").rename(columns={"id": "mrn"}).to_csv("south.csv", index=False)
    study = {"name": "south", "extracts": "south.csv", "outcome": "sick", "patient": "mrn"}
    Path("study.yaml").write_text(yaml.safe_dump(study | {"variables": {"albumin": {"unit": "g/dL", "missing": -9}}}))
    assert run(capsys, "predict", "study.yaml", "south.csv", "--model", "sent", "--out", "risks.csv")[0] == 0
    assert pd.read_csv("risks.csv")["risk"].to_list() == pytest.approx(risks_at_home(home, new))
    status, printed = run(capsys, "monitor", "study.yaml", "south.csv", "--model", "sent")
    assert (status, "AUC" in printed, Path("mlruns").exists()) == (0, True, False)


def test_it_is_served_without_a_study(home, sent):
    values = {"age": 60, "creatinine": 120, "albumin": 35, "ward": "renal", "smoker": 1}
    follower = Follower(*study_and_choice(None, sent))
    with follower.following(), TestClient(create_app(follower), base_url="http://127.0.0.1") as client:
        risk = client.post("/api/risk", json={"values": values}).json()["risk"]
    assert [risk] == pytest.approx(risks_at_home(home, pd.DataFrame([values])))
    assert not Path("mlruns").exists()


def test_any_file_that_is_changed_or_missing_is_named(sent):
    for name, content in files_in(sent).items():
        middle = len(content) // 2
        for damaged in (content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :], content + b" ", b""):
            (sent / name).write_bytes(damaged)
            with pytest.raises(hoofbeat.InputError, match=f"damaged: {name} has changed"):
                hoofbeat.load_model(sent)
        (sent / name).unlink()
        with pytest.raises(hoofbeat.InputError, match=f"damaged: {name} is missing"):
            hoofbeat.load_model(sent)
        (sent / name).write_bytes(content)
    (sent / "notes.txt").write_text("A file of the user's own does no harm.")
    assert hoofbeat.load_model(sent).contract.study == "kidney"


def test_baselines_that_the_manifest_omits_are_not_opened(sent):
    model = hoofbeat.load_model(sent)
    assert model.baselines
    (sent / "model" / "baselines").rename(aside := sent.parent / "baselines")
    (sent / "manifest.json").unlink()
    exported.write_manifest(sent, model, 1)
    aside.rename(sent / "model" / "baselines")
    assert not hoofbeat.load_model(sent).baselines


def test_a_newer_folder_and_a_folder_of_something_else_are_refused(sent, capsys):
    manifest = json.loads((sent / "manifest.json").read_text())
    (sent / "manifest.json").write_text(json.dumps(manifest | {"format": exported.FORMAT + 1}))
    for folder, message in (("sent", "Upgrade Hoofbeat"), (".", "no exported model"), ("absent", "--model must be")):
        status, printed = run(capsys, "serve", "--model", folder)
        assert (status, message in printed) == (2, True), printed


def test_only_an_untouched_export_of_the_same_model_is_replaced(home, sent):
    hoofbeat.export(STUDY, sent, workspace=home)
    assert files_in(sent) == files_in(home / "sent")
    Path("mine").mkdir()
    for file in (Path("mine/inputs.csv"), sent / "model" / "notes.txt"):
        file.write_text("mine")
        before = files_in(Path())
        with pytest.raises(hoofbeat.InputError, match="new or empty folder"):
            hoofbeat.export(STUDY, file.parts[0] if file.parts[0] == "mine" else sent, workspace=home)
        assert files_in(Path()) == before


def test_a_folder_is_exported_again_under_a_stricter_policy(sent):
    again = hoofbeat.export(STUDY | {"privacy": {"smallest_count": 60}}, "again", model="sent")
    assert again.model.digest == hoofbeat.load_model(sent).digest
    profile = hoofbeat.load_model("again").contract.profile
    counts = np.concatenate([bins.counts for bins in (profile.risk, *profile.variables.values())])
    assert counts[counts > 0].min() >= 60
    assert not Path("mlruns").exists()


def test_a_model_that_holds_rows_is_exported_only_when_told(tmp_path, capsys):
    with working_in(tmp_path):
        study = write_study(simulate(150, seed=0), learners=["knn"])
        register(study, *fit(study))
        status, printed = run(capsys, "export", "study.yaml", "--out", "sent")
        assert (status, "--allow-rows" in printed, Path("sent").exists()) == (2, True, False)
        assert run(capsys, "export", "study.yaml", "--out", "sent", "--allow-rows")[0] == 0
    assert "treat this folder as patient data" in (tmp_path / "sent" / "model-card.html").read_text()
    assert (tmp_path / "sent").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("archive", sorted((Path(__file__).parent / "released").glob("*.tar.xz")), ids=lambda a: a.name)
def test_a_version_of_an_earlier_release_is_exported_and_still_knows_its_patients(archive, tmp_path):
    with tarfile.open(archive) as opened:
        opened.extractall(tmp_path, filter="data")
    with working_in(tmp_path):
        assert "Development, cross-validated" in hoofbeat.export("study.yaml", "sent").card.read_text()
        risks = hoofbeat.load_model("sent").predict(pd.read_csv("new.csv"))["risk"]
        assert risks.to_list() == pytest.approx(pd.read_csv("risks-1.csv")["risk"].to_list())
        for model in ("sent", hoofbeat.load_model("study.yaml", 2)):
            with pytest.raises(hoofbeat.InputError, match="trained on all of these"):
                hoofbeat.validate("study.yaml", model)
