"""A slip in --out loses nothing, and a run that is stopped leaves nothing half done."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest

import hoofbeat
from hoofbeat.flows.interruptions.signals import uninterrupted
from hoofbeat.registry import store
from hoofbeat.registry.versions import aliases, all_versions
from tests.flows.conftest import shared_server, workspace  # noqa: F401
from tests.flows.studies import (
    PATIENCE,
    files_in,
    finish,
    hospital,
    run_here,
    running_in,
    start,
    summary_in,
    wait_for,
    write_study,
)

PREDICT = ["predict", "study.yaml", "north.csv", "--model", "challenger"]
CHECK = ["check", "study.yaml"]
INIT = ["init", "north.csv", "--outcome", "ill"]
TRAIN = ["train", "study.yaml", "--jobs", "1"]


@pytest.fixture(scope="module")
def original(workspace):  # noqa: F811
    hoofbeat.train(write_study(workspace, {"north": hospital("N", 200, 1)}), jobs=1)
    return workspace


@pytest.fixture
def trained(original, tmp_path, monkeypatch):
    """A copy of a workspace that has one version."""
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "copy"))
    store.open_client()
    return Path.cwd()


def kept_files(folder):
    return {name: data for name, data in files_in(folder).items() if name.suffix != ".lock"}


@pytest.mark.parametrize(
    ("command", "out"),
    [
        (PREDICT, "mlruns/mlflow.db"),
        (PREDICT, "expectations/trial.json"),
        (PREDICT, "expectations/next.json"),
        (PREDICT, "link-to-mlruns/risks.csv"),
        (PREDICT, "results/trial/risks.csv"),
        (PREDICT, "results/trial/patients/risks.csv"),
        (PREDICT, "results/trial/patients/trained-on/risks.csv"),
        (PREDICT, "link-to-tables/risks.csv"),
        (PREDICT, "notes.csv"),
        (PREDICT, "notes.txt"),
        (PREDICT, "consented.csv"),
        (PREDICT, "published.csv"),
        (CHECK, "mlruns/mlflow.db"),
        (CHECK, ".prefect/login"),
        (CHECK, "results/other/../trial/summary.json"),
        (CHECK, "other.yaml"),
        (CHECK, "others-extract.csv"),
        (INIT, "expectations/next.json"),
        (INIT, "mlruns/study.yaml"),
        (TRAIN, "mlruns"),
        (TRAIN, "link-to-mlruns/artifacts"),
        (TRAIN, "results/other"),
        (TRAIN, "results/trial/tables"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_an_out_that_would_lose_or_leak_something_is_refused(trained, command, out):
    Path("link-to-mlruns").symlink_to("mlruns")
    Path("link-to-tables").symlink_to("results/trial/tables")
    Path("notes.csv").write_text("what,when\nconsent,May\n")
    Path("notes.txt").write_text("Ask the lab about May")
    Path("consented.csv").write_text("mrn\nN1\nN2\n")
    Path("published.csv").write_text("patient,risk,crp\nN1,0.3,12\n")
    Path("other.yaml").write_text("name: other\nextracts: [{path: others-extract.csv}]\noutcome: {column: outcome}\n")
    Path("others-extract.csv").write_text("patient,site,outcome,age\n1,west,0,50\n")
    Path("others-extract.csv").chmod(0o600)
    shutil.copytree("results/trial", "results/other")
    before = kept_files(trained)
    with pytest.raises(hoofbeat.InputError, match="--out"):
        run_here(*command, "--out", out)
    assert kept_files(trained) == before


@pytest.mark.parametrize("command", [PREDICT, CHECK], ids=["predict", "check"])
@pytest.mark.parametrize("out", ["table.csv", "results/table.csv", "results/trial/patients/today.csv"])
def test_a_table_can_be_written_again(trained, command, out):
    Path(out).write_text("a placeholder")
    for _ in range(2):
        run_here(*command, "--out", out)
    assert len(Path(out).read_text().splitlines()) == 201


def test_training_into_the_workspace_leaves_the_users_patients_folder_alone(trained):
    own = trained / "patients"
    own.mkdir(mode=0o755)
    (own / "risks.csv").write_text("mine")
    before = own.stat().st_mode, files_in(own)
    printed = run_here(*TRAIN, "--out", ".")
    assert (own.stat().st_mode, files_in(own)) == before
    assert "hoofbeat-patients/" in printed
    assert (trained / "hoofbeat-patients" / "risks.csv").exists()
    assert (trained / "hoofbeat-patients").stat().st_mode & 0o077 == 0
    run_here(*PREDICT, "--out", "risks.csv")


STOPPED_AT = """
import os, signal, sys
from hoofbeat.cli.main import main

number, count, event, ending = int(sys.argv.pop()), int(sys.argv.pop()), sys.argv.pop(), sys.argv.pop()
seen = []

def stop(name, arguments):
    if name == event and ".draft" in str(arguments[0]) and str(arguments[0]).endswith(ending):
        seen.append(name)
        if len(seen) == count:
            os.kill(os.getpid(), number)

