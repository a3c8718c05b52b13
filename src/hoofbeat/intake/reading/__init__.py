"""Reads an extract, as people save them, into a table whose cells are still what the hospital wrote."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hoofbeat.cohort import Note
from hoofbeat.errors import InputError
from hoofbeat.intake.names import tidy
from hoofbeat.intake.reading import limits
from hoofbeat.intake.reading.decimals import with_decimal_points
from hoofbeat.intake.reading.grids import Grid, holds, read_delimited, read_workbook
from hoofbeat.intake.reading.layout import find_layout
from hoofbeat.study.extracts import Extract

ROW = "row"
"""The name of an index that holds the file's row numbers."""

_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COMMON_BLANKS = pa.array(["?", "NA", "N/A", "NaN", "NULL", "na", "n/a", "nan", "null"], pa.large_string())


def read_table(path: Path | str, extract: Extract | None = None) -> pd.DataFrame:
    """A CSV file's or a workbook's cells stay text, and a Parquet file's keep their types.

    The index holds the rows' numbers in the file. `attrs` has the `notes` on what was skipped, the `units`
    from a row below the header, and the columns that a workbook stored as `numeric`, all of which `harmonise` uses.
    """
    path = Path(path)
    extract = extract.model_copy(update={"path": path}) if extract else Extract(path=path)
    try:
        with path.open("rb") as file:
            start = file.read(4)
        if start == b"PAR1":
            table = _read_parquet(extract)
        else:
            is_workbook = start in _WORKBOOK_MARKS
            grid = read_workbook(extract) if is_workbook else read_delimited(extract, start.startswith(b"\x1f\x8b"))
            table = _table_in(grid, extract)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or 'it is damaged'}.") from None
    if not len(table):
        raise InputError(f"{path.name} has column names but no rows. Export it again.")
    return table


def row_numbers(table: pd.DataFrame) -> np.ndarray:
    """As the user finds them: in the file if the table came from one, else counted from 1."""
    return table.index.to_numpy() if table.index.name == ROW else np.arange(1, len(table) + 1)


def _table_in(grid: Grid, extract: Extract) -> pd.DataFrame:
    layout = find_layout(grid, extract)
    places = np.flatnonzero(layout.is_data)
    in_one_run = len(places) and places[-1] - places[0] + 1 == len(places)
    cells = grid.cells.slice(places[0], len(places)) if in_one_run else grid.cells.filter(layout.is_data)
    headings = [tidy(name) for name in layout.names] + [""] * cells.num_columns
    kept = [place for place, column in enumerate(cells.columns) if headings[place] or column.null_count < len(cells)]
    names = _distinct_names([headings[place] or f"Unnamed: {place}" for place in kept])
    cells = pa.table([_without_blanks(cells.column(place)) for place in kept], names=names)
    table = with_decimal_points(cells, replace(grid, rows=grid.rows[places]), extract).to_pandas()
    table.index = pd.Index(grid.rows[places], name=ROW)
    units = {name: layout.units[place] for name, place in zip(names, kept, strict=True) if place < len(layout.units)}
    table.attrs = {
        "notes": (*grid.notes, *layout.notes),
        "units": {name: unit for name, unit in units.items() if unit},
        "numeric": tuple(name for name, place in zip(names, kept, strict=True) if place in grid.numeric),
    }
    return table


def _without_blanks(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Only for speed: with these out of the way, most columns are plain numbers, which Arrow casts at once."""
    return pc.if_else(pc.is_in(column, _COMMON_BLANKS), None, column) if holds(column, b"?Nn") else column


def _distinct_names(names: list[str]) -> list[str]:
    """A name that comes twice is numbered as pandas does it."""
    taken = set(names)
    seen: dict[str, int] = {}
    distinct = []
    for name in names:
        new = name
        while name in seen and new in taken:
            seen[name] += 1
            new = f"{name}.{seen[name]}"
        seen.setdefault(name, 0)
        taken.add(new)
        distinct.append(new)
    return distinct


def _read_parquet(extract: Extract) -> pd.DataFrame:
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
    names = _distinct_names([tidy(heading) for heading in stored.column_names])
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
