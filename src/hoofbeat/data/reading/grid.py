"""A file as a plain grid of text, before anyone knows which row is the header."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hoofbeat.cohort import Note

ROW = "row"
"""The name of an index that holds the file's row numbers."""


@dataclass(frozen=True)
class Grid:
    cells: pa.Table
    """Text without spaces round it, and null where there is none."""
    rows: np.ndarray
    """Each row's number as a spreadsheet would show it."""
    length: int
    """How many rows the file has, blank and ragged ones included."""
    separator: str | None = None
    """None for a workbook."""
    notes: tuple[Note, ...] = ()
    ragged: tuple[tuple[int, list[str]], ...] = ()
    """The rows with another number of cells than the table: titles, footnotes or damage."""
    numeric: frozenset[int] = frozenset()
    """The places of the columns in which a workbook stores numbers."""
    merged: tuple[tuple[int, int, int], ...] = ()
    """The first row, the last row and the column's place of each cell that a workbook merges downwards."""


def row_numbers(table: pd.DataFrame) -> np.ndarray:
    """As the user finds them: in the file if the table came from one, else counted from 1."""
    return table.index.to_numpy() if table.index.name == ROW else np.arange(1, len(table) + 1)


def holds(column: pa.ChunkedArray, characters: bytes) -> bool:
    """Whether any cell may hold one of these bytes. A look at the raw buffers is far quicker than at each cell."""
    return any(byte in data for data in map(_bytes_of, filter(len, column.chunks)) for byte in characters)


def _bytes_of(chunk: pa.Array) -> bytes:
    """Without those of the header, which a slice still has in its buffer."""
    _, offsets, data = chunk.buffers()
    kind = np.int64 if pa.types.is_large_string(chunk.type) else np.int32
    starts = np.frombuffer(offsets, kind, chunk.offset + len(chunk) + 1)
    return data[starts.item(chunk.offset) : starts.item(-1)].to_pybytes() if data else b""


def trimmed(cells: pa.Table) -> pa.Table:
    columns = []
    for column in cells.columns:
        if holds(column, b" \t\r\n\0\xa0"):
            column = pc.utf8_trim(column, " \t\r\n\0\xa0")
        empty = pc.equal(pc.binary_length(column), 0)
        columns.append(pc.if_else(empty, None, column) if pc.any(empty).as_py() else column)
    return pa.table(columns, names=cells.column_names)


def distinct_names(names: list[str]) -> list[str]:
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
