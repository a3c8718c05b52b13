"""Keeps the served model in step with the registry."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event, Thread

from hoofbeat.model.finished import Model
from hoofbeat.model.scoring import said_to_differ
from hoofbeat.registry.lookup import Choice, model_for, outcome_conflict
from hoofbeat.registry.versions import BY_ALIAS, aliases, load_model
from hoofbeat.serving.calculator import Calculator
from hoofbeat.study.schema import Study

SECONDS_BETWEEN_LOOKS = 2.0
_log = logging.getLogger(__name__)


class Withdrawn(Exception):
    """The alias that is served names no version any more, or one of another outcome."""


class Follower:
    """A request reads `calculator` once, so it is answered by one version throughout and never waits for a load."""

    def __init__(self, study: Study, which: Choice = "champion") -> None:
        self.study, self.which = study, which
        self._version: int | None = None
        self._calculator: Calculator | None = self._start(*model_for(study, which))
        self.in_step = True

    @property
    def calculator(self) -> Calculator:
        if (calculator := self._calculator) is None:
            raise Withdrawn(f"The model has been withdrawn, and there is no {self.which} in its place.")
        return calculator

    def _refresh(self) -> None:
        if not (named := aliases(self.study.name)):
            raise LookupError("the store has gone, which withdraws nothing")
        version = named.get(str(self.which))
        if version == self._version:
            return
        model = load_model(self.study.name, version)[0] if version else None
        if version and model and not (conflict := outcome_conflict(self.study, model, version)):
            self._calculator = self._start(model, version)
            _log.info("Now serving version %d.", version)
        else:
            self._calculator, self._version = None, version
            _log.warning("%s. No risk is given for now.", conflict if model else f"There is no {self.which} any more")

    @contextmanager
    def following(self) -> Iterator[None]:
        stopped = Event()
        if self.which in BY_ALIAS:
            Thread(target=self._follow, args=(stopped,), daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    def _start(self, model: Model, version: int) -> Calculator:
        alias = str(self.which) if self.which in BY_ALIAS else None
        calculator = Calculator(model, version, alias, said_to_differ(model, self.study))
        self._version = version
        return calculator

    def _follow(self, stopped: Event) -> None:
        with ThreadPoolExecutor(1) as loader:
            while not stopped.wait(SECONDS_BETWEEN_LOOKS):
                # However the store fails, the last good model stays. The error's text may hold the store's password.
                failure = loader.submit(self._refresh).exception()
                if failure and self.in_step:
                    _log.warning("Could not get the %s (%s). Serving on as before.", self.which, type(failure).__name__)
                self.in_step = failure is None
