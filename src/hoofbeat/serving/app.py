"""The calculator's page and JSON API."""

import json
from collections.abc import Awaitable, Callable
from copy import deepcopy
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.trustedhost import TrustedHostMiddleware

from hoofbeat.serving.access import allowed_hosts, token_check
from hoofbeat.serving.following import Follower, Withdrawn
from hoofbeat.serving.messages import Batch, Description, Health, OneRisk, Patient, Problem, Problems, Risks
from hoofbeat.serving.patients import MOST_PROBLEMS, Refused

MOST_BYTES = 5_000_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def create_app(follower: Follower, host: str = "127.0.0.1", token: str | None = None) -> FastAPI:
    app = FastAPI(
        title="Hoofbeat calculator",
        version=version("hoofbeat"),
        openapi_url=None,  # FastAPI's own is open to all, and brings pages that load scripts from other hosts
        max_body_size=MOST_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},  # it sees the values
        exception_handlers={RequestValidationError: _malformed, Refused: _refused, Withdrawn: _withdrawn},
    )
    guarded = APIRouter(dependencies=[Depends(token_check(token))] if token else [])

    @guarded.get("/openapi.json", include_in_schema=False)
    def schema() -> dict[str, Any]:
        return _with_inputs(app.openapi(), follower.calculator.description)

    guarded.include_router(_api(follower))
    app.include_router(guarded)
    # The page knows nothing of the model until it has asked the API, so it needs no token itself.
    page = StaticFiles(packages=[("hoofbeat.serving", "page")])
    app.mount("/page", page)

    @app.get("/", include_in_schema=False)
    async def index(request: Request) -> Response:
        return await page.get_response("index.html", request.scope)

    app.middleware("http")(_add_headers)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=allowed_hosts(host, token))
    return app


def _api(follower: Follower) -> APIRouter:
    api = APIRouter(prefix="/api")
    refusals: dict[int | str, dict[str, Any]] = {
        413: {"description": f"The request is over {MOST_BYTES:,} bytes"},
        422: {"model": Problems},
        503: {"description": "The model has been withdrawn"},
    }

    @api.get("/model")
    def model() -> Description:
        """The version being served, and its inputs."""
        return follower.calculator.description

    @api.post("/risk", responses=refusals)
    def risk(patient: Patient) -> OneRisk:
        """One patient's risk, and why."""
        return follower.calculator.one(patient)

    @api.post("/risks", responses=refusals)
    def risks(batch: Batch) -> Risks:
        """One risk for each patient, in order."""
        return follower.calculator.many(batch)

    @api.get("/health")
    def health() -> Health:
        served = follower.calculator.description
        return Health(version=served.version, fingerprint=served.fingerprint, registry_reachable=follower.in_step)

    return api


def _with_inputs(general: dict[str, Any], model: Description) -> dict[str, Any]:
    """The schema with the names of the inputs, which a promotion can change."""
    schema = deepcopy(general)
    values = schema["components"]["schemas"]["Patient"]["properties"]["values"]
    any_value = values["additionalProperties"]
    hints = {one.name: ", ".join(one.units[:1] or one.choices) or one.kind for one in model.inputs}
    values["properties"] = {name: any_value | {"description": hint} for name, hint in hints.items()}
    values["additionalProperties"] = False
    return schema


async def _add_headers(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await answer(request)
    response.headers.update(_HEADERS)
    return response


async def _malformed(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer repeats the values, and callers log answers."""
    problems = []
    for found in error.errors()[:MOST_PROBLEMS]:
        place = () if found["type"] == "json_invalid" else found["loc"][1:]
        problems.append(Problem(field=".".join(map(str, place)) or "body", message=found["msg"]))
    return await _refused(request, Refused(problems))


async def _withdrawn(request: Request, error: Withdrawn) -> Response:
    return JSONResponse({"detail": str(error)}, 503)


async def _refused(request: Request, error: Refused) -> Response:
    # Escaped to ASCII, since a name that was sent need not be valid Unicode.
    return Response(json.dumps(Problems(problems=error.problems).model_dump()), 422, media_type="application/json")
