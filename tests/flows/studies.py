"""Small simulated studies, and ways to run the command on them."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
import yaml
from filelock import FileLock
from scipy.special import expit

PATIENCE = 600
COMMAND = [sys.executable, "-m", "hoofbeat"]


def hospital(prefix, rows, seed):
    """`strong` and `weak` predict the outcome, with an AUC of about 0.87 together and 0.66 for `weak` alone."""
    rng = np.random.default_rng(seed)
    strong, weak = rng.normal(size=(2, rows)).round(3)
    return pd.DataFrame(
        {
            "id": [f"{prefix}{number}" for number in rng.permutation(rows)],
            "strong": strong,
            "weak": weak,
            "age": rng.integers(40, 70, rows),
            "ill": (rng.random(rows) < expit(2 * strong + weak - 0.5)).astype(int),
        }
    )


def write_study(folder, sites, **keys):
    for site, table in sites.items():
        table.to_csv(folder / f"{site}.csv", index=False)
    study = {"name": "trial", "extracts": [{"path": f"{site}.csv"} for site in sites], "outcome": {"column": "ill"}}
    study |= {"patient": "id", "learners": ["logistic"], "folds": 2, "inner_folds": 2, "trials": {"standard": 1}}
    (folder / "study.yaml").write_text(yaml.safe_dump(study | keys))
    return folder / "study.yaml"


def summary_in(folder):
    return json.loads((folder / "summary.json").read_text())


def without_run(summary):
    return {key: value for key, value in summary.items() if key not in ("model", "seconds")}


def files_in(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def add_prefect_database(home):
    """Saves a new server the seconds of making its database. The empty one is kept until Prefect's version changes."""
    empty = Path(__file__).parents[2] / ".pytest_cache" / f"prefect-{version('prefect')}.db"
    with FileLock(empty.with_suffix(".lock")):
        if not empty.exists():
            with TemporaryDirectory(dir=empty.parent) as scratch:
                upgrade = [sys.executable, "-m", "prefect", "server", "database", "upgrade", "--yes"]
                subprocess.run(upgrade, env=os.environ | {"PREFECT_HOME": scratch}, check=True, capture_output=True)
                with closing(sqlite3.connect(f"{scratch}/prefect.db")) as database:
                    database.execute("VACUUM INTO ?", [f"{scratch}/whole.db"])
                Path(scratch, "whole.db").replace(empty)
    if not (home / "prefect.db").exists():
        home.mkdir(exist_ok=True)
        shutil.copy(empty, home / "prefect.db")


def start(folder, *arguments, **environment):
    """The command in a process group of its own, as a terminal would run it, with Prefect's home in the folder."""
    if environment.get("PREFECT_API_URL") == "":  # it will start a server of its own
        add_prefect_database(folder / ".prefect")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # tests run in the background would pass on "ignore"
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name != "PREFECT_HOME"} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def finish(process, status=0):
    """What the command printed."""
    try:
        printed, _ = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    assert process.returncode == status, printed
    return printed


def run_here(*arguments, status=0):
    """The command in this process, which has its libraries loaded already. Returns what it printed, on one line."""
    from typer.testing import CliRunner

    from hoofbeat.cli.main import app

    result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return " ".join(result.output.split())


def wait_for(condition, what, pause=0.25, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return found


def running_in(folder):
    """The processes that work in this folder, other than the test's own."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and Path(process.cwd()) == folder.resolve():
                found.append(process.cmdline())
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, stop=signal.SIGTERM, **options):
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, stop)
            with suppress(subprocess.TimeoutExpired):
                process.wait(30)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
