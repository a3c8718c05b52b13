"""Tells the header from the titles above it, the units below it and the data."""

from hoofbeat.data.dates import looks_like_date
from hoofbeat.data.labs.units import is_unit
from hoofbeat.data.labs.values import is_blank
from hoofbeat.data.names import name_key
from hoofbeat.data.problems import NeedsSetting
from hoofbeat.data.reading.rows import Row, is_label, is_number, is_word, numeric_places
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import Extract


def read_header(top: dict[int, Row], extract: Extract) -> tuple[int, Row, Row]:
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
    words = [len({cell for cell in row[:width] if is_word(cell)}) for row in rows]
    at = words.index(max(words))
    if at and not rows[0][0] and all(rows[0][1:]) and words[0] + 1 == words[at] and not _heads(rows[at], rows):
        return 0  # an unnamed first column
    for later in range(at + 1, len(rows)):
        row, below = rows[later], rows[later + 1 :]
        if any(map(is_number, row)):
            break
        if words[later] == words[at] and row != rows[at] and _heads(row, below) and not _holds_units(row, below):
            at = later
    return at


def _is_second_header(row: Row, first: Row, below: list[Row]) -> bool:
    """Names under group names. A first patient whose every result is `haemolysed` is none."""
    repeats_a_word = all(first) and all(row) and len(set(row)) < len(row)
    return any(row) and not repeats_a_word and not any(map(is_number, row)) and _heads(row, below)


def _is_header(rows: list[Row], at: int) -> bool:
    if any(sum(map(is_number, row)) * 2 > len(row) > 2 for row in rows[:at]):
        return False
    words_over_numbers = any(is_label(rows[at][place]) for place in numeric_places(rows[at + 1 :]))
    return words_over_numbers or not any(map(is_number, rows[at]))


def _holds_units(row: Row, below: list[Row]) -> bool:
    cells = [row[place] for place in numeric_places(below) if not is_blank(row[place])]
    units = sum(is_unit(cell) or cell[0] + cell[-1] in ("()", "[]") for cell in cells)
    if not any(cell.strip("-–—: ") for cell in row):  # a rule under the header, or no units at all
        return True
    return not any(map(is_number, row)) and units * 2 >= len(cells) > 0


def _given_names(extract: Extract, rows: list[Row]) -> Row:
    names = list(extract.header or ())
    used = max(max(place for place, cell in enumerate(row) if cell) + 1 for row in rows)
    if not used <= len(names) <= len(rows[-1]):
        raise InputError(f"{extract.path.name} has {used} columns, but its `header` names {len(names)}.")
    return names


def _heads(row: Row, below: list[Row]) -> bool:
    """Whether a row has words, and next to no numbers, over columns of numbers, and is otherwise unlike the data."""
    cells = [row[place] for place in numeric_places(below)]
    return sum(map(is_label, cells)) > sum(map(is_number, cells)) and not _is_like_data(row, below)


def _is_like_data(row: Row, below: list[Row]) -> bool:
    """It has a date above a date, or a word that comes again in its column."""
    pairs = (pair for other in below if other != row for pair in zip(row, other, strict=False))
    return any(
        is_word(own) and (own == cell or (looks_like_date(own) and looks_like_date(cell))) for own, cell in pairs
    )
