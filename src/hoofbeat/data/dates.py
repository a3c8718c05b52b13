"""Reads dates as hospitals write them. Whether 03/04/2018 is in March is settled by its column, or by the user."""

import re
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from hoofbeat.data.cells import filled_texts
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import DateOrder

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)})[a-z]*\.?"
_YEAR = r"(?P<year>\d{4}|\d{2})"
_CLOCK = r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)[.\d]*)?"
_TIME = rf"(?:[t ,:]+{_CLOCK} ?(?P<half>[ap]m)? ?(?:z|utc|[+-][\d:]+)?)?"
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})[-/.年](?P<month>\d{1,2})[-/.月](?P<day>\d{1,2})日?",
        rf"(?P<one>\d{{1,2}})(?P<mark>[-/.])(?P<two>\d{{1,2}})(?P=mark){_YEAR}",
        rf"(?P<day>\d{{1,2}})\.?[- /]?{_MONTH}[- /,]*{_YEAR}",
        rf"{_MONTH} (?P<day>\d{{1,2}}),? {_YEAR}",
    )
]
_LOOSE = re.compile(
    rf"(19|20)\d\d[-/]([01]\d|q[1-4])|[01]?\d[-/](19|20)\d\d|{_MONTH}[- ](\d\d|\d{{4}})|\d\d?-({'|'.join(_MONTHS)})"
    r"|([^\W\d]+,? )?\d\d?(\.|st|nd|rd|th| de)? [^\W\d]+\.?(,| de)? (19|20)\d\d"  # 3. März 2020, in any language
    r"|[^\W\d]+,? [^\W\d]+ \d\d?,? ([\d:]+ )?(19|20)\d\d",
    re.IGNORECASE,
)
_COMPACT = re.compile(r"(?P<year>(?:19|20)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)(?:\.0)?")
_SERIAL = re.compile(r"[1-7]\d{4}(?:\.\d+)?")
_SERIAL_START = datetime(1899, 12, 30)  # Excel's 1900 system

Parts = dict[str, str]


def looks_like_date(text: str) -> bool:
    """Also a month, or a day without its year. Not a bare number, though `parse_dates` reads those too."""
    return any(form.fullmatch(text) for form in (*_FORMS, _LOOSE))


def could_be_date_number(text: str) -> bool:
    return bool(_COMPACT.fullmatch(text) or _SERIAL.fullmatch(text))


def parse_dates(column: pd.Series, order: DateOrder | None = None, where: str = "") -> pd.Series:
    """NaT where a cell is empty or no date. Times stay as the clock showed them, whatever their zone.

    >>> parse_dates(pd.Series(["43301", "21/07/2018", "03/04/2018", "31/11/2018"])).dt.strftime("%F").tolist()
    ['2018-07-20', '2018-07-21', '2018-04-03', nan]
    """
    if pd.api.types.is_datetime64_any_dtype(column):
        return column.dt.tz_localize(None).dt.as_unit("us")
    cells = filled_texts(column)
    found = [_parts(text) for text in cells.texts]
    order = order or _order_shown([parts for parts in found if "one" in parts], where or f"Column {column.name!r}")
    moments = [_moment(text, parts, order) for text, parts in zip(cells.texts, found, strict=True)]
    return pd.Series(np.array([*moments, None], dtype="datetime64[us]")[cells.codes], index=column.index)


def _parts(text: str) -> Parts:
    for form in (*_FORMS, _COMPACT):
        if found := form.fullmatch(text):
            return {key: value for key, value in found.groupdict().items() if value}
    return {}


def _order_shown(dates: list[Parts], where: str) -> DateOrder:
    """Only a real date is evidence: 31/11 is a slip, and says nothing about the rest."""
    day_first, month_first = ([_moment("", parts, way) for parts in dates] for way in ("day_first", "month_first"))
    pairs = list(zip(day_first, month_first, strict=True))
    only_day, only_month = any(one and not two for one, two in pairs), any(two and not one for one, two in pairs)
    if only_day != only_month:
        return "day_first" if only_day else "month_first"
    if not only_day and (day_first == month_first or all(parts["mark"] == "." for parts in dates)):
        return "day_first"
    raise InputError(
        f"{where} has dates written like 03/04/2018, and its other dates do not say whether the day or the month "
        "comes first. Add `dates: day_first` or `dates: month_first` to its entry in the study file."
    )


def _moment(text: str, parts: Parts, order: str) -> datetime | None:
    if not parts:
        return _SERIAL_START + timedelta(seconds=round(float(text) * 86400)) if _SERIAL.fullmatch(text) else None
    if "one" in parts:
        day, month = (int(parts[key]) for key in (("one", "two") if order == "day_first" else ("two", "one")))
    else:
        day, month = int(parts["day"]), int(parts.get("month") or _MONTHS.index(parts["name"].lower()) + 1)
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900  # as POSIX has it
    hour, minute, second = (int(parts.get(key, 0)) for key in ("hour", "minute", "second"))
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None
