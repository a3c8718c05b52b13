"""Reads tables whose columns already have names and types: Parquet files and DataFrames."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hoofbeat.cohort import Account, Note
from hoofbeat.data.cells import cell_text
from hoofbeat.data.names import tidy
from hoofbeat.data.reading import limits
from hoofbeat.data.reading.decimals import with_decimal_points
from hoofbeat.data.reading.grid import ROW, distinct_names
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import Extract


def read_parquet(extract: Extract, copy: Path | None = None) -> pd.DataFrame:
    import pyarrow.parquet

    name, path = extract.path.name, copy or extract.path
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            nested = [field.name for field in file.schema_arrow if pa.types.is_nested(field.type)]
            flat = [field for field in file.schema_arrow if field.name not in nested]
            limits.check_parquet(path, name, file.metadata, flat)
            stored = file.read([field.name for field in flat] if nested else None)
    except MemoryError:  # Arrow's is also an ArrowException, but it is no sign of damage
        raise
    except pa.ArrowException:
        raise InputError(f"{name} is a damaged or unfinished Parquet file. Copy or export it again.") from None
    return _as_table(stored, extract, nested)


def read_frame(frame: pd.DataFrame, extract: Extract) -> pd.DataFrame:
    """A named index counts as a column, since it is often the patient's ID."""
    limits.check_size(extract.path.name, *frame.shape)
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [*((name, frame.index.get_level_values(name).to_series()) for name in levels), *frame.items()]
    stored = pa.table([_as_arrow(column) for _, column in columns], names=[str(name) for name, _ in columns])
    nested = [field.name for field in stored.schema if pa.types.is_nested(field.type)]
    return _as_table(stored.drop_columns(nested), extract, nested)


def _as_arrow(column: pd.Series) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):  # of no one type, such as 1.5 among "<0.1"
        return pa.array(map(cell_text, column), pa.large_string(), mask=column.isna().to_numpy(), size=len(column))


def _as_table(stored: pa.Table, extract: Extract, nested: Sequence[str]) -> pd.DataFrame:
    names = distinct_names([tidy(heading) for heading in stored.column_names])
    columns = dict(zip(names, map(_simplified, stored.columns), strict=True))
    rows = np.arange(1, len(stored) + 1)
    if texts := {heading: column for heading, column in columns.items() if column.type == pa.large_string()}:
        settled = with_decimal_points(pa.table(texts), rows, None, extract)
        columns |= dict(zip(texts, settled.columns, strict=True))
    # As floats, long IDs in a column with a gap would lose their last digits.
    exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    table = pa.table(columns).to_pandas(types_mapper=exact.get)
    table.index = pd.Index(rows, name=ROW)
    notes = [Note("It holds lists or records, and was not read.", variable=tidy(heading)) for heading in nested]
    table.attrs = {"notes": tuple(notes), "account": Account(extract.path.name, len(stored), len(table))}
    return table


def from_decimals(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Whole numbers keep every digit, since they may be IDs. Those too long for an integer become text."""
    texts = pc.replace_substring_regex(column.cast(pa.string()), r"\.0+$", "")
    with suppress(pa.ArrowInvalid):
        return texts.cast(pa.int64())
    return texts if pc.all(pc.match_substring_regex(texts, r"^-?\d+$")).as_py() else texts.cast(pa.float64())


def _simplified(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        if column.type.value_type == pa.string():  # which cannot hold more than 2 GB
            column = column.cast(pa.dictionary(column.type.index_type, pa.large_string()))
        column = column.cast(column.type.value_type)
    if pa.types.is_decimal(column.type):
        column = from_decimals(column)
    if column.type == pa.float32():
        return column.cast(pa.string()).cast(pa.float64())  # so that 1.2 stays 1.2, as in a CSV file
    return column.cast(pa.large_string()) if column.type == pa.string() else column
