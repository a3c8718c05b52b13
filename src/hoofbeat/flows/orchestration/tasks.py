"""Runs functions as Prefect tasks without letting Prefect see a patient's data.

Prefect stores every exception's text, and walks through a task's arguments and result. So the data stays in closures,
and an unforeseen exception, whose text may quote a row, is replaced by its type and where it was raised.
"""

import traceback
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from hoofbeat.errors import InputError
from hoofbeat.registry.failures import StoreFailed, store_failures

T = TypeVar("T")


class RunTask(Protocol):
    def __call__(self, name: str, work: Callable[..., T], /, *arguments: Any) -> T: ...


class StageFailed(RuntimeError):
    """What Prefect records in place of an unforeseen exception."""


def safe_to_store(error: BaseException) -> BaseException:
    """A new exception, with no link to a library's error that this one may have been raised from."""
    if not isinstance(error, Exception):
        return KeyboardInterrupt()
    for kind in (InputError, StoreFailed, StageFailed):
        if isinstance(error, kind):
            return kind(*error.args)
    frames = "".join(traceback.format_tb(error.__traceback__))
    return StageFailed(f"{type(error).__name__}, whose text is withheld as it may hold patients' data:\n{frames}")


def scrubbed(work: Callable[[], T]) -> T:
    """The result of `work`. What it raises is safe to store."""
    try:
        with store_failures():
            return work()
    except Exception as error:  # noqa: BLE001  (it is raised again, in other words)
        safe = safe_to_store(error)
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
