import os
from contextlib import chdir
from importlib import import_module

import pytest

from hoofbeat.flows.server import Server

for _name in ("MLFLOW_TRACKING_URI", "PREFECT_API_URL", "PREFECT_HOME"):  # a developer's own are not for tests
    os.environ.pop(_name, None)


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """The environment that names one real Prefect server, for the tests whose point is not the server itself."""
    with chdir(tmp_path_factory.mktemp("prefect")):
        server = Server()
    with server:
        import_module("prefect")  # it takes its home from the environment, which other workspaces must not inherit
        del os.environ["PREFECT_HOME"]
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
