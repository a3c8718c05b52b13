"""Screens the development sites on past dates, each person by a model that never saw them."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
from scipy.special import logit

from hoofbeat.cohort import Cohort
from hoofbeat.data.records.backtest import horizon_of, known_weights, past_dates, rows_on_dates
from hoofbeat.data.records.cohort import StudyRows, choose_rows
from hoofbeat.data.records.design.designs import seconds
from hoofbeat.data.records.design.lots import kept_for_gate, tickets, uniform
from hoofbeat.data.records.design.strata import estimate_strata
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.opening import open_records
from hoofbeat.data.records.rules import STRATUM, Course, EventRules, stratum_of
from hoofbeat.data.records.sql.database import YEAR
from hoofbeat.errors import InputError
from hoofbeat.model.finished import Model
from hoofbeat.model.screening import risks_of
from hoofbeat.search.results import SearchResult, SplitResult
from hoofbeat.study.schema import RecordsStudy
from hoofbeat.validation.screening_yield import Backtest, yields_by_size

_FEWEST_DATES, _ENOUGH_CASES, _LONGEST_AGO = 5, 100, 15 * YEAR
"""It goes back from the latest date until it has enough cases, or the dates say little about today."""


def backtest(
    study: RecordsStudy, cohort: Cohort, rules: EventRules, result: SearchResult, model: Model
) -> Backtest | None:
    """None if the records have no date with a whole horizon after it. `rules` has all the cohort's features."""
    splits = [each for each in result.splits if each.split.scheme != "site" and each.split.repeat == 0]
    since = study.search.holdout and study.search.holdout.since
    with open_records(study) as records:
        dates = past_dates(records)
        if not len(dates := dates[dates >= seconds(since)] if since else dates):
            return None
        entrants = choose_rows(records)
        followed = np.flatnonzero(~entrants.described["lost"])
        if entrants.described["patient"].iloc[followed].tolist() != cohort.rows["patient"].tolist():
            raise InputError("The study's files changed while it was training.")
        among = ~records.people.site.isin(study.external) & ~kept_for_gate(records)
        share = 1 if since else sum(len(each.split.test) for each in splits) / len(cohort.positions("development"))
        fold = _folds(records, entrants.rows["person"].to_numpy()[followed], splits, share)
        rows = _recent(rows_on_dates(records, among, dates), fold)
        everyone, rows = rows, rows[fold[rows["person"]] >= 0].reset_index(drop=True).assign(risk=np.nan)
        for at, own in enumerate(_fold_models(records, entrants, cohort, rules, splits, model, among, fold)):
            if (tested := fold[rows["person"]] == at).any():
                persons, times = (rows[name].to_numpy()[tested] for name in ("person", "time"))
                rows.loc[tested, "risk"] = risks_of(own, records, persons, times)
        if since:  # the earlier sets took some people away, and not at random
            totals = [table.groupby("outcome")["stands_for"].sum() for table in (everyone, rows)]
            rows["stands_for"] *= rows["outcome"].map(totals[0] / totals[1])
        if (rows := rows.dropna(subset="risk")).empty:
            return None
        rows["weight"] = known_weights(records, rows, logit(rows["risk"].to_numpy().clip(1e-9, 1 - 1e-9)))
        lists = yields_by_size(rows, share, study.data.horizon is not None, study.policy)
        days = tuple(pd.to_datetime(np.unique(rows["time"]), unit="s"))
        return Backtest(days, timedelta(seconds=horizon_of(records)), share, lists)


def _folds(records: Records, persons: np.ndarray, splits: list[SplitResult], share: float) -> np.ndarray:
    """For everyone, the split whose model scores them, or -1. Those outside the cohort are dealt out at random."""
    owners = tickets(records, "folds", by_owner=True)
    fold = (uniform(owners) / share * len(splits)).astype(int)
    fold[fold >= len(splits)] = -1
    fold[np.isin(owners, owners[persons])] = -1
    for at, each in enumerate(splits):
        fold[np.isin(owners, owners[persons[each.split.test]])] = at
    return fold


def _recent(rows: pd.DataFrame, fold: np.ndarray) -> pd.DataFrame:
    cases = (rows["outcome"] & (fold[rows["person"]] >= 0)).groupby(rows["time"]).sum()[::-1]
    is_recent = cases.index > cases.index.max() - _LONGEST_AGO
    count = max(_FEWEST_DATES, int(((cases.cumsum() - cases < _ENOUGH_CASES) & is_recent).sum()))
    return rows[rows["time"].isin(cases.index[:count])]


def _fold_models(
    records: Records,
    entrants: StudyRows,
    cohort: Cohort,
    rules: EventRules,
    splits: list[SplitResult],
    model: Model,
    among: np.ndarray,
    fold: np.ndarray,
) -> Iterator[Model]:
    """Each split's model, finished as the final one was. Its rates too come only from people that it does not score."""
    people, sets = records.people, entrants.described["matched_set"]
    cases = entrants.rows[~entrants.described["lost"]]
    for at, each in enumerate(splits):
        training, own = cohort.take(each.split.train), rules.restricted_to(each.model.inputs)
        if own.has_windows:
            own = own.model_copy(update={"course": Course.of(training)})
        elif own.matched:
            drawn = entrants.rows[sets.isin(training.rows["matched_set"])]
            holdout = records.study.search.holdout
            until = seconds(holdout.since) if holdout and holdout.since else np.inf
            counted = among if np.isfinite(until) else among & (fold != at)
            strata = estimate_strata(records, np.flatnonzero(counted), drawn, until).strata
            case, time = (cases[name].to_numpy()[each.split.train] for name in ("case", "time"))
            extras = pd.DataFrame({STRATUM: stratum_of(strata, people.sex[case], people.age(case, time))})
            own = own.model_copy(update={"strata": strata}).recalibrated(
                replace(training, extras=extras), each.inner_risk
            )
        contract = model.contract.model_copy(update={"rules": own, "case_share": each.model.case_share})
        yield replace(model, contract=contract, fitted=each.model)
