"""Runs the calculator, with a log that holds no patient's value."""

import logging
import socket
import traceback
from collections.abc import Callable
from pathlib import Path

import uvicorn
from threadpoolctl import threadpool_limits

from hoofbeat.errors import InputError
from hoofbeat.registry.lookup import Choice
from hoofbeat.serving.access import check_access, in_url
from hoofbeat.serving.app import create_app
from hoofbeat.serving.following import Follower
from hoofbeat.serving.messages import Description
from hoofbeat.study.schema import Study


class WithoutValues(logging.Formatter):
    """Says where an error arose but not its text, in which libraries quote the data."""

    def formatException(self, ei: tuple) -> str:
        kind, _, frames = ei
        return "".join(traceback.format_tb(frames)) + kind.__name__


def run_server(
    study: Study,
    which: Choice,
    host: str,
    port: int,
    token: str | None,
    certificate: Path | None,
    announce: Callable[[str, Description], None],
) -> None:
    """Serves until it is stopped. `announce` gets the address once requests can be sent to it."""
    check_access(host, token)
    follower = Follower(study, which)
    config = uvicorn.Config(
        create_app(follower, host, token),
        log_config=None,
        access_log=False,  # a caller can put values into an address
        server_header=False,
        ssl_certfile=certificate,
        timeout_graceful_shutdown=5,
    )
    try:
        config.load()
    except OSError:
        raise InputError(f"{certificate} must be a PEM file with the certificate and its private key.") from None
    _log_to_console()
    # A request's matrices are so small that more threads only spin, on cores that other requests need.
    with _listen(host, port) as listener, follower.following(), threadpool_limits(1, "blas"):
        address = f"{'https' if certificate else 'http'}://{in_url(host)}:{listener.getsockname()[1]}/"
        announce(address, follower.calculator.description)
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port.") from None
    # Connections inherit this. Without it, each answer's body waits 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _log_to_console() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(WithoutValues("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    for name, level in (("hoofbeat.serving", logging.INFO), ("uvicorn", logging.WARNING)):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(level)
