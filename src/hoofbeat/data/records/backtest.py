"""Who could have been screened on past dates, and what became of them."""

import numpy as np
import pandas as pd

from hoofbeat.censoring import Censoring
from hoofbeat.data.records.design.designs import index_dates, window_starts
from hoofbeat.data.records.design.follow_up import Coverage, follow_up
from hoofbeat.data.records.design.lots import tickets, uniform
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.screening import eligibility
from hoofbeat.data.records.sql.database import DAY, YEAR, one_row

_PEOPLE_A_YEAR = 100_000
"""Of a larger population, every case is taken but only a sample of the others."""
_SHORTEST_STEP = 7 * DAY


def horizon_of(records: Records) -> float:
    """In seconds. A study without one is tested on a year."""
    return records.study.data.horizon.total_seconds() if records.study.data.horizon else 365 * DAY


def past_dates(records: Records) -> np.ndarray:
    """One horizon apart, so that no diagnosis counts twice. They count from the start, so new data only adds dates."""
    rules, horizon, days = records.rules, horizon_of(records), records.days_of_case_sources["day"]
    if records.study.data.elapsed or days.empty:
        return np.empty(0)
    coverage = Coverage.of(records)
    first, last = np.nan_to_num([np.fmin.reduce(coverage.first), np.fmax.reduce(coverage.last)], nan=np.inf)
    first, last = (days.min(), days.max()) if np.isinf(last) else (first, last)
    earliest = " UNION ALL ".join(f"SELECT min(time) AS time FROM {one.view}" for one in records.sources.values())
    (begun,) = one_row(records.database, f"SELECT min(time) FROM ({earliest})")
    looks_back = [rules.eligibility.min_history, *(source.window for source in rules.sources.values())]
    ready = max(first, begun + max((length.total_seconds() for length in looks_back if length), default=0))
    latest = last + DAY - horizon
    start = min(_month_start(ready - DAY, later=1), _month_start(latest))  # a record's own day would point to a patient
    return np.arange(start, latest + 1, max(horizon // DAY * DAY + DAY, _SHORTEST_STEP))[int(start < first) :]


def rows_on_dates(records: Records, among: np.ndarray, dates: np.ndarray) -> pd.DataFrame:
    """A row for each of these people on each date on which screening would have scored them.

    The columns are person, time, `FollowUp`'s, `lead` (seconds until the diagnosis) and `stands_for`.
    """
    rules, horizon, coverage = records.rules, horizon_of(records), Coverage.of(records)
    diagnosed = index_dates(records.people, records.study)
    opened = window_starts(records, rules) if rules.has_windows else None
    most = _PEOPLE_A_YEAR * min(max(horizon, _SHORTEST_STEP) / YEAR, 1)
    # A power of two, so that the sample stays as it is while the population grows.
    stands_for = 1 if rules.has_windows else 2 ** np.ceil(np.log2(max(among.sum() / most, 1)))
    in_sample = among if stands_for == 1 else among & (uniform(tickets(records, "backtest")) < 1 / stands_for)
    persons, found = np.flatnonzero(in_sample | (among & ~np.isnan(diagnosed))), []
    for day in dates:
        own = persons[
            (in_sample[persons] | (diagnosed[persons] <= day + horizon)) & coverage.spans(persons, day, horizon)
        ]
        conditions = eligibility(records, rules, own, day, None if opened is None else opened[own])
        found.append(own[np.logical_and.reduce([met for _, met in conditions])])
    persons, times = np.concatenate([persons[:0], *found]), np.repeat(dates, list(map(len, found)))
    rows = _followed(records, persons, times, times if opened is None else opened[persons])
    return rows.assign(stands_for=np.where(diagnosed[persons] <= times + horizon, 1.0, stands_for))


def rows_on_entry(records: Records, among: np.ndarray) -> pd.DataFrame:
    """As `rows_on_dates`, with each person screened once, as their own window opens."""
    persons = np.flatnonzero(among)
    opened = window_starts(records, records.rules)[persons]
    kept = np.logical_and.reduce([met for _, met in eligibility(records, records.rules, persons, opened, opened)])
    return _followed(records, persons[kept], opened[kept], opened[kept]).assign(stands_for=1.0)


def known_weights(records: Records, rows: pd.DataFrame, traits: np.ndarray) -> np.ndarray:
    """How many people each row stands for once the lost, who get 0, are made up for. `traits` may say who is lost."""
    time, lost, weight = (rows[name].to_numpy() for name in ("follow_up", "lost", "stands_for"))
    censoring = Censoring(time, lost, records.people.site.codes[rows["person"]], weight, traits.reshape(-1, 1))
    weights = np.zeros(len(rows))
    weights[~lost] = censoring.weights(np.flatnonzero(~lost))
    return weights


def _followed(records: Records, persons: np.ndarray, times: np.ndarray, opened: np.ndarray) -> pd.DataFrame:
    """Until a horizon after `opened`."""
    found = follow_up(records, persons, opened, horizon_of(records))
    passed = (times - opened) / horizon_of(records)
    left = ((found.follow_up - passed) / np.maximum(1 - passed, 1e-9)).clip(0, 1)
    lead = np.where(found.outcome, records.people.diagnosed[persons] - times, np.nan)
    columns = {"outcome": found.outcome, "follow_up": np.where(found.follow_up < 1, left, 1), "lost": found.lost}
    return pd.DataFrame({"person": persons, "time": times, **columns, "lead": lead})


def _month_start(time: float, later: int = 0) -> float:
    month = np.datetime64(int(time), "s").astype("datetime64[M]") + np.timedelta64(later, "M")
    return float(month.astype("datetime64[s]").astype(np.int64))
