"""Who is in the study, and from when: the flow of people, and everyone followed from an index date."""

from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import pandas as pd

from hoofbeat.cohort import Account, FlowStep, Note
from hoofbeat.data.records.design.follow_up import follow_up, past_sparse_records
from hoofbeat.data.records.loading.population import Population
from hoofbeat.data.records.loading.records import Records, starts
from hoofbeat.data.records.rules import EventRules
from hoofbeat.data.records.sql.database import DAY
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

    def __post_init__(self) -> None:
        self._left_at = np.zeros(len(self.people), dtype=np.int8)

    def step(self, name: str, keep: np.ndarray | bool = True, otherwise: str = "") -> None:
        self._left_at[self.kept & ~np.asarray(keep)] = len(self.left_out)
        self.left_out[otherwise] = int((self.kept & ~np.asarray(keep)).sum())
        self.kept = self.kept & keep
        for site, count in zip(self.people.site.categories, self._by_site(self.kept), strict=True):
            self.flow.append(FlowStep(name, site, int(count)))

    def readmit(self, name: str, persons: np.ndarray) -> None:
        """Makes the last step one to these rows. A person may be there twice, or be back after being left out."""
        del self.flow[-len(self.people.site.categories) :]
        for site, count in zip(self.people.site.categories, self._by_site(persons), strict=True):
            self.flow.append(FlowStep(name, site, int(count)))
        back = np.unique(persons[~self.kept[persons]])
        for step, count in enumerate(np.bincount(self._left_at[back])):
            self.left_out[list(self.left_out)[step]] -= int(count)
        self.kept[back] = True

    def account(self) -> Account:
        return Account("people", len(self.people), int(self.kept.sum()), self.left_out, "person")

    def note(self, text: str, persons: np.ndarray, warn: bool = False) -> None:
        sites = self.people.site.categories
        for site, count in zip(sites if len(sites) > 1 else [None], self._by_site(persons), strict=True):
            if count:
                self.notes.append(Note(text, "warning" if warn else "info", site=site, count=int(count)))

    def _by_site(self, persons: np.ndarray) -> np.ndarray:
        return np.bincount(self.people.site.codes[persons], minlength=len(self.people.site.categories))


def seconds(day: date) -> float:
    return (day - date(1970, 1, 1)).total_seconds()


def window_starts(records: Records, rules: EventRules) -> np.ndarray:
    """Each person's own index date, under rules that have a landmark or `first`. NaN for those who have none."""
    assert rules.index is not None
    if rules.index.first:
        anchors = np.fmin.reduce(records.first_times_by_source(rules.index.first))
    else:  # a model's design may need starts that today's does not
        anchors = (
            starts(replace(records, rules=rules)) if np.isnan(records.people.start).all() else records.people.start
        )
    return anchors + (rules.index.landmark.total_seconds() if rules.index.landmark else 0)


def follow_everyone(records: Records, attrition: Attrition) -> pd.DataFrame:
    """The cohort design's rows: person, time and `FollowUp`'s."""
    study, people, index, everyone = records.study, records.people, records.rules.index, np.arange(len(records.people))
    assert index is not None
    assert study.data.horizon is not None
    if index.date:
        times = np.full(len(people), seconds(index.date))
    else:
        times = window_starts(records, records.rules)
        attrition.step("With an index date", ~np.isnan(times), "no index date")
    for condition, met in people.conditions(everyone, times):
        attrition.step(f"{condition.capitalize()} on the index date", met, f"{opposite(condition)} on the index date")
    attrition.step("Not yet diagnosed", ~(people.diagnosed < times), "diagnosed before the index date")

    found = follow_up(records, everyone, times, study.data.horizon.total_seconds())
    undated = np.isnan(times) & ~np.isnan(people.diagnosed) & (index.first is None)
    attrition.would_be_cases = (found.outcome & (people.diagnosed >= times)) | undated
    undiagnosed = attrition.kept & ~found.outcome & (found.follow_up == 1)
    attrition.notes += past_sparse_records(records, undiagnosed, times + study.data.horizon.total_seconds())
    persons = np.flatnonzero(attrition.kept)
    return pd.DataFrame(
        {
            "person": persons,
            "time": times[persons],
            **{name: values[persons] for name, values in found._asdict().items()},
        }
    )


def index_dates(people: Population, study: RecordsStudy) -> np.ndarray:
    """Each case's index date: the start of the day, so that nothing done on the day of diagnosis is a feature."""
    return people.diagnosed if study.data.elapsed else people.diagnosed // DAY * DAY


def opposite(condition: str) -> str:
    first, _, rest = condition.partition(" ")
    return {"with": f"without {rest}", "without": f"with {rest}"}.get(first, f"not {condition}")
