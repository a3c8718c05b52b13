"""Reads one test's results in a long table: its numbers, and the parts that a single number cannot hold."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from hoofbeat.data.cells import filled_texts
from hoofbeat.data.harmonising.number_column import NumberColumn
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.labs.answers import answer_label
from hoofbeat.data.labs.dictionary import analytes

PRESSURES = ("systolic", "diastolic")
_PRESSURE = re.compile(r"(\d{2,3}) ?/ ?(\d{2,3}) ?(mm ?hg)?", re.IGNORECASE)


class Reading(NamedTuple):
    numbers: NumberColumn
    parts: list[np.ndarray]
    """The values of each of the rule's `parts`. For an answer they are 1 or 0."""
    is_unfamiliar: np.ndarray
    """Words that are none of the test's answers, and so give 0 for each."""

    @property
    def is_used(self) -> np.ndarray:
        return np.asarray(~np.isnan([self.numbers.values, *self.parts]).all(axis=0))


def parts(rule: VariableRule) -> tuple[str, ...]:
    return PRESSURES if rule.is_pressure else rule.answers


def pressures(text: str) -> tuple[float, float] | None:
    """
    >>> pressures("120/80 mmHg"), pressures("20/40")
    ((120.0, 80.0), None)
    """
    if not (found := _PRESSURE.fullmatch(text)):
        return None
    high, low = float(found[1]), float(found[2])
    return (high, low) if max(low, 40) < high <= analytes()["systolic blood pressure"].limits[1] else None


def read_results(cells: pd.Series, units: pd.Series, rule: VariableRule) -> Reading:
    nothing = np.zeros(len(cells), dtype=bool)
    if not parts(rule):
        return Reading(NumberColumn(cells, rule, None, filled_texts(units)), [], nothing)
    words = filled_texts(cells).relabel(lambda text: None if answer_label(text) in rule.missing else text)
    if rule.is_pressure:
        pairs = words.spread([pressures(text) or (np.nan, np.nan) for text in words.texts], (np.nan, np.nan))
        numbers = NumberColumn(cells.mask(~np.isnan(pairs[:, 0])), rule, None, filled_texts(units))
        return Reading(numbers, list(pairs.T), nothing)

    answer = words.spread([_place(answer_label(text), rule.answers) for text in words.texts], -1)
    is_answer = words.codes >= 0 if rule.kind == "category" else answer >= 0
    numbers = NumberColumn(cells.mask(is_answer), rule, None, filled_texts(units))
    is_read = is_answer | ~np.isnan(numbers.values)
    flags = [np.where(is_read, answer == place, np.nan) for place in range(len(rule.answers))]
    return Reading(numbers, flags, is_answer & (answer < 0))


def _place(label: str, answers: tuple[str, ...]) -> int:
    return answers.index(label) if label in answers else -1
