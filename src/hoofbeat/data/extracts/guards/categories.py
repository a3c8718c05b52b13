"""Finds sites that code a category in their own way, such as 1 and 2 where others have 0 and 1, or male and female."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Note
from hoofbeat.data.extracts.people import names_place_or_diagnosis
from hoofbeat.data.names import is_sex
from hoofbeat.data.problems import Problem, variable_line, yaml_text
from hoofbeat.study.schema import ExtractsStudy

_MOST_LEVELS = 20  # with more, as with wards or postcodes, each site having its own is ordinary
_MOST_CODES = 12


def check(study: ExtractsStudy, cohort: Cohort) -> Iterator[Problem | Note]:
    yield from _without_shared_category(study, cohort)
    yield from _counted_from_another_number(study, cohort)


def shifted_codes(codes: np.ndarray, batches: np.ndarray) -> tuple[int, int, str] | None:
    """A batch whose small whole numbers are another's plus or minus one, the other batch, and how they differ.

    Each must lack an end of the other's range, and have too many rows to lack it by chance.
    """
    if any(((some < 0) | (some >= _MOST_CODES) | (some > np.floor(some))).any() for some in (codes[:100], codes)):
        return None
    known = ~np.isnan(codes)
    places = batches[known] * _MOST_CODES + codes[known].astype(int)
    counts = np.bincount(places, minlength=(batches.max() + 1) * _MOST_CODES).reshape(-1, _MOST_CODES)
    sizes = counts.sum(axis=1)
    usual = np.flatnonzero(counts[largest := int(sizes.argmax())])
    for batch in np.flatnonzero((counts > 0).sum(axis=1) > 1) if len(usual) > 1 else ():
        own = np.flatnonzero(counts[batch])
        if abs(shift := own[0] - usual[0]) != 1 or (own[-1] - usual[-1]) * shift <= 0:
            continue
        shared = np.intersect1d(own, usual)
        shares = [counts[one, shared].sum() / sizes[one] for one in (largest, int(batch))]
        if len(shared) and shares[0] ** sizes[batch] < 0.01 and shares[1] ** sizes[largest] < 0.01:
            return int(batch), largest, ", ".join(f"{code}: {code - shift}" for code in own)
    return None


def batches_of(rows: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """A number for each site within each extract, and the sites of those numbers."""
    groups = rows.groupby(["extract", "site"], sort=False)
    return groups.ngroup().to_numpy(), groups["site"].first().tolist()


def _counted_from_another_number(study: ExtractsStudy, cohort: Cohort) -> Iterator[Problem]:
    batches, sites = batches_of(cohort.rows)
    for name, column in cohort.features.dense.items() if len(sites) > 1 else ():
        if column.dtype == "category":
            numbers = [float(label) if label.isdecimal() else -1 for label in column.cat.categories]
            column = pd.Series(np.append(numbers, np.nan)[column.cat.codes])
        if not study.data.entry(name).sites_differ and (found := shifted_codes(column.to_numpy(), batches)):
            batch, other, recoding = found
            cause = f"its codes start and end one away from those of site {sites[other]}, as 1 and 2 do from 0 and 1."
            fix = (
                f"Say what each means in its extract, as in `recode: {{{yaml_text(name)}: {{{recoding}}}}}`. "
                f"If the sites do differ so, add {variable_line(name, 'sites_differ: true')}."
            )
            yield Problem(cause, fix, sites[batch], name)


def _without_shared_category(study: ExtractsStudy, cohort: Cohort) -> Iterator[Problem | Note]:
    sites, names = pd.factorize(cohort.rows["site"])
    is_development = (cohort.rows["role"] == "development").to_numpy()
    for name in (variable.name for variable in cohort.variables if variable.kind == "category" and len(names) > 1):
        column = cohort.features.dense[name].array
        filled = column.codes >= 0
        if (
            study.data.entry(name).sites_differ
            or not (filled & is_development).any()
            or len(column.categories) > _MOST_LEVELS
        ):
            continue
        has = np.zeros((len(names), len(column.categories)), dtype=bool)
        has[sites[filled], column.codes[filled]] = True
        reference = np.bincount(sites[filled & is_development]).argmax()
        usual = has[reference]
        for _ in range(len(usual)):  # small sites differ by chance, but are then linked through others
            usual = has[(has & usual).any(axis=1)].any(axis=0)
        for site in np.flatnonzero((has.sum(axis=1) > 1) & ~(has & usual).any(axis=1)):
            cause = f"shares no category with site {names[reference]}."
            fix = f"`recode: {{{yaml_text(name)}: {{THEIRS: OURS}}}}` in its extract translates them."
            in_digits = {column.categories[has[one]].str.isdigit().all() for one in (site, reference)}
            # Two sites can have different scanners or wards, but not different sexes.
            if is_sex(name) or (len(in_digits) == 2 and not names_place_or_diagnosis(name)):
                real = f"If they do mean other things, add {variable_line(name, 'sites_differ: true')}."
                yield Problem(f"it {cause}", f"{fix} {real}", names[site], name)
            else:
                yield Note(f"It {cause} {fix}", "warning", names[site], name)
