"""Lays a table out for the page: cut to the width of a sheet, with its numbers lined up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from hoofbeat.report import wording
from hoofbeat.report.blocks import Table

_MOST_COLUMNS = 7
_LONG_TEXT = 60
_LONGEST_NUMBER = 24  # a longer one is a formula, which must be able to wrap
_LONGEST_WORD = 20  # only a longer one, such as a column's raw name, may be broken
_LETTERS_ON_A_PHONE, _LETTERS_ON_A4 = 42, 105


@dataclass(frozen=True)
class Cell:
    text: str
    after: str
    column: str
    numeric: bool
    room: int
    """The letters in the column's longest interval. Every cell leaves that room, so that the numbers line up."""
    long: bool
    repeats: bool
    """Whether it only says again what the first cell of the row above says."""


def grids(table: Table) -> list[list[list[Cell]]]:
    """The rows that the page shows. A wide table is cut into several, which all begin with its naming columns."""
    frame = table.frame.head(table.most_rows) if table.most_rows else table.frame
    frame = frame.drop(columns=list(table.only_saved))
    columns = [
        _column(str(name), values.tolist(), table.digits, first=at == 0)
        for at, (name, values) in enumerate(frame.items())
    ]
    naming = 2 if frame.columns[1:2].isin(["Value", "Subgroup", "Band", "Baseline", "Risks"]).any() else 1
    others = len(columns) - naming
    for count in range(max(1, -(-others // (_MOST_COLUMNS - naming))), others + 2):
        step = max(1, -(-others // count))
        starts = range(naming, max(len(columns), naming + 1), step)
        parts = [columns[:naming] + columns[at : at + step] for at in starts]
        if all(sum(map(_least_letters, part)) <= _LETTERS_ON_A4 for part in parts):
            break
    return [[list(row) for row in zip(*part, strict=True)] for part in parts]


def fits_a_phone(rows: list[list[Cell]]) -> bool:
    narrowest = 10 if len(rows[0]) <= 3 else 16  # a card of points reads best as a table, however its text wraps
    return sum(_least_letters(column, narrowest) for column in zip(*rows, strict=True)) <= _LETTERS_ON_A_PHONE


def _least_letters(column: Sequence[Cell], narrowest_text: int = 16) -> int:
    """The width in which no word is broken, with the gap beside it. Intervals go under their numbers."""
    words = (word for cell in column for word in f"{cell.text} {cell.column}".split())
    texts = (max(cell.room, len(cell.text) if cell.numeric else min(len(cell.text), narrowest_text)) for cell in column)
    return 2 + max([min(max(map(len, words), default=0), _LONGEST_WORD), *texts])


def breakable(text: str) -> Markup:
    """Lets a word that no column could hold break after its punctuation, or failing that at intervals."""

    def pieces(word: str) -> list[str]:
        return re.findall(rf"[^_./]{{1,{_LONGEST_WORD}}}[_./]*|[_./]+", word) if len(word) > _LONGEST_WORD else [word]

    return Markup(" ").join(Markup("<wbr>").join(pieces(word)) for word in text.split(" "))


def _column(name: str, values: list, digits: int, *, first: bool) -> list[Cell]:
    texts = [wording.cell(value, digits) for value in values]
    filled = [text for text, _ in texts if text not in ("", "undefined", "hidden")]
    numeric = not first and name != "Value" and all(text[0] in "0123456789<≤≥≈−-" for text in filled)
    numeric = numeric and all(len(text) <= _LONGEST_NUMBER for text in filled)
    long = any(len(text) > _LONG_TEXT for text in filled)
    room = max((len(after) for text, after in texts if text != "undefined"), default=0)
    return [
        Cell(text, after, name, numeric, room, long, repeats=first and at > 0 and text == texts[at - 1][0])
        for at, (text, after) in enumerate(texts)
    ]
