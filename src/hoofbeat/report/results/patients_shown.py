"""Which rows, sites and variables the descriptive tables are about."""

import numpy as np
import pandas as pd

from hoofbeat.cohort import SMALLEST_COUNT
from hoofbeat.privacy.nested_codes import telltale_codes
from hoofbeat.report.analysis import Analysis

OTHER_SITES = "other sites"
_MOST_SITES, _MOST_CODES = 12, 1500


def one_row_each(analysis: Analysis, rows: np.ndarray) -> np.ndarray:
    """Each patient's first row, so that a count is one of people and a test has independent rows."""
    return rows[~pd.Series(analysis.patients[rows]).duplicated().to_numpy()]


def site_groups(analysis: Analysis) -> dict[str, list[str]]:
    """Sites by the name that they are shown under. Tiny development sites, and all but the largest, go together."""
    rows = analysis.cohort.rows
    sizes = rows.groupby("site", sort=False, observed=True)["patient"].nunique()
    external = [setting.name for setting in analysis.external]
    others = sizes.drop(external)
    largest = list(others[others >= SMALLEST_COUNT].nlargest(_MOST_SITES).index)
    if 0 < others.drop(largest).sum() < SMALLEST_COUNT:  # the total would give so few away
        largest = largest[:-1]
    groups = {str(site): [str(site)] for site in others.index if site in largest}
    if rest := [str(site) for site in others.index if site not in largest]:
        groups.setdefault(OTHER_SITES, []).extend(rest)
    return groups | {site: [site] for site in external}


def described_variables(analysis: Analysis) -> list[str]:
    """The most important first, and of thousands of codes only the first.

    A code that under five patients have is not named, nor one whose count would give a small one away.
    """
    features = analysis.cohort.features
    codes: list[str] = []
    if features.codes is not None:
        rows = one_row_each(analysis, analysis.development)
        counts = (features.codes[rows] != 0).sum(axis=0)
        hidden = telltale_codes(features.take(rows), analysis.cohort.outcome[rows] == 1)
        common = (features.code_names[at] for at in np.argsort(-counts, kind="stable") if counts[at] >= SMALLEST_COUNT)
        codes = [name for name in common if name not in hidden]
    return analysis.by_importance([*features.dense.columns, *analysis.by_importance(codes)[:_MOST_CODES]])
