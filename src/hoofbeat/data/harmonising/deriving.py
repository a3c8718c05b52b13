"""Makes the columns of a study's `derive`."""

import numpy as np
import pandas as pd

from hoofbeat.data.cells import filled_texts
from hoofbeat.data.harmonising.columns import Columns
from hoofbeat.study.variables import Derivation


def add_text_parts(columns: Columns, derived: dict[str, Derivation]) -> None:
    """A part of a text joins the file's own columns, so it can be a variable, a site, a date or a patient."""
    for name, how in derived.items():
        source = columns.find(how.part) if how.part else None
        if source and not any(column.name == name for column in columns.all):
            columns.add(name, _part_of(source.cells, how))


def _part_of(cells: pd.Series, how: Derivation) -> pd.Series:
    def cut(text: str) -> str | None:
        if how.split:
            text = "".join(text.split(how.split)[how.piece - 1 : how.piece])
        if how.characters:
            text = text[how.characters[0] - 1 : how.characters[1]]
        return text or None

    return filled_texts(cells).relabel(cut).to_series()


def calculate(how: Derivation, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Infinite where the divisor is 0."""
    if how.difference:
        return second - first
    above, below = (second - first, first) if how.change else (first, second)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.where((below == 0) & ~np.isnan(above), np.inf, above / below)
