"""Decides what Ctrl-C and SIGTERM do. Only the main thread receives them, so in other threads nothing changes."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_STOPS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def clean_exit_on_sigterm() -> Iterator[None]:
    """SIGTERM ends the program as Ctrl-C does, through every `finally`, unless the program has its own handler."""
    has_handler = signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL
    with _handled([] if has_handler else [signal.SIGTERM], lambda number: sys.exit(128 + number)):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C, SIGTERM and the closing of the terminal take effect only once the block has ended."""
    received: list[int] = []
    try:
        with _handled(_STOPS, received.append):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


@contextmanager
def _handled(numbers: list[signal.Signals], handler: Callable[[int], object]) -> Iterator[None]:
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                restore.callback(signal.signal, number, signal.signal(number, lambda got, _: handler(got)))
        yield
