"""Which variables a site has no value of."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hoofbeat.cohort import Features


def absent_at_sites(features: Features, rows: np.ndarray, site: np.ndarray) -> pd.DataFrame:
    """Sites x plain variables, for the rows at these positions. A code is never absent: without a record it is 0."""
    return features.dense.iloc[rows].isna().groupby(site).all()


def has_any(absent: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """For each site, whether a model of these variables has anything to go on. One of no variables lacks nothing."""
    return ~absent.reindex(columns=list(names), fill_value=False).all(axis=1).to_numpy() | (not names)
