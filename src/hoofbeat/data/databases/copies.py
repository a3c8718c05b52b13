"""The private copies of a study's tables and queries. A command fetches each once, and removes them when it ends."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from hoofbeat.data.scratch import scratch_folder
from hoofbeat.workspace import patients_folder

if TYPE_CHECKING:
    from hoofbeat.study.databases import FileOrDatabase


class Place(NamedTuple):
    """A table or a query. `variable` names the environment variable with the address, which is read only to connect."""

    variable: str
    table: str | None
    query: str | None = None

    @classmethod
    def of(cls, keys: "FileOrDatabase") -> Self:
        return cls(str(keys.database), keys.table, keys.query)


@dataclass(frozen=True)
class Request:
    place: Place
    label: Path
    """What messages call it."""
    columns: frozenset[str] | None = None
    """Those to fetch if they are there, whatever their letter case. None is all."""
    required: frozenset[str] = frozenset()
    """Those whose absence stops the command before any row is fetched."""
    is_optional: bool = False


@dataclass(frozen=True)
class Copy:
    label: Path
    file: Path
    rows: int


Copies = Mapping[Place, Copy]
"""An optional table that the database lacks has no entry."""


@dataclass
class _Command:
    exits: ExitStack
    fetched: dict[tuple[Request, ...], Copies] = field(default_factory=dict)


_command: ContextVar[_Command | None] = ContextVar("command", default=None)


@contextmanager
def fetching_once() -> Iterator[None]:
    """Every step inside the block sees the same rows. The next block sees the database as it is by then."""
    with ExitStack() as exits:
        exits.callback(_command.reset, _command.set(_Command(exits)))
        yield


@contextmanager
def copies_of(study_name: str, requests: Sequence[Request]) -> Iterator[Copies]:
    """The files last as long as this block or, inside `fetching_once`, as long as that."""
    with ExitStack() as exits:
        command, key = _command.get() or _Command(exits), tuple(requests)
        if requests and key not in command.fetched:
            from hoofbeat.data.databases.fetching import fetch

            folder = command.exits.enter_context(scratch_folder(patients_folder(study_name)))
            command.fetched[key] = fetch(requests, folder)
        yield command.fetched.get(key, {})
