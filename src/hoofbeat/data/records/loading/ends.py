"""Where each site's records end, judged by the days on which the sources that define a case have any."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from hoofbeat.data.records.sql.database import DAY, YEAR

_DAYS_TO_SHOW_AN_END = 20
_SILENT_GAPS = 7
"""A source has ended once it is silent for this many of the mean gaps between its last days with a record."""
_MOST_STRAYS = 3
"""A few last days that come after a year of silence are mistyped."""


class Ends(NamedTuple):
    last_day: np.ndarray
    """For each site. NaN if it has no record."""
    natural_silence: np.ndarray
    """How long a site could have gone on without a record. NaN if it has too few to show where they end."""

    @classmethod
    def of(cls, days: pd.DataFrame, sites: int) -> Self:
        ends = np.full((2, sites), np.nan)
        for site, own in days.drop_duplicates(["site", "day"]).groupby("site")["day"]:
            last = own.nlargest(_DAYS_TO_SHOW_AN_END).to_numpy()
            ends[0, site] = last[0]
            if len(last) == _DAYS_TO_SHOW_AN_END:
                gaps = -np.diff(last) - DAY
                natural = _SILENT_GAPS * np.median(gaps) / np.log(2)
                strays = np.flatnonzero(gaps[:_MOST_STRAYS] > max(YEAR, natural))
                ends[:, site] = last[strays.max(initial=-1) + 1], natural
        return cls(*ends)

    @property
    def are_known(self) -> np.ndarray:
        return ~np.isnan(self.natural_silence)
