"""Reads dates as hospitals write them.

Whether 03/04/2018 is in March, and from when day 21428 is counted, is settled by the column or else by the user.
"""

import re
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from hoofbeat.data.cells import filled_texts
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import DateOrder

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<name>{'|'.join(MONTHS)})[a-z]*\.?"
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
    rf"(19|20)\d\d[-/]([01]\d|q[1-4])|[01]?\d[-/](19|20)\d\d|{_MONTH}[- ](\d\d|\d{{4}})|\d\d?-({'|'.join(MONTHS)})"
    r"|([^\W\d]+,? )?\d\d?(\.|st|nd|rd|th| de)? [^\W\d]+\.?(,| de)? (19|20)\d\d"  # 3. März 2020, in any language
    r"|[^\W\d]+,? [^\W\d]+ \d\d?,? ([\d:]+ )?(19|20)\d\d",
    re.IGNORECASE,
)
_COMPACT = re.compile(r"(?P<year>(?:19|20)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)(?:\.0)?")
_SERIAL = re.compile(r"[1-7]\d{4}(?:\.\d+)?")
_NUMBER = re.compile(r"-?\d{1,13}(?:\.\d+)?")
_ORIGINS = {
    "excel": datetime(1899, 12, 30),
    "sas": datetime(1960, 1, 1),
    "stata": datetime(1960, 1, 1),
    "r": datetime(1970, 1, 1),
}
_MOST_DAYS = 99_998  # a larger number counts seconds, or in Stata milliseconds
_NEAR = timedelta(days=3 * 365)  # well under half of the ten years between the origins of SAS and R

Parts = dict[str, str]


def looks_like_date(text: str) -> bool:
    """Also a month, or a day without its year. Not a bare number, though `parse_dates` reads those too."""
    return any(form.fullmatch(text) for form in (*_FORMS, _LOOSE))


def could_be_date_number(text: str) -> bool:
    return bool(_COMPACT.fullmatch(text) or _SERIAL.fullmatch(text))


def parse_dates(
    column: pd.Series,
    order: DateOrder | None = None,
    where: str = "",
    near: tuple[np.datetime64, np.datetime64] | None = None,
) -> pd.Series:
    """NaT where a cell is empty or no date. Times stay as the clock showed them, whatever their zone.

    `near` is the span of the study's other dates. It places day numbers in a column that has no written dates.

    >>> parse_dates(pd.Series(["43301", "21/07/2018", "03/04/2018", "31/11/2018"])).dt.strftime("%F").tolist()
    ['2018-07-20', '2018-07-21', '2018-04-03', nan]
    """
    if pd.api.types.is_datetime64_any_dtype(column):
        return column.dt.tz_localize(None).dt.as_unit("us")
    cells = filled_texts(column)
    found = [_parts(text) for text in cells.texts]
    where = where or f"Column {column.name!r}"
    stated: set[str] = {order} if isinstance(order, str) else set(order or ())
    way = min(stated - set(_ORIGINS), default=None) or _order_shown([one for one in found if "one" in one], where)
    moments = [_moment(parts, way) if parts else None for parts in found]
    origin = min(stated & set(_ORIGINS), default=None)
    form = _NUMBER if origin else _SERIAL
    if numbers := {at: float(text) for at, text in enumerate(cells.texts) if not found[at] and form.fullmatch(text)}:
        written = sorted(filter(None, moments))
        span = (written[0], written[-1]) if written else near and tuple(map(pd.Timestamp, near))
        origin = origin or _origin_shown(list(numbers.values()), span, where)
        for at, number in numbers.items():
            moments[at] = _counted_from(origin, number)
    return pd.Series(np.array([*moments, None], dtype="datetime64[us]")[cells.codes], index=column.index)


def _parts(text: str) -> Parts:
    for form in (*_FORMS, _COMPACT):
        if found := form.fullmatch(text):
            return {key: value for key, value in found.groupdict().items() if value}
    return {}


def _order_shown(dates: list[Parts], where: str) -> str:
    """Only a real date is evidence: 31/11 is a slip, and says nothing about the rest."""
    day_first, month_first = ([_moment(parts, way) for parts in dates] for way in ("day_first", "month_first"))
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


def _origin_shown(days: list[float], span: tuple[datetime, ...] | None, where: str) -> str:
    """The one origin that puts the days near the other dates and in the past."""
    middle, late = (timedelta(days=float(day)) for day in np.quantile(days, [0.5, 0.95]))
    starts = {name: _ORIGINS[name] for name in ("excel", "sas", "r")}
    close = [name for name, start in starts.items() if span and span[0] - _NEAR <= start + middle <= span[1] + _NEAR]
    past = [name for name, start in starts.items() if start + late <= datetime.now()]
    # Dates that were shifted to hide patients lie in the future by any origin.
    fitting = [name for name in close if name in past] or close or past or ["excel"]
    if len(fitting) == 1:
        return fitting[0]
    years = " or ".join(f"{(starts[name] + middle).year} with `dates: {name}`" for name in fitting)
    raise InputError(
        f"{where} has day numbers, and nothing says from when they are counted. They lie around {years}. "
        "Add the right one to its entry in the study file. Stata counts as SAS does."
    )


def _counted_from(origin: str, number: float) -> datetime | None:
    if abs(number) <= _MOST_DAYS:
        seconds = number * 86400
    elif origin == "excel" or abs(number) < 1e6:
        return None
    else:
        seconds = number / 1000 if origin == "stata" else number
    return _ORIGINS[origin] + timedelta(seconds=round(seconds)) if abs(seconds) < 1e10 else None


def _moment(parts: Parts, order: str) -> datetime | None:
    if "one" in parts:
        day, month = (int(parts[key]) for key in (("one", "two") if order == "day_first" else ("two", "one")))
    else:
        day, month = int(parts["day"]), int(parts.get("month") or MONTHS.index(parts["name"].lower()) + 1)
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
