"""`hoofbeat schedule`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hoofbeat.cli.options import EffortOption, JobsOption, SchedulerOption, StudyArgument
from hoofbeat.cli.output import console
from hoofbeat.errors import InputError
from hoofbeat.workspace import relative

if TYPE_CHECKING:
    from hoofbeat.study.schema import Study


def schedule(
    study: StudyArgument,
    cron: Annotated[str | None, typer.Option(metavar="EXPR", help='When: "0 2 * * 1" is 02:00 on Mondays.')] = None,
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="The time zone of EXPR.")] = "UTC",
    recalibrate: Annotated[
        bool, typer.Option("--recalibrate", help="Recalibrate the champion, and do not retrain.")
    ] = False,
    monitor: Annotated[Path | None, typer.Option(metavar="FILE", help="Monitor this file, and do not retrain.")] = None,
    monitor_since: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN",
            help="Monitor dated records since a date, a time before each run such as 2y, or `start` for all.",
        ),
    ] = None,
    screen: Annotated[bool, typer.Option("--screen", help="Screen dated records as of each run's day.")] = False,
    top: Annotated[int | None, typer.Option(metavar="N", min=1, help="With --screen: how many are listed.")] = None,
    site: Annotated[str | None, typer.Option(metavar="NAME", help="The site to monitor or to recalibrate for.")] = None,
    notify: Annotated[
        str | None,
        typer.Option(
            metavar="TYPE/NAME", help="A Prefect notification block to tell of a failure, a refusal or drift."
        ),
    ] = None,
    effort: EffortOption = "standard",
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    worker: Annotated[
        bool, typer.Option(help="Keep running, to do the runs. With --no-worker, another worker must.")
    ] = True,
    remove: Annotated[bool, typer.Option("--remove", help="Delete the study's schedules.")] = False,
) -> None:
    """Retrain, recalibrate, monitor or screen on a schedule. A new version that passes the gate is promoted."""
    from hoofbeat.flows.orchestration.server import Server
    from hoofbeat.study.loading import load_study

    design = load_study(study)
    name = design.name
    if remove:
        return _remove(name)
    if cron is None:
        raise InputError('Say when with --cron, such as --cron "0 2 * * 1" for 02:00 on Mondays.')
    if sum(map(bool, (recalibrate, monitor, monitor_since, screen))) > 1:
        raise InputError(
            "Give one of --recalibrate, --monitor, --monitor-since and --screen. Each has its own schedule."
        )
    if site and not (monitor or monitor_since or recalibrate):
        raise InputError("--site is for monitoring or recalibrating. Retraining and screening read every site.")
    if top and not screen:
        raise InputError("--top is the size of a screening list. Add --screen, or leave it out.")
    _check_kind_of_data(design, wants_records=screen or bool(monitor_since), wants_extracts=bool(monitor))
    parameters: dict[str, Any]
    if monitor or monitor_since:
        flow = "monitor"
        parameters = {"file": monitor and relative(monitor.absolute()), "since": monitor_since, "site": site}
    elif recalibrate:
        flow, parameters = "recalibrate", {"site": site}
    elif screen:
        flow, parameters = "screen", {"top": top}
    else:
        flow, parameters = "retrain", {"effort": effort, "jobs": jobs, "scheduler": scheduler}
        _warn_without_gate(design)

    with Server("all") as server:
        from hoofbeat.flows.orchestration import notifying, scheduling
        from hoofbeat.flows.scheduled import first_index_date

        when = scheduling.timetable(cron, timezone)
        if monitor_since:
            first_index_date(monitor_since, design)
        with server.connected():
            if notify:
                notifying.load_block(notify)
            parameters |= {"study": relative(study.absolute()), "notify": notify}
            deployed = scheduling.deploy(flow, name, when, parameters)
            console.print(f'{deployed} is scheduled for "{cron}" ({timezone}).', style="bold")
            if worker:
                console.print("Its runs happen while this command does. Ctrl-C stops it; `hoofbeat ui` shows them.")
                scheduling.work()
    return None


def _check_kind_of_data(study: "Study", wants_records: bool, wants_extracts: bool) -> None:
    from hoofbeat.data.source import source_of

    has_records = not source_of(study).takes_tables
    if wants_records and not has_records:
        raise InputError(f"--screen and --monitor-since are for dated records, and {study.name!r} uses extracts.")
    if wants_extracts and has_records:
        raise InputError(f"{study.name!r} uses dated records, so it cannot take a file. Use --monitor-since.")


def _warn_without_gate(study: "Study") -> None:
    if not (study.gate.has_patients or study.external):
        console.print(
            "No retrained version can replace a champion, since the study sets no patients aside to compare them on. "
            "Add `gate: {fraction: 0.15}`. The gate can use only patients whom the champion was not trained on.",
            style="yellow",
        )


def _remove(name: str) -> None:
    from hoofbeat.flows.orchestration.server import Server

    with Server() as server:
        from hoofbeat.flows.orchestration.scheduling import withdraw

        with server.connected():
            removed = withdraw(name)
    console.print(f"Removed {', '.join(removed)}." if removed else f"Nothing is scheduled for {name}.")
