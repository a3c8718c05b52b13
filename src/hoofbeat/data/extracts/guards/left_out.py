"""Rows that were left out though the study most likely wants them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data.cells import filled_texts
from hoofbeat.data.extracts.assembling import CohortPart
from hoofbeat.data.harmonising.findings import UNUSABLE, listed_rows
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.problems import Problem, listed, variable_line, yaml_text
from hoofbeat.data.reading.redcap import layout_columns
from hoofbeat.errors import counted


def check(rules: Rules, parts: list[CohortPart]) -> Iterator[Problem | Note]:
    for part in parts:
        yield from _cases_without_a_value(rules, part)
        yield from _results_on_other_rows(rules, part)


def _cases_without_a_value(rules: Rules, part: CohortPart) -> Iterator[Problem | Note]:
    """Cases that `include` turned away only because it could not judge them, as with an age masked as 300."""
    table, path = part.table, part.file.extract.path
    is_case = part.outcome == 1
    for failed in part.criteria:
        is_case &= ~failed.rows | failed.for_a_gap
    for name, _, for_a_gap in part.criteria:
        if not (lost := is_case & for_a_gap).any():
            continue
        sources = (name, *(rules.derived[name].sources if name in rules.derived else ()))
        if (unusable := lost & _is_unusable(part, sources)).any():
            lost, why = unusable, "its value is impossible or unreadable"
            fix = (
                f"Correct it, or give the extract `recode: {{{yaml_text(name)}: {{WRITTEN: MEANT}}}}`. To leave such "
                f"rows out, add {variable_line(name, 'missing: [...]')}."
            )
        elif name in table.values and name not in table.sources and name not in rules.derived:
            why, fix = "the file has no such column", "If it has another name there, add `rename` to the extract."
        else:
            text = "Cases were left out, since `include` needs this value and theirs is missing."
            yield Note(text, "warning", None, name, int(lost.sum()), listed_rows(table.row_numbers[lost], path))
            continue
        where = listed_rows(table.row_numbers[lost], path)
        yield Problem(f"`include` would leave out {counted(lost.sum(), 'case')}, as {why}: {where}.", fix, None, name)


def _is_unusable(part: CohortPart, names: tuple[str, ...]) -> np.ndarray:
    table, rows = part.table, np.zeros(len(part.kept), dtype=bool)
    for finding in table.findings:
        rows[finding.positions] |= finding.variable in names and finding.kind in UNUSABLE
    if names[0] not in table.values and (column := table.columns.find(names[0])):  # the study's date
        rows |= filled_texts(column.cells).codes >= 0
    return rows


def _results_on_other_rows(rules: Rules, part: CohortPart) -> Iterator[Problem]:
    """The outcome is on one of a patient's rows, and some results only on the others, as REDCap exports them."""
    file, table = part.file, part.table
    if (has_outcome := part.outcome_labels.codes >= 0).all():
        return
    is_redcap = bool(layout_columns(file.table.columns))
    patients = file.table.iloc[:, 0] if is_redcap else file.patients
    others = ~has_outcome & patients.isin(patients[has_outcome]).to_numpy()
    filled = {rule.name: ~np.asarray(pd.isna(table.values[rule.name])) for rule in rules.predictors if others.any()}
    if not (lost := [name for name, rows in filled.items() if rows[others].any() and not rows[has_outcome].any()]):
        return
    layout = "is a REDCap export with repeating instruments or events" if is_redcap else "has several rows a patient"
    cause = (
        f"{file.extract.path.name} {layout}. The outcome is on one row and {listed(lost)} only on others, which would "
        f"be left out. See {listed_rows(table.row_numbers[others])}."
    )
    one = "Add `instance: first` (or `last`, or a number) to its extract, for one row a record"
    fix = (
        f"{one if is_redcap else 'Give every row its outcome'}. To use every result by its date, make it a study of "
        "dated records, with the outcome's rows under `people` and the others under `events`."
    )
    yield Problem(cause, fix)
