"""`hoofbeat schedule`."""

from pathlib import Path
from typing import Annotated

import typer

from hoofbeat.cli.output import EffortOption, JobsOption, SchedulerOption, SiteOption, StudyArgument, console
from hoofbeat.errors import InputError
from hoofbeat.workspace import relative


def schedule(
    study: StudyArgument,
    cron: Annotated[str | None, typer.Option(metavar="EXPR", help='When: "0 2 * * 1" is 02:00 on Mondays.')] = None,
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="The time zone of EXPR.")] = "UTC",
    monitor: Annotated[Path | None, typer.Option(metavar="FILE", help="Monitor this file, and do not retrain.")] = None,
    site: SiteOption = None,
    effort: EffortOption = "standard",
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    worker: Annotated[bool, typer.Option(help="Stay and do the runs. Without it, another worker must.")] = True,
    remove: Annotated[bool, typer.Option("--remove", help="Delete the study's schedules.")] = False,
) -> None:
    """Retrain on a schedule, and promote each new version that passes the gate."""
    from hoofbeat.flows.orchestration.server import Server
    from hoofbeat.study.loading import load_study

    name = load_study(study).name
    if remove:
        return _remove(name)
    if cron is None:
        raise InputError('Say when with --cron, such as --cron "0 2 * * 1" for 02:00 on Mondays.')
    if site and not monitor:
        raise InputError("--site describes the file of --monitor. Retraining reads every site in the study.")
    if monitor:
        flow, parameters = "monitor", {"file": relative(monitor.absolute()), "site": site}
    else:
        flow, parameters = "retrain", {"effort": effort, "jobs": jobs, "scheduler": scheduler}  # type: ignore[dict-item]

    with Server("all") as server:
        from hoofbeat.flows.orchestration import scheduling

        when = scheduling.timetable(cron, timezone)
        with server.connected():
            deployed = scheduling.deploy(flow, name, when, {"study": relative(study.absolute())} | parameters)
            console.print(f'{deployed} is scheduled for "{cron}" ({timezone}).', style="bold")
            if worker:
                console.print("Its runs happen while this command does. Ctrl-C stops it; `hoofbeat ui` shows them.")
                scheduling.work()
    return None


def _remove(name: str) -> None:
    from hoofbeat.flows.orchestration.server import Server

    with Server() as server:
        from hoofbeat.flows.orchestration.scheduling import withdraw

        with server.connected():
            removed = withdraw(name)
    console.print(f"Removed {', '.join(removed)}." if removed else f"Nothing is scheduled for {name}.")
