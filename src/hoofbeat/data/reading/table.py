"""Reads a file of any format into a table with names, whose cells are still what the hospital wrote."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hoofbeat.data.names import tidy
from hoofbeat.data.reading.autocorrect import as_typed
from hoofbeat.data.reading.decimals import with_decimal_points, with_minus_signs
from hoofbeat.data.reading.delimited import read_delimited, read_gzipped
from hoofbeat.data.reading.grid import ROW, Grid, distinct_names, holds
from hoofbeat.data.reading.layout import find_layout
from hoofbeat.data.reading.redcap import one_row_a_record
from hoofbeat.data.reading.statistics import READERS, read_statistics
from hoofbeat.data.reading.typed import read_frame, read_parquet
from hoofbeat.data.reading.workbook import read_workbook
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import Extract

FORMATS: dict[bytes, Callable[[Extract], Grid | pd.DataFrame]] = {
    b"PAR1": read_parquet,
    b"PK\x03\x04": read_workbook,  # .xlsx, .xlsb and .ods
    b"\xd0\xcf\x11\xe0": read_workbook,  # .xls
    b"\x1f\x8b": read_gzipped,
    **{mark: partial(read_statistics, reader) for mark, reader in READERS.items()},
    b"": read_delimited,
}
"""The reader of each file format, by the bytes that its files start with. The first match is used.

To add a format, add a line. Its reader returns a `Grid` of text if the header has yet to be found. If its columns have
names and types, it returns what `typed.read_frame` makes of them.
"""

_COMMON_BLANKS = ("?", "NA", "N/A", "NaN", "NULL", "na", "n/a", "nan", "null")
"""With these out of the way, most columns are plain numbers, which Arrow casts at once. Harmonising knows the rest."""


def read_table(
    path: Path | str, extract: Extract | None = None, blanks: Sequence[str] = _COMMON_BLANKS, copy: Path | None = None
) -> pd.DataFrame:
    """A CSV file's or a workbook's cells stay text, or missing if among `blanks`. Other cells keep their types.

    If the extract is a DataFrame, or there is a Parquet `copy` of its rows in a database, `path` is only its name.

    The index holds the rows' numbers in the file. `attrs` has the `account` of the file's rows and `notes` on how it
    was read. It may have, by column, the `units` from a row below the header, the `labels` and `codes` of a statistics
    package, and the columns that a workbook stored as `numeric`.
    """
    path = Path(path)
    extract = extract.model_copy(update={"path": path}) if extract else Extract(path=path)
    try:
        found = read_parquet(extract, copy) if copy else _read(extract)
        table = _table_in(found, extract, blanks) if isinstance(found, Grid) else found
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or 'it is damaged'}.") from None
    except MemoryError:
        raise InputError(f"{path.name} does not fit in the memory that is free. Split it, or drop columns.") from None
    if not len(table):
        raise InputError(f"{path.name} has column names but no rows.{' Export it again.' * (not copy)}")
    return one_row_a_record(table, extract) if extract.instance else table


def _read(extract: Extract) -> Grid | pd.DataFrame:
    if extract.table is not None:
        return read_frame(extract.table, extract)
    with extract.path.open("rb") as file:
        start = file.read(64)
    return next(reader for mark, reader in FORMATS.items() if start.startswith(mark))(extract)


def _table_in(grid: Grid, extract: Extract, blanks: Sequence[str]) -> pd.DataFrame:
    layout = find_layout(grid, extract)
    places = np.flatnonzero(layout.is_data)
    in_one_run = len(places) and places[-1] - places[0] + 1 == len(places)
    cells = grid.cells.slice(places[0], len(places)) if in_one_run else grid.cells.filter(layout.is_data)
    cells = _unmerged(cells, rows := grid.rows[places], grid.merged)
    headings = [tidy(name) for name in layout.names] + [""] * cells.num_columns
    kept = [place for place, column in enumerate(cells.columns) if headings[place] or column.null_count < len(cells)]
    names = distinct_names([headings[place] or f"Unnamed: {place}" for place in kept])
    cells = pa.table([_without(blanks, cells.column(place)) for place in kept], names=names)
    cells, notes = as_typed(with_decimal_points(with_minus_signs(cells), rows, grid.separator, extract))
    table = cells.to_pandas()
    table.index = pd.Index(rows, name=ROW)
    units = {name: layout.units[place] for name, place in zip(names, kept, strict=True) if place < len(layout.units)}
    table.attrs = {
        "account": layout.account(grid, extract.path.name),
        "notes": (*grid.notes, *notes),
        "units": {name: unit for name, unit in units.items() if unit},
        "numeric": tuple(name for name, place in zip(names, kept, strict=True) if place in grid.numeric),
    }
    return table


def _unmerged(cells: pa.Table, rows: np.ndarray, merged: Sequence[tuple[int, int, int]]) -> pa.Table:
    """A merged cell stores its value only in its first row, and shows it beside all of them."""
    sources: dict[int, np.ndarray] = {}
    for first, last, place in merged:
        start, stop = np.searchsorted(rows, [first, last + 1])
        if start < stop and rows[start] == first and 0 <= place < cells.num_columns:
            if place not in sources:
                sources[place] = np.arange(len(rows))
            sources[place][start:stop] = start
    for place, source in sources.items():
        cells = cells.set_column(place, cells.column_names[place], cells.column(place).take(source))
    return cells


def _without(blanks: Sequence[str], column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not holds(column, bytes({ord(blank[0]) for blank in blanks})):
        return column
    return pc.if_else(pc.is_in(column, pa.array(blanks, column.type)), None, column)
