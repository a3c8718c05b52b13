"""The store leaks no patient, stays inside its workspace, and meets a fault with one message."""

import ensurepip
import os
import re
import resource
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import traceback
from contextlib import closing, suppress
from importlib.resources import files
from pathlib import Path

import httpx
import pandas as pd
import pytest
import yaml

import hoofbeat
from hoofbeat.registry.failures import StoreFailed
from tests.conftest import require
from tests.flows.studies import COMMAND, files_in, finish, hospital, run_here, start, write_study

NAME = "Default"  # MLflow makes an experiment of this name by itself
PREDICT = ("predict", "study.yaml", "north.csv", "--out", "risks.csv")
TRAIN = ("train", "study.yaml", "--jobs", "1")


def write(folder, learner):
    gate = {"fraction": 0.3, "min_auc": 0.6}
    write_study(folder, {"north": hospital("ZEBRA", 400, 1)}, name=NAME, learners=[learner], gate=gate)


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    """A workspace whose champion holds rows, and what its training printed."""
    folder = tmp_path_factory.mktemp("original")
    write(folder, "knn")
    printed = " ".join(finish(start(folder, *TRAIN)).split())
    exposed = exposed_models(folder)
    finish(start(folder, "promote", "study.yaml", "--override", "for the tests"))
    return folder, printed, exposed


@pytest.fixture
def copy(training, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(training[0], tmp_path / "My Study"))
    return Path.cwd()


def model_folders(workspace):
    return sorted((file.parent for file in workspace.rglob("MLmodel")), key=lambda folder: folder.stat().st_mtime)


def exposed_models(workspace):
    """How the models' fitted values could reach others: `git add .` would stage them, or anyone could read them."""
    subprocess.run(["git", "init", "-q"], cwd=workspace, check=True)
    staged = subprocess.run(["git", "add", "--dry-run", "."], cwd=workspace, capture_output=True, text=True).stdout
    shutil.rmtree(workspace / ".git")
    fitted = [file for folder in model_folders(workspace) for file in (folder / "data").rglob("*.npz")]
    assert fitted
    found = set()
    for file in (file.relative_to(workspace) for file in fitted):
        if str(file) in staged:
            found.add("staged")
        if all((workspace / folder).stat().st_mode & stat.S_IXOTH for folder in file.parents[:-1]):
            found.add("readable")
    return found


def one_message(printed):
    assert "Traceback" not in printed
    assert printed.count("Error:") == 1
    return " ".join(printed.split())


def client_of(workspace):
    from mlflow import MlflowClient

    uri = f"sqlite:///{workspace}/mlruns/mlflow.db"
    return MlflowClient(uri, uri)


def test_a_model_that_holds_rows_is_private_and_ignored_by_git(training):
    assert training[2] == set()


def test_training_says_that_the_model_holds_rows(training):
    assert "holds patients' rows" in training[1]


@pytest.mark.parametrize("version_was_deleted", [False, True])
def test_a_model_stored_by_the_first_release_is_secured_when_its_store_is_opened(copy, version_was_deleted):
    (model,) = model_folders(copy)
    model.chmod(0o755)
    for rules in model.rglob(".gitignore"):
        rules.unlink()
    shutil.rmtree(model / "wheels", ignore_errors=True)
    for file in (model / "requirements.txt", model / "conda.yaml"):
        file.write_text(re.sub(r"wheels/\S+", "hoofbeat==0.1.0", file.read_text()))
    if version_was_deleted:
        client_of(copy).delete_model_version(NAME, "1")
    assert exposed_models(copy) == {"staged", "readable"}
    run_here("models", "study.yaml")
    assert exposed_models(copy) == set()
    requirement = (model / "requirements.txt").read_text().split()[-1]
    assert (model / requirement).is_file()
    assert requirement in (model / "conda.yaml").read_text()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows: rows.drop(columns="weak"),
        lambda rows: rows.to_numpy(),
        lambda rows: tuple(rows.to_dict("records")),
        lambda rows: rows.to_dict("list") | {"weak": [1.0]},
        lambda rows: rows.astype(str).to_dict("list"),
        lambda rows: pd.concat([rows, rows["weak"]], axis=1),
    ],
    ids=["an absent column", "no names", "a tuple", "ragged", "lists in cells", "a column twice"],
)
def test_the_model_in_mlflow_refuses_bad_input_without_quoting_it(training, spoil, capsys):
    import mlflow.pyfunc

    model = mlflow.pyfunc.load_model(str(model_folders(training[0])[0]))
    rows = hospital("ZEBRA", 3, 2).assign(strong=0.7351946)
    assert model.predict(rows)["risk"].between(0, 1).all()
    with pytest.raises(Exception, match=r"column|input") as refusal:
        model.predict(spoil(rows))
    said = "".join([*traceback.format_exception(refusal.value), *capsys.readouterr()])
    assert not re.search(r"ZEBRA\d|0\.735", said)


