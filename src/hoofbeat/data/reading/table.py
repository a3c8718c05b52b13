"""Reads a file of any format into a table with names, whose cells are still what the hospital wrote."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hoofbeat.data.names import tidy
from hoofbeat.data.reading.decimals import with_decimal_points
from hoofbeat.data.reading.delimited import read_delimited
from hoofbeat.data.reading.grid import ROW, Grid, distinct_names, holds
from hoofbeat.data.reading.layout import find_layout
from hoofbeat.data.reading.parquet import read_parquet
from hoofbeat.data.reading.workbook import read_workbook
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import Extract

_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COMMON_BLANKS = ("?", "NA", "N/A", "NaN", "NULL", "na", "n/a", "nan", "null")
"""With these out of the way, most columns are plain numbers, which Arrow casts at once. Harmonising knows the rest."""


def read_table(
    path: Path | str, extract: Extract | None = None, blanks: Sequence[str] = _COMMON_BLANKS
) -> pd.DataFrame:
    """A CSV file's or a workbook's cells stay text, or missing if among `blanks`. A Parquet file's keep their types.

    The index holds the rows' numbers in the file. `attrs` has the `notes` on what was skipped, the `units`
    from a row below the header, and the columns that a workbook stored as `numeric`, all of which `harmonise` uses.
    """
    path = Path(path)
    extract = extract.model_copy(update={"path": path}) if extract else Extract(path=path)
    try:
        with path.open("rb") as file:
            start = file.read(4)
        if start == b"PAR1":
            table = read_parquet(extract)
        else:
            is_workbook = start in _WORKBOOK_MARKS
            grid = read_workbook(extract) if is_workbook else read_delimited(extract, start.startswith(b"\x1f\x8b"))
            table = _table_in(grid, extract, blanks)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or 'it is damaged'}.") from None
    if not len(table):
        raise InputError(f"{path.name} has column names but no rows. Export it again.")
    return table


def _table_in(grid: Grid, extract: Extract, blanks: Sequence[str]) -> pd.DataFrame:
    layout = find_layout(grid, extract)
    places = np.flatnonzero(layout.is_data)
    in_one_run = len(places) and places[-1] - places[0] + 1 == len(places)
    cells = grid.cells.slice(places[0], len(places)) if in_one_run else grid.cells.filter(layout.is_data)
    headings = [tidy(name) for name in layout.names] + [""] * cells.num_columns
    kept = [place for place, column in enumerate(cells.columns) if headings[place] or column.null_count < len(cells)]
    names = distinct_names([headings[place] or f"Unnamed: {place}" for place in kept])
    cells = pa.table([_without(blanks, cells.column(place)) for place in kept], names=names)
    table = with_decimal_points(cells, replace(grid, rows=grid.rows[places]), extract).to_pandas()
    table.index = pd.Index(grid.rows[places], name=ROW)
    units = {name: layout.units[place] for name, place in zip(names, kept, strict=True) if place < len(layout.units)}
    table.attrs = {
        "notes": (*grid.notes, *layout.notes),
        "units": {name: unit for name, unit in units.items() if unit},
        "numeric": tuple(name for name, place in zip(names, kept, strict=True) if place in grid.numeric),
    }
    return table


def _without(blanks: Sequence[str], column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not holds(column, bytes({ord(blank[0]) for blank in blanks})):
        return column
    return pc.if_else(pc.is_in(column, pa.array(blanks, column.type)), None, column)
