"""The flows that a Prefect server schedules. Deployments name them, so they must keep their names and parameters.

A worker runs them with the workspace as the working directory.
"""

from pathlib import Path
from time import perf_counter
from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State
from prefect.states import Completed

from hoofbeat.flows.options import Options
from hoofbeat.flows.tasks import run_task, scrubbed
from hoofbeat.flows.watcher import Watcher
from hoofbeat.study.loading import load_study
from hoofbeat.study.recipe import Effort


def _announce(flow: Any, run: Any, state: State) -> None:
    """A line in the worker's output."""
    message = (state.message or "").removeprefix("Flow run encountered an exception: ").removeprefix("InputError: ")
    when = f"{state.timestamp.astimezone():%Y-%m-%d %H:%M}"
    print(f"{when}  {flow.name} {run.parameters['study']}: {state.name}. {message}", flush=True)


_scheduled_flow = flow(persist_result=False, log_prints=False, on_completion=[_announce], on_failure=[_announce])


@_scheduled_flow
def retrain(study: str, effort: Effort = "standard", jobs: int | None = None, scheduler: str | None = None) -> State:
    """Checks today's data, trains if anything changed, and takes the new version through the gate."""
    return scrubbed(lambda: _retrain(Path(study), Options(effort, None, jobs, scheduler)))


@_scheduled_flow
def monitor(study: str, file: str, site: str | None = None) -> State:
    """Compares a file with the champion's reference."""
    from hoofbeat.flows import monitoring

    if drifted := run_task("monitor", monitoring.monitor, Path(study), Path(file), site).drifted:
        return _ended("Drifted", f"Drift in {', '.join(drifted)}.")
    return _ended("Completed", "No drift.")


def _retrain(path: Path, options: Options) -> State:
    from hoofbeat.flows.inputs import read_inputs
    from hoofbeat.flows.promoting import promote
    from hoofbeat.flows.stages import run_stages, run_tags
    from hoofbeat.registry.decisions import decisions_on
    from hoofbeat.registry.versions import aliases, all_versions

    started = perf_counter()
    inputs = run_task("read and check", lambda: read_inputs(load_study(path)))
    named = aliases(inputs.study.name)
    latest = next((v for v in all_versions(inputs.study.name) if int(v.version) == named.get("challenger")), None)
    if latest is None or not run_tags(inputs, options).items() <= latest.tags.items():
        version = run_stages(inputs, options, Watcher(), started).version
    elif decisions_on(latest) or int(latest.version) == named.get("champion"):
        return _ended("Skipped", f"Nothing has changed since version {latest.version}.")
    else:  # it was trained by hand, or its run was stopped before the gate
        version = int(latest.version)

    decision = run_task("gate", promote, inputs.study, inputs.cohort, version)
    if failed := [f"{c['name']}: {c['found']}; needed {c['needed']}." for c in decision.checks if not c["passed"]]:
        return _ended("Refused", " ".join([f"Version {version} did not pass the gate.", *failed]))
    return _ended("Promoted", f"Version {version} is now the champion.")


def _ended(name: str, message: str) -> State:
    return Completed(name=name, message=message)