def test_the_model_in_mlflow_names_an_absent_column(training):
    import mlflow.pyfunc

    model = mlflow.pyfunc.load_model(str(model_folders(training[0])[0]))
    with pytest.raises(hoofbeat.InputError, match="no column for weak"):
        model.predict(hospital("ZEBRA", 3, 2).drop(columns="weak"))


def test_the_model_in_mlflow_can_be_told_that_an_input_really_differs(training):
    import mlflow.pyfunc

    model = mlflow.pyfunc.load_model(str(model_folders(training[0])[0]))
    rows = hospital("ZEBRA", 200, 2).eval("age = age * 12")
    with pytest.raises(hoofbeat.InputError, match="age"):
        model.predict(rows)
    assert model.predict(rows, params={"differ": ["age"]})["risk"].between(0, 1).all()


def test_pip_installs_hoofbeat_from_the_wheel_stored_with_the_model(training, tmp_path):
    (model,) = model_folders(training[0])
    pinned, requirement = (model / "requirements.txt").read_text().split()
    assert requirement.endswith(".whl"), "pip would ask PyPI for it"
    assert yaml.safe_load((model / "conda.yaml").read_text())["dependencies"][-1] == {"pip": [pinned, requirement]}

    pip = require(next(Path(ensurepip.__file__).parent.glob("_bundled/pip-*.whl"), None), "Python's own pip")
    install = [sys.executable, pip / "pip", "install", "--no-index", "--no-deps", "--no-compile", "--target", tmp_path]
    subprocess.run([*install, requirement], cwd=model, check=True, capture_output=True)
    package = Path(hoofbeat.__file__).parent
    source = {name: data for name, data in files_in(package).items() if "__pycache__" not in name.parts}
    assert files_in(tmp_path / "hoofbeat") == source
    assert "Requires-Dist: scikit-learn" in next(tmp_path.glob("hoofbeat-*.dist-info/METADATA")).read_text()
    assert (tmp_path / "bin" / "hoofbeat").exists()


def test_mlflows_pages_need_the_login_and_find_a_copied_workspaces_files(copy):
    process = start(copy, "ui", "--no-browser")
    try:
        lines = iter(process.stdout.readline, "")
        places = dict(next(line for line in lines if line.strip()).split()[:2] for _ in range(3))
        login, alias = tuple(places["Login"].split(":")), {"name": NAME, "alias": "champion"}
        with httpx.Client(base_url=places["MLflow"].split("/#")[0], timeout=120) as pages:
            path = "/api/2.0/mlflow/registered-models/alias"
            assert pages.request("DELETE", path, json=alias).status_code == 401
            assert pages.get("/").status_code == 401
            assert pages.get(path, params=alias, auth=(login[0], "wrong")).status_code == 401
            assert pages.get("/ajax-api/3.0/mlflow/assistant/config", auth=login).status_code == 403
            other_page = {"Origin": "http://127.0.0.1:1"}
            assert pages.get(path, params=alias, auth=login, headers=other_page).status_code == 401
            run_id = pages.get(path, params=alias, auth=login).json()["model_version"]["run_id"]
            assert pages.get(f"/get-artifact?path=summary.json&run_uuid={run_id}", auth=login).json()["rows"]
    finally:
        os.killpg(process.pid, signal.SIGINT)
        process.communicate(timeout=60)


