"""Finds the table in a grid, and gives a reason for each row that is no part of it."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from hoofbeat.cohort import BLANK, Account
from hoofbeat.data.names import tidy
from hoofbeat.data.problems import NeedsSetting
from hoofbeat.data.reading.footer import TOTAL, footer_length
from hoofbeat.data.reading.grid import Grid
from hoofbeat.data.reading.header import read_header
from hoofbeat.data.reading.rows import EDGE, Row, is_number, rows_at
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import Extract


@dataclass
class Layout:
    names: Row
    units: Row
    has_header: bool
    is_data: np.ndarray
    """For each row of the grid."""
    left_out: Counter[str] = field(default_factory=Counter)

    def leave_out(self, rows: np.ndarray, reason: str) -> None:
        self.left_out[reason] += int(self.is_data[rows].sum())
        self.is_data[rows] = False

    def account(self, grid: Grid, name: str) -> Account:
        """Of all rows but the one with the names."""
        return Account(name, grid.length - self.has_header, int(self.is_data.sum()), self.left_out)


def find_layout(grid: Grid, extract: Extract) -> Layout:
    name = extract.path.name
    filled = np.zeros(len(grid.cells), dtype=bool)
    for column in grid.cells.columns:
        filled |= column.is_valid().to_numpy()
    places = np.flatnonzero(filled)
    width = grid.cells.num_columns
    ragged = {number: cells for number, cells in grid.ragged if any(map(tidy, cells))}
    top = dict(zip(grid.rows[places[:EDGE]].tolist(), rows_at(grid.cells, places[:EDGE]), strict=True))
    top |= {number: _fitted(ragged[number], width) for number in list(ragged)[:EDGE] if number <= max(top, default=0)}
    if not top:
        raise InputError(f"{name} is empty. Export it again.")

    number, names, units = read_header(dict(sorted(top.items())), extract)
    named = len(ragged[number]) if number in ragged and not extract.header else len(names)
    if any(names[width:]) or any(column.null_count < len(column) for column in grid.cells.columns[named:]):
        raise NeedsSetting(
            f"{name} has {named} column names, but its rows have {width} cells, so the names may be over the wrong "
            "columns. Correct its header, or give its extract a `header` that names every column."
        )
    layout = Layout(names, units, number > 0, filled & (grid.rows > number))
    above = int((grid.rows[filled] < number).sum()) + sum(other < number for other in ragged)
    layout.left_out["a title or other line above the header"] = above - any(units)
    layout.left_out["the row of units"] = int(any(units))
    layout.left_out[BLANK] = grid.length - len(places) - len(ragged)
    layout.leave_out(_repeated_headers(grid, layout), "a repeat of the header")
    places = np.flatnonzero(layout.is_data)
    if count := footer_length(grid.cells, places):
        layout.leave_out(places[-count:], f"totals or remarks below the table, from row {grid.rows[places[-count]]}")
    below = {other: cells for other, cells in ragged.items() if other > number}
    _check_ragged(below, grid, grid.rows[layout.is_data].max(initial=number), name)
    layout.left_out["a remark that is no row of the table"] = len(below)
    return layout


def _fitted(cells: Row, width: int) -> Row:
    return [cell.strip() for cell in cells] + [""] * (width - len(cells))


def _repeated_headers(grid: Grid, layout: Layout) -> np.ndarray:
    """Files that were joined end to end bring their headers along."""
    repeats = layout.is_data.copy()
    for column, heading in zip(grid.cells.columns, layout.names, strict=False):
        if heading and repeats.any():
            repeats &= pc.equal(column, heading).fill_null(False).to_numpy()
    return repeats


def _check_ragged(ragged: dict[int, Row], grid: Grid, last: int, name: str) -> None:
    """A row with a cell too few or too many has its values under the wrong names, and nothing says which."""
    width = grid.cells.num_columns
    for number, row in ragged.items():
        first = next(filter(None, map(tidy, row)))
        is_remark = "\n" not in "".join(row) and (len(row) == 1 or (number > last and len(row) * 2 < width))
        if not (is_remark or TOTAL.fullmatch(first)) or is_number(first):
            raise InputError(
                f"{name}, row {number} has {len(row)} cells where the other rows have {width}. Look there for an "
                f"unclosed quotation mark, a cut-off line, or a value with an unquoted {grid.separator!r} in it."
            )
