"""Everyone who could be screened at a time, with the features that training computed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from hoofbeat.cohort import Features, Note
from hoofbeat.data.records.design.designs import seconds, window_starts
from hoofbeat.data.records.design.last_visits import not_yet_due
from hoofbeat.data.records.features.table import PEOPLE_PER_BATCH, FeatureTable
from hoofbeat.data.records.loading.checks import check_coverage, last_time
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.opening import open_records
from hoofbeat.data.records.rules import EventRules
from hoofbeat.data.records.sql.database import DAY
from hoofbeat.errors import InputError
from hoofbeat.study.durations import describe_duration
from hoofbeat.study.schema import RecordsStudy

AsOf = date | timedelta | None
"""A day or, with `elapsed` times, a time on each person's own clock. None is each person's own index time."""

_LONGEST_WAIT = 92 * DAY
"""For this long after an extract, its people are taken to be still there."""


class Inputs(NamedTuple):
    """What a model needs to give some people their risks."""

    features: Features
    offsets: np.ndarray | None
    """In a matched design, the log-odds that matching took away."""
    shift: np.ndarray
    """In a person's own window, the log-odds that they have gained or lost by getting so far undiagnosed."""


class Screened:
    """People under a model's rules, each at a time. A person may be there more than once."""

    def __init__(self, records: Records, rules: EventRules, persons: np.ndarray, times: np.ndarray) -> None:
        """Those outside their window cannot be scored. `rows` has the positions of the others."""
        self.records, self.rules = records, rules
        index_times = window_starts(records, rules)[persons] if rules.has_windows else times
        self.rows = np.flatnonzero(in_window(records, rules, index_times, times))
        self.persons, self.times, self.index_times = persons[self.rows], times[self.rows], index_times[self.rows]
        self.table = FeatureTable(records, rules, self.persons, self.index_times)

    def batches(self) -> Iterator[Inputs]:
        people, rules = self.records.people, self.rules
        for first in range(0, len(self.persons), PEOPLE_PER_BATCH):
            batch = slice(first, min(first + PEOPLE_PER_BATCH, len(self.persons)))
            persons, shift = self.persons[batch], np.zeros(batch.stop - first)
            if rules.course and rules.horizon:
                shift = rules.course.shift(
                    (self.times[batch] - self.index_times[batch]) / rules.horizon.total_seconds()
                )
            offsets = rules.offsets(people.sex[persons], people.age(persons, self.times[batch], rules.masked_age))
            yield Inputs(self.table.rows(first, batch.stop), offsets, shift)

    def take(self, rows: np.ndarray) -> "Screened":
        return Screened(self.records, self.rules, self.persons[rows], self.times[rows])


def in_window(records: Records, rules: EventRules, index_times: np.ndarray, times: np.ndarray | float) -> np.ndarray:
    horizon = rules.horizon or records.study.data.horizon  # a model of format 1 does not know its own
    return (index_times <= times) & (times - index_times <= (horizon.total_seconds() if horizon else np.inf))


def eligibility(
    records: Records, rules: EventRules, persons: np.ndarray, now: np.ndarray | float, opened: np.ndarray | None
) -> Iterator[tuple[str, np.ndarray]]:
    """Each condition for being screened, and who meets it. `opened` has their own index times, if they have any."""
    people = records.people
    yield next(people.conditions(persons, now))
    yield "free of the diagnosis", ~(people.diagnosed[persons] < now)
    if opened is not None:
        yield "inside their own window", in_window(records, rules, opened, now)
    yield from people.conditions(persons, now if opened is None else opened)


@contextmanager
def population(study: RecordsStudy, rules: EventRules, as_of: AsOf, notes: list[Note]) -> Iterator[Screened]:
    """No record from `as_of` on is used.

    The study says where today's files are, and the model's `rules` say all else. What was left out goes to `notes`.
    """
    moment, when = _moment(study, rules, as_of)
    with open_records(study, rules, before=moment) as records:
        if isinstance(as_of, date):
            records = _still_observed(records, moment, notes)
        everyone, opened = np.arange(len(records.people)), window_starts(records, rules) if rules.has_windows else None
        if as_of is not None and opened is not None and rules.index and rules.index.first and not rules.index.landmark:
            opened[opened >= moment] = np.nan  # the record that opens their window is not known yet
        times = opened if as_of is None and opened is not None else np.full(len(everyone), moment)
        kept, names = np.ones(len(everyone), dtype=bool), dict[str, None]()
        for condition, met in eligibility(records, rules, everyone, times, opened):
            if count := int((kept & ~met).sum()):
                notes.append(Note(f"Only people {condition} {when} are scored. Others were left out.", count=count))
            kept &= met
            names[condition] = None
        if not kept.any():
            fix = "Check --as-of, and that the files are up to date."
            if isinstance(as_of, date) and (end := _last_day(records) + DAY) < moment:
                day = np.datetime64(int(end), "s").astype("datetime64[D]")
                fix = f"The records end before then. Use newer files, or `hoofbeat predict --as-of {day}` or earlier."
            raise InputError(f"No one is {', '.join(names)} {when}. {fix}")
        screened = Screened(records, rules, everyone[kept], times[kept])
        notes += [*records.notes, *screened.table.notes]
        notes += check_coverage(records, moment) if isinstance(as_of, date) else []
        yield screened


def _moment(study: RecordsStudy, rules: EventRules, as_of: AsOf) -> tuple[float, str]:
    """In seconds, and in words."""
    if not study.data.elapsed:
        if not isinstance(as_of, date):
            raise InputError("Give the day on which to screen, as in `--as-of 2019-01-01`.")
        return seconds(as_of), f"on {as_of}"
    if isinstance(as_of, timedelta):
        return as_of.total_seconds(), f"after {describe_duration(as_of)}"
    if as_of or not rules.has_windows:
        landmark = ", or leave --as-of out to score everyone at their landmark" * rules.has_windows
        raise InputError(
            f"This study's times are `elapsed`. Give a time on each person's own clock, as in `--as-of 24h`{landmark}."
        )
    return np.inf, "at their landmark"


def _last_day(records: Records) -> float:
    return np.fmax.reduce([last_time(records, name) for name in records.sources]) // DAY * DAY


def _still_observed(records: Records, now: float, notes: list[Note]) -> Records:
    """The records, without the ends of observation that only say when the extract was made.

    Some extracts end everyone's period on their own last day, and some at each person's last visit. How long before
    that day the recent periods typically end tells which, and so how long a silence is natural.
    """
    people, keys = records.people, records.study.data.people
    extracted = min(_last_day(records), now)
    if records.has_stays or (keys and keys.end_is == "discharge") or now - extracted > _LONGEST_WAIT:
        return records
    goes_on = not_yet_due(people, extracted, is_alive=~(people.death < now)) & (people.end < now)
    if goes_on.any():
        text = "People whose observation ends with the extract, or at a recent last visit, count as still observed."
        notes.append(Note(text, count=int(goes_on.sum())))
    return replace(records, people=replace(people, end=np.where(goes_on, np.nan, people.end)))
