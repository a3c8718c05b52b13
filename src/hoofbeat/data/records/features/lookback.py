"""The one place that decides which records lie in a person's window."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.sql.database import DAY, register
from hoofbeat.study.sources import Lookback


@dataclass(frozen=True)
class IndexTimes:
    """People, each at an index time. `table` has the columns cohort_row (from 0), person and index_time."""

    records: Records
    persons: np.ndarray
    table: str

    def window(self, source: str, lookback: Lookback, codes: pd.DataFrame) -> str:
        """A relation of the source's records, among `codes`, that were known before each index time and its gap."""
        until = f"index_time - {lookback.gap.total_seconds():.0f}"
        conditions = [f"time < {until}"]
        if lookback.window is not None:
            conditions.append(f"time >= index_time - {lookback.window.total_seconds():.0f}")
        if not self.records.study.data.elapsed:
            # A date with no time of day could be from any hour, so all of that day must have passed.
            conditions.append(f"(time % {DAY} != 0 OR time + {DAY} <= {until})")
        chosen = register(self.records.database, codes.astype({"code": "string"}))
        return (
            f"{self.records.sources[source].view} JOIN {self.table} USING (person) JOIN {chosen} USING (code) "
            f"WHERE {' AND '.join(conditions)}"
        )
