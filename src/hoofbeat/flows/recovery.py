"""Tidies up after runs that were killed. Every command begins with it, and it costs nothing when there were none."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hoofbeat.data.databases.copies import fetching_once
from hoofbeat.data.scratch import remove_abandoned
from hoofbeat.errors import InputError
from hoofbeat.flows.interruptions import journal
from hoofbeat.flows.interruptions.attempt import settle_abandoned_attempts
from hoofbeat.flows.interruptions.signals import clean_exit_on_sigterm
from hoofbeat.flows.orchestration.server import Server
from hoofbeat.methods.trust import Trust, trusting
from hoofbeat.registry.failures import store_failures
from hoofbeat.workspace import patients_folders, use_workspace

_KIND = "flow"


def recover() -> None:
    """What cannot be tidied now, as when a server is down, is left for a later command."""
    for step in (settle_abandoned_attempts, _end_abandoned_flow_runs, _remove_abandoned_copies):
        try:
            step()
        except (OSError, InputError) as error:
            print(f"Could not tidy up after a run that was stopped. {error}", file=sys.stderr)


@contextmanager
def python_call(workspace: str | Path | None, trust: Trust = ()) -> Iterator[None]:
    """Does for a call from Python what `cli/main.py` does for a command."""
    with use_workspace(workspace), clean_exit_on_sigterm(), store_failures(), fetching_once(), trusting(trust):
        recover()
        yield


@contextmanager
def journalled_flow_run(server: Server, key: str) -> Iterator[None]:
    """If the process dies in the block, `recover` ends the flow run whose ID, or parameter `key`, is `key`."""
    with journal.new_entry(_KIND, server=server.identity, key=key) as entry:
        try:
            yield
        except Exception:  # Prefect records a failure itself
            entry.close()
            raise
        entry.close()


def _remove_abandoned_copies() -> None:
    for folder in patients_folders():
        remove_abandoned(folder)


def _end_abandoned_flow_runs() -> None:
    for entry in journal.abandoned_entries(_KIND):
        facts, server = entry.read(), Server()
        if facts["server"] == server.identity:
            with server, server.connected():
                _mark_crashed(facts["key"])
            entry.close()


def _mark_crashed(key: str) -> None:
    import httpx
    from prefect import get_client
    from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
    from prefect.states import Crashed

    unfinished = {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}}
    message = "Its process was killed."
    try:
        with get_client(sync_client=True) as client:
            for run in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(unfinished)):
                if key in (str(run.id), run.parameters.get("key")):
                    tasks = TaskRunFilter.model_validate(unfinished | {"flow_run_id": {"any_": [run.id]}})
                    for task in client.read_task_runs(task_run_filter=tasks):
                        client.set_task_run_state(task.id, Crashed(message=message), force=True)
                    client.set_flow_run_state(run.id, Crashed(message=message), force=True)
    except httpx.HTTPError as error:
        raise OSError(f"The Prefect server failed ({type(error).__name__}).") from None
