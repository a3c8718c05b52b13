"""`hoofbeat schedule` with the server and worker that it starts itself."""

import signal
import sqlite3
from contextlib import closing, contextmanager, suppress

import pytest

from hoofbeat.errors import InputError
from hoofbeat.registry.versions import aliases, all_versions
from tests.flows.studies import files_in, finish, hospital, run_here, running_in, start, wait_for, write_study

QUICK_POLLS = {"PREFECT_WORKER_QUERY_SECONDS": "1", "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "2"}


def ended_runs(workspace):
    query = """SELECT state.name, state.message FROM flow_run AS run JOIN flow_run_state AS state
        ON state.id = run.state_id WHERE state.type IN ('COMPLETED', 'FAILED', 'CRASHED') ORDER BY state.timestamp"""
    file = workspace / ".prefect" / "prefect.db"
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database:
        return database.execute(query).fetchall()
    return []


@contextmanager
def scheduled(workspace):
    process = start(workspace, "schedule", "study.yaml", "--cron", "* * * * * */20", PREFECT_API_URL="", **QUICK_POLLS)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGTERM)
        finish(process, 143)
    wait_for(lambda: not running_in(workspace), "its processes to end", patience=30)


def test_a_schedule_trains_skips_survives_a_restart_and_fails_on_a_corrupt_extract(tmp_path, monkeypatch):
    def next_run(process):
        count = len(ended_runs(tmp_path))
        wait_for(lambda: process.poll() is not None or len(ended_runs(tmp_path)) > count, "a run to end")
        return ended_runs(tmp_path)[count]

    monkeypatch.chdir(tmp_path)
    write_study(tmp_path, {"north": hospital("N", 300, 1)})
    with scheduled(tmp_path) as process:
        assert next_run(process) == ("Promoted", "Version 1 is now the champion.")
        assert next_run(process) == ("Skipped", "Nothing has changed since version 1.")
    before = files_in(tmp_path / "results")

    hospital("N", 300, 1).drop(columns="ill").to_csv(tmp_path / "north.csv", index=False)
    with scheduled(tmp_path) as process:
        state, message = next_run(process)
    assert state == "Failed"
    assert "north.csv" in message
    assert (aliases("trial"), len(all_versions("trial"))) == ({"champion": 1, "challenger": 1}, 1)
    assert files_in(tmp_path / "results") == before


def test_each_site_has_its_own_monitoring_and_remove_takes_only_the_studys(workspace):
    for name, sites in (("trial 2", ["north"]), ("trial", ["north", "east"])):
        study = write_study(workspace, {"north": hospital("N", 50, 1)}, name=name)
        for site in sites:
            run_here("schedule", study, "--cron", "0 6 * * *", "--monitor", "new.csv", "--site", site, "--no-worker")
    removed = run_here("schedule", study, "--remove").removeprefix("Removed ").removesuffix(".")
    assert sorted(removed.split(", ")) == ["monitor/trial@east", "monitor/trial@north"]
    assert "Nothing is scheduled" in run_here("schedule", study, "--remove")


@pytest.mark.parametrize("keys", [{}, {"gate": {"fraction": 0.15}}])
def test_retraining_that_could_never_replace_a_champion_is_pointed_out(workspace, keys):
    study = write_study(workspace, {"north": hospital("N", 50, 1)}, **keys)
    printed = run_here("schedule", study, "--cron", "0 0 29 2 *", "--no-worker")
    run_here("schedule", study, "--remove")
    assert ("`gate: {fraction: 0.15}`" in printed) == (not keys)


@pytest.mark.parametrize(("cron", "zone", "message"), [("weekly", "UTC", "cron"), ("0 2 * * 1", "Mars", "time zone")])
def test_a_timetable_that_cannot_be_read_is_refused(cron, zone, message):
    from hoofbeat.flows.orchestration.scheduling import timetable

    with pytest.raises(InputError, match=message):
        timetable(cron, zone)
