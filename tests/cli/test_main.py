import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from hoofbeat.cli.output import print_table
from hoofbeat.registry import store
from tests.flows.studies import finish, hospital, run_here, start, write_study


def test_help_loads_no_heavy_library():
    script = "import sys, hoofbeat.cli.main; print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split())
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "pydantic", "mlflow", "prefect", "sklearn", "fastapi"}


def test_the_list_of_commands_cuts_no_sentence_short():
    assert "..." not in run_here("--help").partition("Commands:")[2]


def test_a_table_leaves_out_a_column_with_nothing_in_it(capsys):
    print_table(["Site", "Drifted", "Rows"], [["north", "", "12"], ["south", "", ""]])
    assert capsys.readouterr().out.split()[:2] == ["Site", "Rows"]


@pytest.mark.parametrize(
    ("arguments", "keys", "message"),
    [
        (["train", "absent.yaml"], {}, "absent.yaml"),
        (["train", "study.yaml"], {"fold": 3}, "Did you mean 'folds'?"),
        (["promote", "study.yaml"], {}, "Run `hoofbeat train`"),
        (["rollback", "study.yaml"], {}, "Run `hoofbeat train`"),
        (["schedule", "study.yaml"], {}, "--cron"),
    ],
)
def test_refused_input_is_one_message_and_status_2(tmp_path, arguments, keys, message):
    write_study(tmp_path, {"north": hospital("N", 50, 1)}, **keys)
    printed = finish(start(tmp_path, *arguments), 2)
    assert message in printed.partition("Error: ")[2]
    assert "Traceback" not in printed
    assert {entry.name for entry in tmp_path.iterdir()} == {"north.csv", "study.yaml"}


def test_a_workspace_that_cannot_be_written_to_is_one_message_and_status_1(tmp_path):
    write_study(tmp_path, {"north": hospital("N", 50, 1)})
    (tmp_path / ".prefect").touch()
    printed = finish(start(tmp_path, "train", "study.yaml"), 1)
    assert ".prefect" in printed.partition("Error: ")[2]
    assert "Traceback" not in printed


def test_a_store_that_fails_is_one_message_and_status_1(tmp_path, monkeypatch):
    write_study(tmp_path, {"north": hospital("N", 50, 1)})
    monkeypatch.chdir(tmp_path)
    store.open_client()
    with closing(sqlite3.connect("mlruns/mlflow.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = 'of an older MLflow'")
    printed = finish(start(tmp_path, "models", "study.yaml"), 1)
    assert "mlflow db upgrade" in printed.partition("Error: The MLflow store in mlruns/")[2]
    assert "Traceback" not in printed


def test_models_before_any_training(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "No model named 'trial'" in run_here("models", write_study(tmp_path, {"north": hospital("N", 50, 1)}))
