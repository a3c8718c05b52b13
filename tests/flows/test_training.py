"""`hoofbeat.train` in one workspace, whose first run every test can look at."""

import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import hoofbeat
from hoofbeat.flows.options import Options
from hoofbeat.flows.training import run_training
from hoofbeat.flows.watcher import Watcher
from hoofbeat.registry import store
from hoofbeat.registry.failures import StoreFailed
from hoofbeat.registry.keys import safe_key
from hoofbeat.registry.versions import aliases, all_versions, run_of
from hoofbeat.workspace import use_workspace
from tests.flows.studies import (
    PATIENCE,
    files_in,
    hospital,
    run_here,
    summary_in,
    without_run,
    write_study,
)

ODD_SITE = "St Mary's (North), ICU"
STUDY = {
    "extracts": [{"path": "north.csv"}, {"path": "east.csv", "site": ODD_SITE}],
    "external": [ODD_SITE],
    "learners": ["logistic", "naive_bayes"],
}


def sites():
    tables = {"north": hospital("N", 160, 1), "east": hospital("E", 80, 2)}
    return {site: table.assign(grade=np.resize([1, 2, 3], len(table))) for site, table in tables.items()}


def study(folder, tables=None, **keys):
    return write_study(folder, tables or sites(), **STUDY | {"variables": {"grade": {"type": "category"}}} | keys)


@pytest.fixture(scope="module")
def first(workspace):
    return hoofbeat.train(study(workspace))


def children(version):
    client = store.open_client()
    parent = client.get_run(run_of("trial", version))
    found = client.search_runs([parent.info.experiment_id], f"tags.mlflow.parentRunId = '{parent.info.run_id}'")
    return parent, {run.info.run_name.removeprefix(f"v{version} "): run for run in found}


def test_it_returns_the_reports_tables_and_figures(first, workspace):
    results = workspace / "results" / "trial"
    assert first.report == results / "report.html"
    assert json.loads(json.dumps(first.summary)) == summary_in(results)
    assert first.summary["model"] == {"name": "trial", "version": 1, "digest": first.model.digest}
    assert 0 < first.summary["seconds"]["search"] < first.summary["seconds"]["total"]
    assert set(first.tables) == {file.stem for file in results.glob("tables/*.csv")}
    assert set(first.figures) == {file.stem for file in results.glob("figures/*.svg")}
    assert len(list(results.glob("drift/*.html"))) == 1
    assert not (results / "patients" / "resume").exists()


def test_mlflow_has_a_child_for_each_candidate_with_the_parents_keys(first):
    parent, runs = children(1)
    listed = {row["name"]: row for row in first.summary["candidates"] if row["name"] != "model"}
    assert set(runs) == set(listed) >= {"all + logistic", "all + naive_bayes", "stack", "plain logistic regression"}
    for name, run in runs.items():
        assert run.data.metrics["auc"] == listed[name]["auc"]
        assert {"auc", "auc_low", "brier", "log_loss"} <= set(run.data.metrics) & set(parent.data.metrics)
    assert any(key.startswith("setting.") for key in runs["all + logistic"].data.params)
    assert parent.data.metrics["auc"] == first.summary["cv"]["auc"]
    assert parent.data.metrics[f"external.{safe_key(ODD_SITE)}.auc"] == first.summary["external"][ODD_SITE]["auc"]
    assert parent.data.tags["data"] == all_versions("trial")[0].tags["data"]
    logged = {artifact.path for artifact in store.open_client().list_artifacts(parent.info.run_id)}
    assert logged == {"candidates.json", "drift", "figures", "model", "report.html", "summary.json", "tables"}


