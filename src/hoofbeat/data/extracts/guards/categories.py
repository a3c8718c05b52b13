"""Finds sites that code a category in their own way, such as 1 and 2 where the others write male and female."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Note
from hoofbeat.data.extracts.people import is_sex, names_place_or_diagnosis
from hoofbeat.data.problems import Problem, variable_line, yaml_text
from hoofbeat.study.schema import ExtractsStudy

_MOST_LEVELS = 20  # with more, as with wards or postcodes, each site having its own is ordinary


def check(study: ExtractsStudy, cohort: Cohort) -> Iterator[Problem | Note]:
    sites, names = pd.factorize(cohort.rows["site"])
    is_development = (cohort.rows["role"] == "development").to_numpy()
    for name in (variable.name for variable in cohort.variables if variable.kind == "category" and len(names) > 1):
        column = cohort.features.dense[name].array
        filled = column.codes >= 0
        is_settled = name in study.data.variables and study.data.variables[name].sites_differ
        if is_settled or not (filled & is_development).any() or len(column.categories) > _MOST_LEVELS:
            continue
        has = np.zeros((len(names), len(column.categories)), dtype=bool)
        has[sites[filled], column.codes[filled]] = True
        reference = np.bincount(sites[filled & is_development]).argmax()
        for site in np.flatnonzero((has.sum(axis=1) > 1) & ~(has & has[reference]).any(axis=1)):
            cause = f"shares no category with site {names[reference]}."
            fix = f"`recode: {{{yaml_text(name)}: {{THEIRS: OURS}}}}` in its extract translates them."
            in_digits = {column.categories[has[one]].str.isdigit().all() for one in (site, reference)}
            # Two sites can have different scanners or wards, but not different sexes.
            if is_sex(name) or (len(in_digits) == 2 and not names_place_or_diagnosis(name)):
                real = f"If they do mean other things, add {variable_line(name, 'sites_differ: true')}."
                yield Problem(f"it {cause}", f"{fix} {real}", names[site], name)
            else:
                yield Note(f"It {cause} {fix}", "warning", names[site], name)
