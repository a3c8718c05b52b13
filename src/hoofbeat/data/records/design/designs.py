"""Who is in the study, and from when: cases with matched controls, or everyone followed from an index date."""

from dataclasses import dataclass, field
from datetime import date
from zlib import crc32

import numpy as np
import pandas as pd

from hoofbeat.cohort import Account, FlowStep, Note
from hoofbeat.data.records.design.matching import draw_controls
from hoofbeat.data.records.loading.population import Population
from hoofbeat.data.records.sql.database import DAY
from hoofbeat.study.records import Controls, Index
from hoofbeat.study.schema import RecordsStudy


@dataclass
class Attrition:
    """Keeps the flow of people as they are left out."""

    people: Population
    kept: np.ndarray
    flow: list[FlowStep] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)
    would_be_cases: np.ndarray = field(init=False)
    """Those whose diagnosis makes them a case, if they meet the study's conditions."""

    def step(self, name: str, keep: np.ndarray | bool = True, otherwise: str = "") -> None:
        self.left_out[otherwise] = int((self.kept & ~np.asarray(keep)).sum())
        self.kept = self.kept & keep
        for site, count in zip(self.people.site.categories, self._by_site(self.kept), strict=True):
            self.flow.append(FlowStep(name, site, int(count)))

    def account(self, used: int) -> Account:
        return Account("people", len(self.people), used, self.left_out, "person")

    def note(self, text: str, persons: np.ndarray, warn: bool = False) -> None:
        sites = self.people.site.categories
        for site, count in zip(sites if len(sites) > 1 else [None], self._by_site(persons), strict=True):
            if count:
                self.notes.append(Note(text, "warning" if warn else "info", site=site, count=int(count)))

    def _by_site(self, persons: np.ndarray) -> np.ndarray:
        return np.bincount(self.people.site.codes[persons], minlength=len(self.people.site.categories))


def seconds(day: date) -> float:
    return (day - date(1970, 1, 1)).total_seconds()


def follow_everyone(study: RecordsStudy, index: Index, anchors: np.ndarray, attrition: Attrition) -> pd.DataFrame:
    """The cohort design's rows: person, time, outcome. `anchors` are the times that a landmark counts from."""
    people, everyone = attrition.people, np.arange(len(attrition.people))
    assert study.data.horizon is not None
    if index.date:
        times = np.full(len(people), seconds(index.date))
    else:
        times = anchors + (index.landmark.total_seconds() if index.landmark else 0)
        attrition.step("With an index date", ~np.isnan(times), "no index date")
    for condition, met in people.conditions(everyone, times):
        attrition.step(f"{condition.capitalize()} on the index date", met, f"{_opposite(condition)} on the index date")
    attrition.step("Not yet diagnosed", ~(people.diagnosed < times), "diagnosed before the index date")

    until = times + study.data.horizon.total_seconds()
    # Counted in whole days, the horizon takes in all of its last day, whether or not records have a time of day.
    in_days = (times % DAY == 0) & (until % DAY == 0)
    outcome = np.where(in_days, index_dates(people, study), people.diagnosed) <= until
    undated = np.isnan(times) & ~np.isnan(people.diagnosed) & (index.first is None)
    attrition.would_be_cases = (outcome & (people.diagnosed >= times)) | undated
    attrition.note(
        "People whose observation ended, while alive, before the horizon count as not diagnosed. If some were "
        "diagnosed elsewhere, risks are too low.",
        attrition.kept & ~outcome & (people.end < until) & ~(people.death <= until),
    )
    persons = np.flatnonzero(attrition.kept)
    return pd.DataFrame({"person": persons, "time": times[persons], "outcome": outcome[persons]})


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
        otherwise = f"a case {_opposite(condition)} on the index date"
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


def index_dates(people: Population, study: RecordsStudy) -> np.ndarray:
    """Each case's index date: the start of the day, so that nothing done on the day of diagnosis is a feature."""
    return people.diagnosed if study.data.elapsed else people.diagnosed // DAY * DAY


def _opposite(condition: str) -> str:
    first, _, rest = condition.partition(" ")
    return {"with": f"without {rest}", "without": f"with {rest}"}.get(first, f"not {condition}")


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
