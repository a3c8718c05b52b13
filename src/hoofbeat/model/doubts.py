"""Notes on rows that the model has little ground to score. They name variables, never values."""

from collections.abc import Iterator, Sequence

import numpy as np

from hoofbeat.cohort import Features
from hoofbeat.model.contract import Contract

_MOST_NAMES = 8


def doubts(
    contract: Contract, features: Features, earlier: np.ndarray | None = None, absent: Sequence[str] = ()
) -> np.ndarray:
    """One text a row, after any `earlier` ones, and empty where there is nothing to say."""
    notes = np.full(len(features), "", dtype=object) if earlier is None else np.array(earlier, dtype=object)
    noted = notes != ""
    for rows, text in _findings(contract, features, absent):
        notes[rows & noted] += f"; {text}"
        notes[rows & ~noted] = text
        noted |= rows
    return notes


def listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")


def _findings(contract: Contract, features: Features, absent: Sequence[str]) -> Iterator[tuple[np.ndarray, str]]:
    if absent:
        yield np.ones(len(features), dtype=bool), f"no column for {listed(absent)}"
    measured = np.zeros(len(features), dtype=int)
    for variable in contract.inputs:
        name = variable.name
        if name not in features.dense:  # a code is present or not, and never missing
            measured += 1
            continue
        values = features.dense[name]
        known = values.notna().to_numpy()
        measured += known
        if variable.kind == "category":
            unseen = known & ~values.isin(contract.levels.get(name, ())).to_numpy()
            yield unseen, f"{name}: a category that was unseen or rare in development"
        elif name in contract.ranges:
            (low, high), numbers = contract.ranges[name], values.to_numpy()
            span = f"{low:g} to {high:g} {variable.unit or ''}".strip()
            yield (numbers < low) | (numbers > high), f"{name}: outside the development range ({span})"
    if contract.inputs:
        yield measured == 0, "all inputs are missing"
        yield (measured > 0) & (measured < len(contract.inputs) / 2), "most inputs are missing"
