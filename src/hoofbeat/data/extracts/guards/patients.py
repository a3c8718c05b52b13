"""Finds patients who would be on both sides of a split."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Note
from hoofbeat.data.cells import filled_texts
from hoofbeat.data.extracts import people
from hoofbeat.data.extracts.assembling import CohortPart, rows_in_file
from hoofbeat.data.extracts.drafting.draft import Draft
from hoofbeat.data.extracts.drafting.kinds import PERSONAL, is_patient_name
from hoofbeat.data.harmonising.findings import listed_rows
from hoofbeat.data.names import category_label
from hoofbeat.data.problems import Problem, ignore_line, keep_line, yaml_text
from hoofbeat.errors import counted
from hoofbeat.study.schema import ExtractsStudy


def check(study: ExtractsStudy, draft: Draft, parts: list[CohortPart], cohort: Cohort) -> Iterator[Problem | Note]:
    if study.data.patient:
        yield from _shared_ids(study, parts, cohort)
        yield from (found for part in parts for found in _blank_ids(study, part))
    else:
        yield from (undeclared := list(_undeclared_ids(draft, parts)))
        if draft.linking and not undeclared and not study.data.allow_copies:
            cause = "rows with the same value agree in the outcome and in age or sex, so people seem to have several."
            fix = (
                f"Name their ID with `patient`, to keep their rows together. `patient: {yaml_text(draft.linking)}` "
                "does if there is none. If they are different people, add `allow_copies: true`."
            )
            yield Problem(cause, fix, column=draft.linking)


def _shared_ids(study: ExtractsStudy, parts: list[CohortPart], cohort: Cohort) -> Iterator[Problem]:
    rows = cohort.rows
    is_development, is_external = rows["role"] == "development", rows["role"] == "external"
    if not is_external.any():
        return
    shared = rows[is_external & rows["patient"].isin(rows["patient"][is_development])]
    for site, found in shared.groupby("site", sort=False):
        count = counted(found["patient"].nunique(), "patient")
        cause = f"{count} of this external site also came to a development site. See {rows_in_file(parts, found)}."
        fix = "Remove them from one of the two. If each site numbers its own patients, add `patient_ids: per_site`."
        yield Problem(cause, fix, site, study.data.patient)


def _blank_ids(study: ExtractsStudy, part: CohortPart) -> Iterator[Problem | Note]:
    """A row without an ID counts as a patient, which is safe only if it is unlikely to be somebody's second row."""
    table, name = part.table, study.data.patient
    if table.patient is None or not (blank := table.patient.isna().to_numpy())[part.kept].any():
        return
    rows = part.kept & ~part.file.is_external
    count, has_repeats = (blank & rows).sum(), table.patient[rows & ~blank].duplicated().any()
    is_many = count > 1 and count > rows.sum() * (0.01 if has_repeats else 0.2)
    if not study.data.allow_copies and (is_many or _continue_the_row_above(part, blank & rows)):
        where = listed_rows(table.row_numbers[blank & rows], part.file.extract.path)
        cause = f"the ID is blank in {count:,} rows, which may be further visits of other patients. See {where}."
        yield Problem(cause, "Fill in the IDs. If each row is another person, add `allow_copies: true`.", column=name)
        return
    for site, found in part.by_site(np.flatnonzero(blank)):
        text = "The ID is blank, so each row counts as a patient."
        yield Note(text, "warning", site, name, len(found), listed_rows(table.row_numbers[found]))


def _continue_the_row_above(part: CohortPart, blank: np.ndarray) -> bool:
    """Whether in some variable they equal the row above far more often than other rows do, as in a printed list."""
    from scipy.special import bdtrc

    for values in part.table.values.values():
        codes = pd.factorize(values)[0]
        known, same = (codes[1:] >= 0) & (codes[:-1] >= 0), codes[1:] == codes[:-1]
        ours, others = same[known & blank[1:]], same[known & ~blank[1:]]
        chance = (others.sum() + 1) / (len(others) + 2)
        if ours.sum() * 2 > len(ours) and bdtrc(ours.sum() - 1, len(ours), chance) < 0.01 / len(part.table.values):
            return True
    return False


def _undeclared_ids(draft: Draft, parts: list[CohortPart]) -> Iterator[Problem]:
    """Unless the study names the patient's column, a model can score well by recognising the patient."""
    for group, kind in (draft.unfit | draft.unlisted).items():
        if kind not in PERSONAL and not (kind == "id" and is_patient_name(group.name)):
            continue
        seen: set[str] = set()
        for part in sorted(parts, key=lambda part: not part.file.shapes_rules.any()):
            if not (column := group.columns.get(part.file) or part.table.columns.find(group.name)):
                continue
            found = filled_texts(column.cells[part.kept]).relabel(category_label)
            is_development = part.file.shapes_rules.any()
            # Two development sites may each number their patients from 1.
            is_shared = not seen.isdisjoint(found.texts) and (kind in PERSONAL or not is_development)
            if is_shared or (is_development and (found.counts() > 1).any()):
                is_staff = kind == "name" and (people.is_staff(group.name) or found.counts().mean() > 30)
                yield _undeclared(group.name, "staff" if is_staff else kind, part.file.sites.texts[0])
                break
            seen.update(found.texts if is_development else ())


def _undeclared(name: str, kind: str, site: str) -> Problem:
    if kind == "staff":
        fix = f"Add {ignore_line(name)}. If they are patients, add `patient: {yaml_text(name)}`."
        return Problem("it seems to hold the names of staff.", fix, site, name, can_ignore=True)
    cause = {
        "id": "it looks like a patient's ID, and some IDs come up more than once.",
        "name": "it seems to hold people's names, and some come up more than once.",
        "person": "it seems to identify patients: rows with the same value agree in age, sex or outcome.",
    }[kind]
    fix = (
        f"Add `patient: {yaml_text(name)}`, or a better ID, to keep each patient's rows together. If no patient has "
        f"two rows, add {ignore_line(name)}. If it identifies nobody, add {keep_line(name)}."
    )
    return Problem(cause, fix, site, name)
