import os
import socket
import sys
from pathlib import Path

import pytest

from hoofbeat.flows.orchestration.server import Server
from tests.flows.studies import add_prefect_database, free_port, running, wait_for


@pytest.fixture(scope="session")
def shared_server():
    """The environment that names one real Prefect server, for the tests whose point is not the server itself."""
    add_prefect_database(Path(os.environ["PREFECT_HOME"]))
    with Server() as server:
        yield {"PREFECT_API_URL": server.url, "PREFECT_API_AUTH_STRING": server.login}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, shared_server):
    """An empty working directory, in which flows run in this process and report to the shared server."""
    from prefect.settings import temporary_settings

    folder = tmp_path_factory.mktemp("workspace")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("PREFECT_API_URL", shared_server["PREFECT_API_URL"])
        with temporary_settings({"api.auth_string": shared_server["PREFECT_API_AUTH_STRING"]}):
            yield folder


@pytest.fixture
def mlflow_server(workspace, tmp_path, monkeypatch):
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--workers=1", f"--port={port}"]
    with running(command, cwd=tmp_path, env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}) as server:
        wait_for(lambda: server.poll() is not None or answers(port), "MLflow's server")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://user:secret@127.0.0.1:{port}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        yield server


def answers(port):
    with socket.socket() as caller:
        return caller.connect_ex(("127.0.0.1", port)) == 0
