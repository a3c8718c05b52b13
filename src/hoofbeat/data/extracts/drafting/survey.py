"""What a variable's development cells look like, in as much detail as it takes to tell what the variable is."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from hoofbeat.data.cells import cells_at, filled_texts, in_arrow, split_numbers
from hoofbeat.data.extracts.drafting.aligning import ColumnGroup
from hoofbeat.data.harmonising.number_column import LARGEST
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.harmonising.sourcing import recoded, unit_source
from hoofbeat.data.labs.units import is_unit
from hoofbeat.data.labs.values import GRADES, NEGATIVE, NOT_MEASURED, is_blank, parse_value
from hoofbeat.data.names import category_label

_SAMPLE = 20_000
_FEW_CODES = 20


@dataclass
class Survey:
    runs: list[np.ndarray] = field(default_factory=list)
    """Each extract's numbers, in its own order."""
    words: Counter[str] = field(default_factory=Counter)
    """The cells that are no numbers, grades among them."""
    units: list[str] = field(default_factory=list)
    """As declared anywhere, in order of appearance."""
    row_units: list[str] = field(default_factory=list)
    """Those of them that are given row by row."""
    bounds: int = 0
    """How many of the numbers are written like >5."""
    has_leading_zeros: bool = False
    is_typed_as_dates: bool = False
    dash_is_blank: bool = False
    """Whether an extract has both `-` and a word for negative, so that its dash can only mean unmeasured."""

    @cached_property
    def numbers(self) -> np.ndarray:
        return np.concatenate([[], *self.runs])

    @cached_property
    def distinct_numbers(self) -> np.ndarray:
        return np.unique(self.numbers)

    @property
    def mixes_words_and_numbers(self) -> bool:
        """Bands such as 0-2, 3-5 and >5 are no mix."""
        return bool(self.words) and len(self.numbers) > self.bounds

    @property
    def is_flag(self) -> bool:
        """Whether its numbers are 0 and 1, or 1 and 2."""
        return any(codes.issuperset(self.distinct_numbers[:3]) for codes in ({0, 1}, {1, 2}))

    @property
    def filled(self) -> int:
        return sum(map(len, self.runs)) + self.words.total()


def survey_of(group: ColumnGroup, aliases: tuple[str, ...]) -> Survey:
    survey = Survey()
    analyte = group.analyte()
    missing = {category_label(code) for code in group.entry.missing}
    sketch = VariableRule(
        name=group.name,
        kind="number" if group.entry.type == "number" or group.entry.describes_number else "category",
        aliases=aliases,
        missing=tuple(missing),
        substance=analyte and analyte.substance,
    )
    for file, column in group.columns.items():
        cells = recoded(column, file.extract, sketch)
        places = np.flatnonzero(file.shapes_rules & ~cells.array.isna())
        places = places[:: len(places) // _SAMPLE + 1]
        unit, beside = unit_source(column, file.columns, file.extract, sketch)
        survey.units += [unit] if unit else []
        if beside:
            survey.row_units += filter(is_unit, filled_texts(beside.cells.iloc[places]).texts)
        _add_cells(survey, cells_at(cells, places), missing)
    survey.row_units = list(dict.fromkeys(survey.row_units))
    survey.units = list(dict.fromkeys(survey.units + survey.row_units))
    return survey


def _add_cells(survey: Survey, cells: pd.Series, missing: set[str]) -> None:
    if cells.dtype.kind == "M":
        survey.is_typed_as_dates = True
        return
    if isinstance(cells.dtype, pd.StringDtype):
        padded = pc.match_substring_regex(in_arrow(cells), r"^0\d+(\.\d+)?$").to_numpy().sum()
        # One typed 098 among many measurements is a slip.
        survey.has_leading_zeros |= bool(padded > 1 or (padded and cells.nunique() <= _FEW_CODES))
    numbers, rest = split_numbers(cells)
    if rest is not None:
        parsed = []
        labels = set(map(category_label, rest.texts))
        survey.dash_is_blank |= "-" in labels and not labels.isdisjoint(NEGATIVE)
        for text, count in zip(rest.texts, rest.counts(), strict=True):
            label = category_label(text)
            is_absent = (
                label in missing
                or label.lstrip("+-") in ("inf", "infinity")
                or (is_blank(label) and label not in GRADES)
            )
            value = None if is_absent or label in GRADES else parse_value(text)
            parsed.append(value.number if value else np.nan)
            survey.bounds += int(count) * bool(value and value.censored)
            if value and value.unit not in (None, "L"):  # L is also the flag for a low result
                survey.row_units.append(value.unit or "")
            if not value and not is_absent:
                survey.words[label] += int(count)
        numbers = np.where(rest.codes >= 0, rest.spread(parsed, np.nan), numbers)
    survey.runs.append(numbers[np.abs(numbers) <= LARGEST])


def telling_words(survey: Survey) -> Counter[str]:
    """Without those that stand for a missing number."""
    return Counter({word: count for word, count in survey.words.items() if word not in NOT_MEASURED and word != "-"})
