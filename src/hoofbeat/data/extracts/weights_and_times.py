"""Each row's sampling weight, its follow-up, and its outcome at the horizon."""

from typing import Any

import numpy as np

from hoofbeat.data.harmonising import Harmonised
from hoofbeat.data.harmonising.outcomes import labels_of
from hoofbeat.study.extracts import Outcome


def weights_and_outcomes(table: Harmonised, outcome: Outcome | None, weights: str | None) -> dict[str, Any]:
    """For `describe_rows`. The outcome is NaN where it, the time or the weight is not known."""
    known = np.full(table.columns.length, np.nan) if table.outcome is None else table.outcome.to_numpy(copy=True)
    columns: dict[str, Any] = {}
    if weights and (weight := table.number_column(weights)) is not None:
        known[~(weight > 0)] = np.nan
        columns["weight"] = np.where(weight > 0, weight, 1)
    if outcome and outcome.time and outcome.horizon and (labels := table.outcome_labels):
        time = table.number_column(outcome.time)
        share = np.full(len(known), np.nan) if time is None else time / outcome.horizon
        known[~(share >= 0)] = np.nan
        competes = labels.spread([label in labels_of(outcome.competing) for label in labels.texts], False)
        columns["lost"] = (known == 0) & ~competes & (share < 1)
        columns["follow_up"] = np.where(np.isnan(known), 1, np.minimum(share, 1))
        known[(known == 1) & (share > 1)] = 0
    return columns | {"outcome": known}
