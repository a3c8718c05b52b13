"""Splits a column of blood pressures such as 120/80 in two, as if the study had asked for that with `derive`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from hoofbeat.data.cells import cells_at, filled_texts, split_numbers
from hoofbeat.data.extracts.files import ExtractFile
from hoofbeat.data.harmonising.columns import Column
from hoofbeat.data.harmonising.deriving import add_text_parts
from hoofbeat.data.labs.values import NOT_MEASURED
from hoofbeat.study.schema import ExtractsStudy
from hoofbeat.study.variables import Derivation, VariableEntry

_PAIR = r"^(\d{2,3})(?:\.\d+)? ?([/\\x-]|over) ?(\d{1,3})(?:\.\d+)?(?: ?mm ?[Hh][Gg])?$"
_SAMPLE = 2000


def split_pressures(study: ExtractsStudy, files: list[ExtractFile]) -> tuple[ExtractsStudy, set[str]]:
    """The study with the two new variables of each such column, and the names of the columns that they replace."""
    data = study.data
    derive, variables, predictors = {}, dict(data.variables), list(data.predictors)
    for file, column, mark in _pressure_columns(study, files):
        listed = [name for name in predictors if file.columns.find(name) is column]
        for piece, phase in enumerate(("systolic", "diastolic"), 1):
            name = f"{column.stem} {phase}"
            derive[name] = Derivation(part=column.name, split=mark, piece=piece)
            given = variables.get(name, VariableEntry()).model_dump(exclude_unset=True)
            variables[name] = VariableEntry(**{"analyte": f"{phase} blood pressure", "unit": "mmHg"} | given)
            predictors += [name] * bool(listed)
        predictors = [name for name in predictors if name not in listed]
    for file in files:
        add_text_parts(file.columns, derive)
    changes = {"derive": derive | data.derive, "variables": variables, "predictors": tuple(predictors)}
    return replace(study, data=data.model_copy(update=changes)), {how.sources[0] for how in derive.values()}


def _pressure_columns(study: ExtractsStudy, files: list[ExtractFile]) -> Iterator[tuple[ExtractFile, Column, str]]:
    """Not those for which the study has another use."""
    data = study.data
    named = [*data.ignore, *data.include, *data.exclude, *study.subgroups, *study.search.expert]
    named += [name for how in data.derive.values() for name in how.sources]
    named += [name for name, entry in data.variables.items() if entry.type or entry.keep]
    named += filter(None, [data.patient, data.date])
    for file in files:
        rows = np.flatnonzero(file.shapes_rules)
        sample = rows[:: len(rows) // _SAMPLE + 1]
        for column in file.columns.all[: file.table.shape[1]]:
            if (mark := _pressure_mark(cells_at(column.cells, sample))) and column not in map(file.columns.find, named):
                yield file, column, mark


def _pressure_mark(cells: pd.Series) -> str | None:
    """What stands between the two numbers, if these are blood pressures. Scores such as 20/40 or 28/30 are not."""
    if not isinstance(cells.dtype, pd.StringDtype) or split_numbers(cells)[1] is None:
        return None
    if not cells.str.contains(r"\d ?(?:[/\\x-]|over) ?\d").any():
        return None
    texts = filled_texts(cells).relabel(lambda text: None if text.casefold() in NOT_MEASURED else text).to_series()
    pairs = texts.str.extract(_PAIR).dropna()
    if len(pairs) <= 0.7 * texts.count():
        return None
    upper, lower = pairs[0].astype(int), pairs[2].astype(int)
    fits = 50 <= upper.median() <= 220 and 25 <= lower.median() <= 130 and (upper > lower).mean() > 0.9
    return str(pairs[1].mode()[0]) if fits else None
