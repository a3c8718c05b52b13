"""The Prefect server that flows report to: the one that `PREFECT_API_URL` names, or else the workspace's own."""

import logging
import os
import secrets
import subprocess
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from filelock import FileLock

from hoofbeat.errors import InputError
from hoofbeat.flows.interruptions.journal import digest
from hoofbeat.workspace import make_private, prefect_folder

Services = Literal["run", "pages", "all"]
"""What the workspace's server does: record one run, show its web pages, or those and schedule too."""

_SERVER_SETTINGS = {
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_DATABASE_CONNECTION_TIMEOUT": "60",
    "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
}


class Server:
    """A context that starts the workspace's server if none is named, and does not wait for it."""

    def __init__(self, services: Services = "run", port: int = 0) -> None:
        self.named_url = os.environ.get("PREFECT_API_URL") or None
        named_home = os.environ.get("PREFECT_HOME")
        self.home = make_private(Path(named_home).expanduser().absolute()) if named_home else prefect_folder()
        self.log = self.home / "server.log"
        self._services, self._port = services, port
        self._url: Future[str] = Future()
        self._exits = ExitStack()

    def __enter__(self) -> "Server":
        # Prefect reads these when first imported. Failures reach the user through us, so its console stays quiet.
        defaults = {"PREFECT_HOME": str(self.home), "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL"}
        self._exits.enter_context(_environment_defaults(defaults))
        self._exits.callback(setattr, logging.root, "handlers", list(logging.root.handlers))  # Prefect adds its own
        if self.named_url:
            self._url.set_result(self.named_url)
        else:
            self._start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._exits.close()

    @property
    def url(self) -> str:
        """The API's address. Waits for the server."""
        return self._url.result()

    @property
    def is_ready(self) -> bool:
        return self._url.done()

    @property
    def identity(self) -> str:
        """Tells servers apart. The workspace's own is known by its login, since its port changes."""
        if self.named_url:  # a scheduled run reaches the workspace's own server this way too
            return digest(os.environ.get("PREFECT_API_AUTH_STRING") or self.named_url)
        return digest(self.login)

    @property
    def login(self) -> str:
        """`user:password`. Whoever can reach a Prefect server can have its worker run a program."""
        file = self.home / "login"
        with FileLock(self.home / "login.lock"):
            if not file.exists() or not file.stat().st_size:
                file.write_text(f"hoofbeat:{secrets.token_urlsafe(18)}")
            return file.read_text()

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Points Prefect's client at the server, and on leaving waits until all its messages are sent."""
        from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

        settings = {PREFECT_API_URL: self.url} | ({} if self.named_url else {PREFECT_API_AUTH_STRING: self.login})
        with temporary_settings(settings):  # type: ignore[arg-type]
            if self.named_url:
                self._check_reachable()
            try:
                yield
            finally:
                _deliver_queued_messages()

    def _check_reachable(self) -> None:
        import httpx
        from prefect import get_client

        try:
            with get_client(sync_client=True) as client:
                client.hello()
        except (httpx.HTTPError, httpx.InvalidURL, RuntimeError) as error:
            raise InputError(
                f"The Prefect server that PREFECT_API_URL names did not answer ({type(error).__name__}). Start it,"
                " check PREFECT_API_AUTH_STRING, or unset PREFECT_API_URL to use this workspace's own."
            ) from None

    def _start(self) -> None:
        own = {"PREFECT_HOME": str(self.home), "PREFECT_SERVER_API_AUTH_STRING": self.login}
        own["PREFECT_UI_STATIC_DIRECTORY"] = str(self.home / "pages")
        own["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "WARNING"
        # Prefect does not quote its own default, so a ? or a % in the path would put the database somewhere else.
        database = {"PREFECT_API_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{quote(str(self.home))}/prefect.db"}
        with self.log.open("a") as errors:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.server_process", self._services, str(self._port)],
                env=_SERVER_SETTINGS | database | os.environ | own,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,  # Ctrl-C must not stop it before the flow has said that it was interrupted
            )
        self._exits.enter_context(process)
        self._url = self._exits.enter_context(ThreadPoolExecutor(1)).submit(_await_url, process, self.log)
        self._exits.callback(process.stdin.close)  # type: ignore[union-attr]


def _deliver_queued_messages() -> None:
    """Prefect sends tasks' states and logs in the background, and has no public call that waits for the states."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    with ThreadPoolExecutor() as thread:  # beside a notebook's event loop, these calls would not wait
        for worker in (EventsWorker, APILogWorker):
            thread.submit(worker.drain_all, timeout=5)


def _await_url(process: "subprocess.Popen[bytes]", log: Path) -> str:
    port = process.stdout.readline().strip()  # type: ignore[union-attr]
    if not port.isdigit():
        raise OSError(f"The workspace's Prefect server did not start. See {log}.")
    return f"http://127.0.0.1:{int(port)}/api"


@contextmanager
def _environment_defaults(values: Mapping[str, str]) -> Iterator[None]:
    added = values.keys() - os.environ.keys()
    os.environ.update({name: values[name] for name in added})
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
