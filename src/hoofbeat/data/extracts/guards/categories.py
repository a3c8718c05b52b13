"""Finds sites that code a category in their own way, such as 1 and 2 where the others write male and female."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Note
from hoofbeat.data.problems import yaml_text

_FEW_LEVELS = 10  # with more, as with wards or postcodes, each site having its own is ordinary


def check(cohort: Cohort) -> Iterator[Note]:
    sites, names = pd.factorize(cohort.rows["site"])
    is_development = (cohort.rows["role"] == "development").to_numpy()
    for variable in cohort.variables:
        if variable.kind != "category" or len(names) < 2:
            continue
        codes = cohort.features.dense[variable.name].cat.codes.to_numpy()
        filled = codes >= 0
        if not (filled & is_development).any() or codes.max() >= _FEW_LEVELS * 2:
            continue
        has = np.zeros((len(names), codes.max() + 1), dtype=bool)
        has[sites[filled], codes[filled]] = True
        reference = np.bincount(sites[filled & is_development]).argmax()
        for site in np.flatnonzero((has.sum(axis=1) > 1) & ~(has & has[reference]).any(axis=1)):
            fix = f"`recode: {{{yaml_text(variable.name)}: {{THEIRS: OURS}}}}` in its extract translates them."
            yield Note(
                f"It shares no category with site {names[reference]}. {fix}", "warning", names[site], variable.name
            )
