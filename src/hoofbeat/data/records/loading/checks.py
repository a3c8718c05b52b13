"""Checks that the records reach as far as the day of a screening."""

import numpy as np
import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.sql.database import DAY, one_row
from hoofbeat.errors import InputError

_STALE = 31 * DAY
_MOST_OF_A_WINDOW = 0.25


def check_coverage(records: Records, as_of: float) -> list[Note]:
    """A window that reaches past the end of the data makes everyone look healthier than in training."""
    notes, rules = [], records.rules
    used = {feature.source for feature in rules.features or ()} | {
        name for one in rules.groups.values() for name in one
    }
    for name, lookback in rules.sources.items():
        if not lookback.window or name not in used or name in rules.continued_in:
            continue
        latest = last_time(records, name) + lookback.gap.total_seconds() + DAY
        allowed = max(_STALE, _MOST_OF_A_WINDOW * (lookback.window - lookback.gap).total_seconds())
        if as_of - latest > allowed:
            day = f"{pd.Timestamp(latest, unit='s'):%Y-%m-%d}"
            raise InputError(
                f"The records of {name} end so long before the date that much of its window is empty, and risks would "
                f"be too low. Use newer files, or `hoofbeat predict --as-of {day}` or earlier."
            )
        if as_of - latest > _STALE:
            text = f"The records of {name} end over a month before the date, so its window is partly empty."
            notes.append(Note(f"{text} Risks are then too low: use an earlier date, or newer files.", "warning"))
    return notes


def last_time(records: Records, name: str) -> float:
    (last,) = one_row(records.database, f"SELECT max(time) FROM {records.sources[name].view}")
    return np.nan if last is None else last
