"""The compose file's services, run as plain processes on loopback with its own commands and settings."""

import os
import re
import secrets
import shutil
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest
import yaml

from hoofbeat.registry.versions import aliases
from hoofbeat.telemetry import SILENT
from tests.conftest import ROOT
from tests.flows.studies import PATIENCE, free_port, hospital, run_here, running, wait_for, write_study
from tests.postgres import postgres

COMPOSE = (ROOT / "docker" / "compose.yaml").read_text()
PROGRAMS = Path(sys.executable).parent


def test_it_has_no_default_password_no_open_port_and_no_telemetry():
    for name, service in yaml.safe_load(COMPOSE)["services"].items():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        assert name == "postgres" or service["environment"].items() >= SILENT.items()
    assert all(":?" in variable for variable in re.findall(r"\$\{[^}]*}", COMPOSE))


def test_the_image_is_built_from_files_that_exist_and_from_no_others():
    copied = re.findall(r"^COPY (.*) \S+$", (ROOT / "docker" / "Dockerfile").read_text(), re.MULTILINE)
    allowed = re.findall(r"^!(.*)", (ROOT / "docker" / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    assert sorted(" ".join(copied).split()) == allowed
    assert all((ROOT / name).exists() for name in allowed)


@pytest.fixture
def stack(tmp_path, monkeypatch):
    """Starts the services. This process then has the worker's settings, as `docker compose exec worker` would."""
    given = {"POSTGRES_PASSWORD": secrets.token_hex(), "PREFECT_LOGIN": f"a:{secrets.token_hex()}", "WORKSPACE": "."}
    ports = {port: free_port() for port in ("5432", "5000", "4200")}
    text = re.sub(r"\b(5432|5000|4200)\b", lambda found: str(ports[found[0]]), COMPOSE)
    text = re.sub(r"\b(postgres|mlflow|prefect)(?=:\d{4})|0\.0\.0\.0", "127.0.0.1", text)
    text = re.sub(r"\$\{(\w+):\?[^}]*}", lambda found: given[found[1]], text)
    services = yaml.safe_load(re.sub(r"(?<=[= ])/(artifacts|home)", rf"{tmp_path}/\1", text))["services"]

    def start(name):
        program, *arguments = services[name]["command"]
        own = {"PATH": f"{PROGRAMS}:{os.environ['PATH']}", "PREFECT_HOME": str(tmp_path / f"{name}-home")}
        settings = os.environ | own | {"PREFECT_WORKER_QUERY_SECONDS": "1"} | services[name]["environment"]
        return exits.enter_context(running([PROGRAMS / program, *arguments], env=settings, cwd=tmp_path))

    def healthy(name, process):
        assert process.poll() is None, f"{name} has stopped"
        with suppress(httpx.TransportError):
            return httpx.get(re.search(r"http://[^']*", services[name]["healthcheck"]["test"][-1])[0]).is_success

    with ExitStack() as exits:
        from prefect.settings import temporary_settings

        exits.enter_context(postgres(services["postgres"]["environment"], ports["5432"]))
        servers = {name: start(name) for name in ("mlflow", "prefect")}
        wait_for(lambda: all(healthy(*server) for server in servers.items()), "the servers", pause=1)
        start("worker")
        settings = services["worker"]["environment"]
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        (tmp_path / "workspace").mkdir()
        monkeypatch.chdir(tmp_path / "workspace")
        login = {"api.url": settings["PREFECT_API_URL"], "api.auth_string": settings["PREFECT_API_AUTH_STRING"]}
        with temporary_settings(login):
            yield Path.cwd()


def test_the_whole_job_against_mlflow_and_prefect_on_postgresql(stack):
    from prefect.deployments import run_deployment

    def run_now(deployment):
        return run_deployment(deployment, timeout=PATIENCE, poll_interval=1).state.name

    east = hospital("E", 200, 2)
    study = write_study(stack, {"north": hospital("N", 300, 1), "east": east}, external=["east"])
    run_here("schedule", study, "--cron", "0 0 29 2 *", "--no-worker")
    assert run_now("retrain/trial") == "Promoted"
    assert aliases("trial") == {"champion": 1, "challenger": 1}
    assert "version 1 scored 200 rows" in run_here("predict", study, "east.csv", "--out", "risks.csv")

    east.assign(strong=east["strong"] + 1).to_csv("latest.csv", index=False)
    run_here("schedule", study, "--cron", "0 0 29 2 *", "--no-worker", "--monitor", "latest.csv", "--site", "east")
    assert run_now("monitor/trial@east") == "Drifted"

    assert "no champion now" in run_here("rollback", study)
    assert "version 1 rolled back" in run_here("models", study)
    assert "Removed retrain/trial, monitor/trial@east" in run_here("schedule", study, "--remove")
    assert not (stack / "mlruns" / "mlflow.db").exists()

    shutil.copy(ROOT / "flows" / "prefect.yaml", stack)
    deployed = subprocess.run([PROGRAMS / "prefect", "--no-prompt", "deploy", "--all"], capture_output=True, text=True)
    assert all(f"'{flow}/my-study'" in deployed.stdout for flow in ("retrain", "monitor")), deployed
