"""What the cells of a few rows look like: numbers, words or headings."""

import re

import numpy as np
import pyarrow as pa

from hoofbeat.data.labs.values import GRADE_WORDS, NOT_MEASURED, is_blank, parse_value

EDGE = 60  # how many rows at each end can be something other than data
_BELOW = 15  # how many rows show whether a column is of numbers
_NUMBER = re.compile(r"[<>≤≥=]* ?[+-]?[.,]?\d[\d.,\s]*(e[+-]?\d+)?", re.IGNORECASE)

Row = list[str]


def rows_at(cells: pa.Table, places: np.ndarray) -> list[Row]:
    if not len(places):
        return []
    near = cells.slice(places[0], places[-1] - places[0] + 1)
    chunks = [chunk for column in near.take(places - places[0]).columns for chunk in column.chunks]
    by_column = pa.concat_arrays(chunks).fill_null("").to_numpy(zero_copy_only=False)
    return by_column.reshape(-1, len(places)).T.tolist()


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return not is_blank(cell) and not is_number(cell)


def numeric_places(rows: list[Row]) -> list[int]:
    columns = zip(*rows[:_BELOW], strict=False)
    return [i for i, cells in enumerate(columns) if sum(map(is_number, cells)) > sum(map(is_word, cells))]


def is_label(cell: str) -> bool:
    """A word that no laboratory would give as a result."""
    return is_word(cell) and parse_value(cell) is None and cell.casefold() not in GRADE_WORDS | NOT_MEASURED
