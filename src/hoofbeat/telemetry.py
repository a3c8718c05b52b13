"""Keeps the libraries from calling home. They read these settings when first imported."""

import os

SILENT = {
    "DO_NOT_TRACK": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",  # the server's heartbeat ignores DO_NOT_TRACK
}
LOOPBACK = ("127.0.0.1", "localhost")


def switch_off_telemetry() -> None:
    """Sets the environment of this process and of every server that it starts."""
    os.environ.update(SILENT)
    # Prefect's client sends even loopback calls through a proxy.
    listed = f"{os.environ.get('NO_PROXY', '')},{os.environ.get('no_proxy', '')}".split(",")
    for spelling in ("NO_PROXY", "no_proxy"):
        os.environ[spelling] = ",".join(dict.fromkeys(host for host in (*listed, *LOOPBACK) if host))
