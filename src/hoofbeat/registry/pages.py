"""MLflow's web pages, behind a login. `mlflow ui` has none, and starts eleven processes that a kill leaves behind."""

import os
import warnings
from base64 import b64encode
from secrets import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from hoofbeat.registry import store
from hoofbeat.workspace import mlruns_folder

_ASSISTANT = "/mlflow/assistant"
"""MLflow's chat with a language model, which may run commands in the workspace."""


def create_app(login: str) -> ASGIApp:
    """The pages of the workspace's store. `login` is `user:password`."""
    return _behind_login(_mlflow_app(ARTIFACT_ROOT_ENV_VAR=(mlruns_folder() / "artifacts").as_uri()), login)


def create_server() -> ASGIApp:
    """A tracking server for other machines, which also keeps their files. `docker/compose.yaml` runs it."""
    files = {"ARTIFACTS_DESTINATION_ENV_VAR": os.environ["MLFLOW_ARTIFACTS_DESTINATION"]}
    app = _mlflow_app(ARTIFACT_ROOT_ENV_VAR="mlflow-artifacts:/", SERVE_ARTIFACTS_ENV_VAR="true", **files)
    return _behind_login(app, os.environ["MLFLOW_LOGIN"])


def _mlflow_app(**settings: str) -> ASGIApp:
    """The app that `mlflow server` runs. The settings have the names in `mlflow.server.constants`."""
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    with warnings.catch_warnings(action="ignore"):  # Starlette warns MLflow's authors of a deprecation
        from mlflow.server import constants
        from mlflow.server.fastapi_app import create_fastapi_app

    settings |= dict.fromkeys(("BACKEND_STORE_URI_ENV_VAR", "REGISTRY_STORE_URI_ENV_VAR"), store.tracking_uri())
    os.environ.update({getattr(constants, name): value for name, value in settings.items()})
    store.open_client()
    return create_fastapi_app()


def _behind_login(app: ASGIApp, login: str) -> ASGIApp:
    expected = b"Basic " + b64encode(login.encode())

    def may_enter(headers: Headers) -> bool:
        # A browser would send the saved login for any page on this machine, whoever serves it.
        is_own_page = "origin" not in headers or urlsplit(headers["origin"]).netloc == headers.get("host")
        return is_own_page and compare_digest(headers.get("authorization", "").encode(), expected)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if _ASSISTANT in scope.get("path", ""):
            await PlainTextResponse("The assistant is off, since it could read patients' files.", 403)(
                scope, receive, send
            )
        elif scope["type"] == "lifespan" or scope["path"] == "/health" or may_enter(Headers(scope=scope)):
            await app(scope, receive, send)
        else:
            challenge = {"WWW-Authenticate": 'Basic realm="MLflow"'}
            await PlainTextResponse("These pages need the login.", 401, challenge)(scope, receive, send)

    return guarded
