"""Makes a training take effect whole or not at all, however it is stopped.

An attempt writes its results in a draft folder and registers a version that no alias names. One write to the journal
then commits it. A committed attempt is completed: its files are moved in and its version becomes the challenger. Any
other is undone. The attempt's own process does that if it can, and otherwise the next command does.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from hoofbeat.errors import InputError
from hoofbeat.flows.interruptions import journal
from hoofbeat.flows.interruptions.signals import uninterrupted
from hoofbeat.flows.publishing import make_draft, patients_folder_of, publish, seal
from hoofbeat.registry import store
from hoofbeat.registry.failures import StoreFailed, store_failures
from hoofbeat.workspace import relative, workspace_folder

_KIND = "training"


@dataclass(frozen=True)
class Attempt:
    draft: Path
    entry: journal.Entry

    @property
    def is_committed(self) -> bool:
        return not self.entry.is_open or "version" in self.entry.read()

    def begin_tracking(self) -> str:
        """Call it before anything is written to MLflow. Returns the ID with which the run there must be tagged."""
        self.entry.write(store=_present_store())
        return self.entry.id

    def commit(self, version: int | None) -> None:
        """Without a version, only the files are kept. Of two runs at once, the later leaves files and challenger."""
        with store.workspace_lock(), uninterrupted():
            for earlier in journal.abandoned_entries(_KIND):  # or a later command would move their files in over these
                with suppress(StoreFailed, InputError):
                    _settle(earlier)
            seal(self.draft)
            self.entry.write(version=version)
            _settle(self.entry)


@contextmanager
def new_attempt(study_name: str, out: Path) -> Iterator[Attempt]:
    draft = patients_folder_of(out) / f".draft-{uuid4().hex}"
    with journal.new_entry(_KIND, study=study_name, draft=relative(draft)) as entry:
        try:
            make_draft(draft)
            yield Attempt(draft, entry)
        finally:
            if entry.is_open and "version" not in entry.read():
                with suppress(OSError, InputError):  # the first error is the one to report
                    _settle(entry)


def settle_abandoned_attempts() -> None:
    if any(journal.abandoned_entries(_KIND)):  # the lock is taken only then, as a promotion can hold it for long
        with store.workspace_lock(), uninterrupted():
            for entry in journal.abandoned_entries(_KIND):
                _settle(entry)


def _settle(entry: journal.Entry) -> None:
    """Every step can be repeated, since this can be interrupted too."""
    facts = entry.read()
    draft = workspace_folder() / facts["draft"]
    if "version" in facts:
        publish(draft)
    shutil.rmtree(draft, ignore_errors=True)
    if "store" in facts:
        if facts["store"] != _present_store():  # it is left for a command that uses the same store
            return
        from hoofbeat.registry.tracking import discard_attempt, make_challenger

        with store_failures():
            if facts.get("version"):
                make_challenger(facts["study"], facts["version"])
            else:
                discard_attempt(facts["study"], entry.id)
    entry.close()


def _present_store() -> str:
    return journal.digest(store.named_uri() or "")