sys.addaudithook(stop)
main()
"""
WRITING_THE_REPORT = ("report.html", "open", "1")
MOVING_RESULTS_IN = (".svg", "os.rename", "4")


def retrain_and_stop(folder, server, moment, number):
    """Trains on other patients, and sends itself the signal at that moment."""
    write_study(folder, {"north": hospital("M", 170, 2)})
    command = [sys.executable, "-c", STOPPED_AT, *TRAIN, *moment, str(int(number))]
    done = subprocess.run(command, env=os.environ | server, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode in (-number, 128 + number), done.stderr


def assert_results_are_all_of_the_challenger(folder):
    client, challenger = store.open_client(), aliases("trial")["challenger"]
    logged = Path(client.download_artifacts(client.get_model_version("trial", challenger).run_id, ""))
    results = folder / "results" / "trial"
    shared = {name: data for name, data in files_in(results).items() if name.parts[0] in ("figures", "tables")}
    assert shared == {name: data for name, data in files_in(logged).items() if name.parts[0] in ("figures", "tables")}
    assert (results / "report.html").read_bytes() == (logged / "report.html").read_bytes()
    assert summary_in(results)["model"]["version"] == challenger
    assert not list(results.rglob(".draft*"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP], ids=lambda number: number.name)
def test_each_signal_that_stops_a_run_waits_for_an_uninterrupted_block(number):
    events = []
    before = signal.signal(number, lambda *_: events.append("signal"))
    try:
        with uninterrupted():
            signal.raise_signal(number)
            events.append("end of the block")
    finally:
        signal.signal(number, before)
    assert events == ["end of the block", "signal"]


def test_a_signal_while_results_are_moved_in_leaves_one_whole_run(trained, shared_server):  # noqa: F811
    retrain_and_stop(trained, shared_server, MOVING_RESULTS_IN, signal.SIGTERM)
    assert_results_are_all_of_the_challenger(trained)


@pytest.mark.parametrize(
    ("moment", "versions"), [(WRITING_THE_REPORT, 1), (MOVING_RESULTS_IN, 2)], ids=["report", "moving"]
)
def test_after_kill_9_the_next_command_leaves_nothing_half_done(trained, shared_server, monkeypatch, moment, versions):  # noqa: F811
    def running(kind):
        login = tuple(shared_server["PREFECT_API_AUTH_STRING"].split(":"))
        wanted = {kind: {"state": {"type": {"any_": ["RUNNING"]}}}}
        return httpx.post(
            f"{shared_server['PREFECT_API_URL']}/{kind}/count", json=wanted, auth=login, timeout=60
        ).json()

    before = running("flow_runs")
    retrain_and_stop(trained, shared_server, moment, signal.SIGKILL)
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", shared_server["PREFECT_API_AUTH_STRING"])
    run_here("models", "study.yaml")
    client = store.open_client()
    assert ["auc" in client.get_run(one.run_id).data.metrics for one in all_versions("trial")] == [True] * versions
    assert not client.search_runs([client.get_experiment_by_name("trial").experiment_id], "status = 'RUNNING'")
    assert_results_are_all_of_the_challenger(trained)
    assert running("flow_runs") == before


@pytest.mark.parametrize("kind", ["training", "flow"])
def test_a_journal_entry_that_a_power_cut_emptied_stops_no_command(trained, kind):
    (entry := trained / ".prefect" / "unfinished" / f"cut.{kind}").touch()
    assert "challenger" in run_here("models", "study.yaml")
    assert not entry.exists()


def test_after_kill_9_of_schedule_its_run_ends_and_promotes_nothing(tmp_path, monkeypatch):
    def flow_states():
        with closing(sqlite3.connect(tmp_path / ".prefect" / "prefect.db")) as database:
            return {state for (state,) in database.execute("SELECT state_type FROM flow_run")}

    monkeypatch.chdir(tmp_path)
    write_study(tmp_path, {"north": hospital("N", 300, 1)})
    quick = {"PREFECT_WORKER_QUERY_SECONDS": "1", "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "2"}
    every = ["--cron", "* * * * * */10", "--jobs", 1]
    with start(tmp_path, "schedule", "study.yaml", *every, PREFECT_API_URL="", **quick) as process:
        try:
            wait_for(lambda: process.poll() is not None or any(tmp_path.glob("results/*/*/.draft*")), "a search", 0.05)
            process.kill()
            wait_for(lambda: not running_in(tmp_path), "its run to end", patience=240)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert aliases("trial") == {}
    finish(start(tmp_path, "models", "study.yaml", PREFECT_API_URL=""))
    assert "RUNNING" not in flow_states()


def test_two_retrainings_of_a_study_do_not_overlap(tmp_path, shared_server, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    write_study(tmp_path, {"north": hospital("N", 300, 1)})
    script = "import hoofbeat.flows.scheduled as flows; flows.retrain('study.yaml', jobs=1)"
    options = {"env": os.environ | shared_server, "stdout": subprocess.PIPE, "text": True}
    both = [subprocess.Popen([sys.executable, "-c", script], **options) for _ in range(2)]
    ends = [finish(process).partition("study.yaml: ")[2].partition(".")[0] for process in both]
    assert sorted(ends) == ["Promoted", "Skipped"]
    assert len(all_versions("trial")) == 1
