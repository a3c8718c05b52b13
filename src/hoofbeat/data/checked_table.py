"""The table that `hoofbeat check --out` writes: who each row is, then its harmonised variables."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort

_CELLS_AT_ONCE = 5_000_000  # a wide table of codes is sparse, and would not fit in memory whole


def checked_table(cohort: Cohort, row_columns: Mapping[str, str]) -> Iterator[pd.DataFrame]:
    """In blocks of rows. `row_columns` is the source's."""
    who = cohort.rows[["patient", "site", "outcome"]]
    who = who.assign(**{heading: cohort.rows[name] for heading, name in row_columns.items() if name in cohort.rows})
    if cohort.rows["weight"].nunique() > 1:
        who = who.assign(weight=cohort.rows["weight"])
    if cohort.rows["condition"].notna().any():
        who = who.assign(comparator=cohort.rows["condition"])
    step = max(_CELLS_AT_ONCE // len(cohort.features.names), 1)
    for start in range(0, len(cohort), step):
        rows = np.arange(start, min(start + step, len(cohort)))
        variables = cohort.features.take(rows).to_frame()
        variables = variables.rename(columns={name: f"{name} (variable)" for name in who.columns})
        yield pd.concat([who.iloc[rows].reset_index(drop=True), variables], axis=1)
