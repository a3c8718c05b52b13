"""Trainings that are stopped part-way, each with its own Prefect server and two workers."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

import hoofbeat
from hoofbeat.registry.versions import all_versions
from hoofbeat.search.workers.checkpoints import Checkpoints
from tests.flows.studies import finish, hospital, running_in, start, wait_for, without_run, write_study

NORTH = hospital("N", 200, 1)
LONG = {"learners": ["logistic", "naive_bayes"], "trials": {"standard": 10}, "folds": 5, "inner_folds": 5}


def latest_flow_state(workspace):
    with closing(sqlite3.connect(workspace / ".prefect" / "prefect.db", timeout=60)) as database:
        return database.execute("SELECT (SELECT state_type FROM flow_run ORDER BY created DESC)").fetchone()[0]


def stopped(workspace, stop, status, **keys):
    """Stops a training once it has finished some work, and waits until nothing of it is left."""
    resume = workspace / "results" / "trial" / "patients" / "resume"
    shutil.rmtree(resume, ignore_errors=True)
    process = start(
        workspace, "train", write_study(workspace, {"north": NORTH}, **keys), "--jobs=2", PREFECT_API_URL=""
    )
    try:
        wait_for(lambda: process.poll() is not None or any(resume.glob("*/*.pickle")), "finished work", pause=0.05)
        wait_for(lambda: process.poll() is not None or latest_flow_state(workspace) == "RUNNING", "the flow run")
        assert len(running_in(workspace)) >= 4
    finally:
        stop(process.pid)
    printed = finish(process, status)
    wait_for(lambda: not running_in(workspace), "its processes to end", patience=30)
    return resume, printed


@pytest.mark.parametrize(
    ("stop", "status"),
    [(lambda pid: os.killpg(pid, signal.SIGINT), 130), (lambda pid: os.kill(pid, signal.SIGTERM), 143)],
    ids=["Ctrl-C", "SIGTERM"],
)
def test_a_signal_leaves_no_process_no_version_and_no_run_that_seems_alive(workspace, stop, status):
    before = len(all_versions("trial"))
    _, printed = stopped(workspace, stop, status, **LONG, repeats=20)
    assert "Traceback" not in printed
    assert len(all_versions("trial")) == before
    assert latest_flow_state(workspace) == "CRASHED"


def test_after_kill_9_a_rerun_reuses_finished_work_unless_the_data_changed(workspace, monkeypatch):
    resume, _ = stopped(workspace, lambda pid: os.kill(pid, signal.SIGKILL), -signal.SIGKILL, **LONG)
    shutil.copytree(resume, workspace / "left")
    reused, get = [], Checkpoints.get
    monkeypatch.setattr(Checkpoints, "get", lambda self, name: reused.append(found := get(self, name)) or found)

    def train():
        reused.clear()
        summary = without_run(hoofbeat.train("study.yaml", jobs=1).summary)
        return summary, sum(result is not None for result in reused)

    resumed, count = train()
    assert count > 0
    assert train() == (resumed, 0)

    shutil.copytree(workspace / "left", resume)
    write_study(workspace, {"north": NORTH.assign(weak=NORTH["weak"].mask(NORTH.index == 7, 0.123))}, **LONG)
    assert train()[1] == 0
