"""A scheduled study that reads from a database."""

import sqlite3
from contextlib import closing

from hoofbeat.flows import scheduled
from hoofbeat.registry.versions import aliases
from tests.flows.studies import hospital, write_study

SECRET = "warehouse-7f3a9c"


def test_each_run_sees_new_rows_and_nothing_keeps_the_address(workspace, tmp_path_factory, monkeypatch, capfd):
    file = tmp_path_factory.mktemp("elsewhere") / f"{SECRET}.db"
    monkeypatch.setenv("CDW", f"sqlite:///{file}")
    write_study(workspace, {}, extracts={"database": "CDW", "table": "north"})

    def retrain(added=None):
        if added is not None:
            with closing(sqlite3.connect(file)) as database:
                added.to_sql("north", database, index=False, if_exists="append")
        return scheduled.retrain("study.yaml", jobs=1, return_state=True)

    states = [retrain(), retrain(hospital("A", 200, 1)), retrain(), retrain(hospital("B", 200, 2))]
    assert [state.name for state in states[:3]] == ["Failed", "Promoted", "Skipped"]
    assert aliases("trial")["challenger"] == 2
    assert SECRET not in repr([states, capfd.readouterr()])
    assert not [path for path in workspace.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]
    assert not list(workspace.glob("results/*/patients/records-*"))
