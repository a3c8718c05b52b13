"""Ranks a whole population's undiagnosed people by risk."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.opening import check_sources
from hoofbeat.data.records.rules import EventRules
from hoofbeat.data.records.screening import AsOf, Inputs, Screened
from hoofbeat.data.source import source_of
from hoofbeat.model.finished import Model
from hoofbeat.model.misreading import refuse_misread_records
from hoofbeat.model.reasons import reasons_for_people
from hoofbeat.model.row_notes import row_notes
from hoofbeat.model.scoring import said_to_differ
from hoofbeat.study.durations import describe_duration
from hoofbeat.study.schema import Study

NO_STRATUM = "no risk: the development data had nobody of this sex and age"
LIST_SIZE = 100
_MOST_EXPLAINED = 1_000
"""Of those who are above the threshold but not on the list."""


@dataclass(frozen=True)
class Screening:
    ranking: pd.DataFrame
    """The highest risk first. `expected_cases` and `number_needed_to_screen` are for screening down to each row."""
    assumption: str
    notes: list[Note]


def screen(model: Model, study: Study, as_of: AsOf, top: int = LIST_SIZE, reasons: bool = True) -> Screening:
    """The first `top` people are `listed`."""
    notes: list[Note] = []
    with source_of(study).population(model.contract.rules, as_of, notes) as screened:
        rules = cast(EventRules, model.contract.rules)  # the source has refused any others
        scored = pd.concat([_score(model, inputs) for inputs in _checked(model, study, screened)], ignore_index=True)
        offsets = scored.pop("offset")
        scored.insert(0, "patient", screened.records.patients(screened.persons, owners=True))
        if screened.records.has_stays:
            scored.insert(1, "stay", screened.records.patients(screened.persons))
        share = scored["risk"].mean() if rules.matched else model.contract.assumed_prevalence
        scored.insert(len(scored.columns) - 1, "assumed_prevalence", share)
        if rules.has_windows and not screened.records.study.data.elapsed:
            scored["index_date"] = screened.index_times.astype("datetime64[s]")
        ranking = rank(scored)
        if not rules.promises_yield:
            ranking[["expected_cases", "number_needed_to_screen"]] = np.nan
        ranking["listed"] = (ranking["rank"] <= top) & ranking["risk"].notna()
        if reasons:
            flagged = ranking["above_threshold"] & ranking["risk"].notna()
            rows = ranking.index[ranking["listed"] | (flagged & (flagged.cumsum() <= _MOST_EXPLAINED))]
            said = reasons_for_people(model, screened, rows.to_numpy(), np.log(np.exp(offsets).mean()))
            ranking["reasons"] = pd.Series(said, rows, dtype="str")
    return Screening(ranking.reset_index(drop=True), _assumption(model, rules, share), notes)


def _checked(model: Model, study: Study, screened: Screened) -> Iterator[Inputs]:
    """The batches, unless a site seems to write a test in another unit than the model's."""
    sites, differ = pd.Series(screened.records.people.site[screened.persons]), said_to_differ(model, study)
    for inputs in screened.batches():
        own, sites = sites.iloc[: len(inputs.features)], sites.iloc[len(inputs.features) :]
        for site, rows in own.groupby(own, observed=True).indices.items():
            refuse_misread_records(model, inputs.features.take(rows), differ, f"Site {site}")
        yield inputs


def rank(scored: pd.DataFrame) -> pd.DataFrame:
    """
    >>> rank(pd.DataFrame({"patient": ["a", "b"], "risk": [0.1, 0.4]}))
       rank patient  risk  expected_cases  number_needed_to_screen
    1     1       b   0.4             0.4                      2.5
    0     2       a   0.1             0.5                      4.0
    """
    ranking = scored.sort_values("risk", ascending=False, kind="stable")
    place, cases = np.arange(1, len(ranking) + 1), ranking["risk"].cumsum()
    ranking.insert(0, "rank", place)
    ranking.insert(at := list(ranking).index("risk") + 1, "expected_cases", cases.round(6))
    ranking.insert(at + 1, "number_needed_to_screen", (place / cases).round(1))
    return ranking


def risks_of(model: Model, records: Records, persons: np.ndarray, times: np.ndarray) -> np.ndarray:
    """What screening would give each of these people at their time. NaN where it would give no risk."""
    rules, risks = cast(EventRules, model.contract.rules), np.full(len(persons), np.nan)
    check_sources(rules, records.mapping)
    screened = Screened(records, rules, persons, times)
    if len(screened.rows):
        risks[screened.rows] = np.concatenate([model.risks_of_people(*inputs)[0] for inputs in screened.batches()])
    return risks


def _score(model: Model, inputs: Inputs) -> pd.DataFrame:
    risk, judged = model.risks_of_people(*inputs)
    notes = row_notes(model.contract, model.fitted, inputs.features)
    notes[np.isnan(risk)] = NO_STRATUM
    columns = {"risk": risk, "above_threshold": judged >= model.threshold, **model.band_column(judged), "note": notes}
    return pd.DataFrame(columns | {"offset": 0.0 if inputs.offsets is None else inputs.offsets})


def _assumption(model: Model, rules: EventRules, share: float) -> str:
    if rules.has_windows:
        if not rules.course:
            return (
                "Risks are for each person's whole window, however much of it has passed, so they promise no yield."
                " Train again for the risk that is left."
            )
        return f"{model.assumption} That is as a person's window opens: each risk is for what is left of it."
    if not rules.matched:
        return model.assumption
    within = f" within {describe_duration(rules.risk_period)}" if rules.risk_period else ""
    update, rate = model.contract.recalibration, "the development population's rate in each sex and age band"
    if update:
        rate = f"the rate of {update.where}, on whom the model was recalibrated"
    is_scaled = update.is_stated_prevalence if update else bool(model.contract.prevalence)
    rate += ", scaled to the study's prevalence" * is_scaled
    if not rules.promises_yield:
        return (
            "This model learned from the day of diagnosis, so on any other day its risks may be far too high, and"
            " promise no yield. To learn from a day like this one, train with a `horizon` and no `index`."
        )
    return (
        f"Risks are of a diagnosis{within}, at {rate}. They assume that {100 * share:.3g}% of these people are cases."
    )
