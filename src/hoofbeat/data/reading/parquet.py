"""Reads a Parquet file, whose columns keep their types."""

import numpy as np
import pandas as pd
import pyarrow as pa

from hoofbeat.cohort import Note
from hoofbeat.data.names import tidy
from hoofbeat.data.reading import limits
from hoofbeat.data.reading.decimals import with_decimal_points
from hoofbeat.data.reading.grid import ROW, Grid, distinct_names
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import Extract


def read_parquet(extract: Extract) -> pd.DataFrame:
    import pyarrow.parquet

    name = extract.path.name
    try:
        with pyarrow.parquet.ParquetFile(extract.path) as file:
            about = file.metadata
            size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
            limits.check_size(name, about.num_rows, about.num_columns, size)
            stored = file.read()
    except pa.ArrowException:
        raise InputError(f"{name} is a damaged or unfinished Parquet file. Copy or export it again.") from None
    names = distinct_names([tidy(heading) for heading in stored.column_names])
    columns = dict(zip(names, map(_simplified, stored.columns), strict=True))
    nested = [heading for heading, column in columns.items() if pa.types.is_nested(column.type)]
    columns = {heading: column for heading, column in columns.items() if heading not in nested}
    rows = np.arange(1, len(stored) + 1)
    if texts := {heading: column for heading, column in columns.items() if column.type == pa.large_string()}:
        settled = with_decimal_points(pa.table(texts), Grid(stored, rows), extract)
        columns |= dict(zip(texts, settled.columns, strict=True))
    # As floats, long IDs in a column with a gap would lose their last digits.
    exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    table = pa.table(columns).to_pandas(types_mapper=exact.get)
    table.index = pd.Index(rows, name=ROW)
    notes = [Note("It holds lists or records, and was not read.", variable=heading) for heading in nested]
    table.attrs = {"notes": tuple(notes)}
    return table


def _simplified(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.type == pa.float32() or pa.types.is_decimal(column.type):
        return column.cast(pa.string()).cast(pa.float64())  # so that 1.2 stays 1.2, as in a CSV file
    return column.cast(pa.large_string()) if column.type == pa.string() else column
