import json

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

import hoofbeat
from tests.model.hospital import STUDY, fit, make_champion, register, simulate, write_study
from tests.model.hospital import workspace as working_in


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with working_in(tmp_path_factory.mktemp("workspace")) as folder:
        make_champion()
    return folder


class Screener(LogisticRegression):
    """A user's own class."""


def with_extracts(*extracts):
    return STUDY | {"extracts": list(extracts)}


def test_a_model_loads_by_study_name_dict_or_folder(folder, tmp_path):
    new, model = simulate(20, seed=1), hoofbeat.load_model(folder / "study.yaml", workspace=folder)
    model.save(tmp_path / "saved")
    for study in ("kidney", STUDY, tmp_path / "saved"):
        assert hoofbeat.load_model(study, 1, folder).predict(new).equals(model.predict(new))
    with pytest.raises(hoofbeat.InputError, match="No model named 'kidney'"):
        hoofbeat.load_model("kidney", workspace=tmp_path)


def test_a_version_is_any_whole_number_and_an_unknown_word_is_named(folder):
    for number in (np.int64(1), "1"):
        assert hoofbeat.load_model("kidney", number, folder).contract.study == "kidney"
    with pytest.raises(hoofbeat.InputError, match="not 'latest'"):
        hoofbeat.load_model("kidney", "latest", folder)


def test_validation_leaves_out_the_training_patients_and_has_scikit_learns_figures(folder, tmp_path):
    south = simulate(300, seed=1)
    study = with_extracts(folder / "north.csv", {"table": south, "site": "south"})
    validated = hoofbeat.validate(study, out=tmp_path / "out", workspace=folder)
    risk, is_case = hoofbeat.load_model("kidney", workspace=folder).predict(south)["risk"], south["diagnosis"] == "ill"
    assert list(validated.summary["external"]) == ["south"]
    assert any("trained on are left out" in note.text for note in validated.notes)
    assert validated.summary["external"]["south"]["auc"] == pytest.approx(roc_auc_score(is_case, risk))
    assert validated.summary["external"]["south"]["brier"] == pytest.approx(brier_score_loss(is_case, risk))
    assert json.loads((tmp_path / "out" / "summary.json").read_text()) == json.loads(json.dumps(validated.summary))
    assert "south" in validated.report.read_text()


def test_validation_in_another_workspace_reads_by_the_models_units(folder, tmp_path):
    south, model = simulate(300, seed=1), hoofbeat.load_model("kidney", workspace=folder)
    theirs = south.assign(albumin=south["albumin"] / 10)
    study = with_extracts({"table": theirs, "site": "south", "units": {"albumin": "g/dL"}}) | {"variables": {}}
    validated = hoofbeat.validate(study, model, workspace=tmp_path)
    expected = roc_auc_score(south["diagnosis"] == "ill", model.predict(south)["risk"])
    assert validated.summary["external"]["south"]["auc"] == pytest.approx(expected)
    assert any("cannot be recognised" in note.text for note in validated.notes)


def test_validation_has_no_note_on_the_training_site_nor_on_what_a_training_would_leave_out(folder, tmp_path):
    north = simulate(500, seed=0).astype({"creatinine": object})
    south = simulate(300, seed=1).astype({"creatinine": object})
    north.loc[:9, "creatinine"] = south.loc[:9, "creatinine"] = "pending"
    sites = {"table": north, "site": "north"}, {"table": south, "site": "south"}
    notes = hoofbeat.validate(with_extracts(*sites), workspace=folder).notes
    assert [note.site for note in notes if "Pending" in note.text] == ["south"]
    model = hoofbeat.load_model("kidney", workspace=folder)
    notes = hoofbeat.validate(with_extracts(south.assign(smoker=None)), model, workspace=tmp_path).notes
    assert not [note for note in notes if "development" in note.text]


@pytest.mark.parametrize(("out", "message"), [(None, "all of these patients"), ("results/kidney", "replaced")])
def test_validation_refuses_training_rows_and_the_trainings_folder(folder, out, message):
    with pytest.raises(hoofbeat.InputError, match=message):
        hoofbeat.validate(folder / "study.yaml", out=out and folder / out, workspace=folder)


def test_new_patients_without_ids_under_an_old_site_are_told_how_to_be_seen_as_new(tmp_path):
    with working_in(tmp_path):
        study = write_study(simulate(200, seed=0).drop(columns="id"), patient=None)
        register(study, *fit(study))
        new, keys = simulate(200, seed=1).drop(columns="id"), {"patient": None}
        with pytest.raises(hoofbeat.InputError, match="a `site` of their own"):
            hoofbeat.validate(with_extracts({"table": new, "site": "north"}) | keys)
        validated = hoofbeat.validate(with_extracts({"table": new, "site": "north later"}) | keys)
    assert validated.summary["external"]["north later"]["rows"] == 200


def test_without_ids_a_chance_twin_is_a_new_patient_but_a_renamed_site_is_not(tmp_path):
    north, south = (simulate(300, seed).drop(columns="id") for seed in (0, 1))
    north.iloc[:3], south.iloc[:4] = north.iloc[3:6].to_numpy(), north.iloc[6:10].to_numpy()
    mixed = simulate(300, seed=2).drop(columns="id")
    mixed.iloc[:60] = north.iloc[100:160].to_numpy()
    with working_in(tmp_path):
        study = write_study(north, patient=None)
        register(study, *fit(study))
        sites = ({"table": south, "site": "south"}, {"table": mixed, "site": "mixed"})
        external = hoofbeat.validate(with_extracts(*sites) | {"patient": None}).summary["external"]
    assert (external["south"]["rows"], external["mixed"]["rows"]) == (300, 240)


def test_trust_covers_the_class_that_the_study_file_names_for_one_call_only(tmp_path, monkeypatch):
    name = f"{__name__}.Screener"
    with working_in(tmp_path):
        monkeypatch.setenv("HOOFBEAT_TRUST", name)
        study = write_study(learners=[{"class": name}])
        register(study, *fit(study))
        monkeypatch.delenv("HOOFBEAT_TRUST")
        assert len(hoofbeat.load_model("study.yaml", trust=[Screener]).predict(simulate(5, seed=1))) == 5
        south = with_extracts({"table": simulate(100, seed=1), "site": "south"}) | {"learners": [{"class": name}]}
        assert hoofbeat.validate(south, trust=name).summary["external"]["south"]["rows"] == 100
        for study in ("study.yaml", "kidney"):
            with pytest.raises(hoofbeat.InputError, match="HOOFBEAT_TRUST"):
                hoofbeat.load_model(study)
