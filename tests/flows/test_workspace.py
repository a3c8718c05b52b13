"""A new workspace, with its own Prefect server, in which two trainings run at once on data with planted marks."""

import os
import re
import shutil
import signal
import sqlite3
from contextlib import closing

import httpx
import numpy as np
import pandas as pd
import pytest

import hoofbeat
from hoofbeat.flows.orchestration.server import Server
from hoofbeat.flows.orchestration.train_flow import train_flow
from hoofbeat.flows.watcher import Watcher
from hoofbeat.registry.versions import aliases, all_versions
from tests.flows.studies import files_in, finish, hospital, run_here, running_in, start, summary_in, write_study

ID, RARE, HIGHEST, LOWEST, ORDINARY = "ZEBRA", "quagga", 73.91827, -64.28351, 0.7351946
MARKS = [ID, RARE, "73.918", "64.283", "0.7351946"]
MARKUP, FORMULA = "<img src=x onerror=alert(1)>", "=cmd|x"


def planted(prefix, rows, seed):
    table = hospital(f"{ID}{prefix}", rows, seed).assign(ward=np.resize(["a", "b"], rows))
    table.loc[[3, 4], "ward"] = RARE
    table.loc[[5, 6, 7], "strong"] = HIGHEST, LOWEST, ORDINARY
    return table.rename(columns={"weak": MARKUP, "age": FORMULA})


@pytest.fixture(scope="module")
def printed(workspace):
    """What the two commands printed."""
    sites = {"north": planted("N", 200, 1), "east": planted("E", 90, 2)}
    keys = {"external": ["east"], "subgroups": ["ward"], "gate": {"fraction": 0.1}, "exclude": {"id": [f"{ID}N150"]}}
    study = write_study(workspace, sites, **keys)
    both = [start(workspace, "train", study, *more, PREFECT_API_URL="") for more in ([], ["--out", "elsewhere"])]
    return [finish(process) for process in both]


def test_two_runs_at_once_both_finish(printed, workspace):
    first, second = (summary_in(workspace / folder) for folder in ("results/trial", "elsewhere"))
    assert {first["model"]["version"], second["model"]["version"]} == {1, 2}
    assert first["cv"] == second["cv"]
    assert not running_in(workspace)
    with closing(sqlite3.connect(workspace / ".prefect" / "prefect.db")) as database:
        assert database.execute("SELECT state_type FROM flow_run").fetchall()[:2] == [("COMPLETED",)] * 2
        assert database.execute("SELECT count(*) FROM task_run WHERE name = 'search'").fetchone() == (2,)


def test_no_planted_mark_is_found_outside_the_patients_folder(printed, workspace, monkeypatch):
    run_here("promote", "study.yaml", "--override", "to see what is recorded")
    run_here("monitor", "study.yaml", "north.csv")
    monkeypatch.delenv("PREFECT_API_URL")
    monkeypatch.delenv("PREFECT_HOME")
    with Server() as server, pytest.raises(ValueError, match=ID), train_flow(server, "trial", Watcher()) as run_task:
        run_task("stage", float, f"{ID}N1")
    with closing(sqlite3.connect(workspace / ".prefect" / "prefect.db")) as database:
        assert database.execute("SELECT state_type FROM task_run WHERE name = 'stage'").fetchall() == [("FAILED",)]

    found = {name: data for name, data in files_in(workspace).items() if len(name.parts) > 1}
    private = {name: found.pop(name) for name in list(found) if "patients" in name.parts}
    assert {"mlflow.db", "prefect.db", "report.html", "east.html", "trial.json"} <= {name.name for name in found}
    assert any(ID.encode() in data for data in private.values())
    for name, data in [*found.items(), *((workspace / "printed", text.encode()) for text in printed)]:
        if name.suffix == ".npz":
            with np.load(workspace / name) as arrays:
                data = b"".join(array.tobytes() for array in arrays.values())
        assert not [value for value in (HIGHEST, LOWEST, ORDINARY) if np.float64(value).tobytes() in data], name
        if name.suffix in (".html", ".svg"):  # a drawing's coordinates hold any digits by chance
            data = re.sub(rb'\s(d|x|y|transform|points)="[^"]*"', b"", data)
        assert not [mark for mark in MARKS if mark.encode() in data], name


def test_names_with_markup_or_a_formula_stay_text(printed, workspace):
    results = workspace / "results" / "trial"
    for page in [*results.rglob("*.html"), *results.rglob("*.svg")]:
        assert MARKUP not in page.read_text(), page
    cells = [cell for table in results.rglob("*.csv") for cell in pd.read_csv(table, header=None, dtype=str).stack()]
    assert any(FORMULA in str(cell) for cell in cells)
    assert not [cell for cell in cells if str(cell).startswith("=")]


def test_ui_shows_both_histories_and_leaves_no_process(printed, workspace):
    process = start(workspace, "ui", "--no-browser", PREFECT_API_URL="")
    try:
        lines = iter(process.stdout.readline, "")
        places = dict(next(line for line in lines if line.strip()).split()[:2] for _ in range(3))
        login = tuple(places["Login"].split(":"))
        places["MLflow"], view = places["MLflow"].split("/#")
        assert view == "/experiments/1/runs?workflowType=machine_learning"
        with httpx.Client(timeout=120, follow_redirects=True, headers={"Accept": "text/html"}, auth=login) as client:
            assert all("<html" in client.get(places[name]).text for name in ("MLflow", "Prefect"))
            model = client.get(f"{places['MLflow']}/api/2.0/mlflow/registered-models/get?name=trial").json()
            run_id = model["registered_model"]["latest_versions"][0]["run_id"]
            assert client.get(f"{places['MLflow']}/get-artifact?path=summary.json&run_uuid={run_id}").json()["rows"]
            runs = f"{places['Prefect']}/api/flow_runs/count"
            assert httpx.post(runs, json={}).status_code == 401
            assert client.post(runs, json={}).json() >= 2
    finally:
        os.killpg(process.pid, signal.SIGINT)
    finish(process, 130)
    assert not running_in(workspace)


def test_a_workspace_that_was_moved_still_predicts_and_trains(printed, workspace, tmp_path):
    predict = ["predict", "study.yaml", "east.csv", "--model", "challenger", "--out", tmp_path / "risks.csv"]
    run_here(*predict)
    before, moved = (tmp_path / "risks.csv").read_text(), tmp_path / "new place #2 é"
    shutil.move(workspace, moved)
    try:
        os.chdir(moved)
        run_here(*predict)
        assert (tmp_path / "risks.csv").read_text() == before
        write_study(moved, {"north": planted("N", 100, 1)}, learners=["knn"])
        assert hoofbeat.train("study.yaml").version == aliases("trial")["challenger"] == 3
        assert [version.tags["holds_patient_rows"] for version in all_versions("trial")] == ["false", "false", "true"]
        assert not workspace.exists()
    finally:
        shutil.move(moved, workspace)
        os.chdir(workspace)
