import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from sqlalchemy import Engine, event
from sqlalchemy.exc import PendingRollbackError

from hoofbeat.registry import store
from hoofbeat.registry.database import local_path
from hoofbeat.registry.failures import StoreFailed, store_failures
from hoofbeat.registry.versions import listing, resolve_version
from hoofbeat.workspace import use_workspace


def test_a_store_whose_making_was_interrupted_is_made_again(tmp_path, monkeypatch):
    def interrupt(connection, cursor, statement, *others):
        if statement.startswith("INSERT INTO experiments"):
            raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    event.listen(Engine, "before_cursor_execute", interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            store.open_client()
    finally:
        event.remove(Engine, "before_cursor_execute", interrupt)
    assert not store.exists()
    assert store.open_client().search_registered_models() == []


def register(name="trial"):
    """A version whose only file is `note.txt`. Returns its run's ID."""
    client = store.open_client()
    run = client.create_run(store.experiment_id(client, name)).info
    client.log_text(run.run_id, "kept", "model/note.txt")
    client.create_registered_model(name)
    client.create_model_version(name, f"{run.artifact_uri}/model", run.run_id)
    client.set_registered_model_alias(name, "champion", "1")
    return run.run_id


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with use_workspace(tmp_path_factory.mktemp("store") / 'it\'s :a "b" mlruns' / "artifacts") as folder:
        for name in ("trial", "Default", "mlruns"):
            register(name)
        store.open_client().create_experiment("the user's own", "/shared/mlruns/7")
    return folder


@pytest.fixture
def copy(original, tmp_path):
    with use_workspace(shutil.copytree(original, tmp_path / "copy %41?")) as folder:
        yield folder


def test_no_column_of_any_table_still_names_the_old_place(original, copy):
    store.open_client()
    with closing(sqlite3.connect(copy / "mlruns" / "mlflow.db")) as database:
        stored = "".join(database.iterdump())
    assert original.parents[1].name not in stored
    assert "/shared/mlruns/7" in stored
    for name in ("trial", "Default", "mlruns"):
        folder = local_path(store.open_client().get_model_version_download_uri(name, "1"))
        assert folder.is_relative_to(copy)
        assert (folder / "note.txt").read_text() == "kept"


def test_files_that_stayed_behind_are_still_found(original, copy):
    shutil.rmtree(copy / "mlruns" / "0")
    assert local_path(listing("Default").sources["1"]).is_relative_to(original)
    assert local_path(store.open_client().get_experiment("0").artifact_location) == copy / "mlruns" / "0"


def test_naming_the_workspaces_own_database_changes_nothing(copy, monkeypatch):
    monkeypatch.chdir(copy)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mlruns/mlflow.db")
    assert local_path(listing("trial").sources["1"]).is_relative_to(copy)


def test_a_kept_listing_answers_without_mlflow_until_the_store_changes_or_moves(copy, tmp_path):
    def ask_in_a_new_process():
        script = "import sys; from hoofbeat.registry.versions import resolve_version as r;"
        script += "print(r('trial'), 'mlflow' in sys.modules)"
        return subprocess.run([sys.executable, "-c", script], cwd=copy, capture_output=True, text=True).stdout.split()

    assert resolve_version("trial") == 1
    assert ask_in_a_new_process() == ["1", "False"]

    client = store.open_client()  # as MLflow's own pages would, behind Hoofbeat's back
    client.create_model_version("trial", "/elsewhere")
    client.set_registered_model_alias("trial", "champion", "2")
    assert resolve_version("trial") == 2

    (copy / "mlruns" / "listings" / "trial.json").write_text('{"aliases": {"champ')
    assert resolve_version("trial") == 2
    with use_workspace(shutil.copytree(copy, tmp_path / "second copy")) as second:
        assert local_path(listing("trial").sources["1"]).is_relative_to(second)


def test_a_version_answers_by_number_when_no_alias_is_left(copy):
    store.open_client().delete_registered_model_alias("trial", "champion")
    assert resolve_version("trial", 1) == 1


def test_checking_makes_no_store(tmp_path):
    with use_workspace(tmp_path):
        store.check_store("trial")
    assert not list(tmp_path.iterdir())


def test_a_file_that_is_no_database_is_one_error(copy):
    (copy / "mlruns" / "mlflow.db").write_text("patient,risk\n" * 100)
    with pytest.raises(StoreFailed, match=r"mlruns/ failed.*not a database"):
        store.check_store("trial")


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, SystemExit])
def test_a_signal_that_breaks_a_transaction_is_no_fault_of_the_store(interruption):
    import mlflow  # noqa: F401  (its errors are looked for only once it is loaded)

    def transaction():
        try:
            raise interruption
        finally:
            raise PendingRollbackError("Can't reconnect until invalid transaction is rolled back")

    with pytest.raises(interruption), store_failures():
        transaction()
