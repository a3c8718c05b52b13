"""The flows that a Prefect server schedules. Deployments name them, so they must keep their names and parameters.

A worker runs them with the workspace as the working directory.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout
from prefect import flow, runtime
from prefect.client.schemas.objects import State
from prefect.states import Completed

from hoofbeat.cohort import Note
from hoofbeat.data.databases.copies import fetching_once
from hoofbeat.data.source import source_of
from hoofbeat.errors import InputError, TooFewNewPatients, counted
from hoofbeat.flows.options import Options
from hoofbeat.flows.orchestration.notifying import send
from hoofbeat.flows.orchestration.server import Server
from hoofbeat.flows.orchestration.tasks import run_task, scrubbed
from hoofbeat.flows.recovery import journalled_flow_run, recover
from hoofbeat.flows.watcher import Watcher
from hoofbeat.notes import grouped
from hoofbeat.study.durations import read_duration
from hoofbeat.study.loading import load_study
from hoofbeat.study.recipe import Effort
from hoofbeat.study.schema import Study
from hoofbeat.workspace import mlruns_folder, patients_folder, relative

if TYPE_CHECKING:
    from hoofbeat.flows.monitoring import Monitored
    from hoofbeat.flows.recalibrating import Prepared
    from hoofbeat.registry.decisions import Decision

FLOWS = ("retrain", "recalibrate", "monitor", "screen")
WORKER_PID = "HOOFBEAT_WORKER_PID"
"""The environment variable in which `hoofbeat schedule` tells its runs its process ID."""
_SECONDS_TO_STOP = 5
_WORTH_A_LOOK = ("Refused", "Drifted")
_BEFORE_ANY_RECORD = date(1800, 1, 1)


def _announce(flow: Any, run: Any, state: State) -> None:
    """A line in the worker's output and, if someone should look, a notification.

    That leaves the hospital's machine, so it has only a run's headline: an error, say, may name a file's contents.
    """
    message = (state.message or "").removeprefix("Flow run encountered an exception: ").removeprefix("InputError: ")
    subject = f"{flow.name} {run.parameters['study']}: {state.name}"
    print(f"{state.timestamp.astimezone():%Y-%m-%d %H:%M}  {subject}. {message}", flush=True)
    if (block := run.parameters.get("notify")) and (state.name in _WORTH_A_LOOK or not state.is_completed()):
        headline = message.partition("\n")[0] if state.is_completed() else "It did not finish."
        if failure := send(block, f"Hoofbeat {subject}", f"{headline} Prefect's run {run.name} has the details."):
            print(f"No notification was sent. {failure}", flush=True)


_hooks: Any = {name: [_announce] for name in ("on_completion", "on_failure", "on_crashed")}
_scheduled_flow = flow(persist_result=False, log_prints=False, **_hooks)


@_scheduled_flow
def retrain(
    study: str,
    effort: Effort = "standard",
    jobs: int | None = None,
    scheduler: str | None = None,
    notify: str | None = None,
) -> State:
    """Checks today's data, trains if anything changed, and takes the new version through the gate."""
    with _scheduled_run():
        return scrubbed(lambda: _alone(Path(study), partial(_retrain, options=Options(effort, None, jobs, scheduler))))


@_scheduled_flow
def recalibrate(study: str, site: str | None = None, notify: str | None = None) -> State:
    """Recalibrates the champion if there are new patients, and takes the new version through the gate."""
    with _scheduled_run():
        return scrubbed(lambda: _alone(Path(study), partial(_recalibrate, site=site)))


@_scheduled_flow
def monitor(
    study: str, file: str | None = None, site: str | None = None, since: str | None = None, notify: str | None = None
) -> State:
    """Compares a file, or a cohort of dated records, with the champion's reference."""
    from hoofbeat.flows import monitoring

    def compare() -> "Monitored":
        start = first_index_date(since, load_study(study)) if since else None
        return monitoring.monitor(Path(study), Path(file) if file else None, site, since=start)

    with _scheduled_run():
        found = run_task("monitor", compare)
    warnings = _warnings(found.notes)
    headline = [*found.failed, found.drift.verdict] + [f"It has {counted(len(warnings), 'warning')}."] * bool(warnings)
    details = [", ".join(found.drifted), *warnings, f"Charts: {relative(found.page)}"]
    return _ended("Drifted" if found.failed or found.drifted else "Completed", " ".join(headline), *details)


@_scheduled_flow
def screen(study: str, top: int | None = None, notify: str | None = None) -> State:
    """Ranks everyone in the dated records by the champion's risk, as of today."""
    with _scheduled_run():
        return run_task("screen", _screen, Path(study), top)


