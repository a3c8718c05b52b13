"""Where tasks run: in this process, in joblib's worker processes, or on a Dask cluster."""

import gc
import os
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from queue import SimpleQueue
from typing import Any

import psutil
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from hoofbeat.errors import InputError
from hoofbeat.gc_tuning import OBJECTS_BETWEEN_COLLECTIONS
from hoofbeat.search.workers.fingerprint import code_fingerprint

Task = Callable[[], Any]
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Otherwise glibc hands each large array's memory back to the system, and the next fit waits to get it again.
_REUSE_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
_SECONDS_TO_CONNECT = 30


@dataclass(frozen=True)
class Workers:
    """Every task runs on one thread, so that its sums come out the same wherever it runs."""

    count: int
    submit: Callable[[Task], Future[Any]] | None = None
    """Without it, tasks run in the calling thread."""

    def run(self, tasks: Mapping[str, Task]) -> Iterator[tuple[str, Any]]:
        """Starts the tasks in order, and yields each one's name and result as it ends."""
        if self.submit is None:
            return ((name, task()) for name, task in tasks.items())
        # Unlike `as_completed`, a callback also hears of a task that is cancelled when the workers stop.
        ended: SimpleQueue[Future[Any]] = SimpleQueue()
        names = {self.submit(task): name for name, task in tasks.items()}
        for future in names:
            future.add_done_callback(ended.put)
        return ((names[future], future.result()) for future in (ended.get() for _ in names))


def open_workers(jobs: int, scheduler: str | None, modules: frozenset[str]) -> AbstractContextManager[Workers]:
    """`modules` are those of the recipe's estimators. A Dask worker must have the same versions of them."""
    if scheduler:
        return _on_dask(scheduler, modules - {"__main__"})  # classes of the running script are sent with each task
    if jobs == 1:
        return _in_this_thread()
    return kept.lend(jobs) if (kept := _kept.get()) else _in_processes(jobs)


class _KeptProcesses(ExitStack):
    _workers: Workers | None = None

    @contextmanager
    def lend(self, jobs: int) -> Iterator[Workers]:
        self._workers = self._workers or self.enter_context(_in_processes(jobs))
        try:
            yield self._workers
        except BaseException:  # the tasks of a failed search must stop at once
            self._workers = None
            self.close()
            raise


_kept: ContextVar[_KeptProcesses | None] = ContextVar("kept", default=None)


@contextmanager
def keeping_workers() -> Iterator[None]:
    """The searches in this block share the worker processes of the first, since each takes seconds to start."""
    with _KeptProcesses() as kept:
        token = _kept.set(kept)
        try:
            yield
        finally:
            _kept.reset(token)


@contextmanager
def _in_this_thread() -> Iterator[Workers]:
    with threadpool_limits(1):
        yield Workers(1)


@contextmanager
def _in_processes(jobs: int) -> Iterator[Workers]:
    environment = _ONE_THREAD | _REUSE_MEMORY
    pool = ProcessPoolExecutor(jobs, initializer=_start_worker, initargs=(os.getpid(),), env=environment)
    # The pool cannot be stopped cleanly while tasks wait in it, so they wait in this queue.
    queue = ThreadPoolExecutor(jobs + 1)
    sending, latest = threading.Lock(), deque[Future[Any]](maxlen=1)

    def run(task: Task) -> Any:
        with sending:
            latest.append(future := pool.submit(task))
        return future.result()

    try:
        queue.submit(run, int)  # the first task starts all the workers
        yield Workers(jobs, lambda task: queue.submit(run, task))
    finally:
        queue.shutdown(wait=False, cancel_futures=True)
        with sending:
            while any(not (future.running() or future.done()) for future in latest):  # still waiting in the pool
                time.sleep(0.01)
            pool.shutdown(kill_workers=True)


def _start_worker(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and ends with it even if the parent is killed."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    import_module("hoofbeat.search.procedure")


@contextmanager
def _on_dask(address: str, modules: frozenset[str]) -> Iterator[Workers]:
    from distributed import Client

    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Start one, or leave out --scheduler.") from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            client.wait_for_workers(1, timeout=_SECONDS_TO_CONNECT)
        except TimeoutError as error:
            raise InputError(
                f"The Dask scheduler at {address} has no workers. Start one with `dask worker`."
            ) from error
        check = partial(_check_worker, address, modules, code_fingerprint(modules))
        try:
            client.run(check)
        except ImportError as error:
            raise _mismatch(address, [str(error.name).partition(".")[0]]) from error
        executor = client.get_executor(pure=False)
        try:
            yield Workers(sum(client.nthreads().values()), partial(executor.submit, _run_on_worker, check))
        finally:
            executor.shutdown(wait=False)


def _run_on_worker(check: Callable[[], None], task: Task) -> Any:
    check()  # a worker can join the cluster after the search has begun
    _limit_threads()
    return task()


def _check_worker(address: str, modules: frozenset[str], expected: dict[str, str]) -> None:
    for module in modules:
        import_module(module)
    own = _loaded_code(modules)
    # A library that only one side has is one that only its operating system needs.
    if differing := sorted(name for name in own.keys() & expected.keys() if own[name] != expected[name]):
        raise _mismatch(address, differing)


_loaded_code = cache(code_fingerprint)  # a worker keeps the code that it has imported, even if the files change
_limit_threads = cache(lambda: threadpool_limits(1))


def _mismatch(address: str, names: list[str]) -> InputError:
    return InputError(
        f"A worker at {address} lacks this machine's version of {', '.join(names)}. "
        "Install the same versions there, and restart the worker."
    )
