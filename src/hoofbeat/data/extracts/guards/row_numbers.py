"""Finds a row number or an ID that gives the outcome away, because the file is sorted by outcome."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hoofbeat.data.extracts.assembling import CohortPart
from hoofbeat.data.extracts.drafting.draft import Draft
from hoofbeat.data.leaks import separation
from hoofbeat.data.problems import Problem, ignore_line, keep_line

_STOPS_AT_AUC = 0.8


def check(draft: Draft, parts: list[CohortPart]) -> Iterator[Problem]:
    """Such a column is left out anyway, but a user who did not know that the file is sorted should hear of it."""
    part_of = {part.file: part for part in parts}
    for group in (group for group, kind in draft.unfit.items() if kind == "id"):
        for file, column in group.columns.items():
            part = part_of[file]
            values = pd.to_numeric(column.cells, errors="coerce").to_numpy(float, na_value=np.nan)
            rows = part.kept & file.shapes_rules & np.isfinite(values)
            if rows.sum() < (part.kept & file.shapes_rules).sum() / 2:
                continue
            if (auc := separation(values[rows], part.outcome[rows], 3.0)) >= _STOPS_AT_AUC:
                cause = f"it is a row number or an ID, in a file sorted by outcome (AUC {auc:.2f})."
                fix = f"Add {ignore_line(group.name)}. If it is a real measurement, add {keep_line(group.name)}."
                yield Problem(cause, fix, file.sites.texts[file.sites.codes[rows][0]], group.name, can_ignore=True)
                break
