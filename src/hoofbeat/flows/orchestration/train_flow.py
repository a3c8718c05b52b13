"""The Prefect flow of a training that a user starts.

The workspace's server takes seconds to start. So that the search need not wait, the flow runs in a thread of its own.
The work stays in the caller's thread, where Ctrl-C reaches it, and each task lasts until its stage ends.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import copy_context
from importlib import import_module
from queue import SimpleQueue
from typing import Any, TypeVar
from uuid import uuid4

from prefect import flow

from hoofbeat.cohort import Note
from hoofbeat.flows.orchestration.server import Server
from hoofbeat.flows.orchestration.tasks import RunTask, run_task, safe_to_store
from hoofbeat.flows.recovery import journalled_flow_run
from hoofbeat.flows.watcher import Watcher
from hoofbeat.registry.failures import store_failures

T = TypeVar("T")
# Prefect loads these during its first flow. MLflow shares parts of them, and two threads must not load one at once.
_LOADED_FIRST = ("fastapi", "prefect.flow_engine", "prefect.task_engine")


@contextmanager
def train_flow(server: Server, study_name: str, watcher: Watcher) -> Iterator[RunTask]:
    """A flow run that ends as the block does. It yields the function that runs a stage as one of its tasks."""
    if server.named_url:
        with server.connected():  # refuses a server that is down, before any training
            pass
    for module in _LOADED_FIRST:
        import_module(module)
    stages: SimpleQueue[tuple[str, Future[None]] | None] = SimpleQueue()
    ended: Future[None] = Future()
    recorded = threading.Event()

    @flow(name="train", flow_run_name="{study}", persist_result=False, log_prints=False, retries=0)
    def follow_stages(study: str, key: str) -> None:
        for name, stage in iter(stages.get, None):
            run_task(name, stage.result)
        ended.result()

    def record() -> None:
        key = uuid4().hex
        # The caller raises the training's errors itself, and learns of Prefect's from `recorded`.
        with suppress(Exception), server.connected(), journalled_flow_run(server, key), suppress(KeyboardInterrupt):
            follow_stages(study_name, key)
            recorded.set()

    def run_stage(name: str, work: Callable[..., T], *arguments: Any) -> T:
        stage: Future[None] = Future()
        with _reporting_to(stage):
            stages.put((name, stage))
            return work(*arguments)

    thread = threading.Thread(target=copy_context().run, args=(record,), daemon=True)
    thread.start()
    try:
        with _reporting_to(ended):
            yield run_stage
    finally:
        stages.put(None)
        if server.is_ready or isinstance(ended.exception(), Exception | None):  # Ctrl-C does not wait for a server
            thread.join()
    if not recorded.is_set():
        where = "Its server stopped answering." if server.named_url else f"See {server.log}."
        watcher.notes([Note(f"The training is complete, but Prefect could not record it. {where}", "warning")])


@contextmanager
def _reporting_to(future: Future[None]) -> Iterator[None]:
    try:
        with store_failures():
            yield
    except BaseException as error:
        future.set_exception(safe_to_store(error))
        raise
    future.set_result(None)
