"""Ends of observation that say only when the extract was made, or when someone last came, and not that they left."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data.records.design.follow_up import Coverage
from hoofbeat.data.records.loading.population import Population
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.sql.database import DAY, YEAR

_WAITS_BETWEEN_VISITS = 4
_RISE = 1.5
"""If the ends are last visits, the records for each person who seems to be observed rise by more than this."""
_FEWEST_RECORDS = 10


def not_yet_due(people: Population, extracted: np.ndarray | float, is_alive: np.ndarray) -> np.ndarray:
    """Those whose silence, from their end to the extract, is natural at their site. Blank ends show that none is."""
    if np.isnan(people.end[is_alive]).sum() > 0.01 * is_alive.sum():
        return np.zeros(len(people), dtype=bool)
    silence = np.maximum(extracted - people.end, 0)
    is_recent = is_alive & (silence < YEAR)
    usual = pd.Series(silence[is_recent]).groupby(people.site.codes[is_recent]).median()
    natural = _WAITS_BETWEEN_VISITS * usual.reindex(range(len(people.site.categories))).to_numpy()[people.site.codes]
    return is_alive & (silence <= natural) & ~(silence > people.end - people.start)


def observed_past_last_visits(records: Records) -> Records:
    """Where observation ends at a recent last visit, it is taken to go on until the site's records end.

    A diagnosis would have brought them back. Taken for lost, they would leave only the ill to stand for everyone.
    """
    design, people = records.study.data, records.people
    if design.elapsed or records.has_stays or (design.people and design.people.end_is) or np.isnan(people.end).all():
        return records
    last = Coverage.of(records).last[people.site.codes]
    goes_on = not_yet_due(people, last, np.isnan(people.death)) & (people.end < last)
    for site in np.unique(people.site.codes[goes_on]):
        own = people.site.codes == site
        goes_on[own] &= _records_outlast_people(records, site, np.median(people.end[own & goes_on]), last[own][0])
    if not goes_on.any():
        return records
    text = "People whose observation ends at a recent last visit count as followed until the records end."
    people = replace(people, end=np.where(goes_on, last, people.end))
    return replace(records, people=people, notes=[*records.notes, Note(text, count=int(goes_on.sum()))])


def _records_outlast_people(records: Records, site: int, since: float, last: float) -> bool:
    """Whether the records keep coming from `since` on, as they would not if those people had really left."""
    people, days = records.people, records.days_of_case_sources.query("site == @site")
    starts, ends = people.start[people.site.codes == site], people.end[people.site.codes == site] + DAY

    def count_and_time(first: float, stop: float) -> tuple[float, float]:
        count = days["records"][days["day"].between(first, stop, inclusive="left")].sum()
        return count, (np.fmin(ends, stop) - np.fmax(starts, first)).clip(0).sum()

    (late, late_time), (early, early_time) = count_and_time(since, last + DAY), count_and_time(since - 2 * YEAR, since)
    expected = early * late_time / max(early_time, 1)
    return bool(early >= _FEWEST_RECORDS and late > max(_RISE * expected, expected + 3 * np.sqrt(expected)))
