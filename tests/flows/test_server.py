import sqlite3
from contextlib import closing

from hoofbeat.flows.orchestration.server import Server


def test_the_work_does_not_wait_for_a_new_database_and_a_half_made_one_is_made_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PREFECT_HOME", str(home := tmp_path / "My%20Study? $HOME"))  # a URL would misread it
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    home.mkdir()
    (home / "prefect.db").write_text("what a kill left")
    (home / "database.unfinished").touch()
    from hoofbeat.flows.orchestration.train_flow import train_flow
    from hoofbeat.flows.watcher import Watcher

    with Server() as server, train_flow(server, "trial", Watcher()) as run_task:
        assert run_task("search", lambda: server.is_ready) is False
    assert not list(tmp_path.glob("My Study*"))
    with closing(sqlite3.connect(home / "prefect.db")) as database:
        for table in ("flow_run", "task_run"):
            assert database.execute(f"SELECT state_type FROM {table}").fetchall() == [("COMPLETED",)]