@pytest.mark.parametrize("name", ["My%20Study", "why? #2", 'it\'s :a "b" 100% é'])
def test_a_workspace_with_an_odd_name_uses_its_own_store_alone(copy, tmp_path, monkeypatch, name):
    run_here(*PREDICT)
    odd = shutil.copytree(copy, tmp_path / name)
    before = files_in(copy)
    monkeypatch.chdir(odd)
    with suppress(hoofbeat.InputError):
        run_here("rollback", "study.yaml")
    assert set(tmp_path.iterdir()) == {copy, odd}
    assert client_of(copy).get_registered_model(NAME).aliases.keys() == {"champion", "challenger"}
    assert files_in(copy) == before
    assert "rolled back" in run_here("models", "study.yaml")
    shutil.rmtree(copy)
    run_here(*PREDICT, "--model", "1")
    assert files_in(odd)[Path("risks.csv")] == before[Path("risks.csv")]


def test_a_copied_workspace_trains_without_writing_into_the_original(training, copy, monkeypatch):
    from mlflow.artifacts import download_artifacts

    before = files_in(training[0])
    write(copy, "logistic")
    printed = finish(start(copy, *TRAIN))
    assert files_in(training[0]).keys() == before.keys()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{copy}/mlruns/mlflow.db")
    champion, challenger = (Path(download_artifacts(f"models:/{NAME}@{alias}")) for alias in ("champion", "challenger"))
    assert {champion, challenger} == set(model_folders(copy))
    assert "holds patients' rows" not in " ".join(printed.split())
    assert not (challenger / ".gitignore").exists()


def test_a_truncated_record_of_the_training_patients_is_one_message(copy):
    (record,) = copy.glob("results/*/patients/trained-on/*.npz")
    run_here("rollback", "study.yaml")
    whole = record.read_bytes()
    for size in (len(whole) // 2, 0, 3, len(whole) - 1):
        record.write_bytes(whole[:size])
        with pytest.raises(hoofbeat.InputError, match=rf"{record.name} is damaged.*backup.*--override"):
            run_here("promote", "study.yaml")
    record.unlink()
    assert "now the champion" in run_here("promote", "study.yaml", "--override", "its record was lost")


def test_a_truncated_database_is_one_message(copy):
    os.truncate(copy / "mlruns" / "mlflow.db", 100_000)
    with pytest.raises(OSError, match=r"Restore mlruns/mlflow\.db from a backup"):
        hoofbeat.load_model("study.yaml")


def test_a_full_disk_while_a_move_is_followed_is_one_message(copy):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))

    client = client_of(copy)  # the first release followed only a study of another name
    client.create_experiment("other", "file:///old/place/mlruns/artifacts/other")
    quiet = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    command = [*COMMAND, "models", "study.yaml"]
    done = subprocess.run(command, capture_output=True, text=True, env=quiet, preexec_fn=fill_disk)
    assert "Free some disk space" in one_message(done.stdout + done.stderr)
    assert done.returncode == 1
    assert "champion" in run_here("models", "study.yaml")


@pytest.mark.parametrize("named", [False, True])
def test_an_older_database_is_one_message_and_is_not_migrated(copy, named, monkeypatch):
    from alembic import command
    from alembic.config import Config

    file, older = copy / ("shared.db" if named else "mlruns/mlflow.db"), Config()
    (copy / "mlruns/mlflow.db").rename(file)
    older.set_main_option("script_location", str(files("mlflow.store.db_migrations")))
    older.set_main_option("sqlalchemy.url", f"sqlite:///{file}")

    def tables():
        with closing(sqlite3.connect(file)) as database:
            return database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()

    today = tables()
    while len(tables()) >= len(today):  # MLflow migrates by itself when a table is missing
        command.downgrade(older, "-1")
    before = file.read_bytes()
    if named:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{file}")
    with pytest.raises(StoreFailed) as refusal:
        run_here("models", "study.yaml")
    assert file.read_bytes() == before, "it was migrated"
    remedy = re.search(r"out of date.*`(mlflow db upgrade .*)`", str(refusal.value))[1]
    subprocess.run(f"{sys.executable} -m {remedy}", shell=True, check=True)
    assert "champion" in run_here("models", "study.yaml")


def test_a_deleted_experiment_is_refused_before_the_search(copy):
    client = client_of(copy)
    client.delete_experiment(client.create_experiment("trial"))
    write_study(copy, {"north": hospital("N", 100, 1)})
    printed = finish(start(copy, *TRAIN), 2)
    assert "Searching" not in printed
    assert "mlflow experiments restore --experiment-id 1" in one_message(printed)
    with pytest.raises(hoofbeat.InputError, match="was deleted"):
        run_here("check", "study.yaml")
