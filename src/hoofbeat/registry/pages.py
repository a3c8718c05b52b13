"""MLflow's web pages for the workspace's store."""

import os
import warnings
from typing import Any

from hoofbeat.registry import store
from hoofbeat.workspace import mlruns_folder


def create_app() -> Any:
    """The app that `mlflow ui` serves. That command would start eleven processes, which a kill leaves behind."""
    store.open_client()
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    with warnings.catch_warnings(action="ignore"):  # Starlette warns MLflow's authors of a deprecation
        from mlflow.server import constants
        from mlflow.server.fastapi_app import create_fastapi_app

    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = store.tracking_uri()
    os.environ[constants.REGISTRY_STORE_URI_ENV_VAR] = store.tracking_uri()
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = (mlruns_folder() / "artifacts").as_uri()
    return create_fastapi_app()
