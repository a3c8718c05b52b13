"""Finds the table in a grid: its header, and the titles, units, totals and legends that people put round it."""

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hoofbeat.cohort import Note
from hoofbeat.errors import InputError
from hoofbeat.intake.labs.units import is_unit
from hoofbeat.intake.labs.values import GRADE_WORDS, NOT_MEASURED, is_blank, parse_value
from hoofbeat.intake.names import name_key, tidy
from hoofbeat.intake.problems import NeedsSetting
from hoofbeat.intake.reading.grids import Grid
from hoofbeat.study.extracts import Extract

_EDGE = 60  # how many rows at each end can be something other than data
_BELOW = 15  # how many rows show whether a column is of numbers
_NUMBER = re.compile(r"[<>≤≥=]* ?[+-]?[.,]?\d[\d.,\s]*(e[+-]?\d+)?", re.IGNORECASE)
_TOTAL = re.compile(r"((grand )?totals?|totale|sum|summe|gesamt|mean|average|median|合计|总计)\s*:?", re.IGNORECASE)

Row = list[str]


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

    number, names, units = _read_header(top, extract)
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


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    return not is_blank(cell) and not _is_number(cell)


def _numeric_places(rows: list[Row]) -> list[int]:
    columns = zip(*rows[:_BELOW], strict=False)
    return [i for i, cells in enumerate(columns) if sum(map(_is_number, cells)) > sum(map(_is_word, cells))]


def _heads(row: Row, below: list[Row]) -> bool:
    """Whether a row has words, and next to no numbers, over columns of numbers."""
    cells = [row[place] for place in _numeric_places(below)]
    return sum(map(_is_label, cells)) > sum(map(_is_number, cells))


def _is_label(cell: str) -> bool:
    return _is_word(cell) and parse_value(cell) is None and cell.casefold() not in GRADE_WORDS | NOT_MEASURED


def _read_header(top: dict[int, Row], extract: Extract) -> tuple[int, Row, Row]:
    """The number of the header's last row (0 if the file has none), the names, and the units below them."""
    numbers, rows = list(top), list(top.values())
    if extract.header_row:
        if extract.header_row not in top:
            raise InputError(f"Row {extract.header_row} of {extract.path.name} is empty or too far down for a header.")
        at = numbers.index(extract.header_row)
    else:
        at = _likeliest_header(rows)
    is_header = bool(extract.header_row) or _is_header(rows, at)
    if extract.header:
        own = {name_key(cell) for cell in rows[at]}
        if sum(name_key(name) in own for name in extract.header) * 2 < len(extract.header):
            replaces = extract.header_row or _heads(rows[at], rows[at + 1 :])
            return numbers[at] if replaces else 0, _given_names(extract, rows), []
    elif not is_header:
        raise NeedsSetting(
            f"{extract.path.name} seems to have no header row. Name its {len(rows[0])} columns in its extract, as in "
            f"`header: [age, sex, ...]`, or say which row holds the names, as in `header_row: {numbers[0]}`."
        )
    second = rows[at + 1] if len(rows) > at + 2 else []
    if any(second) and _holds_units(second, rows[at + 2 :]):
        return numbers[at + 1], rows[at], ["" if is_blank(cell) else cell.strip("()[] ") for cell in second]
    if not extract.header_row and second and _is_second_header(second, rows[at], rows[at + 2 :]):
        return numbers[at + 1], [low or high for high, low in zip(rows[at], second, strict=False)], []
    return numbers[at], rows[at], []


def _likeliest_header(rows: list[Row]) -> int:
    """No row of data has as many different words as the header, but a title with commas in it may."""
    width = min(map(len, rows))
    words = [len({cell for cell in row[:width] if _is_word(cell)}) for row in rows]
    at = words.index(max(words))
    if at and not rows[0][0] and all(rows[0][1:]) and words[0] + 1 == words[at] and not _heads(rows[at], rows):
        return 0  # an unnamed first column
    for later in range(at + 1, len(rows)):
        row, below = rows[later], rows[later + 1 :]
        if any(map(_is_number, row)):
            break
        if words[later] == words[at] and row != rows[at] and _heads(row, below) and not _holds_units(row, below):
            at = later
    return at


def _is_second_header(row: Row, first: Row, below: list[Row]) -> bool:
    """Names under group names. A first patient whose every result is `haemolysed` is none."""
    repeats_a_word = all(first) and all(row) and len(set(row)) < len(row)
    return any(row) and not repeats_a_word and not any(map(_is_number, row)) and _heads(row, below)


def _is_header(rows: list[Row], at: int) -> bool:
    if any(sum(map(_is_number, row)) * 2 > len(row) > 2 for row in rows[:at]):
        return False
    words_over_numbers = any(_is_label(rows[at][place]) for place in _numeric_places(rows[at + 1 :]))
    return words_over_numbers or not any(map(_is_number, rows[at]))


def _holds_units(row: Row, below: list[Row]) -> bool:
    cells = [row[place] for place in _numeric_places(below) if not is_blank(row[place])]
    units = sum(is_unit(cell) or cell[0] + cell[-1] in ("()", "[]") for cell in cells)
    if not any(cell.strip("-–—: ") for cell in row):  # a rule under the header, or no units at all
        return True
    return not any(map(_is_number, row)) and units * 2 >= len(cells) > 0


def _given_names(extract: Extract, rows: list[Row]) -> Row:
    names = list(extract.header or ())
    used = max(max(place for place, cell in enumerate(row) if cell) + 1 for row in rows)
    if not used <= len(names) <= len(rows[-1]):
        raise InputError(f"{extract.path.name} has {used} columns, but its `header` names {len(names)}.")
    return names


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
    numeric = _numeric_places(_rows(grid.cells, places[:_EDGE]))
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
    if not _TOTAL.fullmatch(label) or any(map(_is_word, row[place + 1 :])):
        return False
    return pc.sum(pc.equal(grid.cells.column(place), label)).as_py() == 1  # "average" can also be a category


def _is_remark(row: Row, numeric: list[int]) -> bool:
    """A sentence by itself, or a line of a legend. A patient without results is neither."""
    cells = [cell for cell in row if cell]
    if any(map(_is_number, cells)):
        return False
    if len(cells) == 1 < len(row) - 1 and " " in cells[0] and len(cells[0]) > 10:
        return True
    is_legend = not row[0] or any("=" in cell for cell in cells)
    return is_legend and any(_is_label(row[place]) and len(row[place]) > 5 for place in numeric)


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
        if not (is_remark or _TOTAL.fullmatch(cells[0])) or _is_number(cells[0]):
            raise InputError(
                f"{name}, row {number} has {len(row)} cells where the other rows have {width}. Look there for an "
                f"unclosed quotation mark, a cut-off line, or a value with an unquoted {grid.separator!r} in it."
            )
        remarks += 1
    if remarks:
        layout.notes.append(Note(f"Lines of {name} that are no part of its table were skipped.", count=remarks))