def first_index_date(since: str, study: Study) -> date | None:
    """`since` is a date, a length of time before today, or `start`."""
    if since == "start":
        return None if source_of(study).has_elapsed_times else _BEFORE_ANY_RECORD
    if source_of(study).has_elapsed_times:
        raise InputError("This study's times are `elapsed`, so it has no dates. Give `--monitor-since start`.")
    with suppress(ValueError):
        return date.fromisoformat(since)
    with suppress(ValueError, OverflowError):
        return date.today() - read_duration(since)
    raise InputError(f"--monitor-since takes a date, a length of time such as 2y, or `start`, not {since!r}.")


@contextmanager
def _scheduled_run() -> Iterator[None]:
    if runtime.deployment.id:  # else a user's own program has called the flow
        worker = int(os.environ.get(WORKER_PID) or os.getppid())
        threading.Thread(target=_stop_with_worker, args=(worker,), daemon=True).start()
    with journalled_flow_run(Server(), runtime.flow_run.id), fetching_once():
        recover()
        yield


def _stop_with_worker(worker: int) -> None:
    """Whoever kills the worker means to stop its run, which must not go on to promote a model."""
    while os.getppid() == worker:
        time.sleep(0.1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_SECONDS_TO_STOP)  # Prefect keeps trying to tell a server that may have died with the worker
    os._exit(1)


def _alone(path: Path, work: Callable[[Study], State]) -> State:
    study = load_study(path)
    try:
        turn = FileLock(mlruns_folder() / f"retrain-{study.name}.lock").acquire(blocking=False)
    except Timeout:
        return _ended("Skipped", f"Another retraining or recalibration of {study.name} is running.")
    with turn:
        return work(study)


def _retrain(study: Study, options: Options) -> State:
    from hoofbeat.flows.inputs import read_inputs
    from hoofbeat.flows.promoting import promote
    from hoofbeat.flows.stages import run_stages, run_tags

    started = time.perf_counter()
    inputs = run_task("read and check", read_inputs, study)
    return _make_and_judge(
        study,
        run_tags(inputs, options),
        lambda: run_stages(inputs, options, Watcher(), started, run_task).version,
        partial(promote, study, inputs.cohort),
    )


def _recalibrate(study: Study, site: str | None) -> State:
    from hoofbeat.flows.promoting import read_and_promote
    from hoofbeat.flows.recalibrating import prepare, register
    from hoofbeat.registry.tracking import DIGEST

    def fit() -> "Prepared | None":
        with suppress(TooFewNewPatients):
            return prepare(study, "champion", site)
        return None

    if not (prepared := run_task("read and fit", fit)) or prepared.awaits_patients:
        return _ended("Skipped", "Too few patients are new to the champion.")
    return _make_and_judge(
        study,
        {DIGEST: prepared.account.update.model.digest},
        lambda: run_task("register", register, prepared).version,
        partial(read_and_promote, study),
    )


def _make_and_judge(
    study: Study, tags: Mapping[str, str], make: Callable[[], int], judge: "Callable[[int], Decision]"
) -> State:
    """`tags` are those that the challenger has if `make` would only repeat it."""
    from hoofbeat.registry.decisions import decisions_on
    from hoofbeat.registry.versions import aliases, all_versions

    named = aliases(study.name)
    latest = next((v for v in all_versions(study.name) if int(v.version) == named.get("challenger")), None)
    if latest is None or not tags.items() <= latest.tags.items():
        version = make()
    elif decisions_on(latest) or int(latest.version) == named.get("champion"):
        return _ended("Skipped", f"Nothing has changed since version {latest.version}.")
    else:  # it was made by hand, or its run was stopped before the gate
        version = int(latest.version)

    decision = run_task("gate", judge, version)
    if failed := [f"{c['name']}: {c['found']}; needed {c['needed']}." for c in decision.checks if not c["passed"]]:
        return _ended("Refused", f"Version {version} did not pass the gate.", " ".join(failed))
    return _ended("Promoted", f"Version {version} is now the champion.")


def _screen(path: Path, top: int | None) -> State:
    from hoofbeat.flows.loading import model_for_files
    from hoofbeat.flows.screening import make_list

    study, today = load_study(path), date.today()
    model, version = model_for_files(study, "champion")
    out = patients_folder(study.name) / "screening" / f"{today}.csv"
    notes = make_list(study, model, version, today if source_of(study).has_calendar else None, out, top).notes
    return _ended("Completed", f"Version {version} made the list in {relative(out)}.", *_warnings(notes))


def _warnings(notes: Iterable[Note]) -> list[str]:
    """One line for each cause. Prefect keeps them, so they have no counts and no rows' numbers."""
    found = dict.fromkeys(Note(note.text, variable=note.variable) for note in notes if note.level == "warning")
    return [f"{note.variable}: {note.text}" if note.variable else note.text for note in grouped(found)]


def _ended(name: str, headline: str, *details: str) -> State:
    """The headline may be sent in a notification, so it holds nothing from the data."""
    return Completed(name=name, message="\n".join([headline, *filter(None, details)]))
