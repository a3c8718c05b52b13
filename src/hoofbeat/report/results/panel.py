"""How steadily each variable was chosen, and how far the model's variables repeat each other."""

from collections import Counter

import pandas as pd

from hoofbeat.report.analysis import Analysis
from hoofbeat.search.results import MODEL
from hoofbeat.validation.estimates import Estimate
from hoofbeat.validation.variables.collinearity import variance_inflation

_MOST_FOR_VIF, _MOST_ROWS_FOR_VIF = 150, 20_000


def selection_frequency(analysis: Analysis, candidate: str = MODEL) -> pd.Series:
    """The share of outer training sets in which the candidate used each variable, for those it ever used."""
    splits = analysis.held_out.splits
    counts = Counter(name for result in splits for name in result.features[candidate])
    return (pd.Series(counts, dtype=float) / len(splits)).sort_values(ascending=False, kind="stable")


def panel_vifs(analysis: Analysis) -> dict[str, Estimate]:
    """Empty if the model has too many variables to be called a panel."""
    inputs, rows = analysis.search.model.inputs, analysis.development
    if not 0 < len(inputs) <= _MOST_FOR_VIF:
        return {}
    spread_out = rows[:: -(-len(rows) // _MOST_ROWS_FOR_VIF)]
    return variance_inflation(analysis.cohort.features.take(spread_out).to_frame(inputs))
