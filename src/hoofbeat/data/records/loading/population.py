"""Everyone in the population, as arrays, and who can be studied on a given date."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hoofbeat.data.names import category_label
from hoofbeat.data.records.rules import OVER_89, SEX, Eligibility
from hoofbeat.data.records.sql.database import DAY, YEAR
from hoofbeat.study.durations import describe_duration
from hoofbeat.study.variables import Criterion

OLDEST = 122
"""No one has lived longer."""
MASKED_AGES = (280, 425)
"""Data sets hide an age over 89 by making it 300, or by moving the birth back 300 years."""

Times = np.ndarray | float


@dataclass(frozen=True)
class Population:
    """A person is a position in these arrays, which follow the order of the IDs. An unknown time is NaN."""

    site: pd.Categorical
    sex: pd.Categorical
    birth: np.ndarray
    stated_age: np.ndarray
    death: np.ndarray
    start: np.ndarray
    """When their observation began or, where the data does not say, their first record."""
    end: np.ndarray
    start_is_stated: bool
    breaks: pd.DataFrame
    """Times between two periods of observation: person, left, back."""
    diagnosed: np.ndarray
    """For those who meet the case definition, the time of their first case-defining record."""
    eligibility: Eligibility

    def __len__(self) -> int:
        return len(self.site)

    def age(self, persons: np.ndarray, times: Times, masked: float = OVER_89) -> np.ndarray:
        years = (times - self.birth[persons]) / YEAR
        years = np.where(np.isnan(years), self.stated_age[persons], years)
        years = np.where((years >= MASKED_AGES[0]) & (years <= MASKED_AGES[1]), masked, years)
        return np.where((years >= 0) & (years <= OLDEST), years, np.nan)

    def history(self, persons: np.ndarray, times: Times) -> np.ndarray:
        """For how long they had been observed without a break."""
        return np.fmax(times - self._observed_since(persons, times), 0)

    def observed_until(self, persons: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The end of the current period of observation, or NaN if it is open."""
        until = self.end[persons]
        asked = pd.DataFrame({"person": persons, "time": times, "place": np.arange(len(persons))})
        breaks = asked[asked["person"].isin(self.breaks["person"])].merge(self.breaks, on="person")
        first = breaks[breaks["left"] >= breaks["time"]].groupby("place")["left"].min()
        until[first.index] = first
        return until

    def conditions(self, persons: np.ndarray, times: Times) -> Iterator[tuple[str, np.ndarray]]:
        """Each condition for entering the study at these times, and who meets it."""
        absent = (self.birth[persons] > times) | (self.death[persons] < times) | (self.end[persons] < times)
        if self.start_is_stated:
            absent |= ~(self._observed_since(persons, times) // DAY <= times // DAY)
        yield "alive and under observation", ~absent
        if least := self.eligibility.min_history:
            yield f"with {describe_duration(least)} of history", self.history(persons, times) >= least.total_seconds()
        for name, criterion in self.eligibility.include.items():
            yield f"with {name} {criterion}", self._meets(name, criterion, persons, times)
        for name, criterion in self.eligibility.exclude.items():
            yield f"without {name} {criterion}", ~self._meets(name, criterion, persons, times)

    def eligible(self, persons: np.ndarray, times: Times) -> np.ndarray:
        return np.logical_and.reduce([met for _, met in self.conditions(persons, times)])

    def _meets(self, name: str, criterion: Criterion, persons: np.ndarray, times: Times) -> np.ndarray:
        if name == SEX:
            return self.sex[persons].isin([sex_label(value) for value in criterion.values])
        low, high = (-np.inf if criterion.min is None else criterion.min), criterion.max
        years = np.floor(self.age(persons, times))  # `max: 65` admits people until their 66th birthday
        return (years >= low) & (years <= (np.inf if high is None else high))

    def _observed_since(self, persons: np.ndarray, times: Times) -> np.ndarray:
        """The start of the current period of observation. During a break, that of the next."""
        since = self.start[persons]
        if self.breaks.empty:
            return since
        owner, left, back = (self.breaks[column].to_numpy() for column in ("person", "left", "back"))
        times = np.broadcast_to(times, persons.shape)
        asking, position = np.arange(len(persons)), np.searchsorted(owner, persons)
        while len(asking):  # once for each of a person's breaks, in order
            inside = position < len(owner)
            asking, position = asking[inside], position[inside]
            passed = (owner[position] == persons[asking]) & (left[position] < times[asking])
            asking, position = asking[passed], position[passed]
            since[asking] = back[position]
            position = position + 1
        return since


def sex_label(text: str) -> str:
    """
    >>> [sex_label(text) for text in ("F", " Male", "2.0")]
    ['female', 'male', '2']
    """
    label = category_label(text)
    return {"f": "female", "woman": "female", "m": "male", "man": "male"}.get(label, label)
