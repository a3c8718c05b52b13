"""Undoes what a spreadsheet makes of typed results: 1:80 as a time, and 1/80 or 3-5 as a date.

The damage outlives saving as CSV. Only a whole column shows it, since one such cell could be what it seems.
"""

import re

import pyarrow as pa
import pyarrow.compute as pc

from hoofbeat.cohort import Note
from hoofbeat.data.dates import MONTHS
from hoofbeat.data.labs.values import NEGATIVE
from hoofbeat.data.reading.rows import is_number

_DILUTIONS = frozenset(first * 2**step for first in (2, 10, 25) for step in range(12))
_TIME = re.compile(r"(\d{1,3}):(\d\d)(?::00)?(?: AM)?")
_FRACTION = re.compile(r"\d\.\d{6,}")
_TITRE = re.compile(r"[<>≤≥= ]*1 ?[:/] ?(\d+)")
_RANGE = re.compile(r"\d{1,3} ?- ?\d{1,3}")
_ISO = re.compile(r"(\d{4})-(\d\d)-(\d\d)")
_SHORT_DATE = re.compile(rf"(?:(\d\d?)[-. ]+)?({'|'.join(MONTHS)})(?:[- ](\d\d))?", re.IGNORECASE)
_ORDINARY = re.compile(r"1|\d+\.\d{1,3}")
_MOST_DISTINCT = 60  # titres and ranges take few values
_GLANCE = 200


def as_typed(cells: pa.Table) -> tuple[pa.Table, list[Note]]:
    notes = []
    for place, (name, column) in enumerate(zip(cells.column_names, cells.columns, strict=True)):
        if not _may_be_damaged(column[:_GLANCE].unique()) or not _may_be_damaged(distinct := column.unique()):
            continue
        texts = distinct.drop_null().to_pylist()
        for what, typed in (("Titres", _titres(texts, name)), ("Ranges", _ranges(texts))):
            if typed:
                found = pc.index_in(column, pa.array(list(typed), column.type))
                restored = pc.coalesce(pa.array(list(typed.values()), column.type).take(found), column)
                cells = cells.set_column(place, name, restored)
                text = f"{what} that a spreadsheet had turned into times or dates were read as they were typed."
                notes.append(Note(text, variable=name, count=len(found) - found.null_count))
                break
    return cells, notes


def _may_be_damaged(distinct: pa.Array) -> bool:
    """False for nearly every column of flags or measurements, at a glance."""
    return len(distinct) <= _MOST_DISTINCT and not any(map(_ORDINARY.fullmatch, distinct.drop_null().to_pylist()))


def _titres(texts: list[str], name: str) -> dict[str, str]:
    """1:80 is taken for one hour and 80 minutes, and is stored as that share of a day. 1/80 is January 1980."""
    intact = [text for text in texts if (found := _TITRE.fullmatch(text)) and int(found[1]) in _DILUTIONS]
    dilutions = {text: second * (first == 1) for text, (first, second) in _as_pairs(texts).items()}
    has_slashes = any("/" in text for text in intact)
    if dilutions and not has_slashes:
        return {}
    for text in set(texts).difference(intact):
        if time := _TIME.fullmatch(text):
            dilutions[text] = int(time[1]) * 60 + int(time[2]) - 60
        elif _FRACTION.fullmatch(text) and abs((minutes := float(text) * 1440) - round(minutes)) < 2e-3:
            dilutions[text] = round(minutes) - 60
        elif is_number(text) and text not in ("0", *map(str, _DILUTIONS)) and text[0] not in "<>≤≥":
            return {}
    is_told = intact or re.search("tit(er|re)", name, re.IGNORECASE) or any(t.casefold() in NEGATIVE for t in texts)
    # A ninth of a day is 1:100, but is also an ordinary ratio.
    is_odd = any(_FRACTION.fullmatch(text) and dilutions[text] != 100 for text in dilutions)
    if _DILUTIONS.issuperset(dilutions.values()) and (is_told or is_odd or len(dilutions) > 2):
        return {text: f"1:{dilution}" for text, dilution in dilutions.items()}
    return {}


def _ranges(texts: list[str]) -> dict[str, str]:
    """Dates among ranges such as 0-2. Whether the day or the month came first, the lower number did."""
    pairs = _as_pairs(texts) if any(map(_RANGE.fullmatch, texts)) else {}
    return {text: f"{low}-{high}" for text, (low, high) in pairs.items()} if len(pairs) <= 12 else {}


def _as_pairs(texts: list[str]) -> dict[str, list[int]]:
    """The two numbers from which each date was made, the lower first."""
    dates = {text: list(map(int, found.groups())) for text in texts if (found := _ISO.fullmatch(text))}
    # A day and a month get the year in which they were typed. A month and a year get the first day.
    years_typed = {year for year, _, day in dates.values() if day > 1}
    pairs = {
        text: [month, year % 100 if day == 1 and year not in years_typed and (month == 1 or year % 5 == 0) else day]
        for text, (year, month, day) in dates.items()
    }
    for text in texts:
        if (found := _SHORT_DATE.fullmatch(text)) and bool(found[1]) != bool(found[3]):
            pairs[text] = [MONTHS.index(found[2].lower()) + 1, int(found[1] or found[3])]
    return {text: sorted(pair) for text, pair in pairs.items()}
