"""Gives a database's columns the types that a Parquet file of the same rows would have.

The values decide, since a query declares no types and SQLite does not keep to those that a table declares.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet, types

from hoofbeat.data.cells import cell_text
from hoofbeat.data.reading.grid import distinct_names
from hoofbeat.data.reading.typed import from_decimals

_KEPT = (
    *(types.is_null, types.is_boolean, types.is_integer, types.is_floating, types.is_string),
    *(types.is_date, types.is_timestamp, types.is_duration),
)
_LARGEST_EXACT_FLOAT = 2**53


def from_values(values: Sequence[Any]) -> pa.Array:
    """One column of a batch of rows, as a driver gives it."""
    with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):  # of no one type, such as 1.5 among "<0.1"
        column = pa.array(values, from_pandas=True)
        if getattr(column.type, "tz", None):  # each keeps the time on its own wall, in summer and in winter
            return pa.array([value and value.replace(tzinfo=None) for value in values])
        if types.is_decimal(column.type) or _is_kept(column.type):
            return column
    return _as_text(values)


def write_parquet(batches: Iterable[pa.Table], file: Path) -> int:
    """Returns the number of rows. A column's type can change between batches, so each run of like ones is a part."""
    parts: dict[Path, pa.Schema] = {}
    rows, has_long_integers = 0, set[str]()
    for schema, alike in groupby(map(_plain, batches), lambda batch: batch.schema):
        parts[part := file.with_suffix(f".{len(parts)}")] = schema
        with parquet.ParquetWriter(part, schema) as writer:
            for batch in alike:
                writer.write_table(batch)
                rows += len(batch)
                has_long_integers |= {name for name in schema.names if _has_long_integers(batch[name])}
    common = pa.schema(
        (name, _common_type({one.field(name).type for one in parts.values()}, name in has_long_integers))
        for name in schema.names
    )
    if schema == common and parquet.read_metadata(part).num_rows == rows:
        part.rename(file)
    else:
        _join(parts, common, file)
    for part in parts:
        part.unlink(missing_ok=True)
    return rows


def _join(parts: Iterable[Path], schema: pa.Schema, file: Path) -> None:
    with parquet.ParquetWriter(file, schema) as writer:
        for part in parts:
            with parquet.ParquetFile(part) as stored:
                for group in range(stored.num_row_groups):
                    writer.write_table(stored.read_row_group(group).cast(schema))


def _plain(batch: pa.Table) -> pa.Table:
    return pa.table(list(map(_plain_column, batch.columns)), names=distinct_names(batch.column_names))


def _plain_column(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if column.null_count == len(column):
        return pa.nulls(len(column))
    if types.is_decimal(column.type):
        return from_decimals(column)
    if types.is_dictionary(column.type):
        return column.cast(column.type.value_type)
    return column if _is_kept(column.type) else _as_text(column.to_pylist())


def _is_kept(kind: pa.DataType) -> bool:
    return any(is_kind(kind) for is_kind in _KEPT)


def _as_text(values: Sequence[Any]) -> pa.Array:
    texts = (one.hex() if isinstance(one, bytes | memoryview) else one for one in values)
    return pa.array([None if one is None else cell_text(one) for one in texts], pa.string())


def _has_long_integers(column: pa.ChunkedArray) -> bool:
    ends = pc.min_max(column).as_py().values() if types.is_integer(column.type) else ()
    return any(abs(end) > _LARGEST_EXACT_FLOAT for end in ends)


def _common_type(kinds: set[pa.DataType], has_long_integers: bool) -> pa.DataType:
    kinds = kinds - {pa.null()}
    if len(kinds) == 1:
        return kinds.pop()
    return pa.float64() if kinds == {pa.int64(), pa.float64()} and not has_long_integers else pa.string()
