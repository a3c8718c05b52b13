"""Judges a drafted expectation without Great Expectations, which takes seconds to import.

It serves the commands that must start quickly. tests/data/expectations holds its verdicts to Great Expectations' own.
"""

import numpy as np
import pandas as pd

from hoofbeat.data.expectations.engine import Verdict
from hoofbeat.data.expectations.suite import BETWEEN, EXISTS, IN_SET, MATCHES, NOT_NULL, Expectation


def quick_verdict(table: pd.DataFrame, expectation: Expectation) -> Verdict | None:
    """None for anything but a drafted expectation on the kind of column that it was drafted for."""
    kind, kwargs = expectation.type, expectation.kwargs
    if not expectation.is_drafted or kwargs["column"] not in table:
        return None
    if kind == EXISTS:
        return Verdict(success=True)
    column = table[kwargs["column"]]
    values = column if kind == NOT_NULL else column.dropna()
    is_text = isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype)
    if kind == NOT_NULL:
        meets = values.notna()
    elif kind == BETWEEN and column.dtype == np.float64:
        meets = values.between(kwargs.get("min_value", -np.inf), kwargs.get("max_value", np.inf))
    elif kind == IN_SET and is_text:
        meets = values.isin(kwargs["value_set"])
    elif kind == MATCHES and is_text:
        meets = values.astype(str).str.contains(kwargs["regex"])
    else:
        return None
    met = int(meets.sum())
    return Verdict(values.empty or met / len(values) >= kwargs.get("mostly", 1), len(values) - met)
