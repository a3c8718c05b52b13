import os
from pathlib import Path

import pytest

from hoofbeat.flows.orchestration.server import Server
from tests.flows.studies import add_prefect_database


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
