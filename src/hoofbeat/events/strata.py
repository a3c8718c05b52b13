"""Brings back what matching erased: how common the disease is in each sex and age band of the population."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit

from hoofbeat.cohort import SMALLEST_COUNT
from hoofbeat.events.database import DAY
from hoofbeat.events.designs import index_dates
from hoofbeat.events.people import OLDEST, Population
from hoofbeat.events.rules import Stratum
from hoofbeat.study.schema import Study

_BAND_YEARS = 5
_BANDS = OLDEST // _BAND_YEARS + 1
_FEWEST_CASES = 10
"""Neighbouring age bands are joined until they have this many, since a rate from fewer is mostly noise."""
_CENSUSES = 16


def estimate_strata(
    study: Study, people: Population, persons: np.ndarray, rows: pd.DataFrame
) -> tuple[tuple[Stratum, ...], timedelta]:
    """The strata of a population, given the matched rows drawn from it, and the time that its risks cover.

    A stratum's offset is the log-odds of a diagnosis among its people, less that among its sampled rows: the log
    of the controls' sampling fraction over the cases'.
    """
    assert study.controls is not None
    match = study.controls.match
    sexes = list(people.sex.categories) if match.sex else [None]

    def count(who: np.ndarray, times: np.ndarray | float) -> np.ndarray:
        sex = people.sex.codes[who].astype(int) if match.sex else np.zeros(len(who), dtype=int)
        age = np.zeros(len(who)) if match.birth is None else people.age(who, times)
        known = (sex >= 0) & ~np.isnan(age)
        cells = sex[known] * _BANDS + (age[known] // _BAND_YEARS).astype(int)
        return np.bincount(cells, minlength=len(sexes) * _BANDS).reshape(-1, _BANDS)

    diagnosed = index_dates(people, study)
    cases = persons[~np.isnan(diagnosed[persons])]
    cases = cases[people.eligible(cases, diagnosed[cases])]
    censuses, period = _period_of_diagnosis(diagnosed[cases])
    at_risk = [count(persons[people.eligible(persons, day) & ~(diagnosed[persons] < day)], day) for day in censuses]
    # A control counts in its case's stratum, as it was drawn.
    sampled = [
        count(part["case"].to_numpy(), part["time"].to_numpy())
        for part in (rows[rows["outcome"]], rows[~rows["outcome"]])
    ]
    counts = np.stack([count(cases, diagnosed[cases]), np.mean(at_risk, axis=0), *sampled], axis=-1)
    risk_period = study.horizon or period
    return _strata(dict(zip(sexes, counts, strict=True)), risk_period / period, study.prevalence), risk_period


def offsets_of(strata: Sequence[Stratum], sex: pd.Categorical, age: np.ndarray) -> np.ndarray:
    """Each person's offset, or NaN for one in no stratum."""
    offsets = np.full(len(age), np.nan)
    for stratum in strata:  # youngest first, so that each overwrites the last from its own age on
        of_sex = True if stratum.sex is None else np.asarray(sex == stratum.sex)
        of_age = True if stratum.from_age is None else age >= stratum.from_age
        offsets[np.broadcast_to(of_sex & of_age, age.shape)] = stratum.offset
    return offsets


def _period_of_diagnosis(times: np.ndarray) -> tuple[np.ndarray, timedelta]:
    """Even dates across it, and its length. Quantiles give its ends, so that a stray date cannot stretch it."""
    early, late = np.quantile(times, [0.025, 0.975])
    margin = (late - early) * 0.025 / 0.95
    first, last = max(early - margin, times.min()), min(late + margin, times.max())
    censuses = first + (np.arange(_CENSUSES) + 0.5) / _CENSUSES * (last - first)
    return censuses, timedelta(days=round((last - first) / DAY) + 1)


def _strata(
    counts: dict[str | None, np.ndarray], share_of_period: float, prevalence: float | None
) -> tuple[Stratum, ...]:
    """`counts` has, for each sex and age band: cases, people at risk, sampled cases, sampled controls."""
    sexes, ages, totals = [], [], []
    for sex, bands in counts.items():
        if bands[:, 1].sum() >= SMALLEST_COUNT:
            starts = _joined_bands(bands[:, 0])
            sexes += [sex] * len(starts)
            ages += [start * _BAND_YEARS for start in starts] if len(starts) > 1 else [None]
            totals += list(np.add.reduceat(bands, starts))
    cases, at_risk, sampled_cases, sampled_controls = np.reshape(totals, (-1, 4)).T
    # The middle of 0 to 4 stands in for a small count, which the offset would otherwise give away.
    cases = np.where(cases < SMALLEST_COUNT, (SMALLEST_COUNT - 1) / 2, cases)
    log_odds = logit(np.minimum(-np.expm1(-cases / np.maximum(at_risk, 1) * share_of_period), 0.999))
    if prevalence and totals:
        log_odds += brentq(lambda shift: np.average(expit(log_odds + shift), weights=at_risk) - prevalence, -60, 60)
    few = sampled_cases < SMALLEST_COUNT
    overall = np.sum(list(counts.values()), axis=(0, 1))
    sampled_odds = np.where(few, overall[2] / overall[3], sampled_cases / np.maximum(sampled_controls, 1))
    offsets = np.round(log_odds - np.log(sampled_odds), 3)
    return tuple(Stratum(sex=s, from_age=a, offset=o) for s, a, o in zip(sexes, ages, offsets.tolist(), strict=True))


def _joined_bands(cases: np.ndarray) -> list[int]:
    """The first band of each run of bands that holds enough cases."""
    starts, gathered = [0], 0
    for band, count in enumerate(cases):
        gathered += count
        if gathered >= _FEWEST_CASES and cases[band + 1 :].sum() >= _FEWEST_CASES:
            starts.append(band + 1)
            gathered = 0
    return starts
