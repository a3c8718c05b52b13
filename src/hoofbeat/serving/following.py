"""Keeps the served model in step with the registry."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event, Thread

from hoofbeat.registry.versions import Which, aliases, load_model, resolve_version
from hoofbeat.serving.calculator import Calculator

SECONDS_BETWEEN_LOOKS = 2.0
_log = logging.getLogger(__name__)


class Withdrawn(Exception):
    """The alias that is served names no version any more, as after a rollback of the first champion."""


class Follower:
    """A request reads `calculator` once, so it is answered by one version throughout and never waits for a load."""

    def __init__(self, study_name: str, which: Which = None) -> None:
        self.study_name, self.which = study_name, which or "champion"
        self._calculator: Calculator | None = self._load(resolve_version(study_name, which))
        self.in_step = True

    @property
    def calculator(self) -> Calculator:
        if (calculator := self._calculator) is None:
            raise Withdrawn(f"The model has been withdrawn, and there is no {self.which} in its place.")
        return calculator

    def _refresh(self) -> None:
        if not (named := aliases(self.study_name)):
            raise LookupError("the store has gone, which withdraws nothing")
        version = named.get(str(self.which))
        if version == (self._calculator and self._calculator.version):
            return
        if version is None:
            self._calculator = None
            _log.warning("There is no %s any more. No risk is given until there is one.", self.which)
        else:
            self._calculator = self._load(version)
            _log.info("Now serving version %d.", version)

    @contextmanager
    def following(self) -> Iterator[None]:
        stopped = Event()
        if not isinstance(self.which, int):
            Thread(target=self._follow, args=(stopped,), daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    def _load(self, version: int) -> Calculator:
        model, _ = load_model(self.study_name, version)
        return Calculator(model, version, self.which if isinstance(self.which, str) else None)

    def _follow(self, stopped: Event) -> None:
        with ThreadPoolExecutor(1) as loader:
            while not stopped.wait(SECONDS_BETWEEN_LOOKS):
                # However the store fails, the last good model stays. The error's text may hold the store's password.
                failure = loader.submit(self._refresh).exception()
                if failure and self.in_step:
                    _log.warning("Could not get the %s (%s). Serving on as before.", self.which, type(failure).__name__)
                self.in_step = failure is None
