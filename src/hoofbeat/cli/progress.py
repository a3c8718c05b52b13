"""Shows a training as it goes."""

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

from hoofbeat.cli.output import console, print_notes
from hoofbeat.flows.watcher import Watcher

if TYPE_CHECKING:
    from hoofbeat.cohort import Note

_LONG_SECONDS = 60
_QUIET_SECONDS = 30


class ProgressBar(Watcher):
    """A bar in a terminal. In a log file, a line for each stage and now and then one for the search."""

    def __init__(self) -> None:
        columns = [SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()]
        self._bar = Progress(
            *columns, TimeElapsedColumn(), console=console, transient=True, disable=not console.is_terminal
        )
        self._task = self._bar.add_task("", total=None)
        self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if console.is_terminal:
            self._bar.stop()

    def begin(self, stage: str) -> None:
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(stage, total=None)
        self._log(stage)

    def notes(self, notes: "Iterable[Note]") -> None:
        print_notes(notes)

    def expect(self, seconds: float) -> None:
        if seconds > _LONG_SECONDS:
            console.print(f"The search should take about {duration(seconds)}. If stopped, it resumes where it was.")

    def advance(self, share_done: float) -> None:
        self._bar.update(self._task, total=1, completed=share_done)
        if time.monotonic() - self._last_line > _QUIET_SECONDS:
            self._log(f"Searching: {share_done:.0%}")

    def _log(self, line: str) -> None:
        self._last_line = time.monotonic()
        if not console.is_terminal:
            console.print(line)


def duration(seconds: float) -> str:
    """
    >>> duration(34.2), duration(600), duration(9000)
    ('34 s', '10 min', '2.5 hours')
    """
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} hours"
