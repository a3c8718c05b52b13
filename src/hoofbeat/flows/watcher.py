"""What a training tells whoever is waiting for it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # it loads pandas, for which the Prefect server's start must not wait
    from hoofbeat.cohort import Note


class Watcher:
    """Hears everything and shows nothing. The command line's subclass draws a progress bar."""

    def begin(self, stage: str) -> None:
        """A stage has begun, and the one before it is done."""

    def notes(self, notes: "Iterable[Note]") -> None:
        """What the user should know about the data or the search."""

    def expect(self, seconds: float) -> None:
        """About how long the search will take."""

    def advance(self, share_done: float) -> None:
        """How much of the search is done."""
