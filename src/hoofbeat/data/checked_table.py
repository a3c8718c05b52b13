"""The table that `hoofbeat check --out` writes: who each row is, then its harmonised variables."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort
from hoofbeat.data.writing import write_csv

_CELLS_AT_ONCE = 5_000_000  # a wide table of codes is sparse, and would not fit in memory whole


def write_checked_table(cohort: Cohort, path: Path, has_records: bool) -> None:
    write_csv(_blocks(cohort, has_records), path, private=True)


def _blocks(cohort: Cohort, has_records: bool) -> Iterator[pd.DataFrame]:
    who = cohort.rows[["patient", "site", "outcome"]]
    if has_records:
        who = who.assign(matched_set=cohort.rows["matched_set"], index_date=cohort.rows["date"])
    if cohort.rows["condition"].notna().any():
        who = who.assign(comparator=cohort.rows["condition"])
    step = max(_CELLS_AT_ONCE // len(cohort.features.names), 1)
    for start in range(0, len(cohort), step):
        rows = np.arange(start, min(start + step, len(cohort)))
        variables = cohort.features.take(rows).to_frame()
        variables = variables.rename(columns={name: f"{name} (variable)" for name in who.columns})
        yield pd.concat([who.iloc[rows].reset_index(drop=True), variables], axis=1)
