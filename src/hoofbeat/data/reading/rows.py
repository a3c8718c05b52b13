"""What the cells of a few rows look like: numbers, words or headings."""

import re

from hoofbeat.data.labs.values import GRADE_WORDS, NOT_MEASURED, is_blank, parse_value

_BELOW = 15  # how many rows show whether a column is of numbers
_NUMBER = re.compile(r"[<>≤≥=]* ?[+-]?[.,]?\d[\d.,\s]*(e[+-]?\d+)?", re.IGNORECASE)

Row = list[str]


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
