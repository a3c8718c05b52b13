"""Warns of a lone value far from all others, such as an ID in the wrong cell."""

from collections.abc import Iterator

import numpy as np

from hoofbeat.cohort import Cohort, Note
from hoofbeat.data.extracts.assembling import CohortPart
from hoofbeat.data.harmonising.findings import listed_rows
from hoofbeat.data.problems import listed, variable_line
from hoofbeat.methods.inner_range import stray_ends
from hoofbeat.methods.ragged import column_batches
from hoofbeat.study.schema import ExtractsStudy


def check(study: ExtractsStudy, parts: list[CohortPart], cohort: Cohort) -> Iterator[Note]:
    numbers, found = cohort.features.dense.select_dtypes("number"), {}
    for batch in column_batches(numbers.shape[1], len(numbers)) if numbers.size else ():
        is_low, is_high = stray_ends(numbers.iloc[:, batch].to_numpy(float))
        for at in np.flatnonzero((is_low | is_high).any(axis=0)):
            entry = study.data.entry(name := numbers.columns[batch][at])
            if (is_stray := is_low[:, at] & (entry.min is None) | is_high[:, at] & (entry.max is None)).any():
                found[name] = cohort.rows[is_stray]
    if not found:
        return
    name, rows = next(iter(found.items()))
    own = rows[rows["extract"] == rows["extract"].iloc[0]]
    text = (
        "Far from all its other values. If it is a slip, correct it, or say what is possible with "
        f"{variable_line(name, 'min: ..., max: ...')}."
    )
    if others := list(found)[1:]:
        text += f" Likewise: {listed(others, 5)}."
    where = listed_rows(parts[own["extract"].iloc[0]].table.row_numbers[own["line"]])
    yield Note(text, "warning", own["site"].iloc[0], name, len(own), where)
