"""What became of people within the horizon: diagnosed, dead or discharged, followed through it, or lost."""

from typing import NamedTuple, Self

import numpy as np

from hoofbeat.cohort import Note
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.sql.database import DAY

_LATE_RECORD = 31 * DAY
"""An observation period often ends at the last visit, a little before the death or the diagnosis is recorded."""


class FollowUp(NamedTuple):
    outcome: np.ndarray
    """Whether they were diagnosed within the horizon."""
    follow_up: np.ndarray
    lost: np.ndarray
    """As in `Cohort.rows`."""


class Coverage(NamedTuple):
    """For each site, the first and the last day on which the records could show a case. NaN if that is unknown."""

    first: np.ndarray
    last: np.ndarray
    site: np.ndarray
    """Each person's."""

    @classmethod
    def of(cls, records: Records) -> Self:
        sites = records.people.site
        first, last = np.full((2, len(sites.categories)), np.nan)
        if not records.study.data.elapsed:
            last = np.where(records.ends.are_known, records.ends.last_day, np.nan)
            begun = records.days_of_case_sources.groupby(["site", "source"])["day"].min().sort_values()
            earliest = begun.groupby("site").head(records.rules.cases.at_least).groupby("site").max()
            first[earliest.index] = earliest
        return cls(np.where(np.isnan(last), np.nan, first), last, sites.codes)

    def spans(self, persons: np.ndarray, times: np.ndarray | float, horizon: float) -> np.ndarray:
        """Whether a diagnosis on any day of the horizon would be in the records."""
        site = self.site[persons]
        return ~(times < self.first[site]) & ~(times + horizon > self.last[site] + DAY)


def follow_up(records: Records, persons: np.ndarray, times: np.ndarray, horizon: float) -> FollowUp:
    """For people who are under observation, and not yet diagnosed, at these times. The horizon is in seconds."""
    design, people, until = records.study.data, records.people, times + horizon
    diagnosed, ended = people.diagnosed[persons], people.death[persons]
    left = people.observed_until(persons, times)
    if not design.elapsed:
        # Counted in whole days, the horizon takes in all of its last day, whether or not records have a time of day.
        diagnosed = np.where((times % DAY == 0) & (until % DAY == 0), diagnosed // DAY * DAY, diagnosed)
    slack = min(_LATE_RECORD, horizon / 12)
    known_until = left + slack
    if design.ends_at_discharge:
        ended, left = np.fmin(ended, left), np.full(len(persons), np.nan)
    if not design.elapsed:
        last, natural_silence = (of_sites[people.site.codes[persons]] for of_sites in records.ends)
        silent_until = last + np.maximum(slack, natural_silence)
        left = np.fmin(left, np.where(until > silent_until, last, np.nan))
        known_until = np.fmin(known_until, silent_until)
    outcome = diagnosed <= np.fmin(until, known_until)
    settled = np.where(outcome, diagnosed, np.where(ended > known_until, np.nan, ended))
    # A calendar year of observation will do for a horizon of 365.25 days.
    lost = ~(settled <= until) & (left + horizon / 100 + DAY * (not design.elapsed) < until)
    last_seen = np.where(lost, left, np.fmin(settled, until))
    return FollowUp(outcome, ((last_seen - times) / horizon).clip(0, 1), lost)


def past_sparse_records(records: Records, undiagnosed: np.ndarray, until: np.ndarray) -> list[Note]:
    """A warning if some count as undiagnosed until well after records that are too few to show where they end."""
    if records.study.data.elapsed:
        return []
    last = np.where(records.ends.are_known, np.nan, records.ends.last_day)[records.people.site.codes]
    count = int((undiagnosed & (until - last > _LATE_RECORD)).sum())
    text = "The sources that define a case end before the horizon of people who count as not diagnosed."
    fix = "If that is where the data stops, say so with `people.end`."
    return [Note(f"{text} {fix}", "warning", count=count)] if count else []
