"""Lengths of time as a study file writes them: 24h, 90d, 6m, 2y."""

import re
from datetime import timedelta
from math import floor
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

_DAYS_IN = {"year": 365.25, "month": 365.25 / 12, "week": 7, "day": 1, "hour": 1 / 24}
_WRITTEN = re.compile(r"(\d{1,6}(?:\.\d+)?) *(y|m|w|d|h|(?:year|month|week|day|hour)s?)", re.IGNORECASE)


def read_duration(text: str) -> timedelta:
    """Years and months are cut to whole days, so that every person's window is equally long.

    >>> [read_duration(text).days for text in ("1y", "2 years", "4y", "6m", "48h")]
    [365, 730, 1461, 182, 2]
    """
    written = _WRITTEN.fullmatch(text.strip())
    if not written:
        raise ValueError(f"{text!r} is no length of time. Write a number and a unit, such as 24h, 90d, 6m or 2y")
    return _duration(float(written[1]), next(unit for unit in _DAYS_IN if unit[0] == written[2][0].lower()))


def describe_duration(duration: timedelta) -> str:
    """
    >>> [describe_duration(read_duration(text)) for text in ("1y", "18m", "90d", "36h")]
    ['1 year', '18 months', '90 days', '36 hours']
    """
    for unit in ("year", "month", "day"):
        count = round(duration / timedelta(days=_DAYS_IN[unit]))
        if count and _duration(count, unit) == duration and (unit != "month" or count > 2):
            return f"{count} {unit}{'s' * (count != 1)}"
    hours = duration / timedelta(hours=1)
    return f"{hours:g} hour{'s' * (hours != 1)}"


def _duration(count: float, unit: str) -> timedelta:
    days = count * _DAYS_IN[unit]
    return timedelta(days=floor(days) if unit in ("year", "month") else days)


def _from_text(value: Any) -> Any:
    stored = isinstance(value, timedelta) or str(value).startswith("P")  # ISO 8601, as a saved model has it
    return value if stored else read_duration(str(value))


Duration = Annotated[timedelta, BeforeValidator(_from_text), Field(ge=timedelta(0), le=timedelta(days=200 * 366))]
