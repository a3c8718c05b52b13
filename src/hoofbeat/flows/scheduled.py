"""The flows that a Prefect server schedules. Deployments name them, so they must keep their names and parameters.

A worker runs them with the workspace as the working directory.
"""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from prefect import flow, runtime
from prefect.client.schemas.objects import State
from prefect.states import Completed

from hoofbeat.flows.options import Options
from hoofbeat.flows.orchestration.server import Server
from hoofbeat.flows.orchestration.tasks import run_task, scrubbed
from hoofbeat.flows.recovery import journalled_flow_run, recover
from hoofbeat.flows.watcher import Watcher
from hoofbeat.study.loading import load_study
from hoofbeat.study.recipe import Effort
from hoofbeat.study.schema import Study
from hoofbeat.workspace import mlruns_folder

WORKER_PID = "HOOFBEAT_WORKER_PID"
"""The environment variable in which `hoofbeat schedule` tells its runs its process ID."""
_SECONDS_TO_STOP = 5


def _announce(flow: Any, run: Any, state: State) -> None:
    """A line in the worker's output."""
    message = (state.message or "").removeprefix("Flow run encountered an exception: ").removeprefix("InputError: ")
    when = f"{state.timestamp.astimezone():%Y-%m-%d %H:%M}"
    print(f"{when}  {flow.name} {run.parameters['study']}: {state.name}. {message}", flush=True)


_scheduled_flow = flow(persist_result=False, log_prints=False, on_completion=[_announce], on_failure=[_announce])


@_scheduled_flow
def retrain(study: str, effort: Effort = "standard", jobs: int | None = None, scheduler: str | None = None) -> State:
    """Checks today's data, trains if anything changed, and takes the new version through the gate."""
    with _scheduled_run():
        return scrubbed(lambda: _retrain_alone(Path(study), Options(effort, None, jobs, scheduler)))


@_scheduled_flow
def monitor(study: str, file: str, site: str | None = None) -> State:
    """Compares a file with the champion's reference."""
    from hoofbeat.flows import monitoring

    with _scheduled_run():
        found = run_task("monitor", monitoring.monitor, Path(study), Path(file), site)
    problems = found.failed + ([f"Drift in {', '.join(found.drifted)}."] if found.drifted else [])
    return _ended("Drifted", " ".join(problems)) if problems else _ended("Completed", "No drift.")


@contextmanager
def _scheduled_run() -> Iterator[None]:
    if runtime.deployment.id:  # else a user's own program has called the flow
        worker = int(os.environ.get(WORKER_PID) or os.getppid())
        threading.Thread(target=_stop_with_worker, args=(worker,), daemon=True).start()
    with journalled_flow_run(Server(), runtime.flow_run.id):
        recover()
        yield


def _stop_with_worker(worker: int) -> None:
    """Whoever kills the worker means to stop its run, which must not go on to promote a model."""
    while os.getppid() == worker:
        time.sleep(0.1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_SECONDS_TO_STOP)  # Prefect keeps trying to tell a server that may have died with the worker
    os._exit(1)


def _retrain_alone(path: Path, options: Options) -> State:
    study = load_study(path)
    try:
        turn = FileLock(mlruns_folder() / f"retrain-{study.name}.lock").acquire(blocking=False)
    except Timeout:
        return _ended("Skipped", f"Another retraining of {study.name} is running.")
    with turn:
        return _retrain(study, options)


def _retrain(study: Study, options: Options) -> State:
    from hoofbeat.flows.inputs import read_inputs
    from hoofbeat.flows.promoting import promote
    from hoofbeat.flows.stages import run_stages, run_tags
    from hoofbeat.registry.decisions import decisions_on
    from hoofbeat.registry.versions import aliases, all_versions

    started = time.perf_counter()
    inputs = run_task("read and check", read_inputs, study)
    named = aliases(study.name)
    latest = next((v for v in all_versions(study.name) if int(v.version) == named.get("challenger")), None)
    if latest is None or not run_tags(inputs, options).items() <= latest.tags.items():
        version = run_stages(inputs, options, Watcher(), started, run_task).version
    elif decisions_on(latest) or int(latest.version) == named.get("champion"):
        return _ended("Skipped", f"Nothing has changed since version {latest.version}.")
    else:  # it was trained by hand, or its run was stopped before the gate
        version = int(latest.version)

    decision = run_task("gate", promote, study, inputs.cohort, version)
    if failed := [f"{c['name']}: {c['found']}; needed {c['needed']}." for c in decision.checks if not c["passed"]]:
        return _ended("Refused", " ".join([f"Version {version} did not pass the gate.", *failed]))
    return _ended("Promoted", f"Version {version} is now the champion.")


def _ended(name: str, message: str) -> State:
    return Completed(name=name, message=message)
