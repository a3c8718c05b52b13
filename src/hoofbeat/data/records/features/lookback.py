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
        chosen = register(self.records.database, codes.astype({"code": "string"}))
        return (
            f"{self.records.sources[source].view} JOIN {self.table} USING (person) JOIN {chosen} USING (code) "
            f"WHERE {' AND '.join(self.conditions(lookback).values())}"
        )

    def conditions(self, lookback: Lookback) -> dict[str, str]:
        """SQL for each thing that a record in the window meets, under what is said of one that does not."""
        conditions = {"it was not known before the index date": self._known_before("index_time")}
        if gap := lookback.gap.total_seconds():
            conditions["it is in the gap before the index date"] = self._known_before(f"index_time - {gap:.0f}")
        if lookback.window is not None:
            conditions["it is older than the window"] = f"time >= index_time - {lookback.window.total_seconds():.0f}"
        return conditions

    def _known_before(self, until: str) -> str:
        if self.records.study.data.elapsed:
            return f"known < {until}"
        # A date with no time of day could be from any hour, so all of that day must have passed.
        return f"known < {until} AND (known % {DAY} != 0 OR known + {DAY} <= {until})"
