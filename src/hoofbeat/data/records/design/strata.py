"""Brings back what matching erased: how common the disease is in each sex and age band of the population."""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit

from hoofbeat.data.records.design.designs import index_dates
from hoofbeat.data.records.design.follow_up import Coverage
from hoofbeat.data.records.design.matched import case_times, could_be_cases, time_step
from hoofbeat.data.records.loading.population import OLDEST
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.rules import FEWEST_FOR_A_RATE, Stratum
from hoofbeat.data.records.sql.database import DAY
from hoofbeat.study.durations import read_duration
from hoofbeat.study.schema import RecordsStudy

_BAND_YEARS = 5
_BANDS = OLDEST // _BAND_YEARS + 1
_FEWEST_CASES = 10
"""Neighbouring age bands are joined until they have this many, since a rate from fewer is mostly noise."""
_CENSUSES = 16


class Sampling(NamedTuple):
    strata: tuple[Stratum, ...]
    weights: np.ndarray
    """How many people a control of each stratum stands for, when a case stands for one."""
    risk_period: timedelta


def estimate_strata(records: Records, persons: np.ndarray, rows: pd.DataFrame, until: float = np.inf) -> Sampling:
    """The strata of a population, given the matched rows drawn from it. Only cases from before `until` count.

    A stratum's offset is the log-odds of a diagnosis among its people, less that among its sampled rows: the log
    of the controls' sampling fraction over the cases'.
    """
    study, people, horizon = records.study, records.people, records.rules.horizon
    assert study.data.controls is not None
    match = study.data.controls.match
    sexes = list(people.sex.categories) if match.sex else [None]

    def count(who: np.ndarray, times: np.ndarray | float) -> np.ndarray:
        sex = people.sex.codes[who].astype(int) if match.sex else np.zeros(len(who), dtype=int)
        age = np.zeros(len(who)) if match.birth is None else people.age(who, times)
        known = (sex >= 0) & ~np.isnan(age)
        cells = sex[known] * _BANDS + (age[known] // _BAND_YEARS).astype(int)
        return np.bincount(cells, minlength=len(sexes) * _BANDS).reshape(-1, _BANDS)

    diagnosed, times = index_dates(people, study), case_times(records)
    cases = persons[times[persons] < until]
    cases = cases[could_be_cases(records, cases, times[cases])]
    censuses, length = _period_of_diagnosis(times[cases])
    period, coverage = timedelta(days=round(length / DAY) + 1), horizon and Coverage.of(records)

    def at_risk(day: float) -> np.ndarray:
        present = people.eligible(persons, day) & ~(diagnosed[persons] < day)
        if horizon and coverage:
            present &= coverage.spans(persons, day, horizon.total_seconds())
        return count(persons[present], day)

    # A control counts in its case's stratum, as it was drawn.
    sampled = [
        count(group["case"].to_numpy(), group["time"].to_numpy())
        for group in (rows[rows["outcome"]], rows[~rows["outcome"]])
    ]
    counts = np.stack([count(cases, times[cases]), np.mean(list(map(at_risk, censuses)), axis=0), *sampled], axis=-1)
    by_sex = dict(zip(sexes, counts, strict=True))
    if horizon is None:
        in_months = read_duration(f"{round(period.days / 365.25 * 12)}m")
        within = study.data.horizon or (in_months if period.days > 365 else period)
        return Sampling(*_strata(by_sex, lambda rate: -np.expm1(-rate * (within / period)), study), within)
    # A case was drawn on one of the days of a horizon, and stands for them all. Cases among the lost were never seen.
    controls, step = rows[~rows["outcome"]], time_step(records)
    seen = controls["follow_up"].where(controls["lost"], 1).mean()
    days = (horizon.total_seconds() + step) / (length + step)
    return Sampling(*_strata(by_sex, lambda rate: rate * days / seen, study, seen), horizon)


def _period_of_diagnosis(times: np.ndarray) -> tuple[np.ndarray, float]:
    """Even dates across it, and its length. Quantiles give its ends, so that a stray date cannot stretch it."""
    early, late = np.quantile(times, [0.025, 0.975])
    margin = (late - early) * 0.025 / 0.95
    first, last = max(early - margin, times.min()), min(late + margin, times.max())
    censuses = first + (np.arange(_CENSUSES) + 0.5) / _CENSUSES * (last - first)
    return censuses, last - first


def _strata(
    counts: dict[str | None, np.ndarray], risk: Callable[[np.ndarray], np.ndarray], study: RecordsStudy, seen: float = 1
) -> tuple[tuple[Stratum, ...], np.ndarray]:
    """`counts` has, for each sex and age band: cases, people at risk, sampled cases, sampled controls.

    `risk` turns the cases for each person at risk into a risk. Where only the share `seen` of the cases were followed
    to their diagnosis, the sampled ones are weighted to stand for the rest.
    """
    ages: list[int | None] = []
    sexes, totals = [], []
    for sex, bands in counts.items():
        if bands[:, 1].sum() >= FEWEST_FOR_A_RATE:
            starts = _joined_bands(bands[:, 0], bands[:, 1])
            sexes += [sex] * len(starts)
            ages += [start * _BAND_YEARS for start in starts] if len(starts) > 1 else [None]
            totals += list(np.add.reduceat(bands, starts))
    cases, at_risk, sampled_cases, sampled_controls = np.reshape(totals, (-1, 4)).T

    def log_odds(cases: np.ndarray) -> np.ndarray:
        found = logit(np.clip(risk(cases / np.maximum(at_risk, 1)), 1e-15, 0.999))
        if study.prevalence and totals:
            found += brentq(lambda by: np.average(expit(found + by), weights=at_risk) - study.prevalence, -60, 60)
        return found

    sampled_odds = sampled_cases / seen / np.maximum(sampled_controls, 1)
    overall = np.sum(list(counts.values()), axis=(0, 1)) / np.array([1, 1, seen, 1])
    # The middle of 0 to 4 stands in for a small count, which a saved offset would otherwise give away.
    counted = np.where(cases < FEWEST_FOR_A_RATE, (FEWEST_FOR_A_RATE - 1) / 2, cases)
    if study.data.trained_horizon:
        counted = np.where(cases < FEWEST_FOR_A_RATE, counted, _smoothed(counted, at_risk, sexes, ages))
    offsets = log_odds(counted)
    offsets -= np.log(np.where(sampled_cases < FEWEST_FOR_A_RATE, overall[2] / max(overall[3], 1), sampled_odds))
    strata = (
        Stratum(sex=s, from_age=a, offset=round(o, 3)) for s, a, o in zip(sexes, ages, offsets.tolist(), strict=True)
    )
    return tuple(strata), sampled_odds / np.exp(log_odds(cases))


def _smoothed(cases: np.ndarray, at_risk: np.ndarray, sexes: list[str | None], ages: list[int | None]) -> np.ndarray:
    """The counts, drawn towards a trend by sex and age as far as their scatter about it may be chance.

    A list fills with the strata whose rates are highest, and so would promise too much where that is luck. The true
    scatter of the log rates is estimated by moments (DerSimonian and Laird 1986).
    """
    trend = np.column_stack([pd.get_dummies(list(map(str, sexes)), dtype=float), [age or 0 for age in ages]])
    if (freedom := len(cases) - np.linalg.matrix_rank(trend) if len(cases) else 0) < 1:
        return cases
    hat = trend @ np.linalg.pinv(trend.T * cases @ trend) @ (trend.T * cases)
    rates = np.log(cases / np.maximum(at_risk, 1))
    residuals = rates - hat @ rates
    scatter = max(cases @ residuals**2 - freedom, 0) / (cases @ (1 - np.diag(hat)))
    return cases * np.exp(-residuals / (1 + scatter * cases))


def _joined_bands(cases: np.ndarray, at_risk: np.ndarray) -> list[int]:
    """The first band of each run of bands that has enough cases, or enough people for their absence to be telling."""
    evidence = np.maximum(cases, at_risk * cases.sum() / at_risk.sum())
    starts = [0]
    for band in range(1, _BANDS):
        if min(evidence[starts[-1] : band].sum(), evidence[band:].sum()) >= _FEWEST_CASES:
            starts.append(band)
    few = np.add.reduceat(cases, starts) < FEWEST_FOR_A_RATE
    return [start for at, start in enumerate(starts) if not (at and few[at] and few[at - 1])]
