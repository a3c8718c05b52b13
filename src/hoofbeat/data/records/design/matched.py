"""The matched design: cases, each with controls who share its index date."""

from zlib import crc32

import numpy as np
import pandas as pd

from hoofbeat.data.records.design.designs import Attrition, index_dates, opposite
from hoofbeat.data.records.design.matching import draw_controls
from hoofbeat.data.records.loading.population import Population
from hoofbeat.study.records import Controls
from hoofbeat.study.schema import RecordsStudy


def match_cases(study: RecordsStudy, controls: Controls, attrition: Attrition) -> pd.DataFrame:
    """The matched design's rows: person, time, outcome, and `case`, the person whose set it is."""
    people, everyone = attrition.people, np.arange(len(attrition.people))
    times = index_dates(people, study)
    is_case = attrition.would_be_cases = ~np.isnan(times)
    attrition.note("People who meet the case definition.", is_case)
    if controls.match.sex and (people.sex.codes < 0).any():
        attrition.step("With a known sex", people.sex.codes >= 0, "no sex to match on")
    if controls.match.birth is not None and np.isnan(people.birth).any():
        attrition.step("With a known birth date", ~np.isnan(people.birth), "no birth date to match on")
    for condition, met in people.conditions(everyone, times):
        otherwise = f"a case {opposite(condition)} on the index date"
        attrition.step(f"Keeping only cases {condition} on their index date", met | ~is_case, otherwise)

    candidates = np.flatnonzero(attrition.kept)
    strata = pd.DataFrame(
        {"site": people.site[candidates], "sex": people.sex[candidates] if controls.match.sex else ""}
    )
    pairs = [np.empty((2, 0), dtype=np.int64)]
    for stratum, positions in strata.groupby(["site", "sex"], observed=True).indices.items():
        # A stratum's draws depend on nothing outside it, such as which other sites there are.
        random = np.random.default_rng([study.search.seed, crc32("\n".join(stratum).casefold().encode())])
        pairs.append(_match_stratum(controls, people, candidates[positions], times, random))
    cases, drawn = np.concatenate(pairs, axis=1)

    found = np.bincount(cases, minlength=len(people))
    short = attrition.kept & is_case & (found < controls.per_case)
    attrition.note("Cases for whom no control could be found were left out.", short & (found == 0), warn=True)
    attrition.note(f"Cases with fewer than {controls.per_case} controls.", short & (found > 0))
    attrition.step("Keeping only cases with a control", ~is_case | (found > 0), "a case with no control")
    matched = np.flatnonzero(found)
    persons, sets = np.concatenate([matched, drawn]), np.concatenate([matched, cases])
    attrition.step(
        "Cases and the controls drawn for them",
        np.bincount(persons, minlength=len(people)) > 0,
        "not drawn as a control",
    )
    rows = pd.DataFrame({"person": persons, "time": times[sets], "outcome": persons == sets, "case": sets})
    return rows.sort_values(["case", "outcome", "person"], ascending=[True, False, True], ignore_index=True)


def _match_stratum(
    controls: Controls,
    people: Population,
    persons: np.ndarray,
    times: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    match, is_case = controls.match, ~np.isnan(times[persons])
    cases, pool = persons[is_case], persons[~is_case]

    def suits(case: np.ndarray, control: np.ndarray) -> np.ndarray:
        case, control = cases[case], pool[control]
        suitable = people.eligible(control, times[case])
        if match.history is not None:
            apart = people.history(case, times[case]) - people.history(control, times[case])
            suitable &= np.abs(apart) <= match.history.total_seconds()
        return suitable

    births = np.zeros(len(persons)) if match.birth is None else people.birth[persons]
    tolerance = match.birth.total_seconds() if match.birth else 0
    case, control = draw_controls(births[is_case], births[~is_case], tolerance, controls.per_case, suits, random)
    return np.stack([cases[case], pool[control]])
