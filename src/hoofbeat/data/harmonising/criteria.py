"""Applies a study's `include` and `exclude`."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.labs.values import parse_value
from hoofbeat.data.names import category_label, code_label
from hoofbeat.errors import InputError
from hoofbeat.study.variables import Criterion


def failures(rules: Rules, columns: Mapping[str, Any]) -> Iterator[tuple[str, str, np.ndarray]]:
    """For each line, its variable, what the rows that stay have, and which rows go. A missing value meets no line."""
    predictors = {rule.name for rule in rules.predictors}
    for is_included, lines in ((True, rules.include), (False, rules.exclude)):
        for name, criterion in lines.items():
            if name in columns:
                # A list for a column that is no predictor may be one of IDs, and this text goes into the report.
                wording = "as the study lists" if criterion.values and name not in predictors else criterion
                kept = f"{name} {wording}" if is_included else f"{name} not {wording}"
                yield name, kept, _meets(name, columns[name], criterion) != is_included


def _meets(name: str, values: Any, criterion: Criterion) -> np.ndarray:
    bounds = [bound for bound in (criterion.min, criterion.max) if bound is not None]
    if isinstance(values, pd.Categorical):
        if bounds:
            raise InputError(f"{name!r} is a category, so `include` and `exclude` take a list of its values.")
        return values.isin([label(value) for value in criterion.values for label in (category_label, code_label)])
    is_date = values.dtype.kind == "M"
    numbers = [parse_value(value) for value in criterion.values]
    if any(isinstance(bound, date) != is_date for bound in bounds) or (numbers and is_date) or not all(numbers):
        needs = "min and max as dates, such as 2020-01-31" if is_date else "numbers"
        raise InputError(f"For {name!r}, `include` and `exclude` take {needs}.")
    if numbers:
        listed = np.array([number.number for number in numbers if number])
        return np.isin(values, [listed, np.nextafter(listed, -np.inf), np.nextafter(listed, np.inf)])  # `<5` meets 5
    values = values.astype("datetime64[D]") if is_date else values
    meets = np.ones(len(values), dtype=bool)
    for bound, compare in ((criterion.min, np.greater_equal), (criterion.max, np.less_equal)):
        if bound is not None:
            meets &= compare(values, np.datetime64(bound) if isinstance(bound, date) else bound)
    return meets
