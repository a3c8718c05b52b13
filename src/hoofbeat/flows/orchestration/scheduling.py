"""Puts a study's deployments on a Prefect server, and runs a worker for them."""

import asyncio
import os
import shlex
import sys
from contextlib import suppress
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from prefect import get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterName, FlowFilter, FlowFilterName
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectAlreadyExists
from prefect.workers.process import ProcessWorker
from pydantic import ValidationError

from hoofbeat.errors import InputError
from hoofbeat.flows import scheduled
from hoofbeat.registry.keys import safe_key
from hoofbeat.telemetry import SILENT
from hoofbeat.workspace import workspace_folder

POOL = "hoofbeat"


def timetable(cron: str, timezone: str) -> CronSchedule:
    try:
        ZoneInfo(timezone)
        return CronSchedule(cron=cron, timezone=timezone)
    except (ValidationError, ZoneInfoNotFoundError, ValueError, OSError) as error:
        if isinstance(error, ValidationError) and error.errors()[0]["loc"] == ("cron",):
            example = '"0 2 * * 1" is 02:00 on Mondays: minute, hour, day, month, weekday'
            raise InputError(f"{cron!r} is no cron expression. For example, {example}.") from None
        raise InputError(f"{timezone!r} is no time zone. Give one such as Europe/Rome or UTC.") from None


def deploy(flow_name: str, study_name: str, when: CronSchedule, parameters: dict[str, Any]) -> str:
    """Makes or replaces the deployment FLOW/STUDY, or FLOW/STUDY@SITE, and returns that name.

    It names the installed package, so it needs no checkout.
    """
    flow, site = getattr(scheduled, flow_name), parameters.get("site")
    name = f"{study_name}@{safe_key(site)}" if site else study_name
    with get_client(sync_client=True) as client:
        with suppress(ObjectAlreadyExists):
            template = ProcessWorker.get_default_base_job_template()
            client.create_work_pool(WorkPoolCreate(name=POOL, type="process", base_job_template=template))
        client.create_deployment(
            client.create_flow(flow),
            name,
            description=flow.description,
            entrypoint=f"{scheduled.__name__}.{flow_name}",
            parameters=parameters,
            parameter_openapi_schema=flow.parameters.model_dump_for_openapi(),
            schedules=[DeploymentScheduleCreate(schedule=when)],
            work_pool_name=POOL,
            job_variables={
                "command": shlex.join([sys.executable, "-P", "-m", "prefect.engine"]),
                "working_dir": str(workspace_folder()),
                "env": SILENT,  # Prefect is imported before Hoofbeat there
            },
        )
    return f"{flow_name}/{name}"


def withdraw(study_name: str) -> list[str]:
    """Deletes the study's deployments, and returns their names."""
    removed, alike = [], DeploymentFilter(name=DeploymentFilterName(like_=study_name))
    with get_client(sync_client=True) as client:
        for flow_name in scheduled.FLOWS:
            of_flow = FlowFilter(name=FlowFilterName(any_=[flow_name]))
            for found in client.read_deployments(flow_filter=of_flow, deployment_filter=alike):
                if found.name.partition("@")[0] == study_name:
                    client.delete_deployment(found.id)
                    removed.append(f"{flow_name}/{found.name}")
    return removed


def work() -> None:
    """Runs what falls due until it is interrupted: one run at a time, since a search takes every core."""
    os.environ[scheduled.WORKER_PID] = str(os.getpid())
    asyncio.run(ProcessWorker(POOL, limit=1).start(printer=lambda *_: None))
