"""Streams tables and queries into Parquet files, all those of one database from one snapshot."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from hoofbeat.data.databases.columns import write_parquet
from hoofbeat.data.databases.copies import Copies, Copy, Place, Request
from hoofbeat.data.databases.snapshots import Snapshot, explained, open_snapshot
from hoofbeat.data.names import name_key
from hoofbeat.errors import InputError, no_column, suggest


def fetch(requests: Sequence[Request], folder: Path) -> Copies:
    copies: dict[Place, Copy] = {}
    merged = list(_merged(requests))
    for variable in dict.fromkeys(request.place.variable for request in merged):
        with open_snapshot(variable) as snapshot:
            # A slip in the last table's name should not wait for the first table's rows.
            queries = {one: _query(snapshot, one) for one in merged if one.place.variable == variable}
            for request, query in queries.items():
                if query:
                    file = folder / f"{len(copies)}.parquet"
                    copies[request.place] = Copy(request.label, file, _copy(snapshot, query, request, file))
    return copies


def _merged(requests: Sequence[Request]) -> Iterator[Request]:
    """One request for each place, however many sources read it."""
    for place in dict.fromkeys(request.place for request in requests):
        same = [request for request in requests if request.place == place]
        columns = [request.columns for request in same if request.columns is not None]
        yield replace(
            same[0],
            columns=frozenset().union(*columns) if len(columns) == len(same) else None,
            required=frozenset().union(*(request.required for request in same)),
            is_optional=all(request.is_optional for request in same),
        )


def _query(snapshot: Snapshot, request: Request) -> str | None:
    """A table's rows come in the order of its primary key, so that an update moves no row to another fold."""
    if request.place.table is None:
        return request.place.query
    with explained(request.label):
        if not (name := _find_table(snapshot, request.place.table, request)):
            return None
        table = ".".join(map(snapshot.quote, name))
        columns, key = snapshot.columns(table), snapshot.primary_key(name)
    selected = ", ".join(snapshot.quote(columns[place]) for place in _chosen(columns, request))
    return f"SELECT {selected} FROM {table}" + f" ORDER BY {', '.join(map(snapshot.quote, key))}" * bool(key)


def _find_table(snapshot: Snapshot, written: str, request: Request) -> list[str] | None:
    """The parts of its name, as the database spells them."""
    if found := _spelt_as(written, snapshot.tables(None)):
        return [found]
    schema, _, table = written.rpartition(".")
    schema = _spelt_as(schema, snapshot.schemas()) or schema
    tables = snapshot.tables(schema or None) if "." in schema or schema in ("", *snapshot.schemas()) else []
    if found := _spelt_as(table, tables):
        return [*filter(None, schema.split(".")), found]
    if request.is_optional:
        return None
    hint = suggest(table, tables) or " Check its name and its schema, and that this account may see it."
    raise InputError(f"The database in {request.place.variable} has no table {written!r}.{hint}")


def _spelt_as(name: str, known: Sequence[str]) -> str | None:
    return name if name in known else next((one for one in known if one.casefold() == name.casefold()), None)


def _chosen(columns: Sequence[str], request: Request) -> list[int]:
    keys = [name_key(name) for name in columns]
    if absent := sorted(name for name in request.required if name_key(name) not in keys):
        raise no_column(request.label, absent[0], columns)
    wanted = set(keys if request.columns is None else map(name_key, request.columns))
    return [place for place, key in enumerate(keys) if key in wanted] or [0]


def _copy(snapshot: Snapshot, query: str, request: Request, file: Path) -> int:
    def batches() -> Generator[pa.Table]:
        with explained(request.label):
            yield from snapshot.batches(query, lambda columns: _chosen(columns, request))

    with closing(batches()) as stream:
        return write_parquet(stream, file)
