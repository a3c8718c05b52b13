"""Notes on rows that the model has little ground to score. They name variables, never values."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from hoofbeat.cohort import Features
from hoofbeat.data.problems import listed
from hoofbeat.model.contract import Contract


def row_notes(
    contract: Contract, features: Features, earlier: np.ndarray | None = None, absent: Sequence[str] = ()
) -> np.ndarray:
    """One text a row, after any `earlier` ones, and empty where there is nothing to say."""
    notes = np.full(len(features), "", dtype=object) if earlier is None else np.array(earlier, dtype=object)
    noted = notes != ""
    for rows, text in _findings(contract, features, absent):
        if rows.any():
            notes[rows & noted] += f"; {text}"
            notes[rows & ~noted] = text
            noted |= rows
    return notes


def _findings(contract: Contract, features: Features, absent: Sequence[str]) -> Iterator[tuple[np.ndarray, str]]:
    if absent:
        yield np.ones(len(features), dtype=bool), f"no column for {listed(absent)}"
    columns = dict(features.dense.items())
    gaps = np.zeros(len(features), dtype=int)
    for variable in (variable for variable in contract.inputs if variable.name in columns):  # codes have no gaps
        name = variable.name
        if variable.kind == "category":
            values, known = pd.Categorical(columns[name]), set(contract.levels.get(name, ()))
            gaps += values.codes < 0
            unseen = np.array([*(label not in known for label in values.categories), False])[values.codes]
            yield unseen, f"{name}: a category that was unseen or rare in development"
        else:
            (low, high), numbers = contract.ranges[name], columns[name].to_numpy()
            gaps += np.isnan(numbers)
            span = f"{low:g} to {high:g} {variable.unit or ''}".strip()
            yield (numbers < low) | (numbers > high), f"{name}: outside the development range ({span})"
    if inputs := len(contract.inputs):
        yield gaps == inputs, "all inputs are missing"
        yield (gaps < inputs) & (gaps > inputs / 2), "most inputs are missing"
