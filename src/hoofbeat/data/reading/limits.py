"""How large an extract may be. Each limit is far above real use, and is checked before the memory is spent."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from hoofbeat.errors import InputError

MOST_ROWS = 20_000_000
MOST_COLUMNS = 25_000
MOST_CELLS = 1_000_000_000
MOST_BYTES = 2_000_000_000
"""Once unpacked."""
_FEWER_COLUMNS = (
    "Each patient must be a row, not a column. If that is so, export fewer columns, chosen without looking at the "
    "outcome (those that vary most, say): choosing by the outcome would inflate every figure."
)


def check_size(name: str, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    limits = {
        "rows": (rows, MOST_ROWS),
        "columns": (columns, MOST_COLUMNS),
        "cells": (rows * columns, MOST_CELLS),
        "bytes unpacked": (size, MOST_BYTES),
    }
    for what, (found, limit) in limits.items():
        if found > limit:
            fix = _FEWER_COLUMNS if what == "columns" else "Split the file."
            raise InputError(f"{name} has more than {limit:,} {what}, the limit for one extract. {fix}")


def is_mostly_empty(rows: int, columns: int, filled: int) -> bool:
    """Whether empty cells would take much memory, and far more than the filled ones. Readers store them all."""
    return rows * columns > max(10_000_000, 100 * filled)


def check_parquet(path: Path, name: str, metadata: Any, fields: list[pa.Field]) -> None:
    """Parquet stores a repeated value once, so the sizes that a file declares say little about the table's."""
    import pyarrow.parquet

    groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
    check_size(name, metadata.num_rows, metadata.num_columns, sum(group.total_byte_size for group in groups))
    size = metadata.num_rows * sum(_bytes_a_cell(field.type) for field in fields)
    check_size(name, size=size)
    chunks = (group.column(place) for group in groups for place in range(metadata.num_columns))
    encodings: dict[str, set[str]] = {field.name: set() for field in fields}
    for chunk in chunks:
        if chunk.physical_type == "BYTE_ARRAY" and chunk.path_in_schema in encodings:
            encodings[chunk.path_in_schema].update(chunk.encodings)
    # Text is measured as a dictionary of its distinct values. Arrow cannot make one of a delta encoding.
    texts = {name: any("DELTA" in one for one in found) for name, found in encodings.items() if found}
    plain = [name for name, is_delta in texts.items() if not is_delta]
    with pyarrow.parquet.ParquetFile(path, metadata=metadata, read_dictionary=plain) as file:
        for column, is_delta in texts.items():
            for batch in file.iter_batches(128 if is_delta else 1 << 20, columns=[column]):
                size += sum(map(_text_bytes, batch.columns))
                check_size(name, size=size)


def _bytes_a_cell(kind: pa.DataType) -> int:
    with suppress(ValueError):  # text has no fixed width
        return 8 if pa.types.is_dictionary(kind) else max(kind.bit_width // 8, 1)
    return 8


def _text_bytes(texts: pa.Array) -> int:
    if not pa.types.is_dictionary(texts.type):
        return texts.nbytes
    return pc.sum(pc.binary_length(texts.dictionary).take(texts.indices), min_count=0).as_py()
