"""Versions going through the gate and back, with the calculator following."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import hoofbeat
from hoofbeat.registry import store
from hoofbeat.registry.decisions import decisions_on
from hoofbeat.registry.versions import aliases, all_versions, load_model, run_of
from hoofbeat.study.loading import load_study
from tests.data.records.studies import simulated_claims
from tests.flows.studies import hospital, run_here, summary_in, wait_for, write_study

SITES = {"north": hospital("N", 600, 1), "east": hospital("E", 400, 2)}
GOOD, FAIR = {}, {"ignore": ["weak"]}


@pytest.fixture(scope="module")
def versions(workspace):
    """Versions 1 and 3 lack a predictor that version 2 has. East is external to all three."""
    for keys in (FAIR, GOOD, FAIR | {"seed": 1}):
        hoofbeat.train(write_study(workspace, SITES, external=["east"], **keys))


def history(version):
    return decisions_on(all_versions("trial")[version - 1])


@pytest.fixture
def study(versions, workspace):
    """The study file, with no champion."""
    yield write_study(workspace, SITES, external=["east"], **FAIR)
    while "champion" in aliases("trial"):
        run_here("rollback", workspace / "study.yaml")


def test_a_better_version_is_promoted_served_and_rolled_back_and_a_worse_one_refused(study, workspace):
    from fastapi.testclient import TestClient

    from hoofbeat.serving.app import create_app
    from hoofbeat.serving.following import Follower

    assert "Version 1 is now the champion" in run_here("promote", study, "--model", 1)
    follower = Follower(load_study(study))
    with follower.following(), TestClient(create_app(follower), base_url="http://127.0.0.1") as client:

        def served(version):
            wait_for(lambda: client.get("/api/health").json()["version"] == version, f"version {version}")
            model, _ = load_model("trial", version)
            values = {name: 50.0 if name == "age" else 1.0 for name in model.contract.columns}
            risk = client.post("/api/risk", json={"values": values}).json()["risk"]
            return risk == pytest.approx(model.predict(pd.DataFrame([values]))["risk"][0], abs=1e-12)

        # Today's study ignores `weak`, which version 2 needs: each version reads the files by its own contract.
        assert "Version 2 is now the champion" in run_here("promote", study, "--model", 2)
        assert served(2)
        assert "Refused. Version 2 stays the champion" in run_here("promote", study, status=3)
        assert aliases("trial") == {"champion": 2, "challenger": 3}
        run_here("rollback", study, "--reason", "the assay changed")
        assert served(1)
        run_here("rollback", study)
        wait_for(lambda: client.post("/api/risk", json={"values": {"age": 50}}).status_code == 503, "no model")
        run_here("promote", study, "--model", 1)
        wait_for(lambda: client.get("/api/health").status_code == 200, "a model again")
        assert served(1)

    east = SITES["east"]
    second, third = (roc_auc_score(east["ill"], load_model("trial", n)[0].predict(east)["risk"]) for n in (2, 3))
    (refusal,) = history(3)
    assert (refusal.action, refusal.champion_before, refusal.external_sites) == ("refused", 2, ["east"])
    assert refusal.checks[-1]["found"].startswith(f"{third - second:.3f} (")
    assert [(made.action, made.reason) for made in history(2)] == [
        ("promoted", ""),
        ("rolled back", "the assay changed"),
    ]
    listing = run_here("models", study)
    assert "1 champion" in listing
    assert "version 3 refused" in listing
    assert all_versions("trial")[0].tags["data"] in listing

    results = workspace / "results" / "trial"
    assert summary_in(results)["external"]["east"]["used_for_promotion"]
    logged = store.open_client().download_artifacts(run_of("trial", 3), "report.html", str(workspace))
    assert (results / "report.html").read_text() == (workspace / logged).read_text()
    assert "Used to choose between versions of the model: east" in (results / "report.html").read_text()


def test_an_override_needs_a_reason_which_is_recorded(study):
    run_here("promote", study, "--model", 2)
    with pytest.raises(hoofbeat.InputError, match="reason"):
        run_here("promote", study, "--override", " ")
    assert "by override" in run_here("promote", study, "--override", "weak is no longer measured")
    assert (history(3)[-1].action, history(3)[-1].reason) == ("overridden", "weak is no longer measured")
    assert "already the champion" in run_here("promote", study)


def test_without_held_out_patients_only_a_first_champion_can_be_made(study, workspace):
    write_study(workspace, SITES)
    assert "judged on cross-validation" in run_here("promote", study, "--model", 1)
    assert "gate: {fraction" in run_here("promote", study, "--model", 2, status=3)


def test_a_gate_added_later_leaves_out_the_patients_that_a_version_has_seen(study, workspace):
    write_study(workspace, {"north": SITES["north"]}, gate={"fraction": 0.5})
    assert "0 cases, 0 controls" in run_here("promote", study, status=3)

    grown = pd.concat([hospital("X", 500, 3), SITES["north"]])
    write_study(workspace, {"north": grown}, gate={"fraction": 0.5})
    run_here("promote", study)
    judged = sum(int(word) for word in history(3)[-1].checks[0]["found"].split() if word.isdigit())
    assert judged == pytest.approx(250, abs=35)
    assert history(3)[-1].external_sites == []


def test_a_champion_whose_input_was_renamed_is_not_beaten_by_default(study, workspace):
    run_here("promote", study, "--model", 2)
    suite = workspace / "expectations" / "trial.json"
    suite.unlink()
    write_study(workspace, {n: t.rename(columns={"weak": "faint"}) for n, t in SITES.items()}, external=["east"])
    assert "Version 2: The model needs weak, which no extract has" in run_here("promote", study, status=3)
    suite.unlink()


def test_a_champion_that_misreads_todays_files_is_not_beaten_by_default(study, workspace):
    run_here("promote", study, "--model", 2)
    garbled = {name: table.assign(weak="see notes") for name, table in SITES.items()}
    write_study(workspace, garbled, external=["east"], **FAIR)
    assert "weak: 400 of 400 values cannot be used" in run_here("promote", study, status=3)


@pytest.mark.parametrize("call", ["set_registered_model_tag", "set_registered_model_alias"])
def test_an_interrupted_promotion_or_rollback_loses_no_earlier_champion(study, monkeypatch, call):
    def interrupted(*command):
        def fail(*arguments):
            raise ConnectionError

        with monkeypatch.context() as patch:
            patch.setattr(type(store.open_client()), call, fail)
            with pytest.raises(ConnectionError):
                run_here(*command)

    run_here("promote", study, "--model", 1)
    run_here("promote", study, "--model", 2)
    interrupted("promote", study, "--model", 3, "--override", "to see")
    interrupted("rollback", study)
    if aliases("trial")["champion"] == 2:
        run_here("rollback", study)
    assert aliases("trial")["champion"] == 1
    assert "no champion now" in run_here("rollback", study)


def test_without_the_record_of_whom_a_version_saw_the_gate_refuses(study, workspace):
    records = workspace / "results" / "trial" / "patients" / "trained-on"
    shutil.move(records, workspace / "elsewhere")
    try:
        assert "no record" in run_here("promote", study, status=3)
    finally:
        shutil.copytree(workspace / "elsewhere", records, dirs_exist_ok=True)


def test_the_gates_patients_cannot_change_the_model(workspace):
    from hoofbeat.flows.inputs import read_inputs

    inputs = read_inputs(load_study(write_study(workspace, SITES, gate={"fraction": 0.3})))
    gate = inputs.cohort.positions("gate")
    used = np.concatenate([rows for split in inputs.splits for rows in (split.train, split.test)])
    assert len(gate) == pytest.approx(300, abs=45)
    assert set(used) == set(range(1000)) - set(gate)


def test_a_study_of_dated_records_goes_through_the_gate_and_loads_in_mlflow(workspace):
    import mlflow.pyfunc

    from hoofbeat.flows.inputs import read_cohort

    keys = {"learners": "lasso_logistic", "folds": 2, "inner_folds": 2, "gate": {"fraction": 0.4, "min_auc": 0.6}}
    design, _ = simulated_claims(5000, rate=0.05, effect=8, **keys)
    trained = hoofbeat.train("study.yaml", effort="quick")
    assert "judged on the gate's patients" in run_here("promote", "study.yaml")

    features = read_cohort(design)[0].features
    loaded = mlflow.pyfunc.load_model(all_versions(design.name)[0].source)
    risks = loaded.predict(table := features.to_frame())["risk"].to_numpy()
    assert risks == pytest.approx(trained.model.predict(table)["risk"].to_numpy())
    assert risks.mean() < trained.model.risk(features).mean() / 2  # the population's, not the matched sample's
