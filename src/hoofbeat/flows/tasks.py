"""Runs functions as Prefect tasks and flows without letting Prefect see a patient's data.

Prefect stores a flow's arguments and every exception's text, and walks through a task's arguments and result. So the
data stays in closures, and an unforeseen exception, whose text may quote a row, is replaced by where it happened.
"""

import traceback
from collections.abc import Callable
from typing import Any, TypeVar

from hoofbeat.errors import InputError
from hoofbeat.registry.failures import StoreFailed, store_failures

T = TypeVar("T")


class StageFailed(RuntimeError):
    """What Prefect records in place of `original`."""

    def __init__(self, original: Exception) -> None:
        frames = "".join(traceback.format_tb(original.__traceback__))
        super().__init__(f"{type(original).__name__}, whose text is withheld as it may hold patients' data:\n{frames}")
        self.original = original


def scrubbed(work: Callable[[], T]) -> T:
    """The result of `work`. What it raises is safe to store."""
    try:
        with store_failures():
            return work()
    except (StageFailed, StoreFailed) as error:
        safe: Exception = error
    except InputError as error:
        safe = InputError(*error.args)  # without the library's error that it may have been raised from
    except Exception as error:  # noqa: BLE001  (it is raised again, in other words)
        safe = StageFailed(error)
    raise safe


def run_task(name: str, work: Callable[..., T], *arguments: Any) -> T:
    from prefect import task
    from prefect.cache_policies import NO_CACHE

    results = []

    @task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False, log_prints=False, retries=0)
    def stage() -> None:
        results.append(scrubbed(lambda: work(*arguments)))

    stage()
    return results[0]


def run_flow(name: str, study_name: str, work: Callable[[], T]) -> T:
    """Runs `work` as a flow. The caller, who is the user, gets an unforeseen exception as it was."""
    from prefect import flow

    results = []

    @flow(name=name, flow_run_name="{study}", persist_result=False, log_prints=False, retries=0)
    def whole(study: str) -> None:
        results.append(scrubbed(work))

    try:
        whole(study_name)
    except StageFailed as failure:
        raise failure.original from None
    return results[0]
