"""Ranks a whole population's undiagnosed people by risk."""

from dataclasses import dataclass
from datetime import date
from typing import cast

import numpy as np
import pandas as pd
from scipy.special import expit

from hoofbeat.cohort import Features, Note
from hoofbeat.data.records.rules import EventRules
from hoofbeat.data.source import source_of
from hoofbeat.model.finished import Model
from hoofbeat.model.row_notes import row_notes
from hoofbeat.study.durations import describe_duration
from hoofbeat.study.schema import Study

NO_STRATUM = "no risk: the development data had nobody of this sex and age"


@dataclass(frozen=True)
class Screening:
    ranking: pd.DataFrame
    """The highest risk first. `expected_cases` and `number_needed_to_screen` are for screening down to each row."""
    assumption: str
    notes: list[Note]


def screen(model: Model, study: Study, as_of: date) -> Screening:
    notes: list[Note] = []
    batches = source_of(study).population(model.contract.rules, as_of, notes)
    scored = pd.concat([_score(model, *batch) for batch in batches], ignore_index=True)
    rules = cast(EventRules, model.contract.rules)  # the source has refused any others
    share = scored["risk"].mean() if rules.matched else model.contract.assumed_prevalence
    scored.insert(len(scored.columns) - 1, "assumed_prevalence", share)
    return Screening(rank(scored), _assumption(model, rules, share), notes)


def rank(scored: pd.DataFrame) -> pd.DataFrame:
    """
    >>> rank(pd.DataFrame({"patient": ["a", "b"], "risk": [0.1, 0.4]}))
       rank patient  risk  expected_cases  number_needed_to_screen
    0     1       b   0.4             0.4                      2.5
    1     2       a   0.1             0.5                      4.0
    """
    ranking = scored.sort_values("risk", ascending=False, kind="stable", ignore_index=True)
    place, cases = np.arange(1, len(ranking) + 1), ranking["risk"].cumsum()
    ranking.insert(0, "rank", place)
    ranking.insert(3, "expected_cases", cases.round(6))
    ranking.insert(4, "number_needed_to_screen", (place / cases).round(1))
    return ranking


def _score(model: Model, patients: np.ndarray, features: Features, offsets: np.ndarray | None) -> pd.DataFrame:
    log_odds = model.fitted.log_odds(features)
    in_sample = model.on_scale(log_odds)
    risk = in_sample if offsets is None else expit(log_odds + offsets)
    notes = row_notes(model.contract, model.fitted, features)
    notes[np.isnan(risk)] = NO_STRATUM
    # The threshold was chosen among matched people, so it marks those who are unusual for their sex and age.
    above, bands = in_sample >= model.threshold, model.band_column(np.where(np.isnan(risk), np.nan, in_sample))
    return pd.DataFrame({"patient": patients, "risk": risk, "above_threshold": above, **bands, "note": notes})


def _assumption(model: Model, rules: EventRules, share: float) -> str:
    if not rules.matched:
        return model.assumption
    within = f" within {describe_duration(rules.risk_period)}" if rules.risk_period else ""
    scaled = ", scaled to the study's prevalence" if model.contract.prevalence else ""
    return (
        f"Risks are of a diagnosis{within}, at the development population's rate in each sex and age band{scaled}."
        f" They assume that {100 * share:.3g}% of these people are cases."
    )
