"""Finds the table in a grid: its header, and the titles, units, totals and legends that people put round it."""

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hoofbeat.cohort import Note
from hoofbeat.data.names import tidy
from hoofbeat.data.problems import NeedsSetting
from hoofbeat.data.reading.grid import Grid
from hoofbeat.data.reading.header import read_header
from hoofbeat.data.reading.rows import Row, is_label, is_number, is_word, numeric_places
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import Extract

_EDGE = 60  # how many rows at each end can be something other than data
_TOTAL = re.compile(r"((grand )?totals?|totale|sum|summe|gesamt|mean|average|median|合计|总计)\s*:?", re.IGNORECASE)


@dataclass
class Layout:
    names: Row
    is_data: np.ndarray
    """For each row of the grid."""
    units: Row = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)


def find_layout(grid: Grid, extract: Extract) -> Layout:
    name = extract.path.name
    filled = np.zeros(len(grid.cells), dtype=bool)
    for column in grid.cells.columns:
        filled |= column.is_valid().to_numpy()
    places = np.flatnonzero(filled)
    width = grid.cells.num_columns
    top = dict(zip(grid.rows[places[:_EDGE]].tolist(), _rows(grid.cells, places[:_EDGE]), strict=True))
    top |= {number: _fitted(cells, width) for number, cells in grid.ragged[:_EDGE] if number <= max(top, default=0)}
    top = {number: row for number, row in sorted(top.items()) if any(row)}
    if not top:
        raise InputError(f"{name} is empty. Export it again.")

    number, names, units = read_header(top, extract)
    layout = Layout(names, filled & (grid.rows > number), units)
    if above := sum(other < number for other in top) - bool(any(units)):
        layout.notes.append(Note(f"The rows above the header of {name} were skipped.", count=above))
    named = next((len(cells) for at, cells in grid.ragged if at == number and not extract.header), len(names))
    if any(names[width:]) or any(column.null_count < len(column) for column in grid.cells.columns[named:]):
        raise NeedsSetting(
            f"{name} has {named} column names, but its rows have {width} cells, so the names may be over the wrong "
            "columns. Correct its header, or give its extract a `header` that names every column."
        )
    _drop_repeated_headers(grid, layout, name)
    _drop_footer(grid, layout, name)
    _check_ragged(grid, layout, number, name)
    return layout


def _rows(cells: pa.Table, places: np.ndarray) -> list[Row]:
    if not len(places):
        return []
    near = cells.slice(places[0], places[-1] - places[0] + 1)
    columns = [column.take(places - places[0]).to_pylist() for column in near.columns]
    return [[cell or "" for cell in row] for row in zip(*columns, strict=True)]


def _fitted(cells: Row, width: int) -> Row:
    return [cell.strip() for cell in cells] + [""] * (width - len(cells))


def _drop_repeated_headers(grid: Grid, layout: Layout, name: str) -> None:
    """Files that were joined end to end bring their headers along."""
    repeats = layout.is_data.copy()
    for column, heading in zip(grid.cells.columns, layout.names, strict=False):
        if heading and repeats.any():
            repeats &= pc.equal(column, heading).fill_null(False).to_numpy()
    if repeats.any():
        layout.is_data &= ~repeats
        layout.notes.append(Note(f"Rows that repeat the header of {name} were skipped.", count=int(repeats.sum())))


def _drop_footer(grid: Grid, layout: Layout, name: str) -> None:
    places = np.flatnonzero(layout.is_data)
    numeric = numeric_places(_rows(grid.cells, places[:_EDGE]))
    count = 0
    for row in reversed(_rows(grid.cells, places[1:][-_EDGE:])):
        if not (_is_total(row, grid) or _is_remark(row, numeric)):
            break
        count += 1
    if count:
        layout.is_data[places[-count:]] = False
        text = f"Totals or remarks below the table of {name} were skipped."
        layout.notes.append(Note(text, count=count, where=f"row {grid.rows[places[-count]]}"))


def _is_total(row: Row, grid: Grid) -> bool:
    place, label = next((place, cell) for place, cell in enumerate(row) if cell)
    if not _TOTAL.fullmatch(label) or any(map(is_word, row[place + 1 :])):
        return False
    return pc.sum(pc.equal(grid.cells.column(place), label)).as_py() == 1  # "average" can also be a category


def _is_remark(row: Row, numeric: list[int]) -> bool:
    """A sentence by itself, or a line of a legend. A patient without results is neither."""
    cells = [cell for cell in row if cell]
    if any(map(is_number, cells)):
        return False
    if len(cells) == 1 < len(row) - 1 and " " in cells[0] and len(cells[0]) > 10:
        return True
    is_legend = not row[0] or any("=" in cell for cell in cells)
    return is_legend and any(is_label(row[place]) and len(row[place]) > 5 for place in numeric)


def _check_ragged(grid: Grid, layout: Layout, header: int, name: str) -> None:
    """A row with a cell too few or too many has its values under the wrong names, and nothing says which."""
    last = grid.rows[layout.is_data].max(initial=header)
    width = grid.cells.num_columns
    remarks = 0
    for number, row in grid.ragged:
        cells = [cell for cell in map(tidy, row) if cell]
        if number <= header or not cells:
            continue
        is_remark = "\n" not in "".join(row) and (len(row) == 1 or (number > last and len(row) * 2 < width))
        if not (is_remark or _TOTAL.fullmatch(cells[0])) or is_number(cells[0]):
            raise InputError(
                f"{name}, row {number} has {len(row)} cells where the other rows have {width}. Look there for an "
                f"unclosed quotation mark, a cut-off line, or a value with an unquoted {grid.separator!r} in it."
            )
        remarks += 1
    if remarks:
        layout.notes.append(Note(f"Lines of {name} that are no part of its table were skipped.", count=remarks))