def test_mlflow_loads_the_model_in_a_new_process_and_it_gives_the_same_risks(first, workspace):
    rows = pd.DataFrame({"strong": [0.5, -1], "weak": [1.0, 0], "age": [45, np.nan], "grade": [1, 3]})
    rows.to_csv("rows.csv", index=False)
    script = f"""
import json, mlflow, pandas
mlflow.set_tracking_uri({store.tracking_uri()!r})
model = mlflow.pyfunc.load_model("models:/trial/1")
rows = pandas.read_csv("rows.csv")
variants = [rows, rows.astype({{"grade": str}}), rows.astype({{"age": "Int64", "weak": int, "strong": str}})]
print(json.dumps([model.metadata.get_input_schema().to_dict(), [model.predict(v)["risk"].tolist() for v in variants]]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    schema, risks = json.loads(done.stdout.splitlines()[-1])
    assert {column["name"] for column in schema} == set(first.model.contract.columns)
    expected = first.model.predict(rows)["risk"].tolist()
    assert risks == [expected] * 3
    assert 0 < expected[1] < expected[0] < 1
    assert not [file for file in (workspace / "mlruns").rglob("*") if file.suffix in (".pkl", ".pickle", ".skops")]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"extracts": [{"path": "absent.csv"}], "external": []}, "absent.csv"),
        ({"outcome": {"column": "sick"}}, "sick"),
        ({"lerners": ["logistic"]}, "Did you mean 'learners'"),
        ({"folds": 150}, "folds"),
        ({"include": {"ill": [0]}}, "case"),
        ({"gate": {"sites": ["west"]}}, "west"),
    ],
)
def test_bad_input_leaves_results_and_models_as_they_were(first, workspace, keys, message):
    before = files_in(workspace / "results"), aliases("trial"), len(all_versions("trial"))
    with pytest.raises(hoofbeat.InputError, match=message):
        hoofbeat.train(study(workspace, **keys))
    assert (files_in(workspace / "results"), aliases("trial"), len(all_versions("trial"))) == before


def test_a_failure_after_the_search_leaves_them_too(first, workspace, monkeypatch):
    def fill_the_disk(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr("hoofbeat.report.writing.write_report", fill_the_disk)
    before = summary_in(workspace / "results" / "trial"), aliases("trial"), len(all_versions("trial"))
    with pytest.raises(OSError, match="No space"):
        hoofbeat.train(study(workspace))
    assert (summary_in(workspace / "results" / "trial"), aliases("trial"), len(all_versions("trial"))) == before


def test_a_run_that_is_stopped_as_it_ends_keeps_the_version_that_its_results_name(first, workspace, monkeypatch):
    def fail(name, version):
        raise ConnectionError

    with monkeypatch.context() as patch, pytest.raises(ConnectionError):  # noqa: PT012
        patch.setattr("hoofbeat.registry.tracking.make_challenger", fail)
        hoofbeat.train(study(workspace, extracts=[{"path": "north.csv"}], external=[]), out="stopped")
    run_here("models", "study.yaml")
    assert aliases("trial")["challenger"] == summary_in(workspace / "stopped")["model"]["version"]
    assert (workspace / "stopped" / "patients" / ".gitignore").read_text() == "*\n"


def test_refused_data_leaves_no_expectations_for_the_right_data_to_break(workspace):
    with pytest.raises(hoofbeat.InputError, match="folds"):
        hoofbeat.train(study(workspace, name="fresh", folds=150))
    assert not (workspace / "expectations" / "fresh.json").exists()


def test_a_dict_with_a_data_frame_and_an_estimator_trains_in_a_named_workspace(first, workspace, tmp_path):
    keys = yaml.safe_load(study(workspace, external=[]).read_text())
    before = files_in(workspace)
    keys |= {"extracts": [sites()["north"]], "learners": ["logistic", LinearDiscriminantAnalysis(solver="lsqr")]}
    trained = hoofbeat.train(keys, jobs=1, workspace=tmp_path / "other")
    assert (trained.version, trained.report) == (1, tmp_path / "other" / "results" / "trial" / "report.html")
    assert trained.summary["cv"]["auc"] == pytest.approx(first.summary["cv"]["auc"], abs=0.05)
    assert files_in(workspace) == before
    with use_workspace(tmp_path / "other"):
        params = children(1)[0].data.params
    assert "LinearDiscriminantAnalysis" in params["classifiers"]
    assert not [value for value in params.values() if "strong" in value or "(solver" in value]


def test_a_notebook_can_train_beside_its_event_loop(first, workspace):
    async def cell():
        return hoofbeat.train(study(workspace, extracts=[{"path": "north.csv"}], external=[]), out="notebook")

    assert asyncio.run(cell()).summary["cv"] == first.summary["cv"]


def test_an_external_site_cannot_change_the_model_or_the_cross_validation(first, workspace):
    def saved(model, name):
        model.save(workspace / name)
        return files_in(workspace / name)

    changed = sites()
    east = changed["east"]
    changed["east"] = east.assign(ill=1 - east["ill"], strong=east["weak"] * 3, age=east["age"].mask(east["ill"] > 2))
    changed["east"].loc[:30, "grade"] = 7
    alone = {"extracts": [{"path": "north.csv"}], "external": []}
    for name, tables, keys in [("changed", changed, {}), ("removed", None, alone)]:
        other = hoofbeat.train(study(workspace, tables, **keys), out=workspace / f"{name}-results")
        assert other.summary["external"] != first.summary["external"]
        for key in ("rows", "cases", "features", "cv", "candidates"):
            assert without_run(other.summary)[key] == first.summary[key]
        assert saved(other.model, name) == saved(first.model, f"first-{name}")


def test_a_dask_cluster_gives_the_local_results(first, workspace):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        alone = study(workspace, extracts=[{"path": "north.csv"}], external=[])
        run_here("train", alone, "--scheduler", cluster.scheduler_address, "--out", "on-dask")
        assert cluster.scheduler.n_tasks > 0
    assert summary_in(workspace / "on-dask")["candidates"] == first.summary["candidates"]


@pytest.mark.parametrize("variable", ["MLFLOW_TRACKING_URI", "PREFECT_API_URL"])
def test_a_server_that_is_down_is_refused_before_any_training(workspace, monkeypatch, variable):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        monkeypatch.setenv(variable, f"http://127.0.0.1:{taken.getsockname()[1]}")
        with pytest.raises(hoofbeat.InputError, match=variable):
            hoofbeat.train(study(workspace))


def test_if_mlflow_dies_there_is_one_message_and_the_results_are_kept(first, workspace, mlflow_server, monkeypatch):
    class Killer(Watcher):
        def begin(self, stage):
            if stage == "Saving the results":
                os.killpg(mlflow_server.pid, signal.SIGKILL)

    alone = study(workspace, extracts=[{"path": "north.csv"}], external=[])
    for watcher in (Killer(), Watcher()):  # as the results are logged, and then before anything is registered
        shutil.rmtree(workspace / "kept", ignore_errors=True)
        with pytest.raises(StoreFailed, match=r"MLFLOW_TRACKING_URI.*The results are in kept") as raised:
            run_training(alone, Options(out="kept"), watcher)
        assert "secret" not in str(raised.value)
        kept = summary_in(workspace / "kept")
        assert (kept["model"]["version"], kept["cv"]["auc"]) == (None, first.summary["cv"]["auc"])
        assert "Model version" not in (workspace / "kept" / "report.html").read_text()
        monkeypatch.setattr(store, "check_store", lambda name: None)  # as if it answered until the next search began
    shutil.rmtree(workspace / "results" / "trial" / "patients" / "resume")


def break_learner(monkeypatch, name):
    from hoofbeat.methods.catalogue import LEARNERS, method_class

    def fail(*arguments, **keywords):
        raise FloatingPointError("it diverged")

    for method in ("learn", "score_rows", "score_path"):
        monkeypatch.setattr(method_class(LEARNERS[name]), method, fail)


def test_a_learner_that_fails_is_a_failed_run_with_its_reason_and_no_score(first, workspace, monkeypatch):
    break_learner(monkeypatch, "naive_bayes")
    trained = hoofbeat.train(study(workspace, extracts=[{"path": "north.csv"}], external=[]), jobs=1, out="one-failed")
    failed = children(trained.version)[1]["all + naive_bayes"]
    assert (failed.info.status, failed.data.metrics) == ("FAILED", {})
    assert "it diverged" in failed.data.tags["failure"]


def test_if_every_learner_fails_the_command_does(first, workspace, monkeypatch):
    break_learner(monkeypatch, "naive_bayes")
    before = aliases("trial")
    assert "it diverged" in run_here("train", study(workspace, learners=["naive_bayes"]), "--jobs", 1, status=1)
    assert aliases("trial") == before


def test_a_model_that_holds_rows_goes_to_a_remote_store_only_if_told_to(workspace, monkeypatch):
    from hoofbeat.registry.tracking import SEND_ROWS, check_destination
    from hoofbeat.study.loading import load_study

    for keys in ({"learners": ["knn"]}, {"learners": ["svm"]}, {"impute": "knn"}):
        design = load_study(study(workspace, **keys))
        check_destination(design)
        with monkeypatch.context() as patch:
            patch.setattr(store, "is_remote", lambda: True)
            with pytest.raises(hoofbeat.InputError, match=SEND_ROWS):
                hoofbeat.train(workspace / "study.yaml")
            patch.setenv(SEND_ROWS, "1")
            check_destination(design)
