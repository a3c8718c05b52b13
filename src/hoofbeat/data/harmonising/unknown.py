"""Tells the values that are not known from the gaps, which say that a test was not done."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hoofbeat.cohort import NO_RESULT, NOT_ASKED, SAID_NOT_DONE
from hoofbeat.data.harmonising.findings import UNUSABLE
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.labs.values import NOT_MEASURED, PENDING

if TYPE_CHECKING:
    from hoofbeat.data.harmonising.harmonised import Harmonised


_NOT_DONE = NOT_MEASURED - PENDING - {"none"}


def unknown_values(
    table: "Harmonised", rules: Rules, not_asked: Mapping[str, np.ndarray] | None = None
) -> dict[str, np.ndarray]:
    """The table's `Features.unknown`. `not_asked` has each input's such rows; by default, all of an absent column."""
    marks: dict[str, np.ndarray] = {}

    def mark(name: str, rows: np.ndarray, why: int) -> None:
        marks.setdefault(name, np.zeros(table.columns.length, np.int8))[rows] = why

    for finding in table.findings:
        if finding.kind in (*UNUSABLE, "pending"):
            mark(finding.variable, finding.positions, NO_RESULT)
    for name, values in table.values.items():
        for words, why in ((PENDING, NO_RESULT), (_NOT_DONE, SAID_NOT_DONE)):
            # The label stays, since it may be a state of its own, such as a claim's. A model that knows it uses it.
            labels = values.categories if isinstance(values, pd.Categorical) else ()
            if found := [label for label in labels if label.casefold() in words]:  # codes are in upper case
                mark(name, values.isin(found), why)
    calculated = {name: how.sources for name, how in rules.derived.items() if how.part is None}
    absent = table.values.keys() - table.sources.keys() - calculated.keys()
    for name, rows in (not_asked or dict.fromkeys(absent, np.ones(table.columns.length, dtype=bool))).items():
        mark(name, rows, NOT_ASKED)
    for name, sources in calculated.items():
        if marks.keys() & set(sources):
            of_sources = np.array([marks.get(source, np.zeros(table.columns.length, np.int8)) for source in sources])
            has_gap = (np.isnan([table.values[source] for source in sources]) & (of_sources == 0)).any(axis=0)
            marks[name] = np.maximum(marks.get(name, 0), of_sources.max(axis=0) * ~has_gap)
    return {rule.name: marks[rule.name] for rule in rules.predictors if rule.name in marks and marks[rule.name].any()}
