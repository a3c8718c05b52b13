"""The matched design: cases, each with controls who share its index date.

With a horizon, the sets are a sample of the days on which people could be screened: a case's index date is any day
within the horizon before its diagnosis, and a control is anyone who stays undiagnosed for that long. Otherwise the
index date is that of the diagnosis, and a control is never a case.
"""

import numpy as np
import pandas as pd

from hoofbeat.data.records.design.designs import Attrition, index_dates, opposite
from hoofbeat.data.records.design.follow_up import Coverage, follow_up
from hoofbeat.data.records.design.lots import tickets, uniform
from hoofbeat.data.records.design.matching import Entrants, draw_controls
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.sql.database import DAY
from hoofbeat.study.records import Controls


def case_times(records: Records) -> np.ndarray:
    """The index date that each person would have as a case, or NaN."""
    diagnosed, horizon = index_dates(records.people, records.study), records.rules.horizon
    if horizon is None:
        return diagnosed
    length, step = horizon.total_seconds(), time_step(records)
    return diagnosed - np.floor(uniform(tickets(records, "index date")) * (length / step + 1)) * step


def time_step(records: Records) -> float:
    """Index dates are whole days, unless the study counts in hours."""
    horizon = records.rules.horizon
    return 1 if records.study.data.elapsed or (horizon and horizon.total_seconds() % DAY) else DAY


def match_cases(records: Records, controls: Controls, attrition: Attrition, for_gate: np.ndarray) -> pd.DataFrame:
    """The rows: person, time, outcome, `case` (the person whose set it is) and, with a horizon, `FollowUp`'s.

    The people `for_gate` are matched among themselves, so that no version is ever trained on one of them.
    """
    people, horizon = records.people, records.rules.horizon
    times = case_times(records)
    is_diagnosed = attrition.would_be_cases = ~np.isnan(times)
    attrition.note("People who meet the case definition.", is_diagnosed)
    if controls.match.sex and (people.sex.codes < 0).any():
        attrition.step("With a known sex", people.sex.codes >= 0, "no sex to match on")
    if controls.match.birth is not None and np.isnan(people.birth).any():
        attrition.step("With a known birth date", ~np.isnan(people.birth), "no birth date to match on")
    may_serve = attrition.kept & (True if horizon else ~is_diagnosed)

    diagnosed = np.flatnonzero(is_diagnosed)
    for step, otherwise, met in _conditions_for_cases(records, diagnosed, times[diagnosed]):
        keep = np.ones(len(people), dtype=bool)
        keep[diagnosed] = met
        attrition.step(f"Keeping only cases {step}", keep, f"a case {otherwise}")
    is_case = attrition.kept & is_diagnosed
    cases, drawn = _draw(records, controls, is_case, may_serve, times, for_gate)

    found = np.bincount(cases, minlength=len(people))
    short = is_case & (found < controls.per_case)
    attrition.note("Cases for whom no control could be found were left out.", short & (found == 0), warn=True)
    attrition.note(f"Cases with fewer than {controls.per_case} controls.", short & (found > 0))
    attrition.step("Keeping only cases with a control", ~is_diagnosed | (found > 0), "a case with no control")
    matched = np.flatnonzero(found)
    persons, sets = np.concatenate([matched, drawn]), np.concatenate([matched, cases])
    rows_of = np.bincount(persons, minlength=len(people))
    attrition.step("Cases and the controls drawn for them", rows_of > 0, "not drawn as a control")
    if is_diagnosed[drawn].any():
        attrition.readmit("Cases and the controls drawn for them, who may be later cases", persons)

    rows = pd.DataFrame({"person": persons, "time": times[sets], "outcome": persons == sets, "case": sets})
    if horizon:
        followed = follow_up(records, persons, times[sets], horizon.total_seconds())
        rows = rows.assign(follow_up=followed.follow_up, lost=followed.lost)
    return rows.sort_values(["case", "outcome", "person"], ascending=[True, False, True], ignore_index=True)


def could_be_cases(records: Records, persons: np.ndarray, times: np.ndarray) -> np.ndarray:
    return np.logical_and.reduce([met for *_, met in _conditions_for_cases(records, persons, times)])


def _conditions_for_cases(
    records: Records, persons: np.ndarray, times: np.ndarray
) -> list[tuple[str, str, np.ndarray]]:
    """What is said of those who meet each, what of the others, and who meets it."""
    conditions = [
        (f"{condition} on their index date", f"{opposite(condition)} on the index date", met)
        for condition, met in records.people.conditions(persons, times)
    ]
    if horizon := records.rules.horizon:
        length = horizon.total_seconds()
        met = Coverage.of(records).spans(persons, times, length) & follow_up(records, persons, times, length).outcome
        conditions.append(("whose horizon the records cover", "whose horizon the records do not cover", met))
    return conditions


def _draw(
    records: Records,
    controls: Controls,
    is_case: np.ndarray,
    may_serve: np.ndarray,
    times: np.ndarray,
    for_gate: np.ndarray,
) -> np.ndarray:
    """Two rows: cases, and their controls. A stratum's draws depend on nothing outside it, such as other sites."""
    people, match, horizon = records.people, controls.match, records.rules.horizon
    diagnosed, lots = index_dates(people, records.study), tickets(records, "matching")
    births = np.zeros(len(people)) if match.birth is None else people.birth
    tolerance = match.birth.total_seconds() if match.birth else 0

    def suits(case: np.ndarray, control: np.ndarray) -> np.ndarray:
        case, control = cases[case], pool[control]
        suitable = people.eligible(control, times[case])
        if horizon:
            suitable &= ~(diagnosed[control] <= times[case] + horizon.total_seconds())
        if match.history is not None:
            apart = people.history(case, times[case]) - people.history(control, times[case])
            suitable &= np.abs(apart) <= match.history.total_seconds()
        return suitable

    strata = pd.DataFrame({"site": people.site.codes, "sex": people.sex.codes * bool(match.sex), "gate": for_gate})
    pairs = [np.empty((2, 0), dtype=np.int64)]
    for members in strata.groupby(list(strata)).indices.values():
        cases, pool = members[is_case[members]], members[may_serve[members]]
        cases = cases[np.lexsort((lots[cases], times[cases]))]  # so that a new case yields to the earlier ones
        of_cases, of_pool = (Entrants(births[persons], lots[persons]) for persons in (cases, pool))
        case, control = draw_controls(of_cases, of_pool, tolerance, controls.per_case, suits)
        pairs.append(np.stack([cases[case], pool[control]]))
    return np.concatenate(pairs, axis=1)
